"""The syntactic semigroup, Green's relations, and the classes of a language with their witnesses."""

from typing import TYPE_CHECKING, Any

from synth.algebra.analysis import Analysis, analyse, least_period
from synth.algebra.semigroup import syntactic_semigroup

if TYPE_CHECKING:
    from synth.algebra.classification import classify, further_report

__all__ = ["Analysis", "analyse", "classify", "further_report", "least_period", "syntactic_semigroup"]


def __getattr__(name: str) -> Any:
    """Load the further classes on first use, since compiling needs none of them."""
    if name not in ("classify", "further_report"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from synth.algebra import classification

    return getattr(classification, name)
