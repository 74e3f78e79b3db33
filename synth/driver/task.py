"""All that decides a compilation's result."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.cascade.form import Cascade
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer


@dataclass(frozen=True)
class Task:
    """A language, or a Moore or Mealy machine, and how to compile it.

    `candidates` are cascades for it that the caller has already. They compete with those that the compiler
    finds, or with each other alone if `search` is false.
    """

    language: Transducer
    options: Options = field(default_factory=Options)
    limits: Limits = DEFAULT_LIMITS
    candidates: tuple[Cascade, ...] = ()
    search: bool = True

    @cached_property
    def machine(self) -> Transducer:
        """What the model must compute: the language's verdicts, or the output that the options ask for."""
        return machine_for(self.language, Predict(self.options.predict))
