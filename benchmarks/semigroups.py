"""Listing a semigroup and classifying its language, against libsemigroups' `FroidurePin`."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import SYNTH, Row, time_calls, time_processes
from synth.algebra.semigroup import syntactic_semigroup
from synth.language import save_automaton
from synth.language.dfa import Dfa
from tests.languages import all_maps, dyck, order_preserving

_PEER = """
import json, sys
from libsemigroups_pybind11 import FroidurePin, ReportGuard, Transf
quiet = ReportGuard(False)
semigroup = FroidurePin([Transf(letter) for letter in json.loads(sys.argv[1])])
print(json.dumps({"size": semigroup.size(), "idempotents": semigroup.number_of_idempotents()}))
"""


def rows() -> Iterator[Row]:
    """Yield the listings in this process, where the first one loads numba, and then whole processes."""
    yield _listing("order-preserving maps of 12 points", order_preserving(12))
    yield _listing("all maps of 7 points", all_maps(7))
    yield _listing("Dyck depth 60", dyck(60), repeats=9)
    yield from _classifying("order-preserving maps of 12 points", order_preserving(12))


def _listing(name: str, dfa: Dfa, repeats: int = 3) -> Row:
    from libsemigroups_pybind11 import FroidurePin, ReportGuard, Transf

    sizes = set()

    def ours() -> object:
        semigroup = syntactic_semigroup(dfa)
        sizes.add(len(semigroup))
        return semigroup

    def theirs() -> object:
        quiet = ReportGuard(False)
        semigroup = FroidurePin([Transf(letter) for letter in dfa.delta.T.tolist()])
        sizes.add(semigroup.size())
        return semigroup, quiet

    times = time_calls(ours, theirs, repeats)
    if len(sizes) != 1:
        raise RuntimeError(f"the two sizes of {name} differ: {sizes}")
    return Row(f"list {name}", "FroidurePin", *times, at_most=0.7)


def _classifying(name: str, dfa: Dfa) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "language.json")
        save_automaton(dfa, file)
        ours, theirs = time_processes(
            [*SYNTH, "classify", "--file", file, "--json"],
            [sys.executable, "-c", _PEER, json.dumps(dfa.delta.T.tolist())],
        )
    counts = json.loads(ours.output)["semigroup"]
    if not json.loads(theirs.output).items() <= counts.items():
        raise RuntimeError(f"the counts of {name} differ: {counts} and {theirs.output}")
    work, against = f"synth classify, {name}", "a FroidurePin process: size and idempotents"
    yield Row(work, against, ours.seconds, theirs.seconds, at_most=1.5)
    yield Row(work, against, ours.megabytes, theirs.megabytes, "MB", at_most=1)
