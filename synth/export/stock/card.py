"""The stock export's model card."""

from __future__ import annotations

from synth.base.kinds import Predict
from synth.base.version import __version__
from synth.export.markdown import code_block, example_arguments, front_matter, language_section, slot_table
from synth.export.stock.model import StockModel
from synth.export.stock.origin import Checked
from synth.export.tasks import task_for
from synth.lowering.stock.guards import UNLIMITED

_OPENING = """\
# An ordinary transformer compiled from a regular language

nope-synth {version} wrote this folder. It holds transformers' SmolLM3, and no code.
{positions}
{meaning}

| blocks | heads in a block | width | MLP units | parameters |
|---|---|---|---|---|
| {blocks} | {checkpoint.heads} | {checkpoint.width} | {checkpoint.units} | {parameters:,} |"""

_CHECK = """\
A NumPy forward pass of these weights agreed with the machine on {check.words:,} words of up to
{check.longest:,} symbols in float32, among them one through every transition, and on fewer in each other
arithmetic. That is a test: no proof covers these weights. Neither the test nor the limits hold once the
weights have been changed or quantised; `synth evaluate` tests such a model."""

_ENGINES = """\
Exports of this kind were run in transformers 5 on a CPU, with the `eager`, `sdpa` and uncompiled
`flex_attention` kernels. TF32 was emulated by rounding the factors of matrix products. No GPU kernel was run.
llama.cpp is not one of the engines: it gives SmolLM3 RoPE and SiLU whatever the config says, so its answers
are meaningless. Test any other engine before you rely on it."""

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
# Under the folder's defaults a sample is a whole word, or else it ends in <cut>.
words = model.generate(num_return_sequences=5)
print(tokenizer.batch_decode(words, skip_special_tokens=True))"""

_CIRCUIT = """\
`circuit.json` names what each coordinate of the residual stream holds, and gives the graph of which head or
MLP reads what another wrote. Stage 0 is the embedding, 2i + 1 follows block i's attention and 2i + 2 its
MLP."""

_ROTATED = " The stream is in a random basis: a slot's value is its dot product with the slot's `direction`."


def model_card(checked: Checked) -> str:
    """Return the exported `README.md`."""
    model = checked.model
    checkpoint, alphabet, kind = model.checkpoint, model.cascade.alphabet, model.cascade.output.kind
    task, words = task_for(kind), example_arguments(alphabet, checked.language)
    sizes = {"checkpoint": checkpoint, "blocks": len(checkpoint.blocks), "parameters": model.parameters}
    calls = (_GENERATING if kind is Predict.NEXT else _CLASSIFYING).format(words=words)
    parts = [
        front_matter(task.pipeline),
        _OPENING.format(version=__version__, positions=_positions(model), meaning=task.meaning, **sizes),
        "## Limits",
        limits_summary(model),
        _CHECK.format(check=checked.check),
        *([code_block(checked.notes)] if checked.notes else []),
        "## Engines",
        _ENGINES,
        *language_section(alphabet, checked.language),
        "## Use",
        code_block([_USAGE.format(head=task.head), calls], "python"),
        "## Slots and circuit",
        _CIRCUIT + _ROTATED * (checkpoint.directions is not None),
        slot_table(model.slots),
    ]
    return "\n\n".join(parts) + "\n"


def limits_summary(model: StockModel) -> str:
    """Say up to which length the model answers in each arithmetic, and what it does past that."""
    named: dict[int, list[str]] = {}
    for arithmetic, tokens in model.reach._asdict().items():
        named.setdefault(tokens, []).append(arithmetic.replace("tf", "TF"))
    lengths = {UNLIMITED: "at any length", 0: "at no length"}
    parts = [
        f"{lengths.get(tokens, f'for up to {tokens:,} tokens')} in {' and '.join(names)}".replace(
            " and ", ", ", max(len(names) - 2, 0)
        )
        for tokens, names in named.items()
    ]
    if list(named) == [UNLIMITED]:
        return f"This model is right {parts[0]}."
    label = "<unk>" if model.cascade.output.kind is Predict.NEXT else "<invalid>"
    return f"This model answers {'; '.join(parts)}. Past that it is right, or gives `{label}` from there on."


def _positions(model: StockModel) -> str:
    if (period := model.cascade.period) == 1:
        return "It has no position embeddings."
    return f"One block has RoPE, from which the model reads the position modulo {period}."
