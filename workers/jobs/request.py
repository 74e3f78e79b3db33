"""What a job is asked to do, in a form that needs nothing from the submitter's machine."""

from __future__ import annotations

import dataclasses
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth.base.allowance import DEFAULT_ALLOWANCE, Allowance
from synth.base.errors import SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.catalog import find_entry
from synth.driver.spec import LanguageSpec
from synth.driver.titles import title_of
from workers.jobs.job import RECORD_FORMAT, Record, ending, record_format
from workers.jobs.packing import pack, unpack

if TYPE_CHECKING:
    from synth.cascade.form import Cascade
    from synth.language.transducer import Transducer

# A file may declare its own encoding, so it travels undecoded: one character for each byte.
_BYTES_AS_TEXT = "latin-1"
_FRESH = {"format": str(RECORD_FORMAT).encode(), "tries": b"0"}


@dataclass(frozen=True, kw_only=True)
class Request:
    """A language, and how to compile it. With no `spec` or `cascade`, the record holds it as a machine."""

    options: Options = field(default_factory=Options)
    limits: Limits = DEFAULT_LIMITS
    reuse: bool = True
    classify_only: bool = False
    max_seconds: float | None = None  # None leaves the choice to the worker
    max_memory: int | None = None
    spec: LanguageSpec | None = None
    cascade: dict[str, Any] | None = None  # the JSON of one that the user wrote
    file_name: str | None = None  # if set, `spec.automaton` holds this file's bytes as `_BYTES_AS_TEXT`
    place: str = ""  # the line of a batch, for errors

    def __post_init__(self) -> None:
        self.allowance(DEFAULT_ALLOWANCE)

    def allowance(self, default: Allowance) -> Allowance:
        """Return the job's time and memory: its own where it has them, or else the worker's."""
        return Allowance(
            seconds=default.seconds if self.max_seconds is None else self.max_seconds,
            memory=default.memory if self.max_memory is None else self.max_memory,
        )

    @property
    def file_content(self) -> bytes:
        """The bytes of the file that `file_name` names."""
        assert self.spec is not None and self.spec.automaton is not None
        return self.spec.automaton.encode(_BYTES_AS_TEXT)

    def record(self, language: LanguageSpec | Transducer | Cascade, notes: tuple[str, ...] = ()) -> Record:
        """Return the record of a queued job. Files and the user's own catalog are read now.

        A built-in entry travels by name. An unknown name raises here, whatever a worker's catalog holds.
        """
        request, fields = self, {"status": b"queued", "stage": b"analyse"}
        if not isinstance(language, LanguageSpec):
            from synth.cascade.form import Cascade

            if isinstance(language, Cascade):
                request = replace(self, cascade=language.to_json())
            else:
                fields["language"] = pack(language.to_json())
        elif language.file is not None:
            from synth.text.decoding import read_bytes

            content = read_bytes(language.file, self.limits).decode(_BYTES_AS_TEXT)
            spec = replace(language, file=None, automaton=content)
            request = replace(self, spec=spec, file_name=language.file.name)
        elif language.name is not None and find_entry(language.name).own:
            reading = language.read_for(self.options.predict, self.limits)
            fields["language"], notes = pack(reading.dfa.to_json()), notes + reading.notes
        else:
            request = replace(self, spec=language)
        if isinstance(language, LanguageSpec):
            fields |= {"title": pack(title_of(language)), "asked": pack(self._asked(language))}
        return _FRESH | fields | {"notes": pack(notes), "request": pack(asdict(request))}

    def _asked(self, spec: LanguageSpec) -> dict[str, Any]:
        """Return the keys that are not at their defaults, for `Job.request`. A file appears by its name."""
        chosen = {
            key.name: getattr(group, key.name)
            for group in (spec, self.options)
            for key in dataclasses.fields(group)
            if key.name not in ("file", "automaton") and getattr(group, key.name) != key.default
        }
        chosen |= {"classify_only": True} if self.classify_only else {}
        return chosen | ({"file_name": spec.file.name} if spec.file else {})

    @classmethod
    def from_record(cls, record: Record) -> Request:
        """Read the request of an unfinished job, with the meaning that it had when it was submitted."""
        defaults = {"require_proof": False} if record_format(record) == 1 else {}
        try:
            fields = unpack(record["request"])
            if spec := fields["spec"]:
                fields["spec"] = _spec_from(spec | {"file": None})
            options, limits = Options(**defaults | fields["options"]), Limits(**fields["limits"])
            return cls(**fields | {"options": options, "limits": limits})
        except (KeyError, TypeError) as error:
            raise SynthError(f"this release cannot read the job's request: {error!r}") from error


def submitted_spec(record: Record) -> LanguageSpec | None:
    """Return a job's language as its submitter named it, without a file's text. None if it was a machine."""
    if "asked" not in record:
        return None
    asked = unpack(record["asked"])
    given = {key.name: asked[key.name] for key in dataclasses.fields(LanguageSpec) if key.name in asked}
    if "file_name" in asked:
        given["file"] = Path(asked["file_name"])
    elif not given.keys() & {"regex", "name"}:
        given["automaton"] = ""
    return _spec_from(given)


def _spec_from(fields: dict[str, Any]) -> LanguageSpec:
    if isinstance(fields.get("alphabet"), list):
        fields["alphabet"] = tuple(fields["alphabet"])
    return LanguageSpec(**fields)


def refused_record(error: SynthError) -> Record:
    """Return the record of a job that is final from the start, such as a bad line of a batch."""
    return _FRESH | ending(error)
