"""The parts of a report that need a model: its cascade, a trace, and what was checked."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from synth.cascade.form import Counter
from synth.driver.result import Compiled
from synth.language.labels import show_word
from synth.views.automaton import machine_name
from synth.views.canvas import Picture, figure
from synth.views.cascade import PRIME_NAMES, contents
from synth.views.conditions import Conditions, comparison, gate_formula, memory_of
from synth.views.language_sections import verdict_badge
from synth.views.markup import Content, count, facts, folded, table, tag
from synth.views.sheet import MOST_ROWS, Sheet, trace_sheet
from synth.views.stepper import stepper, trace_table
from synth.views.stream import Stream
from synth.views.summary import WRONG_WEIGHTS
from synth.views.words import answer_label

_MOST_LISTED, _MOST_UNFOLDED_CELLS = 200, 8000


def cascade_section(compiled: Compiled, picture: Picture) -> Iterator[Content]:
    """Yield the cascade's picture, and its wires with their full names."""
    cascade = compiled.cascade
    primes = ", ".join(contents(cascade.levels)) or "no memory"
    made = f"The compiler calls this construction “{cascade.construction}”."
    yield tag("p", f"{count(len(cascade.levels), 'level')}: {primes}. {made}")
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
            [tag("div", tag("code", rule)) for rule in conditions.of(part)],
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


def trace_section(compiled: Compiled, automaton: Picture, stream: Stream, sheet: Sheet) -> Iterator[Content]:
    """Yield what the weights say of a word, and its trace with any rows that the sheet leaves out."""
    word = tag("code", show_word(compiled.dfa.alphabet, stream.symbols, 80))
    if stream.accepted is not None:
        yield tag("p", "The word ", word, " is ", verdict_badge(stream.accepted), " by the weights.")
    if not sheet.at_eos:
        yield tag(
            "p", "After ", word, " the weights give ", tag("code", answer_label(stream.outputs[-1])), "."
        )
    yield None if stream.agrees else WRONG_WEIGHTS
    yield stepper(compiled.dfa, automaton, stream, sheet)
    most = _MOST_UNFOLDED_CELLS // stream.positions
    if len(stream.rows) > MOST_ROWS:
        summary = f"All {len(stream.rows):,} rows" if len(stream.rows) <= most else "More rows"
        yield folded(summary, trace_table(trace_sheet(compiled, stream, most)))


def model_section(compiled: Compiled) -> Iterator[Content]:
    """Yield the model's size, and the check and the proof that its report records."""
    model, report = compiled.model, compiled.report
    check, proof = report["check"], report["proof"]
    least = (
        f" (the least possible with {model.profile} attention)" if report["model"].get("least_depth") else ""
    )
    heads = count(sum(layer.heads for layer in model.layers), "head")
    reach = "" if check.get("saturated", True) else ", which is short of saturating the counters"
    if proof["status"] == "proved":
        proved: Content = tag("span", "proved", class_="yes"), " for words of every length"
    elif proof["status"] == "refuted":
        word = tag("code", show_word(compiled.dfa.alphabet, proof["word"], 80))
        proved = tag("span", "refuted", class_="no"), " by the word ", word
    else:
        proved = tag("span", "not proved", class_="no"), f" ({proof['status']}): {proof.get('reason', '')}"
    yield facts(
        {
            "attention": f"{model.profile}, without position embeddings",
            "numbers": model.dtype + (", with both LayerNorms" if model.layer_norm else ", no LayerNorm"),
            "size": f"{count(len(model.layers), 'layer')}{least}, {heads}, d_model {model.d_model:,}, "
            + count(model.parameters, "parameter"),
            "check": f"{count(check['mismatches'], 'mismatch', 'mismatches')} with the "
            f"{machine_name(compiled.dfa)} on {count(check['words'], 'word')} "
            f"of up to {count(check['longest'], 'letter')}{reach}",
            "proof": proved,
        }
    )
    yield tag(
        "p",
        "The check was recorded when the model was compiled. ",
        tag("code", "synth verify"),
        " repeats the proof on the stored weights.",
        class_="aside",
    )
