"""An exact comparison of a cascade with a DFA that shares no code with the decompositions."""

from synth.language.alphabet import BOS, EOS, FIRST_LETTER


def step(cascade, state, token):
    """Return the verdict wire and the components that are 1 after a token, checking the form's promises."""
    value = {wire.id: token in wire.tokens for wire in cascade.inputs}
    after = set()
    for level in cascade.levels:
        for part in level.components:
            value[part.id] = part.id in state
            writes = {"U1": True, "U2": value[part.set], "U3": value.get(part.write)}[level.prime]
            assert writes or not value[part.set]
            assert token != BOS or not (value[part.set] or value.get(part.write))
            if value[part.set] if writes else value[part.id]:
                after.add(part.id)
        for gate in level.gates:
            value[gate.id] = gate.negated ^ any(
                all(value[w] == bit for w, bit in term) for term in gate.terms
            )
    return value[cascade.verdict], frozenset(after)


def assert_equivalent(cascade, dfa, most=3_000):
    """Search the product breadth first: all of it, unless it has more than `most` states."""
    queue = [(step(cascade, frozenset(), BOS)[1], 0)]
    seen = set(queue)
    for bits, state in queue:
        assert step(cascade, bits, EOS)[0] == dfa.accepting[state]
        for letter, target in enumerate(dfa.rows[state]):
            pair = (step(cascade, bits, FIRST_LETTER + letter)[1], target)
            if pair not in seen and len(seen) < most:
                seen.add(pair)
                queue.append(pair)
