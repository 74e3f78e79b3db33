"""The exported `config.json`."""

from __future__ import annotations

from typing import Any

from transformers import PreTrainedConfig


class NopeConfig(PreTrainedConfig):
    """The shape of a model, its number format, and what its residual slots mean.

    `layers` gives each layer's `attention`, `heads`, `d_key`, `d_value` and `mlp` (the width after each
    map). `vocab_size` counts the embedded tokens and then two more: an unknown symbol, and padding.
    `vocabulary`, `output` and `period` are those of a model folder's `config.json`.
    """

    model_type = "nope-synth"

    def __init__(
        self,
        number_format: dict[str, Any] | None = None,
        profile: str = "soft",
        vocab_size: int = 4,
        hidden_size: int = 1,
        layer_norm: bool = False,
        layers: list[dict[str, Any]] | None = None,
        slots: list[dict[str, Any]] | None = None,
        vocabulary: list[dict[str, Any]] | None = None,
        output: dict[str, Any] | None = None,
        needs_left_to_right: bool | None = None,
        period: int = 1,
        **kwargs: Any,
    ) -> None:
        self.number_format = number_format or {}
        self.profile = profile
        self.vocab_size = vocab_size
        self.hidden_size = hidden_size
        self.layer_norm = layer_norm
        self.layers = layers or []
        self.period = period
        self.slots = slots or []
        self.vocabulary = vocabulary
        self.output = output or {"kind": "verdict", "names": ["accept"]}
        has_soft_heads = any(layer["attention"] == "soft" for layer in self.layers)
        self.needs_left_to_right = has_soft_heads if needs_left_to_right is None else needs_left_to_right
        super().__init__(**kwargs)
