"""The syntactic semigroup, Green's relations, and the classes of a language with their witnesses."""

from typing import TYPE_CHECKING, Any

from synth.algebra.analysis import Analysis, analyse, least_period
from synth.algebra.semigroup import syntactic_semigroup

if TYPE_CHECKING:
    from synth.algebra.classification import classify

__all__ = ["Analysis", "analyse", "classify", "least_period", "syntactic_semigroup"]


def __getattr__(name: str) -> Any:
    """Load `classify` on first use, since compiling needs none of the further classes."""
    if name != "classify":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from synth.algebra.classification import classify

    return classify
