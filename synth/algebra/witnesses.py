"""Words that show by membership alone why a language is outside a class, and sentences that say so."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from synth.algebra.decisions import Cycle, Loops, Twins
from synth.algebra.pairs import separating_word
from synth.base.graphs import shortest_path
from synth.language.alphabet import Alphabet
from synth.language.labels import in_quotes, show_word
from synth.language.transducer import Answer, Transducer

_LONG_RUN = 8
_SHOWN_PIECES = 40


@dataclass(frozen=True)
class Witness:
    """Named words, as lists of symbols, and the sentence that explains them."""

    words: dict[str, list[str]]
    sentence: str


@dataclass(frozen=True)
class Finding:
    """Whether a language is in a class, or None past a limit, with the reason as a sentence and as data."""

    holds: bool | None
    sentence: str = ""
    witness: dict[str, Any] = field(default_factory=dict)


def not_definite(dfa: Transducer, twins: Twins) -> Witness:
    """Return u, v, e, z such that u eⁿ z and v eⁿ z get different verdicts for every n."""
    z, first, second = _verdicts(dfa, twins.p, twins.q)
    words = {"u": _access(dfa, twins.p), "v": _access(dfa, twins.q), "e": twins.word, "z": z}
    claim = f"u eⁿ z {first} and v eⁿ z {second} for every n"
    moral = f"So no fixed number of last letters decides the {output_noun(dfa)}."
    return _witness(dfa, "definite", words, claim, moral)


def not_r_trivial(loops: Loops, state: int) -> Witness:
    """Return u, x, y, z such that u (xy)ⁿ z and u (xy)ⁿ x z get different verdicts for every n."""
    dfa, component = loops.dfa, loops.strong_component
    reached = {state}
    for _ in range(loops.period):
        reached = {to for at in reached for to in dfa.rows[at] if component[to] == component[state]}
    returns = [
        (shortest_path(dfa.rows, other, state), shortest_path(dfa.rows, state, other), other)
        for other in sorted(reached - {state})[: len(dfa.alphabet)]
    ]
    y, x, other = min(returns, key=lambda way: (len(way[0]), way[1]))
    z, first, second = _verdicts(dfa, state, other)
    words = {"u": _access(dfa, state), "x": x, "y": y, "z": z}
    claim = f"u (xy)ⁿ z {first} and u (xy)ⁿ x z {second} for every n"
    return _witness(
        dfa, "R-trivial", words, claim, "So y undoes x again and again, which latches cannot follow."
    )


def not_locally_r_trivial(dfa: Transducer, twins: Twins) -> Witness:
    """Return u, e, x, y, z such that u (ExEy)ⁿ E z and u (ExEy)ⁿ ExE z differ for every n and E = eᵐ."""
    p, q = twins.p, twins.q
    z, first, second = _verdicts(dfa, p, q)
    x, y = shortest_path(dfa.rows, p, q), shortest_path(dfa.rows, q, p)
    words = {"u": _access(dfa, p), "e": twins.word, "x": x, "y": y, "z": z}
    claim = f"u (ExEy)ⁿ E z {first} and u (ExEy)ⁿ ExE z {second} for every n and every power E of e"
    moral = "So y undoes x again and again, too far apart for a window of fixed width to see."
    return _witness(dfa, "locally R-trivial", words, claim, moral)


def not_star_free(dfa: Transducer, cycle: Cycle) -> Witness:
    """Return u, x, z such that the verdict on u xⁿ z never settles."""
    z, first, second = _verdicts(dfa, cycle.state, dfa.walk(cycle.word, cycle.state))
    words = {"u": _access(dfa, cycle.state), "x": cycle.word, "z": z}
    if dfa.output.at_eos:
        second = second.removeprefix("is ")
    if cycle.period == 2:
        claim = f"u xⁿ z {first} for even n and {second} for odd n"
    else:
        claim = f"u xⁿ z {first} when n is a multiple of {cycle.period} and {second} when n is one more"
    whose = "language" if dfa.output.at_eos else "machine"
    moral = f"So the {output_noun(dfa)} never settles: the {whose} counts in a cycle."
    return _witness(dfa, "star-free", words, claim, moral)


def output_noun(dfa: Transducer) -> str:
    """Return what a sentence calls the machine's answer to a word."""
    return "verdict" if dfa.output.at_eos else "output"


def _access(dfa: Transducer, state: int) -> tuple[int, ...]:
    return shortest_path(dfa.rows, 0, state)


def _verdicts(dfa: Transducer, p: int, q: int) -> tuple[tuple[int, ...], str, str]:
    """Return a word that separates two states, and what is said of it from each: "is accepted"."""
    z = separating_word(dfa, p, q)
    return z, _outcome(dfa, dfa.answer(z, p)), _outcome(dfa, dfa.answer(z, q))


def _outcome(dfa: Transducer, answer: Answer) -> str:
    if dfa.output.at_eos:
        return "is accepted" if answer else "is rejected"
    labels = " and ".join(in_quotes(name) for name in dfa.output.named(answer))
    return f"ends with the output {labels}" if answer else "ends with no output"


def _witness(
    dfa: Transducer, title: str, words: dict[str, tuple[int, ...]], claim: str, moral: str
) -> Witness:
    spelled = {name: dfa.alphabet.spell(word) for name, word in words.items()}
    *named, last = [f"{name} = {quote(dfa.alphabet, word)}" for name, word in spelled.items()]
    return Witness(spelled, f"Not {title}: with {', '.join(named)} and {last}, {claim}. {moral}")


def quote(alphabet: Alphabet, word: list[str]) -> str:
    """Return a word for a sentence: long runs as powers, and a very long word cut short."""
    if not word:
        return "ε"
    shown = show_word(alphabet, word, _SHOWN_PIECES, _LONG_RUN)
    return in_quotes(shown) + (f" ({len(word):,} symbols)" if "…" in shown else "")
