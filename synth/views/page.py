"""The reports of a model and of a language, and the trace of a word: which parts each has."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synth import catalog
from synth.algebra import Analysis, classify
from synth.algebra.semigroup import syntactic_semigroup
from synth.api import ModelSource
from synth.base.errors import InexpressibleError, LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.driver.languages import Language, read_language
from synth.driver.spec import LanguageSpec
from synth.driver.titles import shortened, title_of
from synth.language import Reading
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.text.wording import counted
from synth.views import language_sections, model_sections, summary
from synth.views.automaton import automaton_picture, machine_name
from synth.views.canvas import Picture, framed
from synth.views.cascade import cascade_picture
from synth.views.classes import classes_picture
from synth.views.document import PICTURE_NAMES, Report, article
from synth.views.egg_box import egg_box_picture
from synth.views.findings import examine, load, reading_report, require_same_classes
from synth.views.glossary import Glossary
from synth.views.layers import bare_layers_section, layers_section
from synth.views.markup import Content, folded, join
from synth.views.sheet import trace_sheet
from synth.views.stream import Tracer
from synth.views.trace import overview_picture, trace_picture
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


def trace(model: ModelSource, word: str | Sequence[str]) -> Trace:
    """Trace a word through the layers of a model, or of a model folder.

    >>> from synth import compile
    >>> trace(compile("(ab)*", reuse=False), "abab").accepted
    True
    """
    compiled = load(model, DEFAULT_LIMITS)
    dfa, run = compiled.dfa, Tracer(compiled).run(word)
    sheet = trace_sheet(compiled, run)
    section = join(model_sections.trace_section(compiled, automaton_picture(dfa), run, sheet))
    html = join(section, folded("What the terms mean", Glossary().meanings(section)))
    with reading_report():
        names = _Names.of(dfa, None, compiled.report.get("title"))
    picture = names.framing(trace_picture(sheet, run), summary.warning(dfa, run.wrong_prefix))
    return Trace(run.accepted, run.wrong_prefix is None, picture, html, run.outputs)


def report(
    model: ModelSource,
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
    found = examine(load(model, limits), word, limits, trusted=not prove_again)
    compiled, run = found.compiled, found.run
    dfa, analysis = compiled.dfa, classify(compiled.dfa, limits, compiled.model.period)
    sheet, automaton = trace_sheet(compiled, run), automaton_picture(dfa)
    traced = trace_picture(sheet, run)
    pictures = {"dfa": automaton, "trace": traced, "overview": overview_picture(automaton, traced)}
    layers, about_cascade = bare_layers_section(compiled.model), {}
    if found.follows_cascade and compiled.cascade:
        pictures["cascade"] = cascade_picture(compiled.cascade, compiled.model.profile)
        layers = layers_section(compiled.cascade, compiled.model, dfa)
        about_cascade["The cascade"] = model_sections.cascade_section(compiled.cascade, pictures["cascade"])
    with reading_report():
        require_same_classes(compiled, analysis)
        names = _Names.of(dfa, title, compiled.report.get("title"))
        header = [*summary.model_lead(found), summary.notes_list(compiled.report.get("notes", ()))]
        about_model = list(model_sections.model_section(found, analysis))
    sections: dict[str, Iterable[Content]] = {
        "What each layer does": layers,
        "A word through the layers": model_sections.trace_section(compiled, automaton, run, sheet),
        **about_cascade,
        "The model": about_model,
    }
    warning = summary.warning(dfa, found.wrong_word)
    return _assemble(names, analysis, header, pictures, sections, limits, warning)


def language_report(
    language: Language,
    *,
    refusal: InexpressibleError | None = None,
    title: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    notes: Sequence[str] = (),
) -> Report:
    """Return the report of a language without a model. `refusal` is what `compile` raised for it, if it did.

    >>> list(language_report("(aa)*").pictures)
    ['dfa', 'egg-box', 'classes']
    """
    reading = _read(language, limits)
    dfa = reading.dfa
    analysis = classify(dfa, limits, 1 if refusal is None else refusal.report.get("period", 1))
    lead = summary.language_lead(dfa, analysis, refusal is not None)
    header = [*lead, summary.notes_list([*reading.notes, *notes])]
    names = _Names.of(dfa, title, _title_of(language))
    return _assemble(names, analysis, header, {"dfa": automaton_picture(dfa)}, {}, limits)


def dfa_picture(language: Language) -> Picture:
    """Draw a language's minimal DFA, or a machine with labels.

    >>> dfa_picture("(ab)*").title, dfa_picture("[ab]*a[ab]{9}").title
    ('The minimal DFA', 'The start of a minimal DFA of 1,024 states')
    """
    return automaton_picture(_read(language, DEFAULT_LIMITS).dfa)


def _read(language: Language, limits: Limits) -> Reading:
    return Reading(language) if isinstance(language, Transducer) else read_language(language, limits=limits)


def _title_of(language: Language) -> str | None:
    if isinstance(language, os.PathLike):
        return Path(language).name
    spec = LanguageSpec(regex=language) if isinstance(language, str) else language
    return title_of(spec) if isinstance(spec, LanguageSpec) else None


@dataclass(frozen=True)
class _Names:
    """What a language is called: in the `heading`, by its user if that differs, and in the catalog."""

    dfa: Transducer
    heading: str
    given: str | None
    in_catalog: Sequence[str]

    @classmethod
    def of(cls, dfa: Transducer, heading: str | None, given: str | None) -> _Names:
        in_catalog = catalog.matches(dfa) if isinstance(dfa, Dfa) else ()
        unnamed = f"A {'language' if isinstance(dfa, Dfa) else 'machine'} of {counted(dfa.states, 'state')}"
        heading = shortened(heading or given or next(iter(in_catalog), unnamed))
        return cls(dfa, heading, shortened(given) if given and given != heading else None, in_catalog)

    def framing(self, picture: Picture, warning: str = "") -> Picture:
        """Return a picture that names its language, as it must once it is saved apart from the page."""
        given = f"Language: {self.given}   " if self.given else ""
        return framed(picture, self.heading, f"{given}Alphabet: {alphabet_label(self.dfa.alphabet)}", warning)


def _assemble(
    names: _Names,
    analysis: Analysis,
    header: list[Content],
    pictures: dict[str, Picture],
    about_model: Mapping[str, Iterable[Content]],
    limits: Limits,
    warning: str = "",
) -> Report:
    """Put the parts about a model, if any, between the automaton and its algebra."""
    dfa = names.dfa
    egg_box, classes = _egg_box(dfa, analysis, limits), classes_picture(analysis)
    sections = {
        f"The minimal {machine_name(dfa)}": language_sections.automaton_section(dfa, pictures["dfa"]),
        **about_model,
        "Where the language lies": language_sections.place_section(analysis, classes),
        "The four classes": language_sections.classes_section(dfa, analysis),
        "The semigroup": language_sections.semigroup_section(dfa, analysis, egg_box),
    }
    drawn = {**pictures, "egg-box": egg_box, "classes": classes}
    saved = {name: names.framing(picture, warning) for name in PICTURE_NAMES if (picture := drawn.get(name))}
    header = [*header, summary.language_facts(dfa, names.given, names.in_catalog)]
    return Report(names.heading, saved, article(names.heading, header, sections))


def _egg_box(dfa: Transducer, analysis: Analysis, limits: Limits) -> Picture | None:
    products = analysis.semigroup.size * len(dfa.alphabet) if analysis.semigroup else 0
    if not 0 < products <= min(_MOST_PRODUCTS, _MOST_MAPPED_STATES // dfa.states):
        return None
    try:
        return egg_box_picture(syntactic_semigroup(dfa, limits))
    except LimitError:
        return None
