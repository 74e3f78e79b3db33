"""The draft of a cascade's model: a gadget for each level, its gates in the MLP, its wires in slots."""

from __future__ import annotations

from typing import assert_never

from synth.base.errors import InputError
from synth.base.kinds import Encoding, Head, Prime, Profile
from synth.base.progress import advance
from synth.cascade.form import Cascade, Level, Term, Wire
from synth.language.alphabet import BOS
from synth.lowering import counters, gadgets
from synth.lowering.gates import Gates
from synth.lowering.network import Sum
from synth.lowering.phases import Embedded, embedded
from synth.lowering.residual import WORKINGS, Holds, Meaning, Residual
from synth.model.arithmetic import Format


class ModelDraft:
    """Goes up the levels. A wire has a slot from the level that makes it to the last that reads it.

    `embedded` gives what the embeddings write to each of their slots, `logits` what the unembedding
    gives for each column (1 if it is on, and at most 0 if not), and `top` the first stage of the top level.
    """

    def __init__(self, cascade: Cascade, profile: Profile, number_format: Format) -> None:
        if not cascade.fits(profile):
            primes = ", ".join(level.prime for level in cascade.levels)
            raise InputError(f"{profile} attention cannot act as levels of {primes}")
        self.stream = stream = Residual(number_format)
        self._cascade, self._heads = cascade, profile.head_for
        self._tokens = {wire.id: wire.tokens for wire in cascade.inputs}
        self._latches = {
            x.id for level in cascade.levels if level.prime is Prime.U2 for x in level.components
        }
        self._folded = self._foldable_outputs()
        columns = [self._folded.get(wire, ((wire, True),)) for wire in cascade.outputs]
        self._last_read = {wire: len(cascade.levels) for term in columns for wire, _ in term}
        self._dying: dict[int, list[str]] = {}
        for number, level in reversed(list(enumerate(cascade.levels))):
            self._dying[number] = sorted(self._reads(level).difference(self._last_read))
            self._last_read |= dict.fromkeys(self._dying[number], number)
        self.embedded: dict[int, Embedded] = {}
        for wire in cascade.inputs:
            rows, holds, meaning = embedded(wire, cascade), Holds.BIT, None
            if rows.is_rectangle:
                holds, meaning = Holds.SIGNED, Meaning(encoding=Encoding.RECTANGLE, part=wire.id)
            self.embedded[stream.claim(wire.id, wire.name, holds, meaning)] = rows
        if gadgets.AT_BOS in self._last_read:
            slot = stream.claim(gadgets.AT_BOS, "this token is bos", meaning=WORKINGS)
            self.embedded[slot] = Embedded({BOS: 1})
        self.top = 0
        for number, level in enumerate(cascade.levels):
            advance(f"finding the weights of level {number + 1} of {len(cascade.levels)}")
            self.top = 2 * len(stream.layers) + 1
            self._add_level(number, level)
        self.logits = [
            1 - Sum.total(1 - stream[x] if on else stream[x] for x, on in term) for term in columns
        ]

    def _foldable_outputs(self) -> dict[str, Term]:
        """Return the outputs that are one term of exact bits, which the unembedding can compute itself."""
        cascade = self._cascade
        if cascade.output.at_eos:
            return {}  # the verdict keeps a slot, which people probe
        gates = [gate for level in cascade.levels for gate in level.gates]
        controls = (wire for level in cascade.levels for wire in level.controls)
        unread = set(cascade.outputs).difference(controls, *(gate.reads for gate in gates))
        return {
            gate.id: gate.terms[0]
            for gate in gates
            if gate.id in unread and len(gate.terms) == 1 and not gate.negated
            if len(gate.terms[0]) <= 1 / self.stream.format.u and not gate.reads & self._latches
        }

    def _reads(self, level: Level) -> set[str]:
        """Return the wires that must have a slot or a unit in a level's layers."""
        reads = level.controls.union(*(gate.reads for gate in level.gates), (x.id for x in level.components))
        return reads | {gadgets.AT_BOS} if self._uses_flip_flops(level) or level.counters else reads

    def _uses_flip_flops(self, level: Level) -> bool:
        return level.prime is not Prime.U2 and self._heads[level.prime] is Head.SOFT

    def _add_heads(self, level: Level) -> dict[str, Sum]:
        """Add a level's gadget and go on into its last MLP. Return the wires that are units of that MLP."""
        stream = self.stream
        match attention := self._heads[level.prime]:
            case Head.SLIDING:
                gadgets.delays(stream, level)
                stream.begin_mlp()
                return {}
            case Head.SHARP | Head.SOFT:
                if self._uses_flip_flops(level):
                    return gadgets.flip_flops(stream, level)
                gadgets.latches(stream, level, attention)
                return counters.counters(stream, level)
            case _:
                assert_never(attention)

    def _add_level(self, number: int, level: Level) -> None:
        stream, bits = self.stream, self._add_heads(level)
        wires = Gates(stream, bits, self._latches, self._tokens)
        gates = [gate for gate in level.gates if gate.id not in self._folded]
        for gate in gates:
            wires.add(gate)
        made: tuple[Wire, ...] = (*level.components, *level.thresholds, *gates)
        kept = [new for new in made if new.id not in stream and self._last_read.get(new.id, number) > number]
        for dead in self._dying[number]:
            if dead in stream:
                stream.release(dead)
        for new in kept:
            stream.write(new.id, new.name, wires.bit(new.id))
