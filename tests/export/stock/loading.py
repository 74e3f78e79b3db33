"""Stock exports, loaded through transformers' Auto classes."""

import json
from contextlib import nullcontext

from synth.export import export_model
from tests.export.loading import torch
from tests.needs import module

transformers = module("transformers")


def dyck(depth):
    return "(a" * depth + "b)*" * depth


class Tf32(torch.overrides.TorchFunctionMode):
    """Cuts the factors of matrix products to 10 bits of mantissa, as tensor cores do, or else rounds them."""

    def __init__(self, *, rounds=True, in_attention=True):
        super().__init__()
        self._half = 0x1000 * rounds
        self._factors = {"linear": 2} | (
            {"matmul": 2, "scaled_dot_product_attention": 3} if in_attention else {}
        )

    def __torch_function__(self, function, types, args=(), kwargs=None):
        count = self._factors.get(function.__name__, 0)
        cut = [(x.contiguous().view(torch.int32) + self._half & -0x2000).view(x.dtype) for x in args[:count]]
        return function(*cut, *args[count:], **kwargs or {})


# How people come by each arithmetic: the key of `reach`, the dtype to load in, and a context to run in.
SETTINGS = {
    "float32": ("float32", torch.float32, nullcontext),
    "tf32": ("tf32", torch.float32, Tf32),
    "tf32, cut": ("tf32", torch.float32, lambda: Tf32(rounds=False)),
    "tf32 outside attention": ("tf32", torch.float32, lambda: Tf32(in_attention=False)),
    "bfloat16": ("bfloat16", torch.bfloat16, nullcontext),
    "float16": ("float16", torch.float16, nullcontext),
    "bfloat16 autocast": ("bfloat16", torch.float32, lambda: torch.autocast("cpu", torch.bfloat16)),
    "float16 autocast": ("float16", torch.float32, lambda: torch.autocast("cpu", torch.float16)),
}


class Stock:
    def __init__(self, source, folder, rotate=None, **options):
        exported = export_model(source, folder, stock=True, rotate=rotate)
        self.folder, self.summary = exported.folder, exported.stock
        (architecture,) = json.loads((folder / "config.json").read_text())["architectures"]
        auto = getattr(transformers, architecture.replace("SmolLM3", "AutoModel"))
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model, loading = auto.from_pretrained(folder, output_loading_info=True, **options)
        assert not any(loading.values())

    def batch(self, words, **options):
        return self.tokenizer(words, padding=True, return_tensors="pt", **options)

    @torch.no_grad()
    def verdicts(self, words, **options):
        labels = self.model(**self.batch(words, **options)).logits.argmax(-1).tolist()
        return [[False, True, "<invalid>"][label] for label in labels]

    @torch.no_grad()
    def logits(self, words, **options):
        """Return each word's positions × logits, less its padding."""
        batch = self.batch(words, **options)
        logits = self.model(**batch).logits
        return [rows[mask] for rows, mask in zip(logits, batch.attention_mask.bool(), strict=True)]

    @torch.no_grad()
    def logits_in_pieces(self, word, size):
        """Return one word's logits through the cache, which needs no mask of length² entries."""
        cache = transformers.DynamicCache(config=self.model.config)
        pieces = self.batch([word]).input_ids.split(size, dim=1)
        return torch.cat([self.model(x, past_key_values=cache).logits[0] for x in pieces])
