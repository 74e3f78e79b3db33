"""Length generalisation on Li and Cotterell's languages, with each kind of head. Needs `SYNTH_CORPUS`.

As in their Table 1, models are trained on words of up to 40 letters and tested on 41 to 500. Each has two
layers, and is trained once, with the default seed. The table goes to standard error, a line at a time.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from statistics import mean

import synth
from benchmarks.measure import Row
from benchmarks.training import papers
from synth.base.kinds import Profile
from synth.training import train

_SETTINGS = {"layers": 2, "steps": 300, "lengths": range(41), "limits": synth.Limits(explored_states=2_000)}
_GENERALISES = 0.99  # the least accuracy that counts


def accuracies(dfa: synth.Dfa, profile: Profile) -> tuple[float, float]:
    """Return the accuracy on the lengths trained on, and the mean over the bands of greater ones."""
    seen, *unseen = train(dfa, attention=profile, **_SETTINGS).report["training"]["accuracy"]
    return seen["accuracy"], mean(band["accuracy"] for band in unseen)


def rows() -> Iterator[Row]:
    """Yield, for each profile, how often its class and C-RASP say rightly whether the model generalises."""
    entries = [entry for entry in papers() if entry["source"].startswith("Li & Cotterell")]
    agreeing = {profile: [0, 0] for profile in Profile}
    print("| language | weakest profile | C-RASP |", " | ".join(Profile), "|", file=sys.stderr)
    for entry in entries:
        dfa = synth.to_dfa(synth.LanguageSpec(regex=entry["regex"]), alphabet=entry["alphabet"])
        report = synth.classify(dfa).to_json()
        c_rasp = report["other_classes"]["c_rasp"]
        cells = [f"{entry['name']} `{entry['regex']}`", report["weakest_profile"], "yes" if c_rasp else "no"]
        for profile, counts in agreeing.items():
            seen, unseen = accuracies(dfa, profile)
            cells.append(f"{100 * seen:.0f} → {100 * unseen:.1f}")
            counts[0] += report["classes"][profile.language_class] == (unseen >= _GENERALISES)
            counts[1] += c_rasp == (unseen >= _GENERALISES)
        print("|", " | ".join(cell or "none" for cell in cells), "|", file=sys.stderr, flush=True)
    for profile, counts in agreeing.items():
        for theory, count in zip(("the profile's class", "C-RASP"), counts, strict=True):
            yield Row(f"{profile} heads generalise as {theory} says", "all", count, len(entries), "languages")
