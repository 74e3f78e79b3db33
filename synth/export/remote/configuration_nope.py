"""The exported `config.json`."""

from __future__ import annotations

from typing import Any

from transformers import PretrainedConfig


class NopeConfig(PretrainedConfig):
    """The shape of a compiled model, its number format, and what its residual slots mean.

    `layers` gives each layer's `attention`, `heads`, `d_key`, `d_value` and `mlp` (the width after each
    map). `vocab_size` counts the embedded tokens and then two more: an unknown symbol, and padding.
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
        **kwargs: Any,
    ) -> None:
        self.number_format = number_format or {}
        self.profile = profile
        self.vocab_size = vocab_size
        self.hidden_size = hidden_size
        self.layer_norm = layer_norm
        self.layers = layers or []
        self.slots = slots or []
        super().__init__(**kwargs)
