"""What attention heads compute: the paper's rounded sums (Definitions 15 to 17), or PyTorch's own kernel.

Queries, keys, values and outputs are batch × position × head × width. Scores and patterns are
batch × head × query × key. `mask` is batch × position, and false on padding, which no position reads.
"""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from enum import Enum
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .arithmetic import SLAB, Arithmetic

_LARGEST_EXPONENT = 300  # float64 holds the square of such a weight, which the gradient needs
_PATTERN_WARNING = (
    "a patched pattern is summed without the left-to-right rounding that soft heads remember through, so even"
    " a tiny change can flip the verdict. Patch hook_attn_scores to keep the head's own arithmetic."
)


class HeadKind(str, Enum):  # noqa: UP042 (an export may be loaded on Python 3.10)
    """How a head combines earlier positions. Any other name in `config.json` is a `ValueError`."""

    SLIDING = "sliding"
    SHARP = "sharp"
    SOFT = "soft"

    @property
    def slides(self) -> bool:
        """Whether it reads only the position before. Otherwise it sums over all earlier ones."""
        return self is HeadKind.SLIDING

    @property
    def adds_when_stalled(self) -> bool:
        """Whether a weight that leaves the denominator as it is still adds to the numerator."""
        return self is HeadKind.SOFT


@dataclass(frozen=True)
class Heads:
    """One layer's heads, with the simulator's bits.

    The smooth form of a sharp or soft head is softmax attention with one more key, whose value is 0 and whose
    score is that at which a weight underflows: so it too gives 0 where all weights vanish. It divides the
    scores by `temperature`.
    """

    kind: HeadKind
    arithmetic: Arithmetic
    temperature: float = 1.0

    def outputs(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, *, one_query: bool = False) -> Tensor:
        """Return the heads' outputs. `one_query` promises that q, and its gradient, ignore the position."""
        if self.kind.slides:
            return self._slid(q, k, v, mask)
        smooth = self._running_means if one_query else self._softmax_means
        return self.arithmetic.step(smooth, self._rounded_outputs, q, k, v, mask)

    def _slid(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        return _shifted(v, mask)

    def _softmax_means(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        return self._smooth_from_scores(self.scores(q, k, mask), v)

    def _running_means(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        """Return `_softmax_means` for a single query, in time that is linear in the length."""
        scores = ((q * k).sum(dim=3, keepdim=True).double() - self.arithmetic.underflow) / self.temperature
        w = scores.clamp(max=_LARGEST_EXPONENT).exp() * mask[:, :, None, None]
        means = (w * v).cumsum(dim=1) / (1 + w.cumsum(dim=1))
        return functional.pad(means.float(), (0, 0, 0, 0, 1, -1))

    def _rounded_outputs(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        """Take one pass over the word for each distinct query, in memory that is linear in the length."""
        padding = ~mask[:, :, None, None]
        z, v = torch.zeros_like(v), v.masked_fill(padding, 0)
        queries, asked = _distinct(q)
        step = max(1, SLAB // max(1, v.numel(), k.numel()))
        for first in range(0, queries.shape[1], step):
            scores = self._products(queries[:, first : first + step], k)
            prefixes = self._fold(scores.masked_fill(padding.permute(0, 2, 3, 1), -math.inf), v)
            at = ((asked >= first) & (asked < first + step)).nonzero()[:, 0]
            z[:, at] = prefixes[at, :, :, asked[at] - first].transpose(0, 1)
        return z

    def scores(self, q: Tensor, k: Tensor, mask: Tensor) -> Tensor:
        """Return fl(q·k), and −∞ where a query does not read a key. A sliding head scores its one key 0."""
        keys = torch.arange(mask.shape[1], device=mask.device)
        if self.kind.slides:
            read = _previous(mask)[:, :, None] == keys
            scores = q.new_zeros(len(q), q.shape[2], len(keys), len(keys))
        else:
            read = (keys < keys[:, None]) & mask[:, None, :]
            scores = self._products(q, k)
        return scores.masked_fill(~(read & mask[:, :, None])[:, None], -math.inf)

    def pattern(self, scores: Tensor) -> Tensor:
        """Return each weight over the head's rounded denominator; 0 for a key that a sharp head ignores."""
        return self.arithmetic.step(self._softmax, self._rounded_pattern, scores)

    def from_scores(self, scores: Tensor, v: Tensor) -> Tensor:
        """Return the outputs for any scores, such as a hook's."""
        return self.arithmetic.step(self._smooth_from_scores, self._rounded_from_scores, scores, v)

    def from_pattern(self, pattern: Tensor, v: Tensor) -> Tensor:
        """Return the outputs for any pattern: its weighted sums of the values, rounded once."""
        if self.kind.adds_when_stalled:
            warnings.warn(_PATTERN_WARNING, stacklevel=2)
        return self._weighted(pattern, v)

    def _softmax(self, scores: Tensor) -> Tensor:
        with_sink = functional.pad(scores, (0, 1), value=self.arithmetic.underflow)
        return (with_sink / self.temperature).softmax(dim=-1)[..., :-1]

    def _smooth_from_scores(self, scores: Tensor, v: Tensor) -> Tensor:
        return _mix(self._softmax(scores), v)

    def _rounded_pattern(self, scores: Tensor) -> Tensor:
        w, d = self._weights(scores)
        return torch.where(d[-1] == 0, 0.0, w / d[-1]).movedim(0, -1)

    def _rounded_from_scores(self, scores: Tensor, v: Tensor) -> Tensor:
        parts = scores.split(max(1, SLAB // max(1, v.numel())), dim=2)
        return torch.cat([self._fold(part, v)[-1].clone() for part in parts], dim=2).transpose(1, 2)

    def _weighted(self, pattern: Tensor, v: Tensor) -> Tensor:
        return self.arithmetic.step(
            _mix, lambda *pair: self.arithmetic.fl(_mix(*(x.double() for x in pair))), pattern, v
        )

    def _products(self, q: Tensor, k: Tensor) -> Tensor:
        arithmetic = self.arithmetic
        return arithmetic.step(torch.matmul, arithmetic.product, q.transpose(1, 2), k.permute(0, 2, 3, 1))

    def _weights(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weights that count, and the denominator after 0, 1, 2, … keys. Keys are axis 0."""
        w = self.arithmetic.fl(scores.double().exp()).movedim(-1, 0)
        d = self.arithmetic.running_sums(w)
        if self.kind.adds_when_stalled:
            return w, d
        if d.isnan().any():
            d = self.arithmetic.running_sums(w, rising=True)
        return torch.where(d[1:] > d[:-1], w, 0.0), d

    def _fold(self, scores: Tensor, v: Tensor) -> Tensor:
        """Return Eq. 6 after 0, 1, 2, … keys, as keys + 1 × batch × head × query × width."""
        w, d = (part[..., None] for part in self._weights(scores))
        terms = self.arithmetic.fl(w.double() * v.transpose(0, 1)[:, :, :, None])
        if not self.kind.adds_when_stalled:
            terms = terms.masked_fill(w == 0, 0)  # an ignored value may be infinite
        # A latch's terms are its weights.
        n = d if torch.equal(terms, w) else self.arithmetic.running_sums(terms)
        return torch.where(d == 0, 0.0, self.arithmetic.fl(n.double() / d))


class KernelHeads(Heads):
    """The same heads on `scaled_dot_product_attention`, which sums in its own order and precision."""

    def _slid(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        # Each position and head is a problem of its own, with one query and one key.
        windows = (x.flatten(1, 2)[:, None] for x in (q, _shifted(k, mask), _shifted(v, mask)))
        return self.arithmetic.step(lambda q, k, v: v, self._kernel, *windows).reshape(v.shape)

    def _rounded_outputs(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        # With the padding moved to the end, the kernel needs no mask of quadratic size.
        order = torch.argsort(~mask, dim=1, stable=True)[:, :, None, None]
        q, k, v = (x.take_along_dim(order, dim=1) for x in (q, k, v))
        # The kernel's causal mask has a diagonal. Shifting the queries removes it, and the first
        # position, whose softmax would be empty, never reaches the kernel.
        z = torch.zeros_like(v)
        z[:, 1:] = self._kernel(q[:, 1:], k[:, :-1], v[:, :-1])
        return z.take_along_dim(order.argsort(dim=1), dim=1)

    def _rounded_pattern(self, scores: Tensor) -> Tensor:
        """Return the softmax of the scores, and zeros for a query that reads nothing."""
        return scores.softmax(dim=-1).masked_fill(scores.isneginf().all(dim=-1, keepdim=True), 0)

    def _rounded_from_scores(self, scores: Tensor, v: Tensor) -> Tensor:
        return self._weighted(self._rounded_pattern(scores), v)

    def _kernel(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # The fused kernels, which never hold all the scores, want keys and values of one width.
        width, dtype = max(k.shape[3], v.shape[3], 1), self.arithmetic.kernel_dtype
        query, key, value = (
            functional.pad(x, (0, width - x.shape[3])).transpose(1, 2).to(dtype).contiguous()
            for x in (q, k, v)
        )
        z = functional.scaled_dot_product_attention(query, key, value, is_causal=True, scale=1.0)
        return self.arithmetic.fl(z.transpose(1, 2)[..., : v.shape[3]])


_mix = partial(torch.einsum, "bhqk,bkhv->bqhv")  # a pattern's weighted sums of the values


def _previous(mask: Tensor) -> Tensor:
    """Return the last position before each that is not padding, or −1."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    latest = torch.where(mask, positions, -1).cummax(dim=1).values
    return functional.pad(latest[:, :-1], (1, 0), value=-1)


def _shifted(x: Tensor, mask: Tensor) -> Tensor:
    previous = _previous(mask)[:, :, None, None]
    return x.take_along_dim(previous.clamp(min=0), dim=1).masked_fill(previous < 0, 0)


def _distinct(q: Tensor) -> tuple[Tensor, Tensor]:
    """Return the queries of the positions that differ, and which of them each position has."""
    bits = q.contiguous().view(torch.int32)  # so that NaN equals itself
    if bool((bits == bits[:, :1]).all()):
        return q[:, :1], torch.zeros(q.shape[1], dtype=torch.long, device=q.device)
    queries, asked = torch.unique(bits, dim=1, return_inverse=True)
    return queries.view(torch.float32), asked
