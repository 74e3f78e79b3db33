"""The parts of a report that every language has: its DFA, its semigroup and its classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Sized

from synth.algebra import Analysis
from synth.algebra.classes import CLASSES
from synth.base.graphs import shortest_path, strong_components
from synth.base.kinds import PROFILE_CLASS
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.language.labels import class_label, show_word
from synth.language.transducer import Transducer
from synth.text.wording import counted
from synth.views.automaton import sink_of
from synth.views.canvas import Picture, figure
from synth.views.census import accepting_states
from synth.views.classes import least_names, verdicts_of, witness_words
from synth.views.markup import Content, Markup, folded, table, tag
from synth.views.words import letter_label, outputs_list, spelled

_MOST_ROWS, _MOST_LETTERS = 40, 24


def verdict_badge(accepted: bool) -> Markup:
    """Return the word "accepted" or "rejected" in its colour."""
    return tag("span", "accepted" if accepted else "rejected", class_="yes" if accepted else "no")


def _outcome(dfa: Transducer, letters: Sequence[int], state: int = 0) -> Markup:
    """Return the verdict or the label that some letters get."""
    answer = dfa.answer(letters, state)
    if dfa.output.at_eos:
        return verdict_badge(bool(answer))
    return outputs_list(dfa, dfa.output.named(answer))


def automaton_section(dfa: Transducer, picture: Picture) -> Iterator[Content]:
    """Yield the DFA's picture, its classes of symbols and its transitions."""
    sizes, sink = Counter(strong_components(dfa.rows)), sink_of(dfa)
    is_dfa, accepting = isinstance(dfa, Dfa), len(accepting_states(dfa))
    yield tag(
        "p",
        f"The smallest {'DFA for the language' if is_dfa else 'machine with these labels'} has ",
        f"{counted(dfa.states, 'state')} in {counted(len(sizes), 'strongly connected component')}",
        f", the largest of {max(sizes.values()):,}" if 1 < len(sizes) < dfa.states else "",
        f"; {counted(accepting, 'state accepts', 'states accept')}."
        if is_dfa
        else (". At the start it gives ", _outcome(dfa, []), "."),
        "" if sink is None else f" State {sink} is the sink.",
    )
    yield figure(picture)
    yield _symbol_classes(dfa.alphabet)
    yield _transitions(dfa)


def _symbol_classes(alphabet: Alphabet) -> Content:
    classes = [(a, letter) for a, letter in enumerate(alphabet.letters) if len(letter) > 1]
    if not classes:
        return None
    rows: list[list[Content]] = [
        [
            tag("code", letter_label(alphabet, a)),
            tag("code", show_word(alphabet, [x.example])),
            tag("code", class_label(x)),
            len(x),
        ]
        for a, x in classes[:_MOST_LETTERS]
    ]
    return folded(
        f"Classes of symbols{_first(rows, len(classes))}",
        tag(
            "p", "Symbols that the language treats alike are one letter. In words, an example stands for it."
        ),
        table(("letter", "example", "symbols", "how many"), rows),
        open=len(rows) <= 4,
    )


def _transitions(dfa: Transducer) -> Markup:
    alphabet, at_eos = dfa.alphabet, dfa.output.at_eos
    letters = range(min(len(alphabet), _MOST_LETTERS))
    states = range(min(dfa.states, _MOST_ROWS))
    rows = (
        (
            str(q),
            tag("code", spelled(alphabet, shortest_path(dfa.rows, 0, q), 24)),
            *[_outcome(dfa, [], q)] * at_eos,
            *((str(dfa.rows[q][a]), None if at_eos else (" / ", _outcome(dfa, [a], q))) for a in letters),
        )
        for q in states
    )
    heads = ("state", "shortest word", *["verdict"] * at_eos, *(letter_label(alphabet, a) for a in letters))
    cut = _first(states, dfa.states, " states") + _first(letters, len(alphabet), " letters")
    return folded(f"The transitions{cut}", table(heads, rows))


def _first(shown: Sized, total: int, noun: str = "") -> str:
    return f" (the first {len(shown)}{noun})" if len(shown) < total else ""


def semigroup_section(dfa: Transducer, analysis: Analysis, picture: Picture | None) -> Iterator[Content]:
    """Yield the semigroup's sizes and its picture or, where it has none, what its generators do."""
    if counts := analysis.semigroup:
        yield tag(
            "p",
            f"The semigroup has {counted(counts.size, 'different map')}, with "
            f"{counted(counts.idempotents, 'idempotent')} and "
            f"{counted(counts.d_classes, 'D-class', 'D-classes')}. "
            f"With the empty word's map, the monoid has {counted(counts.monoid_size, 'element')}.",
        )
    else:
        yield tag("p", "The semigroup is too large to list; the classes were decided on the DFA without it.")
    if picture is not None:
        yield figure(picture)
    elif len(dfa.alphabet):
        letters = range(min(len(dfa.alphabet), _MOST_LETTERS))
        yield tag(
            "p", f"It is too large to draw. The letters generate it{_first(letters, len(dfa.alphabet))}:"
        )
        heads = ("letter", "states in its image", "in the image of its high powers", "states that it fixes")
        yield table(heads, (_generator(dfa, letter) for letter in letters))


def _generator(dfa: Transducer, letter: int) -> Sequence[Content]:
    column = power = dfa.delta[:, letter]
    for _ in range(dfa.states.bit_length()):
        power = power[power]
    fixed = sum(state == target for state, target in enumerate(column.tolist()))
    label = tag("code", letter_label(dfa.alphabet, letter))
    return label, len(set(column.tolist())), len(set(power.tolist())), fixed


def place_section(analysis: Analysis, picture: Picture) -> Iterator[Content]:
    """Yield the picture of the classes, the least period, and what each of the further classes is."""
    least = "; ".join(least_names(verdicts_of(analysis))) or "none but that of all regular languages"
    yield tag("p", f"The smallest of these classes that are known to hold the language: {least}.")
    yield figure(picture)
    if (analysis.least_period or 1) > 1:
        yield tag(
            "p",
            f"A transformer that is told each symbol's position mod {analysis.least_period:,} can accept it, "
            "and no shorter period is enough.",
        )
    further = [
        _reason(inside, CLASSES[key].name, None, analysis.explain(key), _definition(key, analysis))
        for key, inside in verdicts_of(analysis).items()
        if key not in analysis.classes
    ]
    yield folded("The further classes, one by one", further) if further else None


def _definition(key: str, analysis: Analysis) -> Content:
    """Return the definition of a class, or None if the explanation of its verdict already contains it."""
    sentence = CLASSES[key].sentence
    is_said = sentence[1:].rstrip(".") in analysis.explain(key)
    return None if is_said else tag("small", f"What the class means: {sentence[0].lower()}{sentence[1:]}")


def classes_section(dfa: Transducer, analysis: Analysis) -> Iterator[Content]:
    """Yield the class of each kind of attention, with the reason in words that anyone can check."""
    place = " and ".join(least_names(analysis.classes)) or "not star-free"
    yield tag(
        "p",
        "Without position embeddings, each kind of attention can accept exactly one class of languages, "
        f"whatever the model's size. This language is {place}.",
    )
    for profile, key in PROFILE_CLASS.items():
        inside, with_period = analysis.classes[key], analysis.period_classes[key]
        helped = f"With the position mod {analysis.period:,}, {profile} attention can accept it all the same."
        yield _reason(
            inside,
            CLASSES[key].name,
            tag("small", f"{profile} attention"),
            analysis.explain(key),
            None if inside else witness_pair(dfa, key, analysis.witnesses[key]),
            tag("p", tag("b", helped)) if with_period and not inside else None,
        )


def _reason(inside: bool | None, name: str, subtitle: Content, *why: Content) -> Markup:
    """Return a class with its answer, which is None past a limit, and beside it the reason."""
    answer = {True: "yes", False: "no", None: "unknown"}[inside]
    heading = tag("p", tag("span", answer, class_=answer), " ", tag("b", name), subtitle)
    return tag("div", heading, tag("div", why), class_="reason")


def witness_pair(dfa: Transducer, class_name: str, witness: dict[str, list[str]]) -> Markup:
    """Return two words that a witness tells apart, each with its verdict."""
    alphabet, verb = dfa.alphabet, " is " if dfa.output.at_eos else " gives "
    return tag(
        "ul",
        (
            tag(
                "li",
                tag("span", f"{formula} = ", class_="formula"),
                (
                    tag("code", show_word(alphabet, word, 60)),
                    verb,
                    _outcome(dfa, alphabet.encode(word) or []),
                ),
            )
            for formula, word in witness_words(dfa, class_name, witness)
        ),
    )
