"""`synth serve`: choose the backend, and listen."""

from __future__ import annotations

import contextlib
import logging
import os
import socket

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from workers.http.access import DEFAULT_ACCESS, Access, is_loopback
from workers.jobs.backend import Backend
from workers.settings import Settings

_log = logging.getLogger("synth.serve")


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    access: Access = DEFAULT_ACCESS,
    settings: Settings | None = None,
    limits: Limits = DEFAULT_LIMITS,
    processes: int | None = None,
    max_seconds: float | None = None,
    max_memory: int | None = None,
) -> None:
    """Answer requests until Ctrl-C or SIGTERM. Port 0 takes a free one.

    Jobs go to the broker if `settings` name one. Otherwise `processes` of them at a time run here.
    `limits`, `max_seconds` and `max_memory` go with every job, report, trace and export.
    """
    if access.token is None and not is_loopback(host):
        raise InputError(f"to listen on {host!r}, which is not loopback, set a token in SYNTH_API_TOKEN")
    settings = settings or Settings.from_environment()
    with _listen(host, port) as listener, contextlib.closing(_backend(settings, processes)) as backend:
        import uvicorn

        from workers.http.app import create_app
        from workers.http.connections import protocol_with_header_timeout

        class Server(uvicorn.Server):
            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                app.state.artifact_pool.close()  # first, so that no request waits for a long report
                await super().shutdown(sockets)

        app = create_app(backend, access, limits, max_seconds=max_seconds, max_memory=max_memory)
        http = protocol_with_header_timeout(access.max_body_seconds)
        config = uvicorn.Config(app, http=http, log_level="warning", ws="none", timeout_graceful_shutdown=5)
        where = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        runner = f"workers of {settings.broker}" if settings.broker_url else "this machine"
        _log.info("listening on %s (documentation at /docs); jobs run on %s", where, runner)
        with contextlib.closing(app.state.artifact_pool):
            Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else error
        raise InputError(f"cannot listen on {host} port {port}: {cause}; see --host and --port") from error
    # Connections inherit this. Without it every answer on a reused connection waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _backend(settings: Settings, processes: int | None) -> Backend:
    if settings.broker_url:
        from workers.redis.backend import RedisBackend
        from workers.redis.connection import BrokerError, UnfitBrokerError

        backend = RedisBackend(settings)
        try:
            backend.promptly(backend.require_fit)
        except UnfitBrokerError:
            raise
        except BrokerError as error:
            _log.warning("waiting: %s", error)
        return backend
    from workers.local.backend import LocalBackend

    return LocalBackend(settings, processes=processes)
