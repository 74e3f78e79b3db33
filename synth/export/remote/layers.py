"""The model's modules (Definition 43). Their parameters have the names in `model.safetensors`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from .arithmetic import Arithmetic
from .heads import HeadKind, Heads
from .hooks import Hooked, HookPoint

_LAYER_NORM_EPSILON = 1e-5


def _weight(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape, dtype=torch.float32), requires_grad=False)


class Embed(nn.Module):
    """Tokens to rows. Padding and symbols outside the alphabet have no row of `W_E`, and get zeros."""

    def __init__(self, tokens: int, period: int, d_model: int, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self.W_E = _weight(tokens, d_model)
        self.W_pos = _weight(period, d_model) if period > 1 else None
        self.num_embeddings, self.embedding_dim = tokens, d_model

    @property
    def weight(self) -> nn.Parameter:
        """`W_E`, by the name that it has in `nn.Embedding`."""
        return self.W_E

    def forward(self, input_ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the rows, with the position embedding if `mask` tells which tokens have a position."""
        known, held = input_ids < len(self.W_E), self.arithmetic.held
        x = nn.functional.embedding(input_ids * known, held(self.W_E)).masked_fill(~known[..., None], 0)
        if self.W_pos is None or mask is None:
            return x
        phases = (mask.cumsum(dim=1) - 1) % len(self.W_pos)
        return self.arithmetic.add(x, nn.functional.embedding(phases, held(self.W_pos)))


class Unembed(nn.Module):
    """The logits fl(x W_U + b_U), at every position."""

    def __init__(self, d_model: int, columns: int, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self.W_U, self.b_U = _weight(d_model, columns), _weight(columns)
        self.hook_out = HookPoint()

    def forward(self, x: Tensor) -> Tensor:
        return self.hook_out(self.arithmetic.affine(x, self.W_U, self.b_U))


class Attention(nn.Module):
    """Heads of one kind. Scores and patterns are built only if someone asks for them."""

    temperature = 1.0  # of the heads' smooth form

    def __init__(self, layer: dict[str, Any], d_model: int, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.kind, self.arithmetic = HeadKind(layer["attention"]), arithmetic
        heads, d_key, d_value = layer["heads"], layer["d_key"], layer["d_value"]
        self.W_Q, self.W_K, self.W_V = (_weight(heads, d_model, width) for width in (d_key, d_key, d_value))
        self.b_Q, self.b_K, self.b_V = (_weight(heads, width) for width in (d_key, d_key, d_value))
        self.W_O = _weight(heads, d_value, d_model)
        self.hook_q, self.hook_k, self.hook_v = HookPoint(), HookPoint(), HookPoint()
        self.hook_attn_scores, self.hook_pattern, self.hook_z = HookPoint(), HookPoint(), HookPoint()

    def forward(
        self, x: Tensor, mask: Tensor, method: type[Heads], with_pattern: bool
    ) -> tuple[Tensor, Tensor | None]:
        heads = method(self.kind, self.arithmetic, self.temperature)
        q, k, v = self._project(x)
        q, k, v = self.hook_q(q), self.hook_k(k), self.hook_v(v)
        one_query = not (self.W_Q.requires_grad or self.hook_q.watched or self.W_Q.any())
        z, pattern = heads.outputs(q, k, v, mask, one_query=one_query), None
        if with_pattern or self.hook_attn_scores.watched or self.hook_pattern.watched:
            z, pattern = self._through_hooks(heads, heads.scores(q, k, mask), v, z)
        return self.arithmetic.affine(self.hook_z(z).flatten(2), self.W_O.flatten(0, 1)), pattern

    def _project(self, x: Tensor) -> tuple[Tensor, ...]:
        """Return the queries, keys and values, from one affine map."""
        W, b = torch.cat([self.W_Q, self.W_K, self.W_V], dim=2), torch.cat([self.b_Q, self.b_K, self.b_V], 1)
        flat = self.arithmetic.affine(x, W.transpose(0, 1).flatten(1), b.flatten())
        d_key = self.b_K.shape[1]
        return flat.reshape(*x.shape[:2], *b.shape).tensor_split([d_key, 2 * d_key], dim=3)

    def _through_hooks(self, heads: Heads, scores: Tensor, v: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        """Recompute only the rows that a hook changes, so that looking never alters a bit."""
        new_scores = self.hook_attn_scores(scores)
        if (changed := _changed_rows(scores, new_scores)).any():
            z = torch.where(changed, heads.from_scores(new_scores, v), z)
        pattern = heads.pattern(new_scores)
        new_pattern = self.hook_pattern(pattern)
        if (changed := _changed_rows(pattern, new_pattern)).any():
            z = torch.where(changed, heads.from_pattern(new_pattern, v), z)
        return z, new_pattern


def _changed_rows(before: Tensor, after: Tensor) -> Tensor:
    """Return batch × query × head × 1, to select among the heads' outputs."""
    differs = (before != after) & ~(before.isnan() & after.isnan())
    return differs.any(dim=-1, keepdim=True).transpose(1, 2)


class MlpMap(nn.Module):
    """One map of an MLP, with its ReLU unless it is the last."""

    def __init__(self, inputs: int, outputs: int, is_last: bool, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic, self.is_last = arithmetic, is_last
        self.W, self.b = _weight(inputs, outputs), _weight(outputs)
        if not is_last:
            self.hook_pre, self.hook_post = HookPoint(), HookPoint()

    def forward(self, x: Tensor) -> Tensor:
        return self.arithmetic.affine(x, self.W, self.b)

    def activate(self, pre: Tensor) -> Tensor:
        return self.hook_post(self.hook_pre(pre).relu())


class Mlp(nn.Module):
    """Affine maps with a ReLU between each two; 0 if there are none.

    `hook_pre` follows the first map and `hook_post` precedes the last, as they do where there are two.
    """

    def __init__(self, widths: Sequence[int], arithmetic: Arithmetic) -> None:
        super().__init__()
        shapes = list(pairwise(widths))
        for j, (inputs, outputs) in enumerate(shapes):
            self.add_module(str(j), MlpMap(inputs, outputs, j + 1 == len(shapes), arithmetic))
        if len(shapes) > 1:
            self.hook_pre, self.hook_post = HookPoint(), HookPoint()

    def forward(self, x: Tensor) -> Tensor:
        maps = [child for child in self.children() if isinstance(child, MlpMap)]
        if len(maps) < 2:
            return maps[0](x) if maps else torch.zeros_like(x)
        hidden = maps[0].activate(self.hook_pre(maps[0](x)))
        for affine in maps[1:-1]:
            hidden = affine.activate(affine(hidden))
        return maps[-1](self.hook_post(hidden))


class LayerNorm(nn.Module):
    """Taken in float64 and rounded once, so `hook_scale` is float64."""

    def __init__(self, d_model: int, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self.w, self.b = _weight(d_model), _weight(d_model)
        self.hook_scale, self.hook_normalized = HookPoint(), HookPoint()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.double()
        centred = rows - rows.mean(dim=-1, keepdim=True)
        scale = self.hook_scale((centred.square().mean(dim=-1, keepdim=True) + _LAYER_NORM_EPSILON).sqrt())
        w, b = self.arithmetic.held(self.w), self.arithmetic.held(self.b)
        return self.hook_normalized(self.arithmetic.held(w * centred / scale + b).float())


class TransformerBlock(nn.Module):
    """A core (Definition 11). Each LayerNorm follows its residual sum."""

    def __init__(self, layer: dict[str, Any], d_model: int, layer_norm: bool, arithmetic: Arithmetic) -> None:
        super().__init__()
        self.arithmetic = arithmetic
        self.hook_resid_pre = HookPoint()
        self.attn = Attention(layer, d_model, arithmetic)
        self.hook_attn_out = HookPoint()
        self.ln1 = LayerNorm(d_model, arithmetic) if layer_norm else nn.Identity()
        self.hook_resid_mid, self.hook_mlp_in = HookPoint(), HookPoint()
        self.mlp = Mlp([d_model, *layer["mlp"]], arithmetic)
        self.hook_mlp_out = HookPoint()
        self.ln2 = LayerNorm(d_model, arithmetic) if layer_norm else nn.Identity()
        self.hook_resid_post = HookPoint()

    def forward(
        self, x: Tensor, mask: Tensor, method: type[Heads], with_pattern: bool
    ) -> tuple[Tensor, Tensor | None]:
        x = self.hook_resid_pre(x)
        attended, pattern = self.attn(x, mask, method, with_pattern)
        x = self.hook_resid_mid(self.ln1(self.arithmetic.add(x, self.hook_attn_out(attended))))
        written = self.hook_mlp_out(self.mlp(self.hook_mlp_in(x)))
        return self.hook_resid_post(self.ln2(self.arithmetic.add(x, written))), pattern


class LayerStack(Hooked):
    """The whole transformer. The exported classes and the one that is trained add their inputs and outputs.

    A subclass calls `build` in its constructor, since transformers has a constructor of its own.
    """

    def build(self, config: Any, arithmetic: Arithmetic) -> None:
        """Make the layers, with frozen weights of 0. `config` has the attributes of a `NopeConfig`."""
        d_model = config.hidden_size
        self.arithmetic = arithmetic
        self.embed = Embed(config.vocab_size - 2, config.period, d_model, arithmetic)
        self.hook_embed = HookPoint()
        self.blocks = nn.ModuleList(
            TransformerBlock(layer, d_model, config.layer_norm, arithmetic) for layer in config.layers
        )
        self.unembed = Unembed(d_model, len(config.output["names"]), arithmetic)
        for name, point in self.hook_dict.items():
            point.name = name

    @property
    def rounded(self) -> bool:
        """Whether weights and steps are rounded to the model's type, or it is an ordinary transformer."""
        return self.arithmetic.rounds

    @rounded.setter
    def rounded(self, rounds: bool) -> None:
        self.arithmetic.rounds = rounds

    def stages(
        self, tokens: Tensor, mask: Tensor, method: type[Heads] = Heads, with_patterns: bool = False
    ) -> Iterator[tuple[Tensor, Tensor | None]]:
        """Yield the residual stream after the embedding and after each layer, with that layer's pattern."""
        x = self.hook_embed(self.embed(tokens, mask))
        yield x, None
        for block in self.blocks:
            x, pattern = block(x, mask, method, with_patterns)
            yield x, pattern
