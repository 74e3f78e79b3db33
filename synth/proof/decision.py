"""Whether a model computes exactly a machine, at every length: the one place that answers `proved`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate
from synth.proof.comparison import shortest_difference
from synth.proof.extraction import behaviour_of


@dataclass(frozen=True)
class Proof:
    """The checker's answer.

    `word`, if refuted, gets different outputs from the model and the language. `shortest` is True if no
    shorter word does, and None if that was not shown. For a model with an output at every position, `column`
    names a column that is wrong after that word, and `column_is_on` says whether the model has it on.
    `reason` says why the status is unknown. `order_independent` is True once every affine map is shown to
    give the same in every order of float32 summation; otherwise it is None, and `order_reason` says what was
    in the way.
    """

    status: Literal["proved", "refuted", "unknown"]
    word: tuple[str, ...] | None = None
    reason: str | None = None
    heads_fit_profile: bool = True
    order_reason: str | None = None
    shortest: Literal[True] | None = None
    column: str | None = None
    column_is_on: bool | None = None

    @property
    def order_independent(self) -> Literal[True] | None:
        return True if self.order_reason is None else None

    def to_json(self) -> dict[str, Any]:
        """Return the report's `proof`."""
        document: dict[str, Any] = {"status": self.status}
        if self.word is not None:
            document |= {"word": list(self.word), "shortest": self.shortest}
        if self.column is not None:
            document |= {"column": self.column, "column_is_on": self.column_is_on}
        if self.reason is not None:
            document["reason"] = self.reason
        document |= {"heads_fit_profile": self.heads_fit_profile, "order_independent": self.order_independent}
        return document if self.order_reason is None else document | {"order_reason": self.order_reason}


def decide(
    model: Model, machine: Transducer, limits: Limits = DEFAULT_LIMITS, certificate: Certificate | None = None
) -> Proof:
    """Find what the weights compute and compare it with `machine`, which has the same kind of output.

    Raises `LimitError` if that was not found within `limits.explored_states`, and `InconclusiveError` if
    the certificate did not lead to it.
    """
    behaviour, misfit = behaviour_of(model, limits, certificate), profile_misfit(model)
    doubt = behaviour.doubt and f"{behaviour.doubt} has a sum that float32 may round, on some input"
    proof = Proof("unknown", heads_fit_profile=misfit is None, order_reason=doubt)
    if (word := shortest_difference(behaviour.machine, machine)) is not None:
        return replace(proof, status="refuted", word=word, shortest=True)
    if misfit:
        return replace(proof, reason=f"the weights accept the language, but {misfit}")
    return replace(proof, status="proved")


def profile_misfit(model: Model) -> str | None:
    """Say how the kinds of head depart from the profile, whose name lists them from the bottom up."""
    kinds = [kind for kind, _ in groupby(layer.attention for layer in model.layers)]
    if kinds == [kind for kind in model.profile.heads if kind in kinds]:
        return None
    return f"its heads are {', then '.join(kinds)}, which is not the profile {model.profile}"
