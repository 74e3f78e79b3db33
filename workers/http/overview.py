"""The routes that describe the service as a whole: its catalog, its health and its metrics."""

import asyncio

from fastapi import APIRouter, Request, Response

from synth import catalog
from synth.base.version import __version__
from workers.http.dependencies import Service
from workers.http.metrics import MEDIA_TYPE, exposition
from workers.http.schemas import REFUSAL, AsciiJson, CatalogEntry, HealthState

router = APIRouter(responses=REFUSAL)


@router.get("/catalog", response_model=list[CatalogEntry])
def entries() -> Response:
    """List the witness catalog, with the entries of the user who runs the service."""
    return AsciiJson([entry.to_json() for entry in catalog.entries()])


@router.get("/health", response_model=HealthState, responses={503: {"model": HealthState}})
async def health(client: Service) -> Response:
    """Say whether jobs move and more can be taken, and how many workers there are to run them."""
    # The event loop's own threads answer this, so that it never queues behind the other routes.
    found = await asyncio.to_thread(client.health)
    state = HealthState(
        status=found.condition,
        version=__version__,
        backend=found.backend,
        workers=len(found.workers),
        unfinished=found.unfinished,
        error=found.problem,
    )
    return AsciiJson(state.model_dump(exclude_none=True), 200 if found.condition == "ok" else 503)


@router.get("/metrics", response_class=Response, responses={200: {"content": {MEDIA_TYPE: {}}}})
async def metrics(client: Service, request: Request) -> Response:
    """Give the queue, the stages, the outcomes and the workers in Prometheus's text format."""
    found = await asyncio.to_thread(client.health)
    return Response(exposition(found, request.app.state.artifact_pool.backlog), media_type=MEDIA_TYPE)
