"""The exact export's model card."""

from __future__ import annotations

from synth.base.version import __version__
from synth.export.markdown import code_block, example_arguments, front_matter, language_section, slot_table
from synth.export.source import Source
from synth.export.tasks import task_for
from synth.model.order import needs_left_to_right
from synth.trials.verification import Proof

_OPENING = """\
# A transformer for a regular language

nope-synth {version} wrote this folder. The model follows "A Compositional Theory of Causally Masked
Transformers", and has {positions}.
{meaning}

| profile | number type | layers | d_model | parameters | LayerNorm |
|---|---|---|---|---|---|
| {model.profile} | {model.dtype} | {layers} | {model.d_model} | {model.parameters:,} | {normed} |"""

_USAGE = """\
from transformers import AutoModelFor{head}, AutoTokenizer

folder = "."  # where this card lies
tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
model = AutoModelFor{head}.from_pretrained(folder, trust_remote_code=True)

batch = tokenizer({words}, padding=True, return_tensors="pt")
output, cache = model.run_with_cache(**batch)
print(output.logits.argmax(-1).tolist(), cache["hook_embed"].shape)"""

_SLOTS = """\
`model.slots` tells what each coordinate means, and `model.slot(name)` looks one up. Stage 0 is
`hook_embed`, 2i + 1 is `blocks.i.hook_resid_mid` and 2i + 2 is `blocks.i.hook_resid_post`.
`circuit.json` gives the graph of which head or MLP reads what another wrote."""

_HOOKS = """\
Hook points are named as in TransformerLens: `model.hook_dict` lists them, and
`model.run_with_hooks(**batch, fwd_hooks=[(name, function)])` patches them. Tensors are float32 and hold
values of the number type above, whatever `dtype` is asked for. The weights are frozen; after
`model.requires_grad_()`, gradients pass straight through the rounding."""

_LEFT_TO_RIGHT = """\
**This model needs left-to-right rounding.** Its heads remember through the rounding of their sums after
every term. The default attention does exactly that. Under `attn_implementation="sdpa"`, a GPU kernel or any
other order of summation, expect wrong verdicts."""

_ANY_ORDER = """\
The default attention rounds its sums from left to right, and the proof is about that. To run on PyTorch's
`scaled_dot_product_attention`, load with `attn_implementation="sdpa"`. Compiled models without flip-flops or
counters that fall are built to keep their verdicts there, in bfloat16, float16 and float32."""


def model_card(source: Source, proof: Proof | None) -> str:
    """Return the exported `README.md`."""
    model, task = source.model, task_for(source.model.output.kind)
    shape = {"model": model, "layers": len(model.layers), "normed": "yes" if model.layer_norm else "no"}
    repeating = f"a position embedding that repeats after {model.period} positions"
    shape["positions"] = repeating if model.period > 1 else "no position embeddings"
    usage = _USAGE.format(head=task.head, words=example_arguments(model.alphabet, source.language))
    parts = [
        front_matter(task.pipeline),
        _OPENING.format(version=__version__, meaning=task.meaning, **shape),
        *language_section(model.alphabet, source.language),
        "## Proof",
        code_block([proof_summary(source, proof)]),
        "## Order of summation",
        _LEFT_TO_RIGHT if needs_left_to_right(model) else _ANY_ORDER,
        "## Use",
        code_block([usage], "python"),
        _HOOKS,
    ]
    if source.slots:
        is_proved = proof and proof.status == "proved"
        caution = "" if is_proved else " Without a proof, the names may not fit the weights."
        parts += ["## Residual slots", _SLOTS + caution, slot_table(source.slots)]
    return "\n\n".join(parts) + "\n"


def proof_summary(source: Source, proof: Proof | None) -> str:
    """Say in a sentence what is known about the weights."""
    if proof is None:
        return "Not proved: the weights came without language.json."
    if proof.status == "proved":
        claim = "accept exactly the language" if source.model.output.at_eos else "give the machine's outputs"
        return f"Proved: these weights {claim}, at every length."
    if proof.status == "refuted":
        word = source.model.alphabet.show(proof.word or ())
        return f"Refuted: the weights and language.json disagree on the word {word}"
    return f"Not proved: {proof.reason}."
