"""The reports of a model and of a language, and the trace of a word: which parts each has."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from synth import catalog
from synth.algebra import Analysis, analyse
from synth.algebra.semigroup import syntactic_semigroup
from synth.base.errors import InexpressibleError, InputError, LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.driver import pipeline
from synth.driver.result import Compiled
from synth.driver.task import Task
from synth.driver.titles import shortened
from synth.language.dfa import Dfa, require_machine
from synth.language.transducer import Transducer
from synth.trials.verification import prove
from synth.views import language_sections, model_sections, summary
from synth.views.automaton import dfa_picture, machine_name
from synth.views.canvas import Picture, framed, stacked
from synth.views.cascade import cascade_picture
from synth.views.classes import classes_picture
from synth.views.document import PICTURE_NAMES, Report, article
from synth.views.egg_box import egg_box_picture
from synth.views.examples import telling_word
from synth.views.glossary import Glossary
from synth.views.layers import layers_section
from synth.views.markup import Content, count, folded, join
from synth.views.sheet import trace_sheet
from synth.views.stream import read_stream
from synth.views.trace import trace_picture
from synth.views.words import alphabet_label

# Green's relations multiply every element by every letter, on both sides.
_MOST_PRODUCTS, _MOST_MAPPED_STATES = 300_000, 2**27


@dataclass(frozen=True)
class Trace:
    """What the weights say of a word, with the picture of how they reach it.

    `accepted` is None for a model of labels, and `outputs` has the columns that are on after each prefix.
    `agrees` is false if the DFA says otherwise on the word or a prefix, as after an edit of the weights.
    """

    accepted: bool | None
    agrees: bool
    picture: Picture
    html: str = field(repr=False)  # the part of a report that shows it
    outputs: list[list[str]] = field(default_factory=list, repr=False)

    def _repr_svg_(self) -> str:
        return self.picture._repr_svg_()


def trace(model: Compiled | str | os.PathLike[str], word: str | Sequence[str]) -> Trace:
    """Trace a word through the layers of a model, or of a model folder.

    >>> from synth import compile
    >>> trace(compile("(ab)*", reuse=False), "abab").accepted
    True
    """
    compiled = _whole(model, DEFAULT_LIMITS)
    stream = read_stream(compiled, word)
    sheet = trace_sheet(compiled, stream)
    section = join(model_sections.trace_section(compiled, dfa_picture(compiled.dfa), stream, sheet))
    html = join(section, folded("What the terms mean", Glossary().meanings(section)))
    picture = _standalone(trace_picture(sheet, stream), compiled.dfa, None)
    return Trace(stream.accepted, stream.agrees, picture, html, stream.outputs)


def report(
    model: Compiled | str | os.PathLike[str],
    *,
    word: str | Sequence[str] | None = None,
    title: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    prove_again: bool = True,
) -> Report:
    """Return the report of a model, or of a model folder. Without a `word`, a short one is traced.

    Weights may have been edited since their proof, so it is repeated; if it fails, the refuting word is
    the one traced. `prove_again=False` saves that time for a model that comes straight from the compiler.

    >>> from synth import compile
    >>> list(report(compile("(ab)*", reuse=False)).pictures)
    ['dfa', 'egg-box', 'classes', 'cascade', 'trace', 'overview']
    """
    compiled = _whole(model, limits)
    dfa, analysis = compiled.dfa, Analysis.from_json(compiled.report)
    refuting = None
    with _reading_report():
        has_proof = compiled.report["proof"]["status"] != "unknown"
    if prove_again and has_proof:
        proof = prove(compiled.model, compiled.machine, limits)
        compiled = replace(compiled, report=compiled.report | {"proof": proof.to_json()})
        refuting = proof.word
    if word is None:
        word = telling_word(dfa) if refuting is None else refuting
    stream = read_stream(compiled, word)
    sheet = trace_sheet(compiled, stream)
    automaton, traced = dfa_picture(dfa), trace_picture(sheet, stream)
    pictures = {
        "dfa": automaton,
        "cascade": cascade_picture(compiled.cascade, compiled.model.profile),
        "trace": traced,
        "overview": stacked(
            f"{automaton.title}, and a word traced through its transformer", [automaton, traced]
        ),
    }
    lead = summary.model_lead(compiled) if stream.agrees and refuting is None else [summary.WRONG_WEIGHTS]
    sections = {
        "What each layer does": layers_section(compiled),
        "A word through the layers": model_sections.trace_section(compiled, automaton, stream, sheet),
        "The cascade": model_sections.cascade_section(compiled, pictures["cascade"]),
        "The model": model_sections.model_section(compiled),
    }
    with _reading_report():
        header = [*lead, summary.notes_list(compiled.report.get("notes", ()))]
        return _assemble(dfa, analysis, title, header, pictures, sections, limits)


@contextmanager
def _reading_report() -> Iterator[None]:
    """Turn the faults that a report with missing or mistyped entries causes into a message."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"the model's report.json is damaged ({error!r}); compile the model again"
        ) from error


def language_report(
    dfa: Transducer,
    *,
    refusal: InexpressibleError | None = None,
    title: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    notes: Sequence[str] = (),
) -> Report:
    """Return the report of a language without a model. `refusal` is what `compile` raised for it, if it did.

    >>> from synth import to_dfa
    >>> list(language_report(to_dfa("(aa)*")).pictures)
    ['dfa', 'egg-box', 'classes']
    """
    require_machine(dfa)
    analysis = analyse(dfa, limits) if refusal is None else Analysis.from_json(refusal.report)
    header = [*summary.language_lead(dfa, analysis, refusal is not None), summary.notes_list(notes)]
    return _assemble(dfa, analysis, title, header, {"dfa": dfa_picture(dfa)}, {}, limits)


def _whole(model: Compiled | str | os.PathLike[str], limits: Limits) -> Compiled:
    compiled = model if isinstance(model, Compiled) else Compiled.load(model)
    weights, cascade = compiled.model, compiled.cascade
    stages, coordinates = range(2 * len(weights.layers) + 1), range(weights.d_model)
    wires = {None, *(wire.id for wire in cascade.wires())}
    fits = {
        "language.json": compiled.machine.alphabet == weights.alphabet
        and compiled.machine.output == weights.output,
        "cascade.json": (cascade.alphabet, cascade.output) == (weights.alphabet, weights.output)
        and cascade.layers(weights.profile) == len(weights.layers)
        and all(s.index in coordinates and s.first in stages and s.wire in wires for s in compiled.slots),
        "report.json": not compiled.report or compiled.report.get("states") == compiled.dfa.states,
    }
    for name, fit in fits.items():
        if not fit:
            raise InputError(
                f"the model's {name} does not belong to its other files; compile the model again"
            )
    if compiled.report:
        return compiled
    # An export of release 0.1 has no report, so its weights are checked as the compiler would check them.
    task = Task(compiled.dfa, Options(predict=weights.output.kind), limits)
    work = pipeline.Work(task, cascade=cascade, model=weights, slots=compiled.slots)
    return pipeline.check(pipeline.analyse(work)).compiled or compiled


def _assemble(
    dfa: Transducer,
    analysis: Analysis,
    title: str | None,
    header: list[Content],
    pictures: dict[str, Picture],
    about_model: Mapping[str, Iterable[Content]],
    limits: Limits,
) -> Report:
    """Put the parts about a model, if any, between the automaton and its algebra."""
    egg_box, classes = _egg_box(dfa, analysis, limits), classes_picture(analysis)
    sections = {
        f"The minimal {machine_name(dfa)}": language_sections.automaton_section(dfa, pictures["dfa"]),
        **about_model,
        "The four classes": language_sections.classes_section(dfa, analysis, classes),
        "The semigroup": language_sections.semigroup_section(dfa, analysis, egg_box),
    }
    drawn = {**pictures, "egg-box": egg_box, "classes": classes}
    heading = _heading(dfa, title)
    return Report(
        heading,
        {name: _standalone(picture, dfa, heading) for name in PICTURE_NAMES if (picture := drawn.get(name))},
        article(heading, [*header, summary.language_facts(dfa, _catalog_names(dfa))], sections),
    )


def _egg_box(dfa: Transducer, analysis: Analysis, limits: Limits) -> Picture | None:
    products = analysis.semigroup.size * len(dfa.alphabet) if analysis.semigroup else 0
    if not 0 < products <= min(_MOST_PRODUCTS, _MOST_MAPPED_STATES // dfa.states):
        return None
    try:
        return egg_box_picture(syntactic_semigroup(dfa, limits))
    except LimitError:
        return None


def _catalog_names(dfa: Transducer) -> Sequence[str]:
    return catalog.matches(dfa) if isinstance(dfa, Dfa) else ()


def _heading(dfa: Transducer, title: str | None) -> str:
    unnamed = f"A {'language' if isinstance(dfa, Dfa) else 'machine'} of {count(dfa.states, 'state')}"
    return shortened(title or next(iter(_catalog_names(dfa)), unnamed))


def _standalone(picture: Picture, dfa: Transducer, title: str | None) -> Picture:
    """Return a picture that names its language, as it must once it is saved apart from the page."""
    return framed(picture, _heading(dfa, title), f"Alphabet: {alphabet_label(dfa.alphabet)}")
