"""The pipeline's stages as steps on a record: each reads some fields and returns the fields that it adds.

They run in an isolated process, and know nothing of Redis or of the local queue.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from synth import algebra, catalog
from synth.algebra.decisions import Loops
from synth.base.errors import InputError, ServiceError
from synth.batch.work import classification
from synth.cascade.form import Cascade
from synth.cascade.given import read_cascade
from synth.catalog.shipped import shipped_matches
from synth.driver import pipeline
from synth.driver.compiling import delivered, task_for
from synth.driver.result import Compiled
from synth.driver.reuse import compile_or_reuse, compiler_version, find_result, possible_keys, result_key
from synth.driver.task import Task
from synth.language import Reading
from synth.language.dfa import Dfa, machine_from_json
from synth.system.isolation import report_progress
from workers.jobs.codec import forget_work, read_work, task_fields, work_fields
from workers.jobs.job import Fields, Record
from workers.jobs.packing import pack, unpack, unzip_files, zip_files
from workers.jobs.request import Request

CatalogNames = Callable[[Dfa], Iterable[str]]


def read(request: Request, record: Record) -> Fields:
    """Read the language that the request names, and add it as a task, with the version of this compiler.

    A language that was submitted as a machine is in the record already.
    """
    fields = {"compiler": compiler_version().encode()}
    if request.spec is None and request.cascade is None:
        return fields
    reading = _reading(request)
    task = task_for(reading, request.options, request.limits)
    return fields | task_fields(record, task) | {"notes": pack([*unpack(record["notes"]), *reading.notes])}


def run(request: Request, record: Record, stage: str) -> Fields:
    """Run a stage, and name the next. The last adds the result, and the `key` under which it is shared."""
    before = read_work(request, record)
    after = pipeline.STAGES[stage](before)
    if after.compiled is None:
        order = list(pipeline.STAGES)
        return work_fields(record, before, after) | {"stage": order[order.index(stage) + 1].encode()}
    # A job that another compiler began may have a model that this one would not give.
    shared = request.reuse and record.get("compiler") == compiler_version().encode()
    return _done(after.compiled, request, record) | (_key(after.task, after.compiled) if shared else {})


def classify(request: Request, record: Record, names: CatalogNames = shipped_matches) -> Fields:
    """End a job that asks only for its language's classes."""
    reading = Reading(read_work(request, record).task.language, tuple(unpack(record["notes"])))
    forget_work()
    return {"status": b"done", "proof": b"", "report": pack(classification(reading, request.limits, names))}


def further_classes(request: Request, record: Record, report: bytes) -> Fields:
    """Add the keys that only `classify` reports. They join the job's `report`, but not its model folder's."""
    loops = Loops(machine_from_json(unpack(record["language"])))
    return {"further": pack(algebra.further_report(loops, unpack(report)["classes"], request.limits))}


def compile_here(request: Request, record: Record) -> Fields:
    """Run all the stages at once, reusing the results stored on this machine."""
    if request.classify_only:
        return classify(request, record, catalog.matches)
    task = read_work(request, record).task
    compiled = compile_or_reuse(task, reuse=request.reuse, progress=report_progress)
    return _done(compiled, request, record, catalog.matches)


def reuse_keys(request: Request, record: Record) -> list[str]:
    """Return the keys under which the job's result may be stored."""
    return possible_keys(read_work(request, record).task)


def reuse(request: Request, record: Record, archives: Mapping[str, bytes]) -> Fields:
    """Finish the job with one of the archives stored under its keys. Adds nothing if none will do."""

    def files(key: str) -> dict[str, bytes] | None:
        with suppress(KeyError, ServiceError):
            return unzip_files(archives[key])
        return None

    task = read_work(request, record).task
    compiled = find_result(task, files)
    return _done(compiled, request, record) | _key(task, compiled) if compiled else {}


def _reading(request: Request) -> Reading:
    if request.spec is None:
        return read_cascade(Cascade.from_json(request.cascade), request.limits)
    spec, predict = request.spec, request.options.predict
    try:
        if request.file_name is None:
            return spec.read_for(predict, request.limits)
        named = replace(spec, automaton=None, file=Path(request.file_name))
        return named.read_for(predict, request.limits, content=request.file_content)
    except InputError as error:
        if request.place in ("", request.file_name):
            raise
        raise InputError(f"{request.place}: {error}") from error


def _key(task: Task, compiled: Compiled) -> Fields:
    return {"key": result_key(task, compiled.model.profile).encode()}


def _done(
    compiled: Compiled, request: Request, record: Record, names: CatalogNames = shipped_matches
) -> Fields:
    """Return the fields that end a job with a model. Its own report stays out of the shared archive.

    A worker names built-in entries alone: a name of its own may be another language to the submitter.
    """
    forget_work()
    title = unpack(record["title"]) if "title" in record else None
    report = delivered(compiled, request.options, unpack(record["notes"]), names, title=title).report
    proof = report["proof"]["status"].encode()
    return {"status": b"done", "proof": proof, "report": pack(report), "archive": zip_files(compiled.files())}
