"""One try at a job: its steps run in an isolated process, within the job's time and memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from synth.base.allowance import Allowance
from synth.base.errors import InexpressibleError, LimitError, SynthError
from synth.driver.refusal import with_command
from synth.system.isolation import TICK, Child, CrashError
from workers.jobs.job import Fields, Record, ending
from workers.jobs.packing import pack, unpack
from workers.jobs.request import Request, submitted_spec
from workers.settings import Settings


class AbandonedError(Exception):
    """The work is no longer wanted here: the job was cancelled or handed on, or this worker is stopping."""


@dataclass(frozen=True)
class _NamedStep:
    """The name of a function of `workers.jobs.stages`, which unpickles as that function.

    In this way only the isolated process imports the compiler.
    """

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (f"workers.jobs.stages:{self.name}",)  # imported before the job's clock starts


class Attempt:
    """Work on a claimed record. `wanted` is asked many times a second, and `progress` told each stage."""

    def __init__(
        self,
        record: Record,
        child: Child,
        wanted: Callable[[], bool],
        progress: Callable[[str], None] = lambda stage: None,
    ) -> None:
        self._record, self._child, self._wanted, self._progress = record, child, wanted, progress
        self._spent = float(record.get("spent", 0))
        self._added: Fields = {}

    def run(self, work: Callable[[Attempt], None], default: Allowance, settings: Settings) -> Fields:
        """Return the fields that `work` adds to the record; among them is `status` if the job ends.

        A second call goes on from what the first has added. Raises `CrashError` if the process died, and
        `AbandonedError`.
        """
        self._record, self._added = self.record, {}
        try:
            self._allowance = self.request.allowance(default)
            work(self)
            _require_room(self._added, settings)
        except CrashError:
            raise
        except SynthError as error:
            if isinstance(error, InexpressibleError) and (spec := submitted_spec(self._record)):
                error = with_command(error, spec, self.request.options, limits=self.request.limits)
            kept = {name: self._added[name] for name in ("language", "notes") if name in self._added}
            fields = kept | ending(error)
        else:
            fields = self._added | {"spent": repr(self._spent).encode()}
        if "report" in fields and not self.request.classify_only:
            fields |= self._further_classes(fields["report"])
        return fields

    def _further_classes(self, report: bytes) -> Fields:
        """Return the field with the further classes, or else a note on why not; that never costs the job."""
        try:
            further: Fields = self.call("further_classes", report)
        except SynthError as error:
            note = f"the report has no least_period and no other_classes: {error}"
            return {"notes": pack([*unpack(self.record["notes"]), note])}
        return further

    @cached_property
    def request(self) -> Request:
        """What the job asks for."""
        return Request.from_record(self._record)

    @property
    def record(self) -> Record:
        """The record, with what has been added."""
        return {**self._record, **self._added}

    def step(self, name: str, *arguments: Any) -> None:
        """Run a function of `workers.jobs.stages` as `call` does, and add its fields to the record."""
        self._added |= self.call(name, *arguments)

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a function of `workers.jobs.stages` with the request, the record and further arguments.

        It runs in the isolated process, and its time is charged to the job.
        """
        child, allowance, given = self._child, self._allowance, (self.request, self.record, *arguments)
        step: Any = _NamedStep(name)
        child.start(step, *given, allowance=allowance, progress=self._progress, spent=self._spent)
        while not child.poll(TICK):
            if not self._wanted():
                child.close()
                raise AbandonedError
        value, self._spent = child.result(), child.seconds
        if self._spent > allowance.seconds:
            raise allowance.out_of_time()
        return value


def _require_room(fields: Record, settings: Settings) -> None:
    size = max(map(len, fields.values()), default=0)
    if size > settings.result_bytes:
        raise LimitError(
            f"this job needs more than the limit of {settings.result_bytes:,} bytes for a compressed result "
            f"(reached {size:,}); raise it with SYNTH_RESULT_BYTES where the job runs"
        )
