"""Patterns that decide a language, to a cascade whose components are named after them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.circuit import Circuit
from synth.cascade.cover import row_set
from synth.cascade.form import Cascade, Term
from synth.cascade.names import either, token_name
from synth.cascade.readout import read_out
from synth.cascade.searches.patterns.product import WILD, Chain, Product, Word
from synth.cascade.wiring import Tabulator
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
            sets = circuit.gate(f"sets: {_window_name(alphabet, window)}", [ends_here(window)])
            matched[window] = ((circuit.component(Prime.U1, _window_name(alphabet, window), sets), True),)

    def latch(chains: list[Chain]) -> Term:
        name = either([_chain_name(alphabet, chain) for chain in chains], "; or ")
        sets = circuit.gate(f"sets: {name}", [held[c[:-1]] + ends_here(c[-1]) for c in chains])
        return ((circuit.component(Prime.U2, name, sets), True),)

    fatal = [chain for place, chain in enumerate(product.chains) if product.fatal >> place & 1]
    for chain in sorted(set(product.chains).difference(fatal), key=lambda chain: (len(chain), chain)):
        held[chain] = latch([chain])
    chains_held, windows_matched, states = zip(*product.views(), strict=True)
    columns = _columns([held.get(chain, ()) for chain in product.chains], chains_held)
    columns |= _columns([matched[window] for window in product.windows], windows_matched)
    # All fatal chains say the same, so they share one latch.
    fatal = [chain for chain in fatal if chain[:-1] in held]
    in_sink = {latch(fatal)[0][0]: np.ones(1, bool)} if fatal else {}
    cells = dfa.emits[[*states, *[product.sink or 0] * len(in_sink)]]
    cells[1:, BOS] = UNREAD
    tabulator = Tabulator.with_sinks(circuit, len(states), columns, {}, in_sink)
    outputs = read_out(circuit, dfa.output, dfa.answers, cells, tabulator.wires)
    remembers = "which short pieces have occurred in the word, and in what order"
    return circuit.finish(dfa.output, outputs, "patterns", remembers)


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
