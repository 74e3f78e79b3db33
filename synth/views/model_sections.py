"""The parts of a report that need a model: its cascade, a trace, and what was checked."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from synth.algebra import Analysis
from synth.base.kinds import Predict
from synth.cascade.form import Cascade, Counter
from synth.driver.report import ModelSummary
from synth.driver.result import Compiled
from synth.language.labels import show_word
from synth.text.wording import counted
from synth.views.automaton import machine_name
from synth.views.canvas import Picture, figure
from synth.views.cascade import PRIME_NAMES, contents
from synth.views.conditions import Conditions, comparison, gate_formula, memory_of
from synth.views.findings import Findings
from synth.views.language_sections import verdict_badge
from synth.views.markup import Content, facts, folded, table, tag
from synth.views.sheet import Sheet, trace_sheet
from synth.views.stepper import stepper, trace_table
from synth.views.stream import WordRun
from synth.views.summary import has_own_heads, wrong_weights
from synth.views.words import outputs_list

_MOST_LISTED, _MOST_UNFOLDED_CELLS = 200, 8000


def cascade_section(cascade: Cascade, picture: Picture) -> Iterator[Content]:
    """Yield the cascade's picture, and its wires with their full names."""
    primes = ", ".join(contents(cascade.levels)) or "no memory"
    made = f"The compiler calls this construction “{cascade.construction}”."
    yield tag("p", f"{counted(len(cascade.levels), 'level')}: {primes}. {made}")
    yield figure(picture)
    conditions, levels = Conditions(cascade), list(enumerate(cascade.levels))
    components = (
        (
            number,
            tag("code", part.id),
            f"counter, {part.low:,} to {part.high:,}"
            if isinstance(part, Counter)
            else f"{level.prime} {PRIME_NAMES[level.prime]}",
            part.name,
            [tag("div", tag("code", rule.text)) for rule in conditions.of(part)],
        )
        for number, level in levels
        for part in memory_of(level)
    )
    total = sum(len(memory_of(level)) for level in cascade.levels)
    yield _listed("components", total, ("level", "wire", "kind", "name", "control"), components)
    wires: list[tuple[Content, ...]] = [("input", tag("code", x.id), x.name, None) for x in cascade.inputs]
    for number, level in levels:
        wires += [(number, tag("code", x.id), x.name, tag("code", comparison(x))) for x in level.thresholds]
        wires += [(number, tag("code", x.id), x.name, tag("code", gate_formula(x))) for x in level.gates]
    yield _listed("inputs and gates", len(wires), ("level", "wire", "name", "formula"), iter(wires))


def _listed(nouns: str, total: int, heads: tuple[str, ...], rows: Iterator[tuple[Content, ...]]) -> Content:
    cut = f" (the first {_MOST_LISTED} of {total:,}; cascade.json has all)" if total > _MOST_LISTED else ""
    return folded(f"The {nouns}{cut}", table(heads, islice(rows, _MOST_LISTED))) if total else None


def trace_section(compiled: Compiled, automaton: Picture, run: WordRun, sheet: Sheet) -> Iterator[Content]:
    """Yield what the weights say of a word, and its trace with any rows that the sheet leaves out."""
    model = compiled.model
    word = tag("code", show_word(model.alphabet, run.symbols, 80))
    if model.output.kind is Predict.NEXT:
        yield tag("p", "After ", word, " the weights allow next: ", outputs_list(model, run.outputs[-1]))
    elif not model.output.at_eos:
        yield tag("p", "After ", word, " the weights give: ", outputs_list(model, run.outputs[-1]))
    else:
        yield tag("p", "The word ", word, " is ", verdict_badge(bool(run.accepted)), " by the weights.")
    yield None if run.wrong_prefix is None else wrong_weights(compiled, run.wrong_prefix)
    yield stepper(compiled, automaton, run, sheet)
    if sheet.left_out:
        most = _MOST_UNFOLDED_CELLS // run.positions
        whole = trace_sheet(compiled, run, most, most)
        yield folded("More rows" if whole.left_out else f"All {len(whole.lines):,} rows", trace_table(whole))


def model_section(found: Findings, analysis: Analysis) -> Iterator[Content]:
    """Yield the model's size, how it was trained or checked, and its proof."""
    compiled, proof = found.compiled, found.proof
    model, report = compiled.model, compiled.report
    kinds = " and ".join(dict.fromkeys(layer.attention for layer in model.layers)) or "none"
    least, positions, setting = "", "without position embeddings", f"{model.profile} attention"
    if model.period > 1:
        positions = f"with a position embedding of period {model.period:,}"
        setting += " and this period"
    if found.is_proved and has_own_heads(model):
        is_least = ModelSummary.of(model, analysis.loops_of(compiled.machine)).least_depth
        least = f" (the least possible with {setting})" * is_least
    rows: dict[str, Content] = {"attention": f"{kinds}, {positions}"}
    rows["numbers"] = model.dtype + (", with both LayerNorms" if model.layer_norm else ", no LayerNorm")
    heads = counted(sum(layer.heads for layer in model.layers), "head")
    rows["size"] = (
        f"{counted(len(model.layers), 'layer')}{least}, {heads}, d_model {model.d_model:,}, "
        + counted(model.parameters, "parameter")
    )
    training = report.get("training")
    if training and found.is_as_written:
        rows["training"] = f"{counted(training['steps'], 'step')} from seed {training['seed']}"
        rows["accuracy"] = _accuracy(training["accuracy"])
    elif not training and found.is_proved and found.is_as_written:
        words, longest = (
            counted(report["check"]["words"], "word"),
            counted(report["check"]["longest"], "letter"),
        )
        rows["check"] = f"against the {machine_name(compiled.dfa)}, on {words} of up to {longest}"
    if found.is_proved:
        rows["proof"] = tag("span", "proved", class_="yes"), " for words of every length"
    elif found.wrong_word is not None:
        word = tag("code", show_word(model.alphabet, found.wrong_word, 80))
        rows["proof"] = tag("span", "refuted", class_="no"), " by the word ", word
    else:
        rows["proof"] = tag("span", "not proved", class_="no"), f" (unknown): {proof.get('reason', '')}"
    yield facts(rows)


def _accuracy(measurements: list[dict[str, int]]) -> Content:
    """Return a table of how often a trained model was wrong on sampled words, by their length."""
    rows = (
        (f"{x['shortest']:,}–{x['longest']:,}", x["words"], x["wrong"], f"{1 - x['wrong'] / x['words']:.1%}")
        for x in measurements
        if x["words"]
    )
    return table(("lengths", "words", "wrong", "right"), rows)
