"""What the lowest level of a cascade can see: a token and, with a period, its phase."""

from __future__ import annotations

from dataclasses import dataclass

from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet


@dataclass(frozen=True, slots=True)
class PhasedToken:
    """A token, and the number of letters before it modulo the period."""

    token: int
    phase: int = 0

    def position(self, period: int) -> int:
        """Return the token's position modulo the period. `bos` is at 0, and the first letter at 1."""
        return 0 if self.token == BOS else (self.phase + 1) % period


def phased_tokens(alphabet: Alphabet, period: int) -> list[PhasedToken]:
    """Return each token at each phase at which it can occur. With period 1 they are in the tokens' order."""
    tokens = range(EOS, FIRST_LETTER + len(alphabet))
    return [PhasedToken(BOS), *(PhasedToken(token, phase) for phase in range(period) for token in tokens)]
