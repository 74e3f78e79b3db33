"""The syntactic semigroup, Green's relations, and the four class decisions with their witnesses."""

from synth.algebra.analysis import Analysis, analyse

__all__ = ["Analysis", "analyse"]
