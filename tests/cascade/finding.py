"""The compiler's choice of cascade, for a machine and a profile that suits it."""

from synth.algebra.decisions import Loops
from synth.base.kinds import Profile
from synth.base.limits import DEFAULT_LIMITS
from synth.cascade.choice import CONSTRUCTIONS, best_cascade
from synth.cascade.construction import Problem
from synth.lowering.phases import separated
from synth.lowering.weights import parameters


def shallowest_cascade(
    dfa, profile, limits=DEFAULT_LIMITS, constructions=CONSTRUCTIONS, period=1, capacity=None
):
    problem = Problem(Loops(dfa, period), Profile(profile), limits, capacity)
    return best_cascade(
        [problem],
        lambda choice: parameters(separated(*choice), choice.profile, "bfloat16", limits),
        constructions,
    ).cascade
