"""The routes that submit, list, show and cancel jobs."""

import re
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from synth.base.errors import InputError, ServiceError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.batch.keys import spec_from_json
from synth.driver.bare import other_meanings
from workers.client import Client
from workers.http.dependencies import Body, Content, IdempotencyKey, Service, body_of
from workers.http.schemas import (
    REFUSAL,
    AsciiJson,
    JobState,
    PossibleMeaning,
    Submission,
    TypedPattern,
    Upload,
    problems,
)
from workers.jobs.job import Status

router = APIRouter(responses=REFUSAL)


@router.post(
    "/jobs",
    status_code=202,
    response_model=JobState,
    responses=problems(400, 408, 413, 422, 429, 503),
    openapi_extra=body_of(Submission),
)
def submit(body: Body, client: Service, request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Queue a job. What is wrong inside a pattern or an automaton shows later, as the status `invalid`."""
    given = {key: value for key, value in body.items() if value is not None}
    if "file" in given:
        raise InputError('the service opens no "file"; send the file\'s text as "automaton"')
    Submission.model_validate(given)
    return _queue(client, given, None, request.app.state.limits, idempotency_key)


@router.post(
    "/uploads",
    status_code=202,
    response_model=JobState,
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": {}}}},
)
def upload(
    content: Content,
    query: Annotated[Upload, Query()],
    client: Service,
    request: Request,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queue a job for the automaton file in the body, in any encoding."""
    given, limits = query.model_dump(exclude_none=True), request.app.state.limits
    name = re.sub(r"[^\w.+ -]", "_", given.pop("file_name")[-50:]).strip(". ") or "the upload"
    limits.require("file_bytes", len(content), name)
    # Submitted as a file, it is read by the very code that reads one for the command line.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return _queue(client, given | {"file": name}, Path(folder), limits, idempotency_key)


def _queue(
    client: Client, given: dict[str, Any], folder: Path | None, limits: Limits, idempotency_key: str | None
) -> Response:
    how = {key: given.pop(key) for key in ("reuse", "classify_only") if key in given}
    options = Options(**{key.name: given.pop(key.name) for key in fields(Options) if key.name in given})
    spec = spec_from_json(given, folder)
    id = client.submit(spec, options, limits, idempotency_key=idempotency_key, **how)
    try:
        job = client.status(id).to_json()
    except ServiceError:  # the job is stored, so the answer must not be a refusal
        job = {"id": id, "status": "queued", "stage": None, "tries": 0}
    return AsciiJson(job, 202, {"Location": f"/jobs/{id}"})


@router.post("/meanings", response_model=list[PossibleMeaning], openapi_extra=body_of(TypedPattern))
def meanings(body: Body) -> Response:
    """List the ways to take a pattern that is plainly something else. An ordinary pattern has none."""
    found = other_meanings(TypedPattern.model_validate(body).regex)
    return AsciiJson([{"what": meaning.what, "keys": dict(meaning.keys)} for meaning in found])


@router.get("/jobs", response_model=list[JobState])
def jobs(client: Service, status: Status | None = None, limit: Annotated[int, Query(ge=1)] = 100) -> Response:
    """List jobs, newest first and without their reports."""
    return AsciiJson([job.to_json() for job in client.jobs(status, limit)])


@router.get("/jobs/{id}", response_model=JobState, responses=problems(404))
def status(id: str, client: Service) -> Response:
    """Give a job's status and stage, and once it is final its report or error."""
    return AsciiJson(client.status(id).to_json())


@router.delete("/jobs/{id}", response_model=JobState, responses=problems(404))
def cancel(id: str, client: Service) -> Response:
    """Cancel a job. One that is already final stays as it is."""
    return AsciiJson(client.cancel(id).to_json())
