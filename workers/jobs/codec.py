"""The pipeline's `Task` and `Work` as fields of a record, so that each stage can run on another machine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from synth.algebra import Analysis
from synth.base.kinds import Profile
from synth.base.options import Options
from synth.cascade.form import Cascade
from synth.driver.pipeline import Work
from synth.driver.task import Task
from synth.language.dfa import machine_from_json
from synth.model.folder import model_files, model_from_files
from synth.model.form import Slot
from workers.jobs.job import Fields, Record
from workers.jobs.packing import compress, decompress, pack, unpack, unzip_files, zip_files
from workers.jobs.request import Request


class _Codec(NamedTuple):
    write: Callable[[Any], bytes]
    read: Callable[[bytes], Any]


def _as_json(kind: type[Analysis | Cascade]) -> _Codec:
    return _Codec(lambda value: pack(value.to_json()), lambda content: kind.from_json(unpack(content)))


# Each field of `Work` that passes from one stage to another. A record keeps it under the same name.
CODECS = {
    "analysis": _as_json(Analysis),
    "profile": _Codec(str.encode, lambda content: Profile(content.decode())),
    "cascade": _as_json(Cascade),
    "certificate": _Codec(compress, decompress),
    "model": _Codec(
        lambda model: zip_files(model_files(model)),
        lambda content: model_from_files(unzip_files(content), "the job's model"),
    ),
    "slots": _Codec(
        lambda slots: pack([vars(slot) for slot in slots]),
        lambda content: tuple(Slot(**slot) for slot in unpack(content)),
    ),
}


# A process mostly runs a job's stages one after another. So it keeps the latest work that it wrote, under
# the fields that describe it, and need not read that back or compute its cached parts again.
_latest: dict[tuple[bytes | None, ...], Work] = {}


def task_fields(record: Record, task: Task) -> Fields:
    """Return the fields that hold a task. A user's cascade gives it other options than the request has."""
    candidates = [cascade.to_json() for cascade in task.candidates]
    terms = {"options": task.options.to_json(), "candidates": candidates, "search": task.search}
    fields = {"language": pack(task.language.to_json()), "task": pack(terms)}
    _keep({**record, **fields}, Work(task))
    return fields


def work_fields(record: Record, before: Work, after: Work) -> Fields:
    """Return the fields that hold what a stage has made or changed."""
    changed = [name for name in CODECS if getattr(after, name) is not getattr(before, name)]
    fields = {name: CODECS[name].write(getattr(after, name)) for name in changed}
    _keep({**record, **fields}, after)
    return fields


def read_work(request: Request, record: Record) -> Work:
    """Return the task of a job whose language has been read, with all that its stages have made so far."""
    if work := _latest.get(_description(record)):
        return work
    made = {name: codec.read(record[name]) for name, codec in CODECS.items() if name in record}
    return Work(_read_task(request, record), **made)


def forget_work() -> None:
    """Free the memory of the work that this process wrote last."""
    _latest.clear()


def _keep(record: Record, work: Work) -> None:
    forget_work()
    _latest[_description(record)] = work


def _description(record: Record) -> tuple[bytes | None, ...]:
    return tuple(record.get(name) for name in ("request", "language", "task", *CODECS))


def _read_task(request: Request, record: Record) -> Task:
    language = machine_from_json(unpack(record["language"]))
    if "task" not in record:  # the language came as a machine, or an earlier release read it
        return Task(language, request.options, request.limits)
    terms = unpack(record["task"])
    candidates = tuple(map(Cascade.from_json, terms["candidates"]))
    return Task(language, Options(**terms["options"]), request.limits, candidates, terms["search"])
