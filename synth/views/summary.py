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
from synth.model.order import needs_left_to_right
from synth.views.examples import shortest_words
from synth.views.language_sections import witness_pair
from synth.views.markup import Content, Markup, count, facts, join, notice, tag
from synth.views.words import alphabet_label, answer_label, spelled

_EXAMPLES, _SUGGESTED_LENGTH = 6, 20
WRONG_WEIGHTS = notice(
    "The weights are wrong.",
    "They differ from the DFA on some word, so the check and the proof in report.json do not hold for them.",
    kind="error",
)


def is_proved(compiled: Compiled) -> bool:
    """Return whether the model's report says that its weights were proved."""
    proof = compiled.report.get("proof")
    return isinstance(proof, dict) and proof.get("status") == "proved"


def model_lead(compiled: Compiled) -> Iterator[Content]:
    """Yield what a model does, how large it is, whether it is proved, and what its attention can do."""
    model = compiled.model
    standing = "proved right for words of every length" if is_proved(compiled) else "tested, but not proved"
    yield tag(
        "p",
        f"This transformer reads a word and {_job(model.output.kind)}. It has "
        f"{count(len(model.layers), 'layer')} and {count(model.parameters, 'parameter')}, "
        f"and was {standing}.",
        class_="lead",
    )
    if model.layers:
        counting = " Here some heads also count, which saves layers." * compiled.cascade.has_counters
        yield tag("p", f"Its profile is {model.profile} attention, which {_reach(model.profile)}.{counting}")
    if needs_left_to_right(model):
        yield notice(
            "This model needs left-to-right rounding.",
            f"It is right only if attention is summed from left to right and rounded to {model.dtype} after "
            "every step. Stock attention kernels sum in other orders or in a wider type, and with them its "
            "answers can be wrong.",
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
    if analysis.weakest_profile is None:
        yield _impossible(dfa, analysis)
        return
    enough = Profile(analysis.weakest_profile)
    yield tag("p", "A transformer for this language exists.", class_="lead")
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
    why = tag(
        "p",
        ("The language counts in a cycle: repeat ", x, around, ", and the answer keeps changing for ever."),
        " A transformer with finite precision, causal attention and no position embeddings loses count of "
        "any repeat that is long enough, so more layers or other attention would not help.",
    )
    advice = _advice(
        "What you can do: keep only the short words, as with ",
        tag("code", f"--up-to {_SUGGESTED_LENGTH}"),
        ", since every finite language has a model; or change the language so that it counts up to a "
        "threshold and not round a cycle.",
    )
    return notice(
        "No transformer of this kind exists for this language, at any size.",
        why,
        witness_pair(dfa, "star_free", witness),
        advice if isinstance(dfa, Dfa) else None,
        kind="impossible",
    )


def _advice(*content: Content) -> Markup:
    """The web page finds options by this class, and names its own controls in their place."""
    return tag("p", content, class_="advice")


def notes_list(notes: Sequence[str]) -> Markup | None:
    """Return the notes on how the input was understood."""
    return tag("ul", (tag("li", "Note: ", note) for note in notes), class_="notes") if notes else None


def language_facts(dfa: Transducer, catalog_names: Sequence[str]) -> Markup:
    """Return the alphabet, with short words of each verdict or with the labels."""
    rows: dict[str, Content] = {"alphabet": tag("code", alphabet_label(dfa.alphabet))}
    if isinstance(dfa, Dfa):
        rows |= {"accepts": _examples(dfa, True), "rejects": _examples(dfa, False)}
    else:
        rows["labels"] = tag("code", answer_label(dfa.output.names))
    return facts(rows | ({"in the catalog": ", ".join(catalog_names)} if catalog_names else {}))


def _examples(dfa: Dfa, accepted: bool) -> Content:
    # Where ε is a symbol, it cannot also be typed for the empty word.
    empty = (
        join(tag("code", "ε"), " (the empty word)") if dfa.alphabet.index("ε") is None else "(the empty word)"
    )
    words = shortest_words(dfa, accepted, _EXAMPLES)
    return [(tag("code", spelled(dfa.alphabet, x, 24)) if x else empty, " ") for x in words] or "no word"
