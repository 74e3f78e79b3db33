"""A compiled language, and the model folder that stores it."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from synth.base.errors import InputError
from synth.cascade.form import Cascade
from synth.driver.folder import CASCADE, CERTIFICATE, FILES, LANGUAGE, REPORT, digests_of, save_model_folder
from synth.language import read_written, write_automaton
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.exports import VOCABULARY
from synth.model.folder import model_files, model_from_files, read_folder
from synth.model.form import Model, Slot
from synth.text.wording import counted

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """A checked model with what explains it. `report` is the document that `compile --json` prints."""

    dfa: Any  # a `Dfa`; for a model that predicts labels, the `Transducer` that gives them
    cascade: Cascade | None  # None for a model that was trained
    model: Model
    slots: tuple[Slot, ...]
    report: dict[str, Any]
    certificate: bytes | None = None  # the content of certificate.json, which the proof checks

    def __repr__(self) -> str:
        model = self.model
        size = f"{counted(len(model.layers), 'layer')}, {model.parameters:,} parameters"
        return f"<Compiled {model.profile} model in {model.dtype} for {self.dfa.states} states: {size}>"

    def _repr_svg_(self) -> str:
        import synth

        return synth.picture(self)

    @cached_property
    def machine(self) -> Transducer:
        """What the model computes: the DFA itself, or the minimal machine with the model's kind of output."""
        return machine_for(self.dfa, self.model.output.kind)

    def accepts(self, word: str | Sequence[str]) -> bool:
        """Return the verdict of the weights on a word. A model of labels has none: `InputError`."""
        from synth.runner.simulator import Simulator

        return Simulator(self.model, language=self.dfa).run([word])[0]

    def files(self) -> dict[str, bytes]:
        """Return the model folder's files by name."""
        return self._all_but_the_report | {REPORT: json.dumps(self.report, indent=2).encode() + b"\n"}

    @cached_property
    def _all_but_the_report(self) -> dict[str, bytes]:
        files = model_files(self.model)
        files[LANGUAGE] = write_automaton(self.dfa, "json").encode()
        if self.cascade is not None:
            cascade = self.cascade.to_json() | {"slots": [slot.to_json() for slot in self.slots]}
            files[CASCADE] = json.dumps(cascade).encode() + b"\n"
        if self.certificate is not None:
            files[CERTIFICATE] = self.certificate
        return files

    def reporting(self, keys: Mapping[str, Any]) -> Compiled:
        """Return this result with further keys in its report. It shares the bytes of its other files."""
        twin = copy.copy(self)
        object.__setattr__(twin, "report", self.report | dict(keys))
        return twin

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], where: str = "the model folder") -> Compiled:
        """Rebuild a result from a model folder's files by name. `where` names the folder in errors."""

        def parsed(name: str, read: Callable[[bytes], T]) -> T:
            if name not in files:
                raise InputError(f"{where} has no {name}")
            try:
                return read(files[name])
            except (InputError, ValueError, KeyError, TypeError, RecursionError) as error:
                raise InputError(f"{name} in {where} is damaged: {error}") from error

        model = model_from_files(files, where)
        report = parsed(REPORT, lambda content: dict(json.loads(content)))
        cascade, slots = (None, ()) if "training" in report else parsed(CASCADE, _read_cascade)
        return cls(parsed(LANGUAGE, read_written), cascade, model, slots, report, files.get(CERTIFICATE))

    def sealed(self) -> Compiled:
        """Return this result with the digests of its other files in its report.

        A later command compares them with the files to learn whether the folder has been edited.
        """
        return self.reporting({"sha256": digests_of(self._all_but_the_report)})

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model folder. It may replace an earlier model, but an edited one only with `force`."""
        save_model_folder(folder, self.files(), force=force)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Compiled:
        """Read a whole model folder, or an exact export. One that has no report gets an empty one."""
        files = read_folder(folder, (*FILES, VOCABULARY))
        if VOCABULARY in files:
            files.setdefault(REPORT, b"{}")
        return cls.from_files(files, str(Path(folder)))


def load_own_language(folder: str | os.PathLike[str]) -> Transducer:
    """Return the language that a model folder claims to accept, or the machine whose labels it gives."""
    path = Path(folder, LANGUAGE)
    if not path.is_file():
        raise InputError(f"{folder} has no language.json; name a language: a pattern, --file or --name")
    try:
        return read_written(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _read_cascade(content: bytes) -> tuple[Cascade, tuple[Slot, ...]]:
    document = json.loads(content)
    return Cascade.from_json(document), tuple(Slot(**slot) for slot in document["slots"])
