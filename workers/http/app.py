"""The FastAPI application: its routers, its guard, and the HTTP status of each error."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from synth.base.allowance import DEFAULT_ALLOWANCE
from synth.base.errors import InexpressibleError, InputError, LimitError, StorageError, SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.version import __version__
from workers.client import Client
from workers.http import artifacts, jobs, manual, overview
from workers.http.access import DEFAULT_ACCESS, Access
from workers.http.artifact_pool import ArtifactPool, BacklogError
from workers.http.dependencies import MalformedError
from workers.http.guard import RequestGuard
from workers.http.page import routes as page
from workers.http.schemas import AsciiJson
from workers.jobs.backend import Backend
from workers.jobs.job import NoModelError, QueueFullError, UnknownJobError
from workers.jobs.request import Request as JobRequest

_ROUTERS = (jobs.router, artifacts.router, overview.router, manual.router, page.router)
# Health checks and browsers cannot send a token.
_PUBLIC = frozenset({"/health", "/docs", "/openapi.json"}) | page.PUBLIC
# The first kind that fits decides.
_CODES: dict[type[SynthError], int] = {
    MalformedError: 400,
    UnknownJobError: 404,
    NoModelError: 409,
    InexpressibleError: 409,
    StorageError: 503,
    InputError: 422,
    LimitError: 422,
    QueueFullError: 429,
    BacklogError: 429,
    SynthError: 503,
}


def create_app(
    backend: Backend,
    access: Access = DEFAULT_ACCESS,
    limits: Limits = DEFAULT_LIMITS,
    *,
    max_seconds: float | None = None,
    max_memory: int | None = None,
) -> FastAPI:
    """Return the service over a backend. The caller closes that, and the app's `state.artifact_pool`.

    The limits hold for every job, report, trace and export.
    """
    app = FastAPI(
        title="nope-synth",
        summary="Compile a regular language to the proved weights of a transformer.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
    )
    app.state.client = Client(
        backend, max_queue=access.max_queue, max_seconds=max_seconds, max_memory=max_memory
    )
    app.state.limits = limits
    allowance = JobRequest(max_seconds=max_seconds, max_memory=max_memory).allowance(DEFAULT_ALLOWANCE)
    app.state.artifact_pool = ArtifactPool(app.state.client, allowance, access.max_backlog)
    for router in _ROUTERS:
        app.include_router(router)
    for kind in (SynthError, ValidationError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer)
    app.add_middleware(RequestGuard, access=access, public=_PUBLIC)
    if access.token is not None:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return AsciiJson({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, ValidationError | RequestValidationError):
        return AsciiJson({"error": "; ".join(map(_misfit, error.errors()[:5]))}, 422)
    code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
    return AsciiJson({"error": str(error)}, code, {"Retry-After": "5"} if code in (429, 503) else None)


def _misfit(problem: Any) -> str:
    place = ".".join(str(part)[:60] for part in problem["loc"])
    return f"{place}: {'unknown key' if problem['type'] == 'extra_forbidden' else problem['msg']}"
