"""Patterns that decide a language, to a cascade whose components are named after them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Prime
from synth.cascade.circuit import Circuit
from synth.cascade.cover import row_set, shortest_cover
from synth.cascade.form import Cascade, Term
from synth.cascade.names import either, token_name
from synth.cascade.readout import Wanted, read_out
from synth.cascade.searches.patterns.product import WILD, Chain, Product, Word
from synth.language.alphabet import BOS, FIRST_LETTER, Alphabet
from synth.language.transducer import UNREAD


def wire_patterns(product: Product) -> Cascade:
    """Return a U1 for each window, a U2 for each chain, and the outputs from the views that can occur."""
    dfa, alphabet = product.dfa, product.dfa.alphabet
    circuit = Circuit(alphabet)
    letters = range(FIRST_LETTER, FIRST_LETTER + len(alphabet))
    matched: dict[Word, Term] = {(): ()}
    held: dict[Chain, Term] = {(): ()}

    def ends_here(factor: Word) -> Term:
        return (*matched[factor[:-1]], (circuit.input(letters if factor[-1] == WILD else factor[-1:]), True))

    for window in product.windows:
        if window == (BOS,):
            matched[window] = (
                (circuit.component(Prime.U1, "a letter has been read", circuit.input(letters)), False),
            )
        else:
            sets = circuit.gate(f"with this letter, {_window_name(alphabet, window)}", [ends_here(window)])
            matched[window] = ((circuit.component(Prime.U1, _window_name(alphabet, window), sets), True),)

    def latch(chains: list[Chain]) -> Term:
        name = either([_chain_name(alphabet, chain) for chain in chains], "; or ")
        sets = circuit.gate(f"with this letter, {name}", [held[c[:-1]] + ends_here(c[-1]) for c in chains])
        return ((circuit.component(Prime.U2, name, sets), True),)

    fatal = [chain for place, chain in enumerate(product.chains) if product.fatal >> place & 1]
    for chain in sorted(set(product.chains).difference(fatal), key=lambda chain: (len(chain), chain)):
        held[chain] = latch([chain])
    chains_held, windows_matched, states = zip(*product.views(), strict=True)
    columns = _columns([held.get(chain, ()) for chain in product.chains], chains_held)
    columns |= _columns([matched[window] for window in product.windows], windows_matched)
    # All fatal chains say the same, so they share one latch.
    fatal = [chain for chain in fatal if chain[:-1] in held]
    doomed = latch(fatal)[0][0] if fatal else None
    cells = dfa.emits[[*states, product.sink or 0]]
    readout = _Readout(circuit, columns, doomed)
    outputs = read_out(
        circuit, dfa.output, dfa.answers, cells, lambda tables: list(map(readout.wire, tables))
    )
    return circuit.finish(dfa.output, outputs, "patterns")


class _Readout:
    """Makes wires from tables with a row for each view, a last row for the sink and a column for each token.

    `columns` gives the views in which each component is 1, and the wire `doomed` says that the run is in
    the sink, whatever those hold.
    """

    def __init__(self, circuit: Circuit, columns: dict[str, int], doomed: str | None) -> None:
        self._circuit, self._doomed = circuit, doomed
        self._cover = cache(lambda on, off: shortest_cover(on, off, columns) or ([], False))

    def wire(self, wanted: Wanted) -> str:
        """Return the wire. Tokens with equal columns share a formula over the components."""
        alike: dict[bytes, list[int]] = {}
        for token, cells in enumerate(wanted.cells.T):
            if cells[0] != UNREAD:
                alike.setdefault(cells.tobytes(), []).append(token)
        terms: list[Term] = []
        for tokens in alike.values():
            formula, negated = self._formula(wanted.cells[:, tokens[0]])
            if len(alike) == 1:
                return self._circuit.gate(wanted.name, formula, negated)
            token_wire = self._circuit.input(tokens)
            if negated:
                name = f"{wanted.name}, if {self._circuit.name(token_wire)}"
                formula = [((self._circuit.gate(name, formula, negated), True),)]
            terms += [(*term, (token_wire, True)) for term in formula]
        return self._circuit.gate(wanted.name, terms)

    def _formula(self, cells: NDArray[np.int64]) -> tuple[list[Term], bool]:
        formula, negated = self._cover(row_set(cells[:-1] == 1), row_set(cells[:-1] == 0))
        if self._doomed is None:
            return formula, negated
        if bool(cells[-1]) != negated:
            return [*formula, ((self._doomed, True),)], negated
        return [(*term, (self._doomed, False)) for term in formula], negated


def _columns(tests: list[Term], rows: Sequence[int]) -> dict[str, int]:
    """Return the rows on which each wire is 1, where bit i of a row says whether test i holds."""
    size = len(tests) // 8 + 1
    packed = np.frombuffer(b"".join([row.to_bytes(size, "little") for row in rows]), np.uint8)
    holds = np.unpackbits(packed.reshape(len(rows), size).T, axis=0, bitorder="little")
    return {
        wire: row_set(holds[place] == wanted) for place, test in enumerate(tests) for wire, wanted in test
    }


def _spell(alphabet: Alphabet, factor: Word) -> str:
    parts = ["·" if token == WILD else token_name(alphabet, token) for token in factor if token != BOS]
    return (" " if alphabet.spaced else "").join(parts)


def _window_name(alphabet: Alphabet, window: Word) -> str:
    return f"the {'word so far is' if window[0] == BOS else 'last letters are'} {_spell(alphabet, window)}"


def _chain_name(alphabet: Alphabet, chain: Chain) -> str:
    factors = [_spell(alphabet, factor) + (" at the start" if factor[0] == BOS else "") for factor in chain]
    overlap = " (they may overlap)" if any(_may_overlap(*pair) for pair in pairwise(chain)) else ""
    return "seen " + ", then ".join(factors) + overlap


def _may_overlap(first: Word, second: Word) -> bool:
    """Return whether `second` can end after `first` and yet use one of its letters other than a wildcard."""
    for shift in range(1, len(second)):
        shared = list(zip(reversed(first), reversed(second[:-shift]), strict=False))
        if all(x == y or WILD in (x, y) for x, y in shared) and any(x != WILD for x, _ in shared):
            return True
    return False
