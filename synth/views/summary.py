"""The top of a report: what there is, or why there is no model, for a reader who knows no algebra."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import assert_never

from synth.algebra import Analysis
from synth.base.kinds import Predict, Profile
from synth.driver.result import Compiled
from synth.language.dfa import Dfa
from synth.language.labels import show_word
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.model.order import needs_left_to_right
from synth.text.wording import counted
from synth.views.automaton import machine_name
from synth.views.examples import shortest_words
from synth.views.findings import Findings
from synth.views.language_sections import witness_pair
from synth.views.markup import Content, Markup, facts, join, notice, tag
from synth.views.words import alphabet_label, outputs_list, spelled

_EXAMPLES, _SUGGESTED_LENGTH = 6, 20
_WRONG = "The weights are wrong."


def warning(dfa: Transducer, wrong_word: Sequence[str] | None) -> str:
    """Return what a saved picture says of weights that are wrong on a word, or nothing if there is none."""
    if wrong_word is None:
        return ""
    word = show_word(dfa.alphabet, wrong_word)
    return f"{_WRONG} They differ from the {machine_name(dfa)} on the word {word}"


def wrong_weights(compiled: Compiled, word: Sequence[str]) -> Markup:
    """Return the notice by which a page says that the weights are wrong on a word."""
    cause = ", so a proof that report.json records does not hold for them"
    return notice(
        _WRONG,
        f"They differ from the {machine_name(compiled.dfa)} on the word ",
        tag("code", show_word(compiled.dfa.alphabet, word, 80)),
        f"{cause * (compiled.cascade is not None)}.",
        kind="error",
    )


def has_own_heads(model: Model) -> bool:
    """Return whether a model's layers are of the kinds, and in the order, that its profile allows."""
    kinds, allowed = [layer.attention for layer in model.layers], model.profile.heads
    return set(kinds) <= set(allowed) and kinds == sorted(kinds, key=allowed.index)


def model_lead(found: Findings) -> Iterator[Content]:
    """Yield what a model does, how large it is, whether it is proved, and what its attention can do."""
    compiled = found.compiled
    model, cascade = compiled.model, compiled.cascade
    job = _job(model.output.kind)
    size = f"{counted(len(model.layers), 'layer')} and {counted(model.parameters, 'parameter')}"
    trained = " Its weights come from training." * ("training" in compiled.report)
    if found.wrong_word is not None:
        yield wrong_weights(compiled, found.wrong_word)
        yield tag("p", f"The aim was a transformer that reads a word and {job}. It has {size}.{trained}")
        return
    standing = "proved right for words of every length" if found.is_proved else "tested, but not proved"
    lead = f"This transformer reads a word and {job}. It has {size}, and was {standing}.{trained}"
    yield tag("p", lead, class_="lead")
    if cascade and not found.follows_cascade:
        yield notice(
            "cascade.json does not describe these weights.",
            "On some words they differ from it, so it is not used to explain them.",
        )
    if model.layers and has_own_heads(model):
        counts = cascade is not None and found.follows_cascade and cascade.has_counters
        counting = " Here some heads also count, which saves layers." * counts
        yield tag("p", f"Its profile is {model.profile} attention, which {_reach(model.profile)}.{counting}")
    if model.period > 1:
        yield tag("p", f"It is also told each symbol's position mod {model.period:,}.")
    if needs_left_to_right(model):
        yield notice(
            f"This model {'needs' if found.follows_cascade else 'may need'} left-to-right rounding.",
            "What this page says holds if attention is summed from left to right and rounded to "
            f"{model.dtype} after every step. Stock attention kernels sum in other orders or in a wider "
            "type, and with them its answers can be wrong.",
        )


def _job(kind: Predict) -> str:
    match kind:
        case Predict.VERDICT:
            return "says whether it is in the language"
        case Predict.NEXT:
            return "says after each symbol which symbols can come next"
        case Predict.STATE:
            return "says after each symbol which state the language's automaton is in"
        case Predict.LABELS:
            return "gives after each symbol the label that the machine below gives"
        case _:
            assert_never(kind)


def _reach(profile: Profile) -> str:
    match profile:
        case Profile.SLIDING:
            return "sees only the last few symbols"
        case Profile.SHARP:
            return "can note that something has happened, but never take that back"
        case Profile.SLIDING_SHARP:
            return "sees the last few symbols and notes what has happened, but never takes that back"
        case Profile.SOFT:
            return "can turn a memory on and off again, any number of times and from any distance"
        case _:
            assert_never(profile)


def language_lead(dfa: Transducer, analysis: Analysis, is_refused: bool) -> Iterator[Content]:
    """Yield whether a transformer for a language exists and, if one was refused, why and what to do."""
    if analysis.period_profile is None:
        yield _impossible(dfa, analysis)
        return
    enough, given = Profile(analysis.period_profile), f", given the position mod {analysis.period:,}"
    yield tag("p", f"A transformer for this language exists{given * (analysis.period > 1)}.", class_="lead")
    needs = f"It needs at least {enough} attention, which {_reach(enough)}."
    if not is_refused:
        yield tag("p", needs)
        return
    advice = _advice("Choose ", tag("code", f"--attention {enough}"), ". “The four classes” below says why.")
    yield notice("The attention that was chosen is too weak.", needs, advice, kind="weak")


def _impossible(dfa: Transducer, analysis: Analysis) -> Markup:
    witness = analysis.witnesses["star_free"]
    u, x, z = (tag("code", show_word(dfa.alphabet, witness[part])) for part in "uxz")
    around = join((" after ", u) if witness["u"] else None, (" before ", z) if witness["z"] else None)
    told = "no position embeddings" if analysis.period == 1 else f"only the position mod {analysis.period:,}"
    why = tag(
        "p",
        ("The language counts in a cycle: repeat ", x, around, ", and the answer keeps changing for ever."),
        f" A transformer with finite precision, causal attention and {told} loses count of any such repeat "
        "that is long enough, so more layers or other attention would not help.",
    )
    ways: list[Content] = []
    if period := analysis.least_period:
        option = tag("code", f"--period {period}")
        ways.append((option, f" tells the model each symbol's position mod {period:,}, which is enough."))
    if isinstance(dfa, Dfa):
        bounded, spelled_out = tag("code", f"--up-to {_SUGGESTED_LENGTH}"), tag("code", "--scratchpad")
        ways.append((spelled_out, " writes the DFA's state after each symbol, and such words have a model."))
        ways.append((bounded, " keeps only the short words, and every finite language has a model."))
    return notice(
        "No transformer of this kind exists for this language, at any size.",
        why,
        witness_pair(dfa, "star_free", witness),
        (tag("p", "What you can do:"), map(_advice, ways)) if ways else None,
        kind="impossible",
    )


def _advice(*content: Content) -> Markup:
    """Return advice. The web page finds its options by this class, and puts buttons in their place."""
    return tag("p", content, class_="advice")


def notes_list(notes: Sequence[str]) -> Markup | None:
    """Return the notes on how the input was understood."""
    return tag("ul", (tag("li", "Note: ", note) for note in notes), class_="notes") if notes else None


def language_facts(dfa: Transducer, given: str | None, catalog_names: Sequence[str]) -> Markup:
    """Return the language as it was `given`, its alphabet, and short words of each verdict or the labels."""
    rows: dict[str, Content] = {"language": tag("code", given)} if given else {}
    rows["alphabet"] = tag("code", alphabet_label(dfa.alphabet))
    if isinstance(dfa, Dfa):
        rows |= {"accepts": _examples(dfa, True), "rejects": _examples(dfa, False)}
    else:
        rows["labels"] = outputs_list(dfa, dfa.output.names)
    return facts(rows | ({"in the catalog": ", ".join(catalog_names)} if catalog_names else {}))


def _examples(dfa: Dfa, accepted: bool) -> Content:
    # Where ε is a symbol, it cannot also be typed for the empty word.
    empty = (
        join(tag("code", "ε"), " (the empty word)") if dfa.alphabet.index("ε") is None else "(the empty word)"
    )
    words = shortest_words(dfa, accepted, _EXAMPLES)
    return [(tag("code", spelled(dfa.alphabet, x, 24)) if x else empty, " ") for x in words] or "no word"
