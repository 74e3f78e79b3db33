"""A transformer without position embeddings, compiled by nope-synth, as a sequence classifier.

Definitions are those of "A Compositional Theory of Causally Masked Transformers".
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from .arithmetic import Arithmetic
from .configuration_nope import NopeConfig
from .heads import Heads, StockHeads
from .hooks import Hooked, HookPoint, nearest
from .layers import Block, Embed, Unembed
from .slots import Slot, stage_hooks

_BOS, _EOS = 0, 1
_ORDER_WARNING = (
    "this model has soft heads, which need their sums rounded from left to right; with"
    ' attn_implementation="sdpa" its verdicts can be wrong. Use "eager" for the proved behaviour.'
)


class NopeForSequenceClassification(PreTrainedModel, Hooked):
    """Label 1 accepts the word and label 0 rejects it.

    Weights and activations are float32 tensors that hold values of the model's own number type, to which
    every step rounds. A narrower cast could change the language, so requests for another dtype are ignored.
    """

    config_class = NopeConfig
    _supports_sdpa = True

    def __init__(self, config: NopeConfig) -> None:
        # transformers would choose the stock kernel by default.
        config._attn_implementation = config._attn_implementation or "eager"
        super().__init__(config)
        arithmetic, d_model = Arithmetic(**config.number_format), config.hidden_size
        self._unknown, self._padding = config.vocab_size - 2, config.vocab_size - 1
        self.embed = Embed(self._unknown, d_model)
        self.hook_embed = HookPoint()
        self.blocks = nn.ModuleList(Block(x, d_model, config.layer_norm, arithmetic) for x in config.layers)
        self.unembed = Unembed(d_model, arithmetic)
        self.slots = [Slot(**slot) for slot in config.slots]
        for name, point in self.hook_dict.items():
            point.name = name
        self.post_init()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        """Load the weights unrounded, whatever `dtype` is given."""
        kwargs.pop("torch_dtype", None)
        kwargs["dtype"] = torch.float32
        loaded: Any = super().from_pretrained(*args, **kwargs)
        # Version 4 of transformers leaves 8-bit weights as they are stored.
        nn.Module.float(loaded[0] if isinstance(loaded, tuple) else loaded)
        return loaded

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Let `to`, `half` and their like move the weights, and not round them."""

        def move(weight: Tensor) -> Tensor:
            result = fn(weight)
            return result if result.dtype == torch.float32 else weight.to(result.device, torch.float32)

        return super()._apply(move, recurse)

    def _init_weights(self, module: nn.Module) -> None:
        """The weights are compiled, never drawn at random."""

    def slot(self, name: str) -> Slot:
        """Return the one slot with this name, or that holds the wire with this id."""
        if not self.slots:
            raise KeyError("this model has no slot names: it was exported without cascade.json")
        found = [slot for slot in self.slots if name in (slot.name, slot.wire)]
        if not found:
            raise KeyError(f"no slot is named {name!r}; {nearest(name, (slot.name for slot in self.slots))}")
        if len(found) > 1:
            raise KeyError(f"{len(found)} slots are named {name!r}; pick one from the model's `slots`")
        return found[0]

    def slots_at(self, hook: str) -> dict[int, str]:
        """Return the names of the coordinates in use at a hook point of the residual stream."""
        stages = stage_hooks(len(self.blocks))
        if hook not in stages:
            raise KeyError(f"{hook!r} is no hook point of the residual stream; {nearest(hook, stages)}")
        return dict(sorted((x.index, x.name) for x in self.slots if x.first <= stages[hook] <= x.last))

    @torch.no_grad()
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Classify a batch of words, each `bos`, its letters and `eos`, with padding anywhere.

        There are no gradients: the model computes by rounding.
        """
        mask, ends = self._words(input_ids, attention_mask)
        with_patterns = self.config.output_attentions if output_attentions is None else output_attentions
        with_states = (
            self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        )
        method = self._heads_method()
        x = self.hook_embed(self.embed(input_ids))
        states, patterns = [x], []
        for block in self.blocks:
            x, pattern = block(x, mask, method, with_patterns)
            states += [x] if with_states else []
            patterns += [pattern] if with_patterns else []
        logit = self.unembed(x)[..., 0].gather(1, ends)[:, 0]
        logits = _two_labels(logit.masked_fill(((input_ids == self._unknown) & mask).any(dim=1), 0))
        fields: dict[str, Any] = {
            "loss": None if labels is None else nn.functional.cross_entropy(logits, labels.flatten().long()),
            "logits": logits,
            "hidden_states": tuple(states) if with_states else None,
            "attentions": tuple(patterns) if with_patterns else None,
        }
        output = SequenceClassifierOutput(**fields)
        return (
            output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()
        )

    def _heads_method(self) -> type[Heads]:
        chosen = self.config._attn_implementation
        if chosen not in ("eager", "sdpa"):
            raise ValueError(f'attn_implementation must be "eager" or "sdpa", not {chosen!r}')
        if chosen == "sdpa" and any(layer["attention"] == "soft" for layer in self.config.layers):
            warnings.warn(_ORDER_WARNING, stacklevel=2)
        return StockHeads if chosen == "sdpa" else Heads

    def _words(self, input_ids: Tensor, attention_mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return which positions are not padding, and the position of each word's `eos`."""
        if not isinstance(input_ids, Tensor) or input_ids.ndim != 2 or not input_ids.numel():
            raise ValueError(
                'input_ids must be batch × positions; pass **tokenizer(words, return_tensors="pt")'
            )
        if ((input_ids < 0) | (input_ids > self._padding)).any():
            raise ValueError(f"input_ids must lie between 0 and {self._padding}")
        mask = input_ids != self._padding
        if attention_mask is not None:
            if attention_mask.shape != mask.shape:
                raise ValueError(f"attention_mask must have the shape of input_ids, {list(mask.shape)}")
            mask &= attention_mask.bool()
        count = mask.cumsum(dim=1)
        first, last = mask & (count == 1), mask & (count == count[:, -1:])
        # Read anywhere but at eos, the logit is not the language's verdict.
        misplaced = (((input_ids == _BOS) & mask) != first) | (((input_ids == _EOS) & mask) != last)
        if (wrong := misplaced.any(dim=1) | ~mask.any(dim=1)).any():
            raise ValueError(
                f"row {int(wrong.nonzero()[0])} of input_ids must be bos ({_BOS}), the letters, then eos"
                f" ({_EOS}); the tokenizer adds both unless add_special_tokens=False"
            )
        return mask, last.long().argmax(dim=1, keepdim=True)


def _two_labels(logit: Tensor) -> Tensor:
    """Return the logits for reject and accept. The second is the model's, made finite, with 0 for NaN.

    The first is 0, moved as far as it takes to lie 1 from the second: neither argmax nor softmax can tie.
    """
    accept = logit.nan_to_num()
    reject = torch.where(accept > 0, (accept - 1).clamp(max=0), (accept + 1).clamp(min=0))
    return torch.stack([reject, accept], dim=1)
