"""A proved model for every language of the catalog and the corpus: how many take each way, and their sizes.

Each language is compiled as it stands, and if that is refused, with the remedy that the refusal names.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import Any

import synth
from benchmarks.measure import Row, mlregtest
from synth import catalog


def collections() -> dict[str, list[synth.LanguageSpec]]:
    """Return the languages of each collection."""
    corpus = mlregtest().parent

    def spec(entry: dict[str, Any]) -> synth.LanguageSpec:
        if "file" in entry:
            return synth.LanguageSpec(file=corpus / entry["file"])
        alphabet = tuple(entry["alphabet"]) if "alphabet" in entry else None
        if table := entry.get("dfa"):
            keys = {"initial_state": "start", "final_states": "accepting", "transitions": "transitions"}
            automaton = json.dumps({ours: table[theirs] for ours, theirs in keys.items()})
            return synth.LanguageSpec(automaton=automaton, alphabet=alphabet)
        return synth.LanguageSpec(regex=entry["regex"], alphabet=alphabet)

    def lines(name: str) -> list[synth.LanguageSpec]:
        return [spec(json.loads(line)) for line in (corpus / name).read_text(encoding="utf-8").splitlines()]

    return {
        "the catalog": [synth.LanguageSpec(name=entry.name) for entry in catalog.entries() if not entry.own],
        "the papers": list(map(spec, json.loads((corpus / "papers.json").read_text(encoding="utf-8")))),
        "the C-RASP suites": lines("c_rasp.jsonl"),
        "MLRegTest": lines("mlregtest.jsonl"),
    }


def proved(spec: synth.LanguageSpec) -> tuple[str, synth.Model]:
    """Return the cheapest way to a proved model, and that model."""
    try:
        return "as it stands", synth.compile(spec, reuse=False).model
    except synth.InexpressibleError as refusal:
        if period := refusal.report["remedy"].get("period"):
            return "with --period", synth.compile(spec, period=period, reuse=False).model
        return "with --scratchpad", synth.compile(replace(spec, scratchpad=True), reuse=False).model


def rows() -> Iterator[Row]:
    """Yield each way's share of each collection, and then its median and largest model."""
    sizes: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for name, specs in collections().items():
        counts: dict[str, int] = defaultdict(int)
        for way, model in map(proved, specs):
            counts[way] += 1
            sizes[way].append((len(model.layers), model.parameters))
        yield from (
            Row(f"{name}, proved {way}", "all", n, len(specs), "languages") for way, n in counts.items()
        )
    for way, found in sizes.items():
        for unit, values in zip(("layers", "parameters"), zip(*found, strict=True), strict=True):
            yield Row(f"the median model {way}", "the largest", median(values), max(values), unit)
