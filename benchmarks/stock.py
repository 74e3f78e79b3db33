"""Run stock exports in transformers past their longest input, and count the positions that are answered.

    python -m benchmarks.stock

Attention is quadratic, so this takes minutes on a CPU. It uses a GPU if there is one.
"""

from __future__ import annotations

import random
import tempfile
from itertools import takewhile

import synth
from synth.export import export_model
from synth.language.dfa import Dfa

_CASES = (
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


def main() -> None:
    """Print for each case how many positions were answered, how many wrongly, and what followed."""
    import torch
    import transformers

    device = "cuda" if torch.cuda.is_available() else "cpu"
    for name, pattern, options, dtype in _CASES:
        compiled = synth.compile(pattern, predict="state", **options)
        with tempfile.TemporaryDirectory() as folder:
            export_model(compiled, folder, stock=True)
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            model = transformers.AutoModelForTokenClassification.from_pretrained(folder, dtype=dtype).to(
                device
            )
        word = _walk(compiled.dfa, model.config.max_position_embeddings + _PAST)
        tokens = tokenizer("".join(word), return_tensors="pt", verbose=False).input_ids.to(device)
        cache = transformers.DynamicCache(config=model.config)
        slides = model.config.use_sliding_window  # then one call would need a mask of length² entries
        with torch.no_grad():
            pieces = tokens.split(_PIECE if slides else tokens.shape[1], dim=1)
            logits = torch.cat([model(x, past_key_values=cache).logits[0] for x in pieces])
        labels = [model.config.id2label[best] for best in logits.argmax(-1).tolist()]
        answers = list(takewhile("<invalid>".__ne__, labels))
        wrong = sum(x != on[0] for x, on in zip(answers, compiled.machine.outputs(word), strict=False))
        print(
            f"{name}, {dtype}, {device}: {len(answers):,} of {len(labels):,} answered, {wrong} wrong;"
            f" then {labels.count('<invalid>')} <invalid>",
            flush=True,
        )


if __name__ == "__main__":
    main()
