"""Stock exports in transformers, past their longest input: how many positions get the right answer.

Every later position must be `<invalid>`. Attention is quadratic, so this takes minutes on a CPU.
"""

from __future__ import annotations

import random
import tempfile
from collections.abc import Iterator
from typing import Any

import synth
from benchmarks.measure import Row
from synth.export import export_model
from synth.language.dfa import Dfa

_CASES: tuple[tuple[str, str, dict[str, Any], str], ...] = (
    ("flip-flop", "[abc]*ac*", {}, "float32"),
    ("Dyck to depth 30", "(a" * 30 + "b)*" * 30, {"shallow": True}, "bfloat16"),
    ("period 3", "(aaa)*", {"period": 3}, "bfloat16"),
)
_PAST, _PIECE = 256, 256  # tokens beyond the stated length, and in one call


def _walk(dfa: Dfa, length: int) -> list[str]:
    """Return a random word that keeps out of the sink."""
    rng, state, letters = random.Random(0), 0, []
    for _ in range(length):
        row = dfa.rows[state]
        letters.append(rng.choice([x for x, target in enumerate(row) if set(dfa.rows[target]) != {target}]))
        state = row[letters[-1]]
    return list(dfa.alphabet.spell(letters))


def _labels(folder: str, dtype: str, word: str) -> list[str]:
    """Return the label at each position, under PyTorch's `sdpa` kernel, on a GPU if there is one."""
    import torch
    import transformers

    class SkippingIdleHeads(torch.overrides.TorchFunctionMode):
        """A head whose values are all 0 gives 0, and most heads are such."""

        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function is not torch.nn.functional.scaled_dot_product_attention:
                return function(*args, **kwargs or {})
            busy, result = args[2].transpose(0, 1).flatten(1).any(dim=1), torch.zeros_like(args[0])
            if busy.any():
                result[:, busy] = function(*(x[:, busy] for x in args), **kwargs)
            return result

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder, dtype=dtype).to(device)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        word, return_tensors="pt", verbose=False
    ).input_ids
    cache = transformers.DynamicCache(config=model.config)
    # With a sliding layer, one call would need a mask of length² entries.
    pieces = tokens.to(device).split(_PIECE if model.config.use_sliding_window else len(word) + 1, dim=1)
    with torch.no_grad(), SkippingIdleHeads():
        logits = torch.cat([model(x, past_key_values=cache).logits[0] for x in pieces])
    return [model.config.id2label[best] for best in logits.argmax(-1).tolist()]


def rows() -> Iterator[Row]:
    """Yield for each case the positions that were answered, against those that its card promises."""
    for name, pattern, options, dtype in _CASES:
        compiled = synth.compile(pattern, predict="state", **options)
        with tempfile.TemporaryDirectory() as folder:
            summary = export_model(compiled, folder, stock=True).stock
            assert summary is not None
            word = "".join(_walk(compiled.dfa, summary["longest"] + _PAST))
            labels = _labels(folder, dtype, word)
        answered = len(labels) - labels.count("<invalid>")
        if labels[:answered] != [on[0] for on in compiled.machine.outputs(word)[:answered]]:
            raise AssertionError(f"{name} has a wrong answer in {dtype}")
        work = f"{name} in {dtype}, {summary['blocks']} blocks"
        yield Row(work, "its stated reach", answered, summary["reach"][dtype], "tokens", at_least=1)
