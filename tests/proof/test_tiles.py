"""Holonomy cascades are proved by following the compiler's decomposition, which is never believed."""

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.cascade.towers.holonomy import ranks_of
from synth.language.prediction import machine_for
from synth.proof.certificate import Certificate, InconclusiveError, Invariant
from synth.proof.decision import decide
from synth.proof.extraction import behaviour_of
from synth.trials import verification
from synth.trials.certificates import _with_tiles
from synth.trials.guides import Tiles
from synth.trials.narrowing import Narrowing
from synth.trials.verification import prove
from tests.languages import order_preserving
from tests.models import with_weight
from tests.proof.compiled import built, language, model_of
from tests.proof.test_merging import outcomes

WHOLE = "(.|c{1,2}d{1,3}[bc]{4,24}[^a]*)*"
BY_PARTS = "b*(b[^b][ab]|d[cd]b{0,10}.*)*b[^b]c"
EARLY_BITS = "([ab]c[bc]*.{2,22})*"  # one flip-flop of each floor sits a level early


def by_tiles(machine, by_parts=False):
    parts = ranks_of(machine) if by_parts else [list(range(machine.states))]
    narrowing = Narrowing(machine, parts, DEFAULT_LIMITS)
    return Certificate(machine.delta, Invariant.GUIDED, lambda: Tiles(narrowing, narrowing.floors))


def test_a_deep_cascade_whose_codes_forget_their_tiles_is_proved():
    pattern = "([^a]d[^a]d[^a]{3,23}|a{2,5}(cd|.)[^a]a)*"
    assert len(built(pattern).layers) > 90
    assert prove(built(pattern), language(pattern), Limits(explored_states=25_000)).status == "proved"


@pytest.mark.parametrize(
    ("pattern", "predict", "by_parts"),
    [
        (WHOLE, "verdict", False),
        (WHOLE, "state", False),
        (EARLY_BITS, "verdict", False),
        (BY_PARTS, "verdict", True),
        (BY_PARTS, "next", True),
        ("(([bc]c{1,21}[bc]|.{1,6}[ab]*[cd]{1,4}))*", "state", True),
    ],
)
def test_the_tiles_give_the_machine_that_the_model_was_made_for(pattern, predict, by_parts):
    machine = machine_for(language(pattern), Predict(predict))
    assert (
        decide(built(pattern, predict=predict), machine, certificate=by_tiles(machine, by_parts)).status
        == "proved"
    )


def test_the_work_follows_the_image_sets_and_not_their_chains():
    dfa, limits = order_preserving(8), Limits(explored_states=1_500)  # 255 image sets, and 8!/2 chains
    assert behaviour_of(model_of(dfa), limits, by_tiles(dfa)).machine == dfa
    with pytest.raises(LimitError):
        behaviour_of(model_of(dfa), limits)


def test_another_decomposition_is_given_up():
    with pytest.raises(InconclusiveError, match="do not follow the decomposition"):
        behaviour_of(built(BY_PARTS), certificate=by_tiles(language(BY_PARTS)))


def test_mutants_are_not_hidden_by_the_tiles():
    dfa = order_preserving(4)
    seen = outcomes(model_of(dfa, "soft", "float8_e5m2"), by_tiles(dfa), 40)
    assert seen["same"] >= 2 and seen["inconclusive"] + seen["changed"] >= 2, seen


@pytest.mark.parametrize("periodic", ["((a|b)(a|b))*|[cd]", "(a*ba*b|c{1,9}d)*", "([ab]{5}|c{1,9}d)*"])
def test_a_language_that_has_no_decomposition_gets_no_tiles_and_is_refuted(periodic):
    model, machine = built(WHOLE), language(periodic)
    assert not list(_with_tiles(model, machine, DEFAULT_LIMITS))
    assert prove(model, machine, Limits(explored_states=2_000)).status == "refuted"


def test_a_plainly_wrong_model_is_refuted_before_the_long_attempts(monkeypatch):
    model, tried = built(EARLY_BITS), []
    monkeypatch.setattr(verification, "decide", lambda *given: tried.append(given) or decide(*given))
    proof = prove(model, language("([ab]c[bc]*.{3,22})*"), Limits(explored_states=5_000))
    assert (proof.status, len(proof.word), proof.shortest) == ("refuted", 4, True)
    assert len(tried) == 3


def test_a_head_that_no_certificate_reads_brings_no_advice_to_raise_the_limit():
    model = built(EARLY_BITS)
    name = [name for name in model.tensors() if name.endswith("W_K")][4]
    index = tuple(np.argwhere(model.tensors()[name] == 0)[0])
    proof = prove(
        with_weight(model, name, index, 2**-8), language(EARLY_BITS), Limits(explored_states=70_000)
    )
    assert proof.status == "unknown"
    assert "1.4-fold" in proof.reason and "--max-explored-states" not in proof.reason
