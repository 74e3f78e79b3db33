"""How many small languages of `papers.json` `train --until-proved` proves. Needs `SYNTH_CORPUS`."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator

import synth
from benchmarks.measure import Row, mlregtest
from synth.training import train

_MOST_STATES, _MOST_SECONDS = 5, 120
_SOFT_STEPS = 1_400  # two attempts


def papers() -> list[dict]:
    """Return the entries of `papers.json`."""
    return json.loads(mlregtest().with_name("papers.json").read_text(encoding="utf-8"))


def small_languages(*, soft: bool) -> dict[synth.Dfa, str]:
    """Return the distinct locally R-trivial languages with their names, or the other star-free ones."""
    found = {}
    for entry in papers():
        computed, classes = entry["computed"], entry["computed"]["classes"]
        if (
            computed["states"] <= _MOST_STATES
            and classes["star_free"]
            and classes["locally_r_trivial"] != soft
        ):
            dfa = synth.to_dfa(synth.LanguageSpec(regex=entry["regex"]), alphabet=entry["alphabet"])
            found.setdefault(dfa, entry["name"])
    return found


def proved_in_time(languages: dict[synth.Dfa, str], **options: object) -> int:
    """Train each language once, with the default seed, and count those proved within two CPU minutes."""
    count = 0
    for dfa, name in languages.items():
        start = time.process_time()
        report = train(dfa, until_proved=True, **options).report
        seconds, status, training = time.process_time() - start, report["proof"]["status"], report["training"]
        count += status == "proved" and seconds <= _MOST_SECONDS
        work = f"{training['steps']} steps, {len(training['refuting_words'])} refuting words, {seconds:.1f} s"
        print(f"{name}: {status} in {report['model']['dtype']}; {work}", file=sys.stderr, flush=True)
    return count


def rows() -> Iterator[Row]:
    """Yield the number proved against the number tried."""
    easy, soft = small_languages(soft=False), small_languages(soft=True)
    work = "locally R-trivial languages trained until proved"
    yield Row(work, "those tried", proved_in_time(easy), len(easy), "languages", at_least=0.75)
    yield Row(
        "the same for soft languages",
        "those tried",
        proved_in_time(soft, steps=_SOFT_STEPS),
        len(soft),
        "languages",
    )
