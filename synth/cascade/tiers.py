"""Languages that ignore a letter: decompose them without it, and have every component hold on it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.circuit import Circuit
from synth.cascade.form import Cascade, Gate
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate


def on_tier(dfa: Transducer) -> Transducer:
    """Return the machine without its letter that acts as the identity, if it has just one.

    A machine with an output at every letter reads no `eos`, so there `eos` stands for the letter left out.
    """
    is_moving = (dfa.delta != np.arange(dfa.states)[:, None]).any(axis=0)
    moving, skipped = np.flatnonzero(is_moving), np.flatnonzero(~is_moving)
    if len(skipped) != 1:
        return dfa
    alphabet = Alphabet(tuple(dfa.alphabet.letters[i] for i in moving))
    emits = dfa.emits[
        :, [BOS, EOS if dfa.output.at_eos else FIRST_LETTER + skipped[0], *FIRST_LETTER + moving]
    ]
    return Transducer(alphabet, dfa.delta[:, moving], dfa.output, dfa.answers, emits)


def off_tier(cascade: Cascade, alphabet: Alphabet) -> Cascade:
    """Return a cascade of U1 and U2 over a larger alphabet, whose other letters it skips. U1 becomes U3."""
    tokens = [
        *range(FIRST_LETTER),
        *(FIRST_LETTER + alphabet.letters.index(x) for x in cascade.alphabet.letters),
    ]
    if not cascade.output.at_eos:
        (tokens[EOS],) = set(range(FIRST_LETTER + len(alphabet))).difference(tokens)
    skipped = ", ".join(str(letter) for letter in alphabet.letters if letter not in cascade.alphabet.letters)
    circuit = Circuit(alphabet)
    tier = circuit.input(tokens[FIRST_LETTER:])
    wires = {wire.id: circuit.input(tokens[token] for token in wire.tokens) for wire in cascade.inputs}
    # Wires that are 0 off the tier anyway need no further gate.
    quiet = {wire.id for wire in cascade.inputs if min(wire.tokens, default=FIRST_LETTER) >= FIRST_LETTER}
    for level in cascade.levels:
        for part in level.components:
            sets = wires[part.set]
            if part.set not in quiet:
                sets = circuit.gate(circuit.name(sets), [((sets, True), (tier, True))])
            prime, write = (Prime.U3, tier) if level.prime == Prime.U1 else (Prime.U2, None)
            wires[part.id] = circuit.component(prime, f"{part.name} (skipping {skipped})", sets, write)
        for gate in level.gates:
            terms = [tuple((wires[wire], wanted) for wire, wanted in term) for term in gate.terms]
            wires[gate.id] = circuit.gate(gate.name, terms, gate.negated)
            if _is_quiet(gate, quiet):
                quiet.add(gate.id)
    columns = [wires[wire] for wire in cascade.outputs]
    remembers = f"{cascade.remembers}, skipping the symbols that the language ignores"
    return circuit.finish(cascade.output, columns, f"{cascade.construction}, on a tier", remembers)


def certificate_off_tier(certificate: Certificate, tier: Alphabet, alphabet: Alphabet) -> Certificate:
    """Return a certificate over a larger alphabet, whose other letter leaves every state in place."""
    (skipped,) = (place for place, letter in enumerate(alphabet.letters) if letter not in tier.letters)
    delta = certificate.delta
    return replace(certificate, delta=np.insert(delta, skipped, np.arange(len(delta)), axis=1))


def _is_quiet(gate: Gate, quiet: set[str]) -> bool:
    return not gate.negated and all(
        any(wanted and wire in quiet for wire, wanted in term) for term in gate.terms
    )
