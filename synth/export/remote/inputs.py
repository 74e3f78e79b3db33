"""A batch of token ids, checked to be words."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from .configuration_nope import NopeConfig

_BOS, _EOS = 0, 1


class TokenBatch(NamedTuple):
    """`tokens`, `mask` and `outside` are batch × position, and `ends` is batch × 1."""

    tokens: Tensor
    mask: Tensor  # false on padding
    outside: Tensor  # true from a token on that the model does not read
    ends: Tensor  # each word's last position


def read_words(
    input_ids: Tensor, attention_mask: Tensor | None, config: NopeConfig, device: torch.device
) -> TokenBatch:
    """Return the batch on the device. A row must be `bos` and letters, and for a verdict end with `eos`."""
    unknown, padding = config.vocab_size - 2, config.vocab_size - 1
    if not isinstance(input_ids, Tensor) or input_ids.ndim != 2 or not input_ids.numel():
        raise ValueError('input_ids must be batch × positions; pass **tokenizer(words, return_tensors="pt")')
    tokens = input_ids.to(device)
    if ((tokens < 0) | (tokens > padding)).any():
        raise ValueError(f"input_ids must lie between 0 and {padding}")
    mask = tokens != padding
    if attention_mask is not None:
        if attention_mask.shape != mask.shape:
            raise ValueError(f"attention_mask must have the shape of input_ids, {list(mask.shape)}")
        mask &= attention_mask.to(device).bool()
    count = mask.cumsum(dim=1)
    first, last = mask & (count == 1), mask & (count == count[:, -1:])
    is_eos, unread = (tokens == _EOS) & mask, (tokens == unknown) & mask
    misplaced = ((tokens == _BOS) & mask) != first
    if config.output["kind"] == "verdict":
        # Read anywhere but at eos, the logit is not the language's verdict.
        misplaced |= is_eos != last
        shape = f"bos ({_BOS}), the letters, then eos ({_EOS}); the tokenizer adds both"
    else:
        unread |= is_eos  # which `generate` appends to a finished word
        shape = f"bos ({_BOS}), then the letters; the tokenizer adds it"
    if (wrong := misplaced.any(dim=1) | ~mask.any(dim=1)).any():
        row = int(wrong.nonzero()[0])
        raise ValueError(f"row {row} of input_ids must be {shape} unless add_special_tokens=False")
    return TokenBatch(tokens, mask, unread.cumsum(dim=1) > 0, last.long().argmax(dim=1, keepdim=True))
