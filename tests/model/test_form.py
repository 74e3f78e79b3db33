"""A `Model` that exists is one that the format can hold."""

from dataclasses import replace

import numpy as np
import pytest

from synth.base.errors import InputError
from synth.model.form import Affine
from tests.models import random_model

MODEL = random_model(0, attention="soft")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"profile": "hard"}, "profile must be one of"),
        ({"dtype": "float64"}, "dtype must be one of"),
        ({"dtype": "float8_e5m2"}, "which is no float8_e5m2"),
        ({"layer_norm": True}, "blocks.0.ln1 is missing"),
        ({"W_E": np.zeros((3, 4))}, r"embed.W_E has the shape \[3, 4\]"),
        ({"unembed": Affine(np.zeros((4, 2)), np.zeros(2))}, "unembed.W_U has the shape"),
    ],
)
def test_a_model_checks_itself(change, message):
    with pytest.raises(InputError, match=message):
        replace(MODEL, **change)


def test_an_unknown_kind_of_head_is_not_taken_for_soft():
    with pytest.raises(InputError, match="attention must be one of sliding, sharp, soft, not 'hard'"):
        replace(MODEL.layers[0], attention="hard")
