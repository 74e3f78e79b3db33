"""Gradient descent on one model, a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from synth.export.remote.layers import Attention
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.training.designs import Design
from synth.training.examples import Examples, Letters
from synth.training.module import Transformer

_PULL = 0.1  # how far each step moves a latch's W_V towards 0, and its b_V towards 1
_PROBE_WEIGHT = 2
_POSITIONS_AT_ONCE = 2**15


class Learner:
    """A model with its optimiser.

    The loss is the binary cross-entropy of each output column, plus a penalty on attention scores so high
    that their weights might overflow. `probes` are linear probes, no part of the model, that predict the
    machine's state from the residual stream after each layer. Their auxiliary loss gives every layer a
    gradient at every position, where a verdict gives one only at the end of the word.
    """

    def __init__(
        self, model: Model, design: Design, machine: Transducer, probes: NDArray | None, device: str
    ) -> None:
        self.module, self._machine, self._device = Transformer(model).to(device), machine, device
        layers = [part for part in self.module.modules() if isinstance(part, Attention)]
        self._latches = [attention for i, attention in enumerate(layers) if design.is_latch(i)]
        self._highest_score = design.scores[1]
        self._penalties: list[Tensor] = []
        for attention in layers:
            attention.W_Q.requires_grad_(False)  # with one query, attention is a running sum
            if not attention.kind.slides:
                self._watch_scores(attention)
        for attention in self._latches:
            attention.temperature = design.temperature
            attention.W_V.requires_grad_(False)
            attention.b_V.requires_grad_(False)
        self._weights: list[Tensor] = [x for x in self.module.parameters() if x.requires_grad]
        self._probes = None if probes is None else self._tensor(probes).float().requires_grad_()
        self._weights += [] if self._probes is None else [self._probes]
        self._optimiser = torch.optim.Adam(self._weights, betas=(0.9, 0.99), fused=True)

    def _watch_scores(self, attention: Attention) -> None:
        def watch(point: torch.nn.Module, inputs: object, k: Tensor) -> None:
            if torch.is_grad_enabled():
                # The penalty starts a little below the highest score, so that a step seldom passes that.
                excess = ((k * attention.b_Q - self._highest_score) / attention.temperature + 2).relu()
                self._penalties.append(excess.square().sum() / len(k))

        attention.hook_k.register_forward_hook(watch)

    def step(self, words: Sequence[Letters], rate: float) -> float:
        """Take one step on a batch, and return its loss."""
        self._penalties.clear()
        batch = Examples(self._machine, words)
        mask, read, states, wanted = map(self._tensor, (batch.mask, batch.read, batch.states, batch.wanted))
        streams = self._streams(batch)
        logits = self.module.unembed(streams[-1][read])
        loss = functional.binary_cross_entropy_with_logits(logits, wanted[read].float())
        total = loss + sum(self._penalties)
        if self._probes is not None:  # layers × (d_model + 1) × states, the last row being the bias
            guesses = torch.baddbmm(
                self._probes[:, -1:], torch.stack(streams)[1:, mask], self._probes[:, :-1]
            )
            due = states[mask].expand(len(guesses), -1)
            total = total + _PROBE_WEIGHT * functional.cross_entropy(guesses.mT, due)
        self._optimiser.zero_grad()
        if not total.isfinite():  # the rounding overflowed, and only the layers below that have a gradient
            total = sum((x for x in self._penalties if x.isfinite()), torch.zeros((), requires_grad=True))
        total.backward()
        if torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True).isfinite():
            self._optimiser.param_groups[0]["lr"] = rate
            self._optimiser.step()
        for attention in self._latches:
            # A proximal gradient step on |W_V| + |b_V − 1|, the only loss that these weights have.
            attention.W_V.copy_(functional.softshrink(attention.W_V, _PULL))
            attention.b_V.copy_(functional.softshrink(attention.b_V - 1, _PULL) + 1)
        return loss.item()

    @torch.no_grad()
    def mistakes(self, words: Sequence[Letters]) -> list[Letters]:
        """Return the words on which some column is wrong at some position that is read, shortest first."""
        ordered, wrong = sorted(words, key=len), []
        size = max(1, _POSITIONS_AT_ONCE // (len(ordered[-1]) + 2))
        for first in range(0, len(ordered), size):
            batch = Examples(self._machine, part := ordered[first : first + size])
            on = (self.module.unembed(self._streams(batch)[-1]) > 0).cpu().numpy()
            is_wrong = ((on != batch.wanted).any(axis=2) & batch.read).any(axis=1)
            wrong += [part[i] for i in np.flatnonzero(is_wrong)]
        return wrong

    def _streams(self, batch: Examples) -> list[Tensor]:
        return [x for x, _ in self.module.stages(self._tensor(batch.tokens), self._tensor(batch.mask))]

    def _tensor(self, values: NDArray) -> Tensor:
        return torch.from_numpy(values).to(self._device)
