"""Affine maps on decision diagrams give what the plain arithmetic gives under every value of the unknowns."""

from itertools import product

import numpy as np
import pytest

from synth.base.limits import Limits
from synth.model import steps
from synth.model.arithmetic import FORMATS
from synth.proof.audit import AffineMap, Audit
from synth.proof.certificate import InconclusiveError
from synth.proof.diagrams import DiagramStore
from synth.proof.symbolic import Evaluator

FORMAT = FORMATS["float8_e5m2"]
COLUMNS = [(0, 1), (-1, 0, 1), (0.5, 3), (0,), (1,)]


def unknowns():
    diagrams = DiagramStore(Limits())
    nodes = np.array([[diagrams.unknown([column])[0] for column in COLUMNS]])
    return diagrams, Evaluator(diagrams, Audit(FORMAT)), nodes


@pytest.mark.parametrize("seed", range(12))
@np.errstate(all="ignore")
def test_three_maps_in_turn(seed):
    (diagrams, evaluator, inputs), rng = unknowns(), np.random.default_rng(seed)
    nodes, values = inputs, (given := np.array(list(product(*COLUMNS))))
    for relu in (seed % 2 == 0, True, False):
        W = rng.choice(np.float32([0, 0, 0, 0, 0, 1, 1, 1, -1, -2, 0.5]), (nodes.shape[1], 7))
        b = rng.choice(np.float32([0, 0, 0, 1, -1]), 7)
        nodes = evaluator.affine(nodes, AffineMap("W", W, b), relu=relu)
        values = np.maximum(steps.affine(values, W, b, FORMAT), 0 if relu else -np.inf)
        found = diagrams.joint((*inputs[0].tolist(), *nodes[0].tolist()))
        assert found == set(map(tuple, np.hstack([given, values]).tolist()))


@pytest.mark.parametrize("weight", [np.inf, np.nan])
@np.errstate(all="ignore")
def test_a_weight_that_is_not_finite_counts_even_on_an_input_that_is_always_zero(weight):
    _, evaluator, nodes = unknowns()
    with pytest.raises(InconclusiveError, match="not finite"):
        evaluator.affine(nodes, AffineMap("W", np.float32([[1], [0], [0], [weight], [0]]), np.float32([0])))
