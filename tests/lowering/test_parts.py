"""Each part of the lowering by itself, against what it must keep true."""

import random
from itertools import accumulate, combinations, product

import pytest

from synth import InputError
from synth.base.kinds import DTYPES, Encoding, Head, Prime, Profile
from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Level, Threshold
from synth.language.alphabet import Alphabet
from synth.lowering.allocation import allocate
from synth.lowering.counters import capacity
from synth.lowering.layout import lay_out
from synth.lowering.network import Network, Sum, Unit
from synth.lowering.residual import Holds, Residual
from synth.lowering.weights import lower
from synth.model.arithmetic import FORMATS
from synth.runner import simulator

ABC = Alphabet.of("abc")
INPUTS = tuple(Input(name, name, frozenset(2 + "abc".index(x) for x in name)) for name in ("a", "b", "ab"))


def lowered(level, profile, dtype):
    return lower(Cascade(ABC, INPUTS, (level,), "on", "by hand"), Profile(profile), dtype)


def counting(counter, least):
    return Level(Prime.U2, (), (), (counter,), (Threshold("on", "on", counter.id, least),))


def runs(rng, longest):
    return "".join(rng.choice("abc") * rng.choice([1, 1, 2, 3, longest]) for _ in range(30))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("prime", "profile", "step"),
    [
        ("U1", "sliding", lambda bit, x: x == "a"),
        ("U1", "soft", lambda bit, x: x == "a"),
        ("U2", "sharp", lambda bit, x: bit or x == "a"),
        ("U2", "soft", lambda bit, x: bit or x == "a"),
        ("U3", "soft", lambda bit, x: bit if x == "c" else x == "a"),
    ],
)
def test_a_gadget_acts_as_its_prime_also_once_its_sums_are_stuck(prime, profile, step, dtype):
    model, _ = lowered(
        Level(prime, (Component("on", "", "a", "ab" if prime == "U3" else None),)), profile, dtype
    )
    word = "bc" + runs(random.Random(0), 600)
    assert simulator.prefixes(model, word) == list(accumulate(word, step, initial=False))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_ratio_counts_to_its_capacity_in_every_order(dtype):
    most = capacity(FORMATS[dtype]).ratio
    for least, order in product((1, most // 2, most), ("left-to-right", "wide")):
        model, slots = lowered(counting(Counter("k", "k", (("a", 1),), 0, most), least), "sharp", dtype)
        assert simulator.prefixes(model, "a" * (most + 9), order) == [k >= least for k in range(most + 10)]
        assert {slot.encoding for slot in slots if slot.part == "k"} <= {Encoding.RECIPROCAL, Encoding.SHARE}


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_a_running_sum_spans_its_capacity_and_stops_at_its_floor(dtype):
    span = capacity(FORMATS[dtype]).running_sum
    counter = Counter("k", "k", (("a", 1), ("b", -1)), 0, span, stops_low=True)
    model, slots = lowered(counting(counter, span - 1), "soft", dtype)
    word = "abbb" + "ac" * span + "b" * (span + 3) + "a" * span
    counts = list(accumulate(word, lambda k, x: max(k + (x == "a") - (x == "b"), 0), initial=0))
    assert simulator.prefixes(model, word) == [k >= span - 1 for k in counts]
    (slot,) = (slot for slot in slots if slot.encoding is Encoding.RUNNING_SUM)
    held = simulator.trace(model, word)[slot.first, 1:, slot.index]
    assert (held / model.format.u - slot.offset).tolist() == counts
    with pytest.raises(InputError, match="cannot hold"):
        lowered(counting(Counter("k", "k", counter.steps, 0, span + 1), 1), "soft", dtype)


@pytest.mark.parametrize("negated", [False, True])
def test_a_gate_is_the_disjunction_of_its_terms(negated):
    literals = list(product(("x", "y"), (True, False)))
    terms = [*((x,) for x in literals), *(x for x in combinations(literals, 2) if x[0][0] != x[1][0])]
    delays, last_letters = (Component("x", "", "a"), Component("y", "", "ab")), ["", "a", "b", "c"]
    for chosen in [(), *combinations(terms, 2), tuple(terms)]:
        model, _ = lowered(Level("U1", delays, (Gate("on", "", chosen, negated),)), "sliding", "float8_e5m2")
        values = [{"x": last == "a", "y": last in ("a", "b")} for last in last_letters]
        holds = [any(all(value[wire] == on for wire, on in term) for term in chosen) for value in values]
        assert simulator.run(model, last_letters) == [x != negated for x in holds]


@pytest.mark.parametrize("seed", range(20))
def test_slots_that_share_a_coordinate_never_live_together(seed):
    rng, stream, live = random.Random(seed), Residual(FORMATS["bfloat16"]), []
    for layer in range(6):
        stream.begin_attention(Head.SOFT)
        live.append(f"head {layer}")
        stream.claim(live[-1], "", rng.choice(list(Holds)))
        stream.begin_mlp()
        for key in rng.sample(live, rng.randint(0, len(live))):
            live.remove(key)
            stream.release(key)
        live.append(f"gate {layer}")
        stream.write(live[-1], "", Sum())
    places = allocate(stream, rows_at_ends=500)
    assert places.width == len(set(places.coordinate)) < len(stream.slots)
    for (first, old), (second, new) in combinations(enumerate(stream.slots), 2):
        if places.coordinate[first] == places.coordinate[second]:
            assert first in places.cleared and old.released + (old.holds is not Holds.BIT) <= new.first


def value_of(total, units):
    return total.bias + sum(weight * units[unit] for unit, weight in total.weights)


@pytest.mark.parametrize("seed", range(20))
def test_the_layers_compute_what_the_network_does(seed):
    rng, network = random.Random(seed), Network(FORMATS["bfloat16"])
    bits = [Sum.of(Unit(0, slot)) for slot in range(4)]
    for _ in range(8):
        bits.append(network.none_of([rng.choice([x, 1 - x]) for x in rng.sample(bits, rng.randint(1, 3))]))
    outputs = dict(enumerate(rng.sample(bits, 3)))
    layout = lay_out(network, outputs, range(4))
    for values in product((0, 1), repeat=4):
        layer = {Unit(0, slot): value for slot, value in enumerate(values)}
        units = dict(layer)
        for total, unit in (item for made in network.units for item in made.items()):
            units[unit] = max(value_of(total, units), 0)
        for depth, sums in enumerate(layout.hidden, 1):
            layer = {Unit(depth, place): max(value_of(total, layer), 0) for place, total in enumerate(sums)}
        assert all(
            value_of(layout.outputs[place], layer) == value_of(x, units) for place, x in outputs.items()
        )
