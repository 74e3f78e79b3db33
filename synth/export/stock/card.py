"""The stock export's model card."""

from __future__ import annotations

from synth.base.kinds import Predict
from synth.base.version import __version__
from synth.export.markdown import code_block, example_arguments, front_matter, language_section, slot_table
from synth.export.stock.model import StockModel
from synth.export.stock.origin import Checked
from synth.export.tasks import task_for

_OPENING = """\
# An ordinary transformer compiled from a regular language

nope-synth {version} wrote this folder. It holds transformers' SmolLM3 with no position embeddings, and
no code. {meaning}

| blocks | heads in a block | width | MLP units | parameters |
|---|---|---|---|---|
| {blocks} | {checkpoint.heads} | {checkpoint.width} | {checkpoint.units} | {parameters:,} |"""

_CHECK = """\
A NumPy forward pass of these weights agreed with the machine on {check.words:,} words of up to
{check.longest:,} symbols, among them one through every transition. That is a test: no proof covers these
weights. Neither the test nor the limits hold once the weights have been changed;
`synth evaluate` tests such a model."""

_USAGE = """\
from transformers import AutoModelFor{head}, AutoTokenizer

folder = "."  # where this card lies
tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelFor{head}.from_pretrained(folder)
"""

_CLASSIFYING = """\
batch = tokenizer({words}, padding=True, return_tensors="pt")
print(model(**batch).logits.argmax(-1).tolist())"""

_GENERATING = """\
# A sample that reaches max_new_tokens before eos is only the start of a word.
words = model.generate(do_sample=True, num_return_sequences=5, max_new_tokens=200)
print(tokenizer.batch_decode(words, skip_special_tokens=True))"""

_CIRCUIT = """\
`circuit.json` names what each coordinate of the residual stream holds, and gives the graph of which head or
MLP reads what another wrote. Stage 0 is the embedding, 2i + 1 follows block i's attention and 2i + 2 its
MLP."""


def model_card(checked: Checked) -> str:
    """Return the exported `README.md`."""
    model = checked.model
    checkpoint, alphabet, kind = model.checkpoint, model.cascade.alphabet, model.cascade.output.kind
    task, words = task_for(kind), example_arguments(alphabet, checked.language)
    sizes = {"checkpoint": checkpoint, "blocks": len(checkpoint.blocks), "parameters": model.parameters}
    calls = _GENERATING if kind is Predict.NEXT else _CLASSIFYING.format(words=words)
    parts = [
        front_matter(task.pipeline),
        _OPENING.format(version=__version__, meaning=task.meaning, **sizes),
        "## Limits",
        limits_summary(model),
        _CHECK.format(check=checked.check),
        *([code_block(checked.notes)] if checked.notes else []),
        *language_section(alphabet, checked.language),
        "## Use",
        code_block([_USAGE.format(head=task.head), calls], "python"),
        "## Slots and circuit",
        _CIRCUIT,
        slot_table(model.slots),
    ]
    return "\n\n".join(parts) + "\n"


def limits_summary(model: StockModel) -> str:
    """Say in which number types and up to which length the model is right."""
    if model.longest is None:
        return "This model has no flip-flops, so it is right at any length, in float32, bfloat16 and float16."
    return (
        f"This model has flip-flops, so it is right only in float32, and for up to {model.longest:,} tokens."
        " In bfloat16 or float16, autocast included, every logit is NaN. With TF32 it gives wrong answers."
    )
