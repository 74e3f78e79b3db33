"""The documents that the routes take and give, as OpenAPI shows them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from synth.base.kinds import DTYPES, PROFILES, Predict
from synth.base.options import Options
from synth.driver.spec import Syntax
from workers.jobs.backend import Condition
from workers.jobs.job import Status, Waiting


class AsciiJson(JSONResponse):
    """JSON with escapes. An alphabet may hold a lone surrogate, which UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def _choice(values: Iterable[str], description: str) -> Any:
    return Field(None, description=description, json_schema_extra={"enum": [*map(str, values), None]})


class _Choices(BaseModel):
    """How a language is read, and the options of its model."""

    complement: bool | None = Field(None, description="Take the complement over the alphabet.")
    reverse: bool | None = Field(None, description="Mirror the words, before the complement is taken.")
    up_to: int | None = Field(None, description="Keep the words of at most so many symbols.")
    scratchpad: bool | None = Field(None, description="Follow each letter by the name of the state reached.")
    propositions: bool | None = Field(None, description="A symbol is a set of a formula's atoms.")
    format: str | None = Field(None, description="What an automaton file is; by default told from its text.")
    attention: str | None = _choice(PROFILES, "By default the first profile that can accept the language.")
    dtype: str | None = _choice(DTYPES, f"By default `{Options.dtype}`.")
    layer_norm: bool | None = Field(None, description="Use both LayerNorms in each layer.")
    predict: str | None = _choice(Predict, f"What the model gives; by default `{Options.predict}`.")
    shallow: bool | None = Field(None, description="Let heads count, and take the fewest layers.")
    period: int | None = Field(None, description="Add a position embedding that repeats after so many.")
    require_proof: bool | None = Field(None, description="With false, a model may come without a proof.")
    classify_only: bool | None = Field(None, description="Give the report of `classify`, and no model.")
    reuse: bool | None = Field(None, description="With false, stored results are neither read nor written.")


class Submission(_Choices):
    """A language, by exactly one of `regex`, `automaton` and `name`, and the options of its model."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"regex": "(ab)*"}]}
    )

    regex: str | None = Field(None, description="A pattern, matched against the whole word, or a formula.")
    automaton: str | dict[str, Any] | None = Field(
        None, description="The text of an automaton file; one in JSON may also be given as an object."
    )
    name: str | None = Field(None, description="An entry of the catalog.")
    syntax: str | None = _choice(Syntax, "How `regex` is written; by default `python`.")
    alphabet: str | list[str] | None = Field(None, description="By default, the language's own symbols.")
    start: str | int | None = Field(None, description="The start state of `automaton`.")


class Upload(_Choices):
    """The query that goes with an automaton file."""

    file_name: str = Field("", description="Names the file in errors and in the job's title.")
    alphabet: str | None = Field(None, description="By default, the file's own symbols.")
    start: str | None = Field(None, description="The start state.")


class TypedPattern(BaseModel):
    """Text that was typed where a pattern belongs."""

    model_config = ConfigDict(extra="forbid", strict=True)

    regex: str


class PossibleMeaning(BaseModel):
    """One way to take such text."""

    what: str
    keys: dict[str, Any] = Field(description="The keys of a batch line that say it.")


class TraceRequest(BaseModel):
    """A word as it is typed, or as a list of symbols."""

    model_config = ConfigDict(extra="forbid", strict=True)

    word: str | list[str]


class TraceAnswer(BaseModel):
    """What the weights answer. A word with a symbol outside the alphabet has a `note` in place of `html`."""

    accepted: bool | None = Field(description="Null for a model that gives no verdict.")
    outputs: list[list[str]] | None = Field(None, description="The names that are on after each prefix.")
    summary: str | None = Field(None, description="The outputs after the whole word, in words.")
    html: str | None = Field(None, description="The trace, as it stands in a report.")
    note: str | None = None


class JobState(BaseModel):
    """A job. The fields from `finished` on are present only if they have a value."""

    id: str
    status: Status
    stage: str | None = Field(description="The stage that runs or is next, or in which the job stopped.")
    tries: int = Field(description="How often the job's process was lost.")
    submitted: datetime
    finished: datetime | None = None
    label: str | None = Field(None, description="The id of the job's line in a batch.")
    title: str | None = Field(None, description="The pattern, or the name of the file or catalog entry.")
    variant: str | None = Field(None, description="The options that the title does not tell, in words.")
    request: dict[str, Any] | None = Field(None, description="The keys that were given, but a file's text.")
    detail: str | None = Field(None, description="How far the stage is.")
    waiting: Waiting | None = None
    error: str | None = None
    notes: list[str] | None = Field(None, description="How the input was understood.")
    proof: str | None = Field(None, description="`proved` or `unknown`, for a job that has a model.")
    report: dict[str, Any] | None = Field(None, description="As `synth compile --json` prints it.")


class CatalogEntry(BaseModel):
    """A named language, as `synth catalog list --json` prints it."""

    model_config = ConfigDict(extra="allow")

    name: str
    description: str
    source: str
    classes: dict[str, bool]


class HealthState(BaseModel):
    """Whether jobs move and more can be taken. If not, `error` says why."""

    status: Condition
    version: str
    backend: Literal["redis", "local"]
    workers: int
    unfinished: int
    error: str | None = None


class RefusalBody(BaseModel):
    """Why a request was refused."""

    error: str


def problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    """Return what OpenAPI says of a route's refusals with these codes."""
    return {code: {"model": RefusalBody} for code in codes}


REFUSAL: dict[int | str, dict[str, Any]] = {"default": {"model": RefusalBody, "description": "A refusal"}}
