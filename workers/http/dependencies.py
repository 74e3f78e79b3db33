"""What the routes take from a request: the service's client, the body, and the idempotency key."""

from typing import Annotated, Any

from fastapi import Depends, Header, Request
from pydantic import BaseModel

from synth.base.errors import InputError
from synth.text.decoding import decode
from synth.text.documents import strict_json
from workers.client import Client


class MalformedError(InputError):
    """The body is not a JSON object."""


async def _client(request: Request) -> Client:
    return request.app.state.client


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]


def _json_object(content: Content) -> dict[str, Any]:
    """Read the body whatever its declared type, and refuse a repeated key, which FastAPI would let pass."""
    try:
        document = strict_json(decode(content, "the body"), "the body")
    except InputError as error:
        raise MalformedError(str(error)) from error
    if not isinstance(document, dict):
        raise MalformedError('the body must be a JSON object, such as {"regex": "(ab)*"}')
    return document


Service = Annotated[Client, Depends(_client)]
Body = Annotated[dict[str, Any], Depends(_json_object)]
IdempotencyKey = Annotated[
    str | None, Header(description="A request that repeats this key gets the first one's job, and no other.")
]


def body_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return what OpenAPI says of a route whose `Body` must fit this model."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}
