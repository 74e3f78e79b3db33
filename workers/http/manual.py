"""The page at `/docs`. FastAPI's own runs scripts from a CDN, which could read every job of the service."""

from __future__ import annotations

from html import escape
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

_OPENING = """<!doctype html><html lang="en"><meta charset="utf-8"><title>The routes of nope-synth</title>
<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="page.css">
<h1>The routes of nope-synth</h1><p><a href="openapi.json">openapi.json</a> also describes the answers.</p>"""
router = APIRouter(include_in_schema=False)


@router.get("/docs")
def manual(request: Request) -> Response:
    """Give each route of the OpenAPI description, with its parameters and the keys of its body."""
    routes = "".join(
        _section(f"{method.upper()} {path}", operation)
        for path, methods in request.app.openapi()["paths"].items()
        for method, operation in methods.items()
    )
    return HTMLResponse(_OPENING + routes)


def _section(heading: str, operation: dict[str, Any]) -> str:
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    keys = {key["name"]: key for key in operation.get("parameters", ()) if key["in"] != "path"}
    keys |= body.get("schema", {}).get("properties", {})
    items = "".join(
        f"<li><code>{escape(name)}</code> {escape(key.get('description', ''))}</li>"
        for name, key in keys.items()
    )
    text = f"<h2>{escape(heading)}</h2><p>{escape(operation['description'])}</p><ul>{items}</ul>"
    return f'<div class="card">{text}</div>'
