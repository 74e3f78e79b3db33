"""The routes that give a final job's artifacts: its model, its report, a trace, an export."""

import re
from collections.abc import AsyncIterator, Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse

from synth.base.errors import InputError
from synth.driver.titles import shortened
from workers.client import Client
from workers.http.dependencies import Body, Service, body_of
from workers.http.schemas import REFUSAL, TraceAnswer, TraceRequest, problems
from workers.jobs.job import Job, NoModelError
from workers.jobs.outcome import draw_report, trace_word, zip_export

_LONGEST_WORD = 100_000
_PIECE_BYTES = 2**16
_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_ZIP: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"application/zip": {}}}, **problems(404, 409)},
}
router = APIRouter(responses=REFUSAL)


@router.get("/jobs/{id}/model", **_ZIP)
def model(id: str, client: Service) -> Response:
    """Give the model folder of a job that is `done`, as a zip."""
    outcome = client.outcome(id)
    _require_model(outcome.job)
    return _download(outcome.zipped(), outcome.job, "model")


@router.get("/jobs/{id}/export", **_ZIP)
async def export(id: str, client: Service, request: Request) -> Response:
    """Give the folder that `synth export` writes, as a zip."""
    return await _export(id, client, request, stock=False)


@router.get("/jobs/{id}/stock", **_ZIP)
async def stock(id: str, client: Service, request: Request) -> Response:
    """Give the folder that `synth export --stock` writes, as a zip."""
    return await _export(id, client, request, stock=True)


@router.get("/jobs/{id}/report", response_class=HTMLResponse, responses=problems(404, 409, 429))
async def report(id: str, client: Service, request: Request, title: str | None = None) -> Response:
    """Give the page that `synth report` writes, for a job that is `done` or `inexpressible`."""
    job, state = await run_in_threadpool(client.status, id), request.app.state
    if job.status != "inexpressible":
        job.require_done()
    heading = shortened(title) if title else job.title
    page = await state.artifact_pool.make(draw_report, job, heading, state.limits)
    return _in_pieces(page, "text/html", _REPORT_HEADERS | _named(job, "report.html", "inline"))


@router.post(
    "/jobs/{id}/trace",
    response_model=TraceAnswer,
    responses=problems(404, 409, 429),
    openapi_extra=body_of(TraceRequest),
)
async def trace(id: str, body: Body, client: Service, request: Request) -> Response:
    """Run the weights of a job that is `done` on a word."""
    word = TraceRequest.model_validate(body).word
    if len(word) > _LONGEST_WORD:
        raise InputError(
            f"a word here may be {_LONGEST_WORD:,} long; download the model, and use `synth run`"
        )
    job = await run_in_threadpool(client.status, id)
    job.require_model()
    symbols = word if isinstance(word, str) else tuple(word)
    answer = await request.app.state.artifact_pool.make(trace_word, job, symbols, keep=False)
    return _in_pieces(answer, "application/json", {})


async def _export(id: str, client: Client, request: Request, *, stock: bool) -> Response:
    job, state = await run_in_threadpool(client.status, id), request.app.state
    _require_model(job)
    content = await state.artifact_pool.make(zip_export, job, stock, state.limits)
    return _download(content, job, "stock" if stock else "export")


def _require_model(job: Job) -> None:
    if job.status != "done":
        raise NoModelError(f"job {job.id} has no model: its status is {job.status}", job.status)
    job.require_model()


def _download(content: bytes, job: Job, kind: str) -> Response:
    return _in_pieces(content, "application/zip", _named(job, f"{kind}.zip", "attachment"))


def _named(job: Job, ending: str, disposition: str) -> dict[str, str]:
    """Return the header that names a file after its job. The id tells `a*b` from `a+b`."""
    parts = (
        "-".join(re.findall("[A-Za-z0-9]+", text or ""))[:60].rstrip("-") for text in (job.title, job.variant)
    )
    name = "-".join(filter(None, [*parts, job.id[:6], ending]))
    return {"Content-Disposition": f'{disposition}; filename="{name}"'}


def _in_pieces(content: bytes, media_type: str, headers: Mapping[str, str]) -> Response:
    """Sent whole, the content would be copied into the buffer of every client that reads it slowly."""

    async def pieces() -> AsyncIterator[bytes]:
        for start in range(0, len(content), _PIECE_BYTES):
            yield content[start : start + _PIECE_BYTES]

    return StreamingResponse(pieces(), 200, {**headers, "Content-Length": str(len(content))}, media_type)
