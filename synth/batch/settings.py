"""What a batch is asked to do, and the fingerprints that tell whether an old line still answers it."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth.base.allowance import Allowance
from synth.base.errors import SynthError
from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.base.options import Options
from synth.batch.inputs import Item
from synth.catalog import find_entry
from synth.driver.reuse import compiler_version


@dataclass(frozen=True)
class BatchSettings:
    """What applies to every input of a batch."""

    options: Options
    limits: Limits
    allowance: Allowance
    classify_only: bool
    reuse: bool
    force: bool


@dataclass(frozen=True)
class Fingerprints:
    """Two digests of an input with the settings: `free` leaves the limits out, and `bound` takes them in.

    A line that met a limit carries `bound`. Raising a limit therefore redoes those lines and no others.
    """

    free: str
    bound: str

    @classmethod
    def of(cls, item: Item, settings: BatchSettings) -> Fingerprints:
        """Return the digests, which cover the content of the input's file or catalog entry."""
        wanted = settings.options.to_json()
        # Like a limit, this changes only the lines that have no proof.
        require_proof = wanted.pop("require_proof") and not settings.classify_only
        if settings.classify_only:
            wanted = {"labelled": settings.options.predict == Predict.LABELS}
        free = _digest([compiler_version(), item.id, item.notes, _language(item, settings.limits), wanted])
        seconds, memory = float(settings.allowance.seconds), settings.allowance.memory
        return cls(free, _digest([free, vars(settings.limits), seconds, memory, require_proof]))

    def for_outcome(self, outcome: dict[str, Any]) -> str:
        """Return the digest that a line with this outcome carries."""
        report = outcome.get("report")
        return self.free if (report and _is_whole(report)) or outcome["status"] == "invalid" else self.bound


def _is_whole(report: dict[str, Any]) -> bool:
    """Return whether no limit has left a gap in a report: its semigroup, a class or the proof."""
    decided = None not in report.get("other_classes", {}).values()
    return bool(report["semigroup"]) and decided and report.get("proof", {}).get("status") != "unknown"


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _language(item: Item, limits: Limits) -> Any:
    spec = item.spec
    if spec is None:
        return item.error
    if spec.file is not None:
        return vars(spec) | {"file": None, "automaton": _content(spec.file, limits)}
    if spec.name is not None:
        try:
            entry = find_entry(spec.name)
        except SynthError as error:
            return str(error)
        return [vars(spec), entry.key, entry.regex, entry.description]
    return vars(spec)


def _content(path: Path, limits: Limits) -> str:
    """Return a digest of a file's bytes, so that a file that was only moved or touched is not redone."""
    try:
        if not path.is_file() or path.stat().st_size > limits.file_bytes:
            return f"{path.name}, unread, of {path.stat().st_size} bytes"
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        return f"{os.path.abspath(path)}: {error.strerror}"
