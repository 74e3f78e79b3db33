"""Exports, loaded in this process with the package's own copy of the remote code."""

import json

import numpy as np

import synth
from synth.driver import pipeline
from synth.driver.task import Task
from synth.export import export_model
from tests import needs
from tests.export.machines import compiled

torch = needs.module("torch")
needs.module("transformers").logging.disable_progress_bar()
torch.set_num_threads(1)  # the tensors are tiny, and idle threads spin

PATTERNS = {
    "sliding": "[ab]*ab",
    "sharp": "a*b+a[ab]*",
    "sliding+sharp": "(ab)*",
    "soft": "(a(ab)*b)*",
}


def weights(language, attention, **options):
    """Return a compiled model without the checks, which take seconds in float32."""
    found = compiled(language, attention=attention)
    task = Task(found.dfa, synth.Options(**options))
    return pipeline.synthesise(pipeline.Work(task, profile=found.model.profile, cascade=found.cascade)).model


def load(folder, **options):
    from synth.export.remote import modeling_nope
    from synth.export.remote.tokenization_nope import NopeTokenizer

    (name,) = json.loads((folder / "config.json").read_text())["architectures"]
    return NopeTokenizer.from_pretrained(folder), getattr(modeling_nope, name).from_pretrained(
        folder, **options
    )


class Loaded:
    """A model, exported and read back."""

    def __init__(self, source, folder, **options):
        self.tokenizer, self.model = load(export_model(source, folder).folder, **options)

    def batch(self, words, **options):
        return self.tokenizer(words, padding=True, return_tensors="pt", **options)

    def verdicts(self, words, fwd_hooks=(), **options):
        output = self.model.run_with_hooks(**self.batch(words, **options), fwd_hooks=fwd_hooks)
        return output.logits.argmax(-1).bool().tolist()

    def cache(self, word):
        return self.model.run_with_cache(**self.batch([word]), remove_batch_dim=True)[1]

    def traces(self, words, **options):
        """Return each word's residual stream, less its padding, laid out as the simulator's."""
        batch = self.batch(words, **options)
        layers = range(len(self.model.blocks))
        names = ["hook_embed", *(f"blocks.{i}.hook_resid_{x}" for i in layers for x in ("mid", "post"))]
        _, kept = self.model.run_with_cache(**batch, names_filter=names)
        stream = torch.stack([kept[name] for name in names], dim=1)
        return [row[:, mask.bool()].numpy() for row, mask in zip(stream, batch.attention_mask, strict=True)]


def assert_same_bits(found, wanted):
    """Every NaN counts as one value; 0 and −0 differ."""
    assert found.dtype == wanted.dtype == np.float32
    np.testing.assert_array_equal(
        *(np.where(np.isnan(x), np.nan, x).view(np.uint32) for x in (found, wanted))
    )
