"""The layers of a model up to some depth, as a Mealy machine (Definition 38) on residual vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from synth.base.limits import Limits
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.exploration import explore
from synth.model.form import Model, Tensor
from synth.proof.tables import Indices, Mask, minimal

EDGES_TO_A_STATE = 32  # so many edges count as one state against the limit on explored states


@dataclass(frozen=True, eq=False)
class StreamMachine:
    """What the residual stream can hold at every position of every word. State 0 follows `bos`.

    Its tokens are the letters and then, if the model reads it, `eos`. An *edge* leaves a state with a token,
    emits a vector and leads to a state. The target of an `eos` edge means nothing, since the word ends there.

    Every state has an edge for every token. After states have been merged it may have several: the machine
    then has *choices*, and the model's stream on any word is the one emitted along some path for that word.
    """

    bos: Tensor  # the vector at `bos`
    vectors: Tensor  # the vectors at all other positions
    letters: int
    tokens: int
    first: Indices  # the edges of state s are those from first[s] up to first[s + 1]
    token: Indices  # of each edge, as are the next two
    target: Indices
    vector: Indices  # a row of `vectors`

    @classmethod
    def from_tables(cls, bos: Tensor, vectors: Tensor, delta: Indices, emits: Indices) -> StreamMachine:
        """Return the machine without choices that has these targets by letter and these vectors by token."""
        states, tokens = emits.shape
        targets = np.zeros(emits.shape, np.intp)
        targets[:, : delta.shape[1]] = delta
        first, token = np.arange(states + 1) * tokens, np.arange(emits.size) % tokens
        return cls(bos, vectors, delta.shape[1], tokens, first, token, targets.ravel(), emits.ravel())

    @classmethod
    def embedding(cls, model: Model, delta: NDArray, limits: Limits) -> tuple[StreamMachine, Indices]:
        """Return the machine below the first layer, and the state of `delta` in each of its states.

        It is the product of `delta` with the clock, which counts the letters modulo the model's period. It
        emits each token's embedding at the next position.
        """
        rows, period = delta.tolist(), model.period
        size = EDGES_TO_A_STATE + delta.shape[1]  # of a state, in edges
        pairs, product = explore(
            (0, 0),
            lambda pair: zip(rows[pair[0]], repeat((pair[1] + 1) % period)),
            lambda states: limits.require(
                "explored_states", states * size // EDGES_TO_A_STATE, "the embedding"
            ),
        )
        origins, lengths = np.array(pairs, np.intp).T
        tokens = [*range(FIRST_LETTER, len(model.W_E))]
        if model.output.at_eos or not tokens:  # a machine needs some token, even if nothing reads its output
            tokens.append(EOS)
        phases, place = np.unique((lengths + 1) % period, return_inverse=True)
        vectors = model.embeddings[phases[:, None], tokens].reshape(len(phases) * len(tokens), -1)
        emits = place[:, None] * len(tokens) + np.arange(len(tokens))
        return cls.from_tables(model.embeddings[0, BOS], vectors, np.array(product, np.intp), emits), origins

    @property
    def states(self) -> int:
        return len(self.first) - 1

    @property
    def has_choices(self) -> bool:
        return len(self.token) > self.states * self.tokens

    @cached_property
    def degree(self) -> Indices:
        """The number of edges that leave each state."""
        return self.first[1:] - self.first[:-1]

    @cached_property
    def source(self) -> Indices:
        """The state that each edge leaves."""
        return np.arange(self.states).repeat(self.degree)

    @cached_property
    def at_letter(self) -> Mask:
        """Which vectors occur at a letter. The others occur at `eos` alone, and no head stores them."""
        occurs = np.zeros(len(self.vectors), bool)
        occurs[self.vector.compress(self.token < self.letters)] = True
        return occurs

    def edges_from(self, states: Indices) -> tuple[Indices, Indices]:
        """Return the edges of each of these states in turn: the state's place in `states`, and the edge."""
        starts, counts = self.first.take(states), self.degree.take(states)
        places = np.arange(len(states)).repeat(counts)
        return places, np.arange(len(places)) + (starts + counts - counts.cumsum()).take(places)

    def split(self, states: Indices, targets: Indices) -> StreamMachine:
        """Return a machine with a copy of each of these states, whose edges in turn lead to these copies."""
        _, edges = self.edges_from(states)
        first = np.append(0, self.degree[states].cumsum())
        return replace(self, first=first, token=self.token[edges], target=targets, vector=self.vector[edges])

    def tables(self) -> tuple[Indices, Indices]:
        """Return the targets by state and letter, and the vectors by state and token."""
        assert not self.has_choices
        return self.target.reshape(-1, self.tokens)[:, : self.letters], self.vector.reshape(-1, self.tokens)

    def minimised(self) -> StreamMachine:
        """Merge the states that emit alike on every word. A machine with choices is returned as it is."""
        return (
            self
            if self.has_choices
            else StreamMachine.from_tables(self.bos, self.vectors, *minimal(*self.tables()))
        )
