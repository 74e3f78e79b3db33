"""What a batch has produced, in figures."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth.base.kinds import PROFILE_CLASS, PROFILES

STATUSES = ("done", "inexpressible", "invalid", "too_large", "failed")


@dataclass(frozen=True)
class BatchResult:
    """The `lines` of the file `results`, in the input's order. `resumed` counts those of earlier runs."""

    results: Path
    lines: list[dict[str, Any]]
    resumed: int

    def to_json(self) -> dict[str, Any]:
        """Return the summary that `batch --json` prints. A language counts in every class that holds it."""
        reports = [line["report"] for line in self.lines if "report" in line]
        statuses = Counter(line["status"] for line in self.lines)
        proofs = Counter(report["proof"]["status"] for report in reports if "proof" in report)
        profiles = Counter(report["weakest_profile"] or "none" for report in reports)
        others = [report["other_classes"] for report in reports if "other_classes" in report]
        return {
            "results": str(self.results),
            "inputs": len(self.lines),
            "resumed": self.resumed,
            "statuses": {status: statuses[status] for status in STATUSES},
            "proofs": {status: proofs[status] for status in ("proved", "unknown")},
            "classes": {name: sum(r["classes"][name] for r in reports) for name in PROFILE_CLASS.values()},
            "other_classes": {name: sum(bool(x[name]) for x in others) for name in next(iter(others), ())},
            "weakest_profiles": {profile: profiles[profile] for profile in (*PROFILES, "none")},
        }
