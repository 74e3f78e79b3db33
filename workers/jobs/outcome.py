"""What a job has left behind, and what is made from that on request: a report, a trace, an export."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from synth.base.errors import InexpressibleError, InputError, ServiceError
from synth.base.limits import Limits
from workers.jobs.job import Job, NoModelError
from workers.jobs.packing import replace_in_zip, unpack, unzip_files, zip_files

if TYPE_CHECKING:
    from synth.driver.result import Compiled
    from synth.language.transducer import Transducer


@dataclass(frozen=True)
class Outcome:
    """A job with its model and language, both still compressed: small enough to pass to another process."""

    job: Job
    archive: bytes | None = None
    language: bytes | None = None

    def zipped(self) -> bytes:
        """Return the model folder as a zip. Raises as `Job.require_done` does."""
        return replace_in_zip(self._stored(), self._own_files())

    def files(self) -> dict[str, bytes]:
        """Return the files of the model folder by name. Raises as `Job.require_done` does."""
        return unzip_files(self._stored()) | self._own_files()

    def compiled(self) -> Compiled:
        """Return the model, or raise the error that `compile` would have raised."""
        from synth.driver.result import Compiled

        return Compiled.from_files(self.files(), f"the result of job {self.job.id}")

    def machine(self) -> Transducer:
        """Return the minimal DFA, or the machine that gives the labels, if it has been read."""
        from synth.language.dfa import machine_from_json

        job = self.job
        if self.language is None:
            raise NoModelError(
                f"job {job.id} is {job.status}, and its language has not been read", job.status
            )
        return machine_from_json(unpack(self.language))

    def _stored(self) -> bytes:
        self.job.require_done()
        if not self.archive:
            raise ServiceError(f"the result of job {self.job.id} is no longer stored; submit it again")
        return self.archive

    def _own_files(self) -> dict[str, bytes]:
        """An archive is shared by the jobs that reuse it, and each has a report of its own."""
        return {"report.json": json.dumps(self.job.report, indent=2).encode() + b"\n"}


def draw_report(outcome: Outcome, title: str | None, limits: Limits) -> bytes:
    """Return the page that `synth report` writes, or that of an inexpressible language."""
    from synth import views

    try:
        drawn = views.report(outcome.compiled(), title=title, limits=limits, prove_again=False)
    except InexpressibleError as refusal:
        drawn = views.language_report(outcome.machine(), refusal=refusal, title=title, limits=limits)
    return drawn.html.encode(errors="backslashreplace")


def trace_word(outcome: Outcome, word: str | Sequence[str]) -> bytes:
    """Return, as JSON, what the weights answer on a word, with the picture of how they do."""
    from synth import views

    compiled = outcome.compiled()
    try:
        traced = views.trace(compiled, word)
    except InputError as error:
        if compiled.model.alphabet.encode(word) is not None:
            raise
        return json.dumps({"accepted": False, "note": str(error)}).encode()
    outputs = {} if compiled.model.output.at_eos else {"outputs": traced.outputs}
    return json.dumps({"accepted": traced.accepted, **outputs, "html": traced.html}).encode()


def zip_export(outcome: Outcome, stock: bool, limits: Limits) -> bytes:
    """Return the Hugging Face folder that `synth export` writes, as a zip."""
    from synth.export import export_model

    with tempfile.TemporaryDirectory() as folder:
        export_model(outcome.compiled(), folder, stock=stock, limits=limits)
        return zip_files({path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())})
