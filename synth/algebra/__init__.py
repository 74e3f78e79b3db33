"""The syntactic semigroup, Green's relations, and the four class decisions with their witnesses."""

from synth.algebra.analysis import Analysis, analyse, least_period
from synth.algebra.semigroup import syntactic_semigroup

__all__ = ["Analysis", "analyse", "least_period", "syntactic_semigroup"]
