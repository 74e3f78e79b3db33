"""An exact comparison of a cascade with a machine that shares no code with the decompositions."""

from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import UNREAD


def step(cascade, state, token, position=0):
    """Return the columns that are on, and the bits and counts that are not 0 after a token.

    It checks the controls. A counter runs on one step past its ends, unless a model's counter stops there.
    """
    number = token + position % cascade.period * (FIRST_LETTER + len(cascade.alphabet))
    value = {wire.id: number in wire.tokens for wire in cascade.inputs}
    before, after = dict(state), set()
    for level in cascade.levels:
        for counter in level.counters:
            amounts = [amount for wire, amount in counter.steps if value[wire]]
            assert token != BOS or not amounts
            low = counter.low - (not counter.stops_low)
            high = counter.high + ([amount for _, amount in counter.steps] != [1])
            if count := sorted([low, before.get(counter.id, 0) + sum(amounts), high])[1]:
                after.add((counter.id, count))
        for threshold in level.thresholds:
            value[threshold.id] = before.get(threshold.counter, 0) >= threshold.at_least
        for part in level.components:
            value[part.id] = part.id in before
            writes = {"U1": True, "U2": value[part.set], "U3": value.get(part.write)}[level.prime]
            assert writes or not value[part.set]
            assert token != BOS or not (value[part.set] or value.get(part.write))
            if value[part.set] if writes else value[part.id]:
                after.add((part.id, 1))
        for gate in level.gates:
            value[gate.id] = gate.negated ^ any(
                all(value[w] == bit for w, bit in term) for term in gate.terms
            )
    return tuple(column for column, wire in enumerate(cascade.outputs) if value[wire]), frozenset(after)


def assert_equivalent(cascade, machine, most=3_000):
    """Search the product breadth first: all of it, unless it has more than `most` states. Return its size."""

    def checked_step(bits, state, token, position):
        on, after = step(cascade, bits, token, position)
        assert machine.emits[state, token] == UNREAD or on == machine.answers[machine.emits[state, token]]
        return after

    queue = [(checked_step(frozenset(), 0, BOS, 0), 0, 1 % cascade.period)]
    seen = set(queue)
    for bits, state, position in queue:
        if machine.output.at_eos:
            checked_step(bits, state, EOS, position)
        for token, target in enumerate(machine.rows[state], FIRST_LETTER):
            found = (checked_step(bits, state, token, position), target, (position + 1) % cascade.period)
            if found not in seen and len(seen) < most:
                seen.add(found)
                queue.append(found)
    return len(seen)
