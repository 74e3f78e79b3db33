"""Any cascade lowers to weights that compute it within the bound on depth, and the check finds wrong ones."""

import random
from dataclasses import replace
from itertools import accumulate, product

import numpy as np
import pytest

from synth.algebra.decisions import Loops
from synth.base.errors import CheckError, LimitError
from synth.base.kinds import Predict, Prime
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.cascade.form import Cascade, Component, Gate, Input, Level
from synth.cascade.passes.plans import counting_cascade
from synth.export.stock.check import check
from synth.export.stock.model import stock_model
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.language.transducer import Output
from synth.lowering.stock import flattening, forward
from synth.lowering.stock.flattening import Flattener
from synth.lowering.stock.guards import CAPACITY
from synth.lowering.stock.levels import fits_stock_heads, has_flip_flops
from tests.export.machines import PATTERN, compiled, living_word

ALPHABET = Alphabet.of("abc")
INPUTS = tuple(Input(f"x{token}", f"token {token}", frozenset({token})) for token in range(5))


def random_gate(rng, name, wires):
    """Return a gate that reads the last of the wires, so that gates nest."""
    pool = [*rng.sample(wires, 3), wires[-1]]
    terms = [{wire: rng.random() < 0.5 for wire in rng.sample(pool, 2)} for _ in range(rng.randint(0, 3))]
    terms.append({wires[-1]: rng.random() < 0.5, rng.choice(wires[:-1]): False})
    return Gate(name, name, tuple(tuple(term.items()) for term in terms), rng.random() < 0.5)


def cascade_of(levels, columns):
    output = Output(Predict.LABELS, tuple(columns))
    return Cascade(ALPHABET, INPUTS, tuple(levels), None, "random", output, tuple(columns))


def random_cascade(seed):
    """Its controls may be 1 at `bos`, and a flip-flop's `set` may be 1 without its `write`."""
    rng, wires, levels = random.Random(seed), [wire.id for wire in INPUTS], []
    for _ in range(rng.randint(1, 4)):
        prime, parts, gates = rng.choice(list(Prime)), [], []
        for sets in (wires[-1], rng.choice(wires)):
            name = f"c{len(wires) + len(parts)}"
            parts.append(Component(name, name, sets, rng.choice(wires) if prime is Prime.U3 else None))
        wires += [part.id for part in parts]
        for _ in range(rng.randint(0, 9)):
            gates.append(random_gate(rng, f"g{len(wires)}", wires))
            wires.append(gates[-1].id)
        levels.append(Level(prime, tuple(parts), tuple(gates)))
    return cascade_of(levels, wires[len(INPUTS) :])


def assert_computes(cascade, seed):
    model, rng = stock_model(cascade, ALPHABET, DEFAULT_LIMITS), random.Random(seed)
    for length in (3, 10, 60):
        letters = rng.choices(range(3), [rng.random() for _ in range(3)], k=length)
        tokens = np.array([0, *(2 + letter for letter in letters)])
        table, ids = forward.logits(model.checkpoint, tokens, forward.Ancestry(np.arange(length + 1) - 1))
        wanted = [[value[wire] for wire in cascade.columns] for value in cascade.trace(letters)][:-1]
        assert np.maximum(table[ids, :-2], -8).tolist() == np.where(wanted, 8, -8).tolist()
    return model


@pytest.mark.parametrize("seed", range(60))
def test_random_cascades_with_deeply_nested_gates(seed):
    cascade = random_cascade(seed)
    layers = sum(2 if level.prime is Prime.U3 else 1 for level in cascade.levels)
    assert len(assert_computes(cascade, seed).checkpoint.blocks) <= 3 * layers + 2


def test_more_terms_and_longer_terms_than_bfloat16_counts():
    rng = random.Random(0)
    parts = tuple(Component(f"c{i}", "", f"x{2 + i % 3}") for i in range(900))
    many = tuple(((f"c{3 * i}", True), (f"x{rng.randint(2, 3)}", True)) for i in range(300))
    long = (tuple((f"c{3 * i}", True) for i in range(300)),)
    gates = (Gate("many", "", many), Gate("long", "", long), Gate("not", "", long, negated=True))
    model = assert_computes(cascade_of([Level(Prime.U1, parts, gates)], ["many", "long", "not"]), 0)
    assert max(np.abs(block.gate.b).max() for block in model.checkpoint.blocks) <= 256


@pytest.mark.parametrize("seed", range(30))
def test_a_flattened_gate_has_the_same_truth_table(seed):
    rng, wires, gates, flattener = random.Random(seed), list("uvwxyz"), [], Flattener()
    for number in range(8):
        gates.append(random_gate(rng, f"g{number}", wires))
        wires.append(gates[-1].id)
    for gate in gates[:-1]:
        flattener.inline(gate)
    flat = replace(flattener.flattened(gates[-1]), id="flat")
    assert flat.reads <= set("uvwxyz")
    for bits in product([False, True], repeat=6):
        value = dict(zip("uvwxyz", bits, strict=True))
        for gate in (*gates, flat):
            value[gate.id] = any(all(value[x] == v for x, v in term) for term in gate.terms) != gate.negated
        assert value["flat"] == value["g7"]


def test_a_gate_too_long_to_flatten_stays_nested(monkeypatch):
    monkeypatch.setattr(flattening, "_MOST_CUBES", 64)
    flattener, parity = Flattener(), "w0"
    for i in range(1, 10):
        terms = tuple(((parity, value), (f"w{i}", not value)) for value in (False, True))
        flattener.inline(gate := Gate(parity := f"g{i}", "", terms))
    assert flattener.flattened(gate) == gate


def test_slots_are_reused():
    shallow, deep = (compiled(f"(b*a){{{count}}}b*") for count in (4, 24))
    small, large = (stock_model(x.cascade, x.model.alphabet, DEFAULT_LIMITS) for x in (shallow, deep))
    assert len(large.slots) > 4 * len(small.slots) - 40 and large.checkpoint.width < len(large.slots) / 3


@pytest.mark.parametrize("kind", ["verdict", "next", "state"])
def test_the_check_fails_without_any_one_head_or_logit(kind):
    source = compiled(PATTERN, predict=kind)
    model = stock_model(source.cascade, source.model.alphabet, DEFAULT_LIMITS)
    assert check(model, source.machine).words > 200
    heads = [row for block in model.checkpoint.blocks for row in block.mix.W]
    for weights in (x for x in (*heads, *model.checkpoint.unembedding.T) if x.any()):
        kept = weights.copy()
        weights[:] = 0
        with pytest.raises(CheckError, match="wrong on the word"):
            check(model, source.machine)
        weights[:] = kept


def answered(source, word, arithmetic, rotate=None):
    """Return how many positions of a word have an answer. Each must be right, and none may follow a gap."""
    model = stock_model(source.cascade, source.model.alphabet, DEFAULT_LIMITS, rotate)
    tokens = np.array([0, *map(model.vocabulary.names.index, word)])
    table, ids = forward.logits(
        model.checkpoint, tokens, forward.Ancestry(np.arange(len(word) + 1) - 1), arithmetic
    )
    best = table.argmax(axis=1)[ids]
    count = int((best != model.readout.invalid).sum())
    states = accumulate(source.dfa.alphabet.encode(word), lambda q, x: source.dfa.rows[q][x], initial=0)
    assert np.isfinite(table).all() and best[:count].tolist() == list(states)[:count]
    return count


def test_a_flip_flop_is_right_to_its_last_position_and_then_declines():
    """Writes that differ lie side by side up to the limit, where their clocks are closest."""
    word = "ba" * 600 + "c" * 28_802 + "".join(random.Random(0).choices("abc", k=35_000)) + "ab" * 500
    assert answered(compiled("[abc]*ac*", predict="state"), word, "float32") == 65_536


def test_a_counter_is_right_to_its_last_position_in_bfloat16():
    source = compiled("(a" * 5 + "b)*" * 5, predict="state", shallow=True)
    word = "".join(living_word(source.dfa, 66_000, random.Random(0)))
    assert 65_536 <= answered(source, word, "bfloat16") < 66_000


@pytest.mark.parametrize("arithmetic", ["float32", "tf32", "bfloat16", "float16"])
@pytest.mark.parametrize("letter", "ab")
def test_a_count_that_runs_far_past_its_range_harms_nothing(letter, arithmetic):
    source = compiled("(a" * 5 + "b)*" * 5, predict="state", shallow=True)
    assert answered(source, letter * 3000, arithmetic) in (
        range(1024, 1200) if arithmetic == "float16" else [3001]
    )


@pytest.mark.parametrize(("arithmetic", "reach"), [("float32", 331), ("tf32", 256), ("bfloat16", 256)])
def test_a_count_past_what_coarse_arithmetic_holds(arithmetic, reach):
    source = compiled("a{300}", predict="state", shallow=True)
    assert source.cascade.counters[0].high >= 300 and answered(source, "a" * 330, arithmetic) == reach


def test_a_counter_with_a_long_step_needs_no_flip_flops():
    """`a` adds 17 and `b` takes 1, between 0 and 20. State 21 is the sink."""
    rows = [[min(k + 17, 21), k - 1 if 0 < k < 21 else 21] for k in range(22)]
    dfa = Dfa(Alphabet.of("ab"), rows, [k == 0 for k in range(22)])
    cascade = counting_cascade(Loops(dfa, 1, DEFAULT_LIMITS), CAPACITY)
    assert fits_stock_heads(cascade) and not has_flip_flops(cascade)
    assert check(stock_model(cascade, dfa.alphabet, DEFAULT_LIMITS), dfa).longest > 17


def test_noise_does_not_grow_through_a_deep_rotated_model():
    """Wires that were left to run in bfloat16 would reach far past 1, and their columns past `<invalid>`."""
    rng, wires, levels = random.Random(2), [wire.id for wire in INPUTS], []
    for number in range(12):
        part, gates = Component(f"c{number}", "", wires[-1]), []
        wires.append(part.id)
        for _ in range(8):
            gates.append(random_gate(rng, f"g{len(wires)}", wires))
            wires.append(gates[-1].id)
        levels.append(Level(Prime.U1, (part,), tuple(gates)))
    model = stock_model(cascade_of(levels, wires[-20:]), ALPHABET, DEFAULT_LIMITS, rotate=2)
    slots = replace(model.checkpoint, unembedding=model.checkpoint.directions.T)
    tokens, forest = np.array([0, *rng.choices(range(2, 5), k=40)]), forward.Ancestry(np.arange(41) - 1)
    values = forward.logits(slots, tokens, forest, "bfloat16")[0]
    late = [slot.index for slot in model.slots if slot.first > 6 and slot.wire]
    assert np.abs(values - values.round())[:, late].max() < 0.1  # the gates are off, and leave their biases
    logits = forward.logits(model.checkpoint, tokens, forest, "bfloat16")[0]
    assert logits[:, :-2].max() < -8 and logits[:, -1].min() > 8


@pytest.mark.parametrize(("period", "arithmetic"), [(2, "float16"), (7, "tf32"), (64, "bfloat16")])
def test_the_phase_is_read_for_short_and_long_periods(period, arithmetic):
    source = compiled(f"(a{{{period}}})*", predict="state", period=period)
    assert answered(source, "a" * 500, arithmetic) == 501


def test_the_limit_on_parameters_holds():
    source = compiled(PATTERN)
    with pytest.raises(LimitError, match=r"the stock model.*--max-parameters"):
        stock_model(source.cascade, source.model.alphabet, Limits(parameters=1000))
