"""Loading, moving and saving weights that no cast may round."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .arithmetic import Arithmetic

_BESIDE = ("language.json", "cascade.json", "certificate.json", "report.json")
_NO_FLOAT64 = "this model sums in float64, which Apple's MPS lacks, so it stays on the CPU"


class Unrounded(PreTrainedModel):
    """Weights that stay float32 on a device with float64, and are saved with their language."""

    arithmetic: Arithmetic
    _beside: dict[str, bytes] | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the weights unrounded and frozen, whatever `dtype` is given."""
        kwargs.pop("torch_dtype", None)
        kwargs["dtype"] = torch.float32
        loaded: Any = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.requires_grad_(False)
        folder = Path(str(pretrained_model_name_or_path), kwargs.get("subfolder") or "")
        model._beside = {name: (folder / name).read_bytes() for name in _BESIDE if (folder / name).is_file()}
        return loaded

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save the weights as the model uses them, rounded, and the files that `synth verify` needs."""
        weights = kwargs.get("state_dict") or self.state_dict()
        kwargs["state_dict"] = {name: self.arithmetic.fl(weight.detach()) for name, weight in weights.items()}
        super().save_pretrained(save_directory, *args, **kwargs)
        if os.path.isdir(save_directory):
            for name, content in (self._beside or {}).items():
                Path(save_directory, name).write_bytes(content)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Let `to`, `half` and their like move the weights, and not round them."""

        def move(weight: Tensor) -> Tensor:
            result = fn(weight)
            if result.device.type == "mps":
                warnings.warn(_NO_FLOAT64, stacklevel=1)
                return weight.to("cpu", torch.float32)
            return result if result.dtype == torch.float32 else weight.to(result.device, torch.float32)

        return super()._apply(move, recurse)

    def _init_weights(self, module: nn.Module) -> None:
        """The weights are loaded, never drawn at random."""
