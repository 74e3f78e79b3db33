"""The optimiser changes no value: random cascades are compared with their weights, slot by slot."""

import random

import numpy as np
import pytest

from synth.base.kinds import DTYPES, Prime, Profile
from synth.cascade.circuit import Circuit
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.language.transducer import VERDICT
from synth.lowering.layout import lay_out
from synth.lowering.network import Network, Sum, Unit
from synth.lowering.weights import lower, parameters
from synth.model import reference
from synth.model.arithmetic import FORMATS


def test_bits_that_are_only_added_up_are_carried_as_one_sum():
    network = Network(FORMATS["bfloat16"])
    a, b, c, d, e = (Sum.of(Unit(0, slot)) for slot in range(5))
    both = network.none_of([1 - a, 1 - b])
    network.relu(a - e)  # nothing reads this
    layout = lay_out(network, {0: network.none_of([both, c, 1 - d, e])}, range(5))
    assert [len(layer) for layer in layout.hidden] == [2, 1]


def random_cascade(rng):
    circuit, letters = Circuit(Alphabet.of("abc"), wide=True), range(FIRST_LETTER, FIRST_LETTER + 3)
    wires = [circuit.input([token]) for token in letters]

    def gate(*also):
        def term():
            return (*also, *((wire, rng.random() < 0.5) for wire in rng.sample(wires, rng.randint(1, 3))))

        return circuit.gate("", [term() for _ in range(rng.randint(1, 4))], not also and rng.random() < 0.3)

    for _ in range(8):
        control, kind = gate((circuit.input(letters), True)), rng.choice([*Prime, None])
        if kind is None:
            counter = circuit.counter("", [(control, 1)], 0, rng.randint(1, 8))
            wires.append(circuit.threshold(counter, 1))
        elif kind is Prime.U3:
            wires.append(circuit.component(kind, "", gate((control, True)), control))
        else:
            wires.append(circuit.component(kind, "", control))
        wires += [gate(), gate()]
    return circuit.finish(VERDICT, [circuit.gate("", [((wire, True),) for wire in wires[-4:]])], "random")


@pytest.mark.parametrize("seed", range(30))
def test_every_slot_of_a_random_cascade_holds_its_wire(seed):
    rng = random.Random(seed)
    cascade, dtype, layer_norm = random_cascade(rng), DTYPES[seed % 5], seed % 3 == 0
    model, slots = lower(cascade, Profile.SOFT, dtype, layer_norm=layer_norm)
    assert layer_norm or parameters(cascade, Profile.SOFT, dtype) == model.parameters
    letters = rng.choices(range(3), k=10)
    stream, values = reference.residuals(model, letters), list(cascade.trace(letters))
    named = np.zeros(stream.shape[::2], bool)
    for slot in slots:
        named[slot.first : slot.last + 1, slot.index] = True
        if slot.wire is not None:
            assert (stream[slot.first : slot.last + 1, :, slot.index] == [x[slot.wire] for x in values]).all()
    assert not stream.any(axis=1)[~named].any()
    assert reference.columns_on(model, letters)[:, 0].tolist() == [x[cascade.verdict] for x in values]
