"""The syntactic semigroup, Green's relations, and the four class decisions with their witnesses."""

from synth.algebra.analysis import Analysis, analyse
from synth.algebra.semigroup import syntactic_semigroup

__all__ = ["Analysis", "analyse", "syntactic_semigroup"]
