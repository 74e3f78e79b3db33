"""Whether a model relies on the order in which attention sums (assumption E)."""

from __future__ import annotations

from typing import assert_never

from synth.base.kinds import Head
from synth.model.form import Layer, Model

SILENT = 128.0  # a score of −128 has the weight 0 in every dtype


def needs_left_to_right(model: Model) -> bool:
    """Return whether some sharp or soft head may keep its memory in rounding errors.

    Flip-flops and counters that can fall do: they give tokens a weight so small that the denominator absorbs
    it. Latches and counters that only rise give each token the weight 0 or 1, which any order sums alike.
    Any other weights, such as trained ones, are taken to rely on it.
    """
    return any(map(_relies_on_rounding, model.layers))


def _relies_on_rounding(layer: Layer) -> bool:
    match layer.attention:
        case Head.SLIDING:
            return False
        case Head.SHARP | Head.SOFT:
            return not _has_whole_weights(layer)
        case _:
            assert_never(layer.attention)


def _has_whole_weights(layer: Layer) -> bool:
    """Whether the query is 1 and the key is a multiple of `SILENT` on a stream of bits."""
    constant = not layer.W_Q.any() and bool((layer.b_Q == 1).all())
    return constant and not (layer.W_K % SILENT).any() and not (layer.b_K % SILENT).any()
