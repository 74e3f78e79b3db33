"""Compiling a cascade that a user wrote."""

import random
from itertools import product

import pytest

import synth
from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.cascade.form import Cascade, Component, Gate, Input, Level
from synth.language.alphabet import Alphabet

WORDS = ["".join(word) for n in range(5) for word in product("abc", repeat=n)]


def random_cascade(rng):
    """Return one that heeds none of the gadgets' needs: its controls are any wires from below."""
    inputs = [
        Input(f"x{n}", f"input {n}", frozenset(rng.sample(range(5), rng.randint(1, 3)))) for n in range(3)
    ]
    wires, levels = [wire.id for wire in inputs], []
    for depth in range(rng.randint(1, 3)):
        prime = rng.choice(["U1", "U2", "U3"])
        parts = [
            Component(
                f"c{depth}{n}", "a part", rng.choice(wires), rng.choice(wires) if prime == "U3" else None
            )
            for n in range(rng.randint(1, 2))
        ]
        wires += [part.id for part in parts]
        gates = []
        for n in range(rng.randint(0, 2)):
            reads = [
                rng.sample(wires, rng.choice([0, 1, 1, 2, 2, 2, 2, 3])) for _ in range(rng.randint(0, 3))
            ]
            terms = tuple(tuple((wire, rng.random() < 0.6) for wire in term) for term in reads)
            gates.append(Gate(f"g{depth}{n}", "a gate", terms, rng.random() < 0.3))
            wires.append(gates[-1].id)
        levels.append(Level(prime, tuple(parts), tuple(gates)))
    return Cascade(Alphabet.of("cab"), tuple(inputs), tuple(levels), rng.choice(wires[-3:]), "mine")


def ends_in_a():
    level = Level("U1", (Component("last", "the last letter was a", "a"),))
    return Cascade(Alphabet.of("ab"), (Input("a", "a", frozenset({2})),), (level,), "last", "mine")


@pytest.mark.parametrize("seed", range(25))
def test_any_cascade_compiles_to_its_own_language_at_its_own_depth(seed):
    cascade = random_cascade(random.Random(seed))
    compiled = synth.compile(cascade, reuse=False)
    assert compiled.report["proof"]["status"] == "proved"
    assert synth.run(compiled, WORDS) == [cascade.accepts(word) for word in WORDS]
    assert len(compiled.model.layers) == cascade.layers(compiled.model.profile)
    assert {wire.id for wire in cascade.wires()} <= {wire.id for wire in compiled.cascade.wires()}


def test_the_profile_is_the_weakest_that_fits_or_the_one_named():
    assert synth.to_dfa(ends_in_a()) == synth.to_dfa("[ab]*a")
    assert synth.compile(ends_in_a()).model.profile == "sliding"
    assert synth.compile(ends_in_a(), attention="soft").model.profile == "soft"
    with pytest.raises(InputError, match="sharp attention cannot act as this cascade's levels; sliding can"):
        synth.compile(ends_in_a(), attention="sharp")


@pytest.mark.parametrize("options", [{"complement": True}, {"alphabet": "abc"}, {"predict": "next"}])
def test_a_cascade_is_not_changed_by_options(options):
    with pytest.raises(InputError, match="cascade"):
        synth.compile(ends_in_a(), **options)


@pytest.mark.parametrize("options", [{}, {"predict": "next"}, {"predict": "state"}, {"shallow": True}])
def test_a_compiled_cascade_gives_the_same_model_again(options, tmp_path):
    first = synth.compile("(a(ab)*b)*", **options)
    first.cascade.save(tmp_path / "cascade.json")
    again = synth.compile(Cascade.load(tmp_path / "cascade.json"))
    again.save(tmp_path / "model")
    assert again.cascade == first.cascade
    assert synth.verify(tmp_path / "model").status == "proved"


def test_exploring_stops_at_the_limit():
    with pytest.raises(LimitError, match=r"the cascade .*--max-states"):
        synth.compile(ends_in_a(), limits=Limits(states=1))
