"""The proof's cost against the model's size, and its memory on a wide alphabet.

Each family is compiled at two sizes whose models differ at least tenfold in parameters. A row compares the
CPU time of `verify` for each parameter, so a ratio of 1 is linear growth.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator
from string import ascii_letters

import synth
from benchmarks.measure import SYNTH, Row, run_process, time_calls
from synth.language.alphabet import Alphabet


def _order_preserving(points: int) -> synth.Dfa:
    """Return a DFA in which each letter moves one state to a neighbour, so that every set is an image."""
    moves = [(x, x + 1) for x in range(points - 1)] + [(x + 1, x) for x in range(points - 1)]
    rows = [[to if state == moved else state for moved, to in moves] for state in range(points)]
    return synth.Dfa(
        Alphabet.of(ascii_letters[: len(moves)]), rows, [state % 2 == 0 for state in range(points)]
    )


_ARBITER = " & ".join(f"H(g{i} -> Y(!g{i} S r{i}))" for i in range(6))
# A language for each size, the two sizes, and whether heads may count.
_FAMILIES: dict[str, tuple[Callable[[int], str | synth.Dfa], tuple[int, int], bool]] = {
    "latches: a{n}": (lambda n: f"a{{{n}}}", (100, 1100), False),
    "windows: host names with labels of n letters": (
        lambda n: rf"([a0]([a0-]{{0,{n}}}[a0])?\.)+a{{2,{n}}}",
        (12, 160),
        False,
    ),
    "flip-flops: Dyck of depth n": (lambda n: "(a" * n + "b)*" * n, (4, 96), False),
    "holonomy: the order-preserving maps of n points": (_order_preserving, (4, 9), False),
    "counters: two runs of up to n digits": (lambda n: f"1{{1,3}}(-?1{{1,{n}}}){{1,2}}", (2, 50), True),
}


def rows() -> Iterator[Row]:
    """Yield the comparisons."""
    for name, (pattern, sizes, shallow) in _FAMILIES.items():
        small, large = (synth.compile(pattern(n), shallow=shallow, reuse=False) for n in sizes)
        if large.model.parameters < 10 * small.model.parameters:
            raise RuntimeError(f"the models of {name} differ less than tenfold")
        ours, theirs = time_calls(_prover(large), _prover(small), clock=time.process_time)
        yield Row(
            f"{name}, n = {sizes[1]}: {large.model.parameters:,} parameters",
            f"n = {sizes[0]}: {small.model.parameters:,}",
            1e6 * ours / large.model.parameters,
            1e6 * theirs / small.model.parameters,
            "µs a parameter",
        )
    with tempfile.TemporaryDirectory() as folder:
        options = ["--syntax", "past-ltl", "--propositions", "-o", folder]
        compiling = run_process([*SYNTH, "compile", _ARBITER, *options])
        verifying = run_process([*SYNTH, "verify", folder])
    for work, usage in (("compile", compiling), ("verify", verifying)):
        yield Row(
            f"{work} an arbiter of six clients, peak memory", "1 GB", usage.megabytes, 1000, "MB", at_most=1
        )


def _prover(compiled: synth.Compiled) -> Callable[[], None]:
    def prove() -> None:
        if synth.verify(compiled).status != "proved":
            raise RuntimeError(f"{compiled} was not proved, so the time means nothing")

    return prove
