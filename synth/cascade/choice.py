from synth.algebra.decisions import definiteness_degree, is_locally_r_trivial, is_r_trivial
from synth.cascade.definite import definite_tower
from synth.cascade.encode import encode
from synth.cascade.holonomy import holonomy_tower
from synth.cascade.minimise import minimise
from synth.cascade.ranks import r_trivial_tower
from synth.cascade.windows import locally_r_trivial_tower


def shallowest_cascade(dfa, profile, limits):
    if profile != "sharp" and definiteness_degree(dfa) is not None:
        build = definite_tower
    elif is_r_trivial(dfa):
        build = r_trivial_tower
    elif is_locally_r_trivial(dfa):
        build = locally_r_trivial_tower
    else:
        build = holonomy_tower
    return encode(minimise(build(dfa, limits)))


def least_layers(dfa, profile):
    return 0
