"""Holonomy cascades are proved by following the floors of a certificate, which is never believed."""

import pytest

from synth.base.errors import LimitError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.prediction import machine_for
from synth.proof.certificate import InconclusiveError
from synth.proof.extraction import behaviour_of
from synth.trials import verification
from synth.trials.alignment import as_holonomy
from synth.trials.verification import prove
from tests.languages import order_preserving
from tests.proof.compiled import language, released, tower_of
from tests.proof.test_merging import outcomes

WHOLE = "(.|c{1,2}d{1,3}[bc]{4,24}[^a]*)*"
BY_RANKS = "b*(b[^b][ab]|d[cd]b{0,10}.*)*b[^b]c"


@pytest.mark.parametrize(
    ("pattern", "predict", "by_ranks", "period"),
    [
        (WHOLE, "verdict", False, 1),
        (BY_RANKS, "next", True, 1),
        ("(([bc]c{1,21}[bc]|.{1,6}[ab]*[cd]{1,4}))*", "state", True, 1),
        ("([ab][ab])*a(bb)*a?", "verdict", False, 2),
        ("c([ab]{3})*ca(bbb|c[abc]c)*", "verdict", True, 3),
    ],
)
def test_the_floors_give_the_machine_that_the_model_was_made_for(pattern, predict, by_ranks, period):
    machine = machine_for(language(pattern), Predict(predict))
    model, certificate = tower_of(machine, by_ranks, period)
    assert certificate.merges and behaviour_of(model, certificate=certificate).machine == machine


def test_the_work_follows_the_image_sets_and_not_their_chains():
    dfa, limits = order_preserving(8), Limits(explored_states=1_500)  # 255 image sets, and 8!/2 chains
    model, certificate = tower_of(dfa)
    assert behaviour_of(model, limits, certificate).machine == dfa
    with pytest.raises(LimitError):
        behaviour_of(model, limits)


def test_another_decomposition_is_given_up():
    with pytest.raises(InconclusiveError, match="do not follow the tower"):
        as_holonomy(*released("components"), DEFAULT_LIMITS, by_ranks=False)


def test_mutants_are_not_hidden_by_the_floors():
    seen = outcomes(*tower_of(order_preserving(4), dtype="float8_e5m2"), 40)
    assert seen["same"] >= 2 and seen["inconclusive"] + seen["changed"] >= 2, seen


@pytest.mark.parametrize("periodic", ["((a|b)(a|b))*|[cd]", "(a*ba*b|c{1,9}d)*"])
def test_a_language_that_has_no_decomposition_gets_no_floors(periodic):
    with pytest.raises(InconclusiveError, match="no holonomy tower"):
        as_holonomy(released("early_bits")[0], language(periodic), DEFAULT_LIMITS, by_ranks=False)


def test_a_plainly_wrong_model_is_refuted_before_any_long_search(monkeypatch):
    tried, decide = [], verification.decide
    monkeypatch.setattr(verification, "decide", lambda *given: tried.append(given) or decide(*given))
    proof = prove(released("early_bits")[0], language("([ab]c[bc]*.{3,22})*"))
    assert (proof.status, len(proof.word), proof.shortest) == ("refuted", 4, True)
    assert [limits.explored_states < 20_000 for _, _, limits in tried] == [True]
