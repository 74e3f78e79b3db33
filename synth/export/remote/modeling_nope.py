"""A transformer that nope-synth compiled or trained, with a class for each kind of output.

Definitions are those of "A Compositional Theory of Causally Masked Transformers".
"""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import GenerationMixin
from transformers.modeling_outputs import (
    BaseModelOutput,
    CausalLMOutput,
    SequenceClassifierOutput,
    TokenClassifierOutput,
)

from .arithmetic import Arithmetic
from .configuration_nope import NopeConfig
from .heads import Heads, KernelHeads
from .hooks import nearest
from .inputs import TokenBatch, read_words
from .layers import LayerStack
from .slots import NamedSlot, stage_hooks
from .storage import Unrounded

_NEXT_MARGIN = 32.0
_ORDER_WARNING = (
    "this model's heads need their sums rounded from left to right; with"
    ' attn_implementation="sdpa" its verdicts can be wrong. Use "eager" for the proved behaviour.'
)


class NopeModel(Unrounded, LayerStack):
    """The layers, which give the residual stream as `last_hidden_state`.

    Weights and activations are float32 tensors that hold values of the model's own number type, to which
    every step rounds. A narrower cast could change the language, so requests for another dtype are ignored.
    """

    config: NopeConfig
    config_class = NopeConfig
    _supports_sdpa = True
    _kinds: ClassVar[tuple[str, ...]] = ("verdict", "next", "state", "labels")  # of output that it can give
    _output_class: ClassVar[Any] = BaseModelOutput

    def __init__(self, config: NopeConfig) -> None:
        # transformers would choose the stock kernel by default.
        config._attn_implementation = config._attn_implementation or "eager"
        super().__init__(config)
        if (kind := config.output["kind"]) not in self._kinds:
            raise ValueError(f"{type(self).__name__} cannot run a model that predicts {kind!r}")
        self.build(config, Arithmetic(**config.number_format))
        self.slots = [NamedSlot(**slot) for slot in config.slots]
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        """Return the module from tokens to rows, whose `weight` is `embed.W_E`."""
        return self.embed

    def slot(self, name: str) -> NamedSlot:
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

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
        use_cache: bool | None = None,
    ) -> Any:
        """Run a batch of words as the tokenizer gives them, with padding anywhere.

        There is no cache, whatever `use_cache` says.
        """
        config = self.config
        words = read_words(input_ids, attention_mask, config, self.device)
        with_patterns = config.output_attentions if output_attentions is None else output_attentions
        with_states = config.output_hidden_states if output_hidden_states is None else output_hidden_states
        states, patterns = [], []
        for x, pattern in self.stages(words.tokens, words.mask, self._heads_method(), with_patterns):
            states += [x] if with_states else []
            patterns.append(pattern)
        output = self._output_class(
            **self._results(x, words, None if labels is None else labels.to(self.device).long()),
            hidden_states=tuple(states) if with_states else None,
            attentions=tuple(patterns[1:]) if with_patterns else None,
        )
        return output if (config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def _results(self, x: Tensor, words: TokenBatch, labels: Tensor | None) -> dict[str, Tensor]:
        if labels is not None:
            raise ValueError("NopeModel has no loss; load the class that config.architectures names")
        return {"last_hidden_state": x}

    def _columns(self, x: Tensor, words: TokenBatch) -> Tensor:
        """Return the model's logits, made finite, with 0 for NaN and from an unknown symbol on."""
        return self.unembed(x).nan_to_num().masked_fill(words.outside[..., None], 0)

    def _heads_method(self) -> type[Heads]:
        chosen = self.config._attn_implementation
        if chosen not in ("eager", "sdpa"):
            raise ValueError(f'attn_implementation must be "eager" or "sdpa", not {chosen!r}')
        if chosen == "sdpa" and self.config.needs_left_to_right:
            warnings.warn(_ORDER_WARNING, stacklevel=2)
        return KernelHeads if chosen == "sdpa" else Heads


class NopeForSequenceClassification(NopeModel):
    """Label 1 accepts the word and label 0 rejects it."""

    _kinds = ("verdict",)
    _output_class = SequenceClassifierOutput

    def _results(self, x: Tensor, words: TokenBatch, labels: Tensor | None) -> dict[str, Tensor]:
        accept = self._columns(x, words)[..., 0].gather(1, words.ends)
        return _with_loss(torch.cat([_none_on(accept), accept], dim=1), labels)


class NopeForTokenClassification(NopeModel):
    """At each position, the logit of each state or label, then one that is the largest if none is on."""

    _kinds = ("state", "labels")
    _output_class = TokenClassifierOutput

    def _results(self, x: Tensor, words: TokenBatch, labels: Tensor | None) -> dict[str, Tensor]:
        columns = self._columns(x, words)
        return _with_loss(torch.cat([columns, _none_on(columns)], dim=2), labels)


class NopeForCausalLM(NopeModel, GenerationMixin):
    """The logit is 32 for each token that can come next, 0 for the unknown token, and −32 for the others.

    The model's own logits, at `unembed.hook_out`, lie too close together to be sampled from.
    """

    _kinds = ("next",)
    _output_class = CausalLMOutput

    def prepare_inputs_for_generation(self, input_ids: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Return the whole of each word so far, since there is no cache."""
        return {"input_ids": input_ids, "attention_mask": kwargs.get("attention_mask")}

    def _results(self, x: Tensor, words: TokenBatch, labels: Tensor | None) -> dict[str, Tensor]:
        columns = nn.functional.pad(self._columns(x, words), (0, 2))
        # The difference is 0, and carries the gradient of the model's own logits.
        logits = torch.where(columns > 0, _NEXT_MARGIN, -_NEXT_MARGIN) + (columns - columns.detach())
        logits[..., -2] = 0
        # Position t is scored on the label of position t + 1, and −100 is no label.
        return _with_loss(logits, None if labels is None else nn.functional.pad(labels, (-1, 1), value=-100))


def _none_on(columns: Tensor) -> Tensor:
    """Return 0, moved as far as it takes to lie 1 from the largest logit: no argmax or softmax can tie."""
    top = columns.detach().amax(dim=-1, keepdim=True)
    return torch.where(top > 0, (top - 1).clamp(max=0), (top + 1).clamp(min=0))


def _with_loss(logits: Tensor, labels: Tensor | None) -> dict[str, Tensor]:
    if labels is None:
        return {"logits": logits}
    return {"loss": nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten()), "logits": logits}
