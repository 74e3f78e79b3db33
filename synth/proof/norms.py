"""When LayerNorm changes nothing, shown by bounds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth.model.arithmetic import Format
from synth.model.form import Tensor
from synth.model.steps import LAYER_NORM_EPSILON
from synth.proof.certificate import expect
from synth.proof.cores import LayerMaps
from synth.proof.inputs import Inputs
from synth.proof.tables import Mask


def _grain(number_format: Format) -> float:
    """Return the power of two of which every slot must be a multiple.

    u² divides every 1/(1 + k) that a head can give. In float32 that is too fine to sum exactly in float64.
    """
    return max(number_format.u**2, 2.0**-24)


def expect_small(slots: Tensor, number_format: Format) -> None:
    """Check that values are *small*: from −1 to 1, and multiples of a grain that float64 sums exactly."""
    steps = slots / np.float32(_grain(number_format))
    fits = np.abs(slots).max(initial=0) <= 1 and (steps == np.rint(steps)).all()
    expect(fits, "a slot under LayerNorm is too fine, or not from −1 to 1")


def slots_to_bound(inputs: Inputs, layers: Sequence[LayerMaps], number_format: Format) -> Mask:
    """Return coordinates such that these layers' norms are the identity while those are small.

    The other coordinates are anchors, which never change. The mean is exactly 0, the anchors all but fix the
    variance, and the gain undoes it to within a factor that rounding removes.
    """
    norms = [norm for maps in layers for norm in (maps.layer.ln1, maps.layer.ln2) if norm is not None]
    d_model, u = len(inputs.bos), number_format.u
    if not norms:
        return np.zeros(d_model, bool)
    writers = [affine for maps in layers for affine in (maps.mix, *maps.mlp[-1:])]
    written = np.vstack([part for affine in writers for part in (affine.W, affine.b)])
    slots = np.abs(inputs.bos) <= 1
    anchors = inputs.bos[~slots].astype(np.float64)
    moves = inputs.varying | (inputs.example != inputs.bos) | written.any(axis=0)
    expect(not moves[~slots].any(), "an anchor of LayerNorm moves")

    # Rounding is symmetric, so coordinates that start as opposites and are written as opposites stay so.
    # If negating all columns only permutes them, they thus pair off, and their exact sum is 0.
    plain, negated = (
        sorted(column.tobytes() for column in np.vstack([rows, sign * inputs.bos + 0, sign * written + 0]).T)
        for rows, sign in zip(inputs.signed(), (1, -1), strict=True)
    )
    exact = np.abs(anchors).sum() + d_model <= 2.0**53 * _grain(number_format)
    expect(plain == negated and exact, "the mean under LayerNorm need not be 0")

    # The variance is least with all slots at 0, and greatest with all at ±1.
    variances = ((anchors**2).sum() + np.array([[0], [slots.sum()]])) / d_model
    for w, b in norms:
        # Every number of the format is at least u/2 of its size away from the nearest tie. The last term
        # covers the rounding of float64.
        error = np.abs(w / np.sqrt(variances + LAYER_NORM_EPSILON) - 1) + d_model * 2.0**-48
        expect((error < u / 2).all() and not b.any(), "a LayerNorm need not be the identity")
    return slots
