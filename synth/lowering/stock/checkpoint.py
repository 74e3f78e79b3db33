"""A SmolLM3 as plain data, with transformers' names for its tensors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from synth.lowering.stock.program import Span
from synth.model.form import Affine, Tensor

HEAD_WIDTH = 16  # the least that flex_attention takes; scores are divided by its root, which is exact
TURNED = (1, 1 + HEAD_WIDTH // 2)  # the coordinates of a head that RoPE turns once in a period
# RMSNorm divides by √(mean square + GAIN²) and multiplies by GAIN. While the mean square is under 1, that is
# exactly the identity in float32. A larger gain would take a bit divided by it out of float16's range.
GAIN = 2.0**12
WINDOW = 2


@dataclass(frozen=True, eq=False)
class DecoderBlock:
    """A decoder layer. Maps are in × out; in those of attention, each head has `HEAD_WIDTH` places."""

    span: Span
    query: Affine
    key: Affine
    value: Affine
    mix: Affine  # from the heads back to the residual stream
    gate: Affine
    up: Affine
    down: Affine


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The weights, all float32. Every block has the same shapes, and every norm the gain `GAIN`.

    After `rotated`, row i of `directions` is where coordinate i of the `unrotated` checkpoint has gone.
    """

    embedding: Tensor  # tokens × width
    blocks: tuple[DecoderBlock, ...]
    unembedding: Tensor  # width × logits
    period: int = 1
    directions: Tensor | None = None
    unrotated: Checkpoint | None = None

    @property
    def width(self) -> int:
        return self.embedding.shape[1]

    @property
    def heads(self) -> int:
        return len(self.blocks[0].query.b) // HEAD_WIDTH

    @property
    def units(self) -> int:
        """The number of ReLU units in an MLP."""
        return len(self.blocks[0].gate.b)

    @property
    def rope_theta(self) -> float:
        """The base under which the `TURNED` coordinates go round once in a period."""
        return (self.period / (2 * np.pi)) ** (HEAD_WIDTH // 2)

    def rotated(self, seed: int) -> Checkpoint:
        """Return the same function in a uniformly random orthonormal basis, which the norms ignore."""
        q, r = np.linalg.qr(np.random.default_rng(seed).standard_normal((self.width, self.width)))
        basis = (q * np.sign(np.diag(r))).astype(np.float32)

        def turned(x: Tensor) -> Tensor:
            return (x.astype(np.float64) @ basis).astype(np.float32)

        def block(old: DecoderBlock) -> DecoderBlock:
            query, key, value, gate = (
                Affine(turned(W.T).T, b) for W, b in (old.query, old.key, old.value, old.gate)
            )
            mix, down = (Affine(turned(W), turned(b)) for W, b in (old.mix, old.down))
            return replace(old, query=query, key=key, value=value, mix=mix, gate=gate, down=down)

        blocks, unembedding = tuple(map(block, self.blocks)), turned(self.unembedding.T).T
        return Checkpoint(turned(self.embedding), blocks, unembedding, self.period, basis, self)

    def base_tensors(self) -> dict[str, Tensor]:
        """Return the tensors of `model.safetensors` but the unembedding, which each task names."""
        gain = np.full(self.width, GAIN, np.float32)
        named = {"model.embed_tokens.weight": self.embedding, "model.norm.weight": gain}
        for i, block in enumerate(self.blocks):
            maps = {
                "self_attn.q_proj": block.query,
                "self_attn.k_proj": block.key,
                "self_attn.v_proj": block.value,
                "self_attn.o_proj": block.mix,
                "mlp.gate_proj": block.gate,
                "mlp.up_proj": block.up,
                "mlp.down_proj": block.down,
            }
            for name, (W, b) in maps.items():
                named |= {f"model.layers.{i}.{name}.weight": W.T, f"model.layers.{i}.{name}.bias": b}
            for name in ("input_layernorm", "post_attention_layernorm"):
                named[f"model.layers.{i}.{name}.weight"] = gain
        return named
