"""Refuses a request before any route sees it: a stranger's, another site's, or one too large or too slow."""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import re
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workers.http.access import Access, is_loopback
from workers.http.schemas import AsciiJson

_LINGER_SECONDS = 2.0
_HOST = re.compile(r"(?:\[(?P<six>[^\]]*)\]|(?P<other>[^:]*))(?::[0-9]*)?")


class RequestGuard:
    """ASGI middleware. `public` paths need no token, so they must show nothing of any job."""

    def __init__(self, app: ASGIApp, access: Access, public: Collection[str]) -> None:
        self._app, self._access, self._public = app, access, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        refusal = self._stranger(scope, headers)
        declared = headers.get("content-length", "")
        if refusal is None and declared.isdecimal() and int(declared) > self._access.max_body_bytes:
            refusal = self._too_large(scope)
        if refusal is not None:
            return await _refuse(refusal, receive, send)
        body, more = bytearray(), True
        deadline = asyncio.get_running_loop().time() + self._access.max_body_seconds
        while more:
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                return await _refuse(self._too_slow(), receive, send, more=False)
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > self._access.max_body_bytes:
                return await _refuse(self._too_large(scope), receive, send, more)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _stranger(self, scope: Scope, headers: Headers) -> AsciiJson | None:
        token = self._access.token
        if token is None:
            problem = _foreign(scope["method"], headers)
            return AsciiJson({"error": problem}, 403) if problem else None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = hmac.compare_digest(given.strip().encode(), token.encode()) and scheme.lower() == "bearer"
        if known or (scope["path"] in self._public and scope["method"] in ("GET", "HEAD")):
            return None
        problem = "this service needs its token, in the header Authorization: Bearer TOKEN"
        return AsciiJson({"error": problem}, 401, {"WWW-Authenticate": "Bearer"})

    def _too_large(self, scope: Scope) -> AsciiJson:
        sent = "file" if scope["path"].endswith("/uploads") else "request"
        limit = f"{self._access.max_body_bytes:,} bytes (--max-body-bytes)"
        return AsciiJson({"error": f"the {sent} is larger than this service's limit of {limit}"}, 413)

    def _too_slow(self) -> AsciiJson:
        limit = f"{self._access.max_body_seconds:g} seconds"
        return AsciiJson({"error": f"the body did not arrive within {limit} (--max-body-seconds)"}, 408)


def _foreign(method: str, headers: Headers) -> str | None:
    """Return why a request seems to come from another site, if it does.

    Any page in the user's browser can send to loopback, and its site can point its own name there.
    """
    host = headers.get("host", "localhost")
    parts = _HOST.fullmatch(host)
    if not parts or not is_loopback(parts["six"] or parts["other"] or ""):
        return (
            "without a token (SYNTH_API_TOKEN) this service answers to localhost and loopback addresses only"
        )
    # Behind a proxy with TLS, the service's own pages have an origin that starts with https.
    origins = [f"{scheme}://{host}".lower() for scheme in ("http", "https")]
    own = headers.get("origin", origins[0]).lower() in origins
    if method not in ("GET", "HEAD") and (not own or headers.get("sec-fetch-site") == "cross-site"):
        return "pages of other sites may not use this service"
    return None


async def _refuse(response: AsciiJson, receive: Receive, send: Send, more: bool = True) -> None:
    """Answer at once, then discard the body for a moment: a sender that is cut off never reads why.

    The connection is then closed, so that a body which never ends cannot hold it.
    """
    response.headers["Connection"] = "close"
    await send(
        {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}
    )
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while more:
                more = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
