"""What a job has left behind, and what is made from that on request: a report, a trace, an export."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth.base.errors import InexpressibleError, InputError, ServiceError
from synth.base.kinds import Predict
from synth.base.limits import Limits
from workers.jobs.job import Job, NoModelError
from workers.jobs.packing import replace_in_zip, unpack, unzip_files, zip_files

if TYPE_CHECKING:
    from synth.driver.result import Compiled
    from synth.language.transducer import Transducer
    from synth.model.form import Model


@dataclass(frozen=True)
class JobOutcome:
    """A job with its model and language, both still compressed: small enough to pass to another process."""

    job: Job
    archive: bytes | None = None
    report: bytes | None = None  # for the folder's report.json: the job's, without the further classes
    language: bytes | None = None

    def zipped(self) -> bytes:
        """Return the model folder as a zip. Raises as `Job.require_model` does."""
        return replace_in_zip(self._stored(), self._own_files())

    def files(self) -> dict[str, bytes]:
        """Return the files of the model folder by name. Raises as `Job.require_model` does."""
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
        self.job.require_model()
        if not self.archive:
            raise ServiceError(f"the result of job {self.job.id} is no longer stored; submit it again")
        return self.archive

    def _own_files(self) -> dict[str, bytes]:
        """Return the job's own report, to replace that of an archive which several jobs may share."""
        return {"report.json": json.dumps(self.report and unpack(self.report), indent=2).encode() + b"\n"}


def draw_report(outcome: JobOutcome, title: str | None, limits: Limits) -> bytes:
    """Return the page that `synth report` writes, or that of a language without a model."""
    from synth import views

    try:
        outcome.job.require_done()
        if outcome.job.proof is None:
            drawn = views.language_report(outcome.machine(), title=title, limits=limits)
        else:
            drawn = views.report(outcome.compiled(), title=title, limits=limits, prove_again=False)
    except InexpressibleError as refusal:
        drawn = views.language_report(outcome.machine(), refusal=refusal, title=title, limits=limits)
    return drawn.html.encode(errors="backslashreplace")


def trace_word(outcome: JobOutcome, word: str | Sequence[str]) -> bytes:
    """Return, as JSON, what the weights answer on a word, with the picture of how they do."""
    from synth import views

    compiled = outcome.compiled()
    try:
        traced = views.trace(compiled, word)
    except InputError as error:
        if compiled.model.alphabet.encode(word) is not None:
            raise
        return json.dumps({"accepted": False, "note": str(error)}).encode()
    answer: dict[str, Any] = {"accepted": traced.accepted, "html": traced.html}
    if not compiled.model.output.at_eos:
        answer |= {"outputs": traced.outputs, "summary": _in_words(compiled.model, traced.outputs[-1])}
    return json.dumps(answer).encode()


def _in_words(model: Model, names: Sequence[str]) -> str:
    """Return, for people, what it means that these outputs of a model are on."""
    from synth.language.labels import column_labels, listed

    labels = column_labels(model.output, model.alphabet)
    shown = [labels[name] for name in names]
    if model.output.kind != Predict.NEXT:
        return "state " * (model.output.kind == Predict.STATE) + listed(shown) if shown else "no label"
    letters = listed(label for label in shown if label != "eos")
    choices = ", or ".join(filter(None, [letters, "the end of the word" * ("eos" in shown)]))
    return f"can come next: {choices}" if choices else "nothing can come next"


def zip_export(outcome: JobOutcome, stock: bool, limits: Limits) -> bytes:
    """Return the Hugging Face folder that `synth export` writes, as a zip."""
    from synth.export import export_model

    with tempfile.TemporaryDirectory() as folder:
        export_model(outcome.compiled(), folder, stock=stock, limits=limits)
        return zip_files({path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())})
