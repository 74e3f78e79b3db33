"""The report of a compilation, as typed values. `CompileReport.to_json` gives the document that users see."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from synth.algebra import Analysis
from synth.algebra.decisions import Loops
from synth.base.kinds import Prime, Profile
from synth.cascade.bounds import least_layers, saturation
from synth.cascade.form import Cascade
from synth.model.form import Model
from synth.model.order import needs_left_to_right
from synth.proof.decision import Proof
from synth.trials.simulation import Simulation

REPORT_VERSION = 1


@dataclass(frozen=True)
class CascadeSummary:
    """The size of a cascade. `components` counts those of each prime."""

    levels: int
    components: dict[Prime, int]
    counters: int
    construction: str

    @classmethod
    def of(cls, cascade: Cascade) -> CascadeSummary:
        counts = {prime: cascade.count(prime) for prime in Prime}
        return cls(len(cascade.levels), counts, len(cascade.counters), cascade.construction)

    def to_json(self) -> dict[str, Any]:
        counts = {prime.value: count for prime, count in self.components.items()}
        return {"levels": self.levels, **counts, "counters": self.counters, "construction": self.construction}


@dataclass(frozen=True)
class ModelSummary:
    """The kind and size of a model. docs/commands.md explains each field."""

    profile: str
    dtype: str
    layers: int
    heads: int
    d_model: int
    parameters: int
    layer_norm: bool
    predict: str
    period: int
    shallow: bool
    least_depth: bool
    least_layers: int
    depth_witness: dict[str, Any] | None
    needs_left_to_right: bool

    @classmethod
    def of(cls, model: Model, loops: Loops, *, shallow: bool = False) -> ModelSummary:
        """Describe a model, given the loops of the machine that it computes."""
        least = least_layers(loops, model.profile)
        witness = saturation(loops.dfa, loops.period) if model.profile is Profile.SHARP else None
        return cls(
            profile=model.profile.value,
            dtype=model.dtype,
            layers=len(model.layers),
            heads=sum(layer.heads for layer in model.layers),
            d_model=model.d_model,
            parameters=model.parameters,
            layer_norm=model.layer_norm,
            predict=model.output.kind.value,
            period=model.period,
            shallow=shallow,
            least_depth=len(model.layers) == least,
            least_layers=least,
            depth_witness=None if witness is None else witness.to_json(),
            needs_left_to_right=needs_left_to_right(model),
        )


@dataclass(frozen=True)
class CompileReport:
    """What each stage found."""

    analysis: Analysis
    cascade: CascadeSummary
    model: ModelSummary
    check: Simulation
    proof: Proof

    def to_json(self) -> dict[str, Any]:
        """Return the content of `report.json` for a model that was compiled just now."""
        return {
            "format_version": REPORT_VERSION,
            **self.analysis.to_json(),
            "cascade": self.cascade.to_json(),
            "model": dict(vars(self.model)),
            "check": self.check.to_json(),
            "proof": self.proof.to_json(),
            "reused": False,
        }
