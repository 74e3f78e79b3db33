"""The terms of a report, each explained after the first passage that uses it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from synth.views.markup import Content, Markup, join, tag, text_of


class GlossaryEntry(NamedTuple):
    """A term with its meaning. `pattern` finds its uses, if its name alone does not."""

    name: str
    meaning: str
    pattern: str = ""
    is_notation: bool = False  # if so, it also counts inside a word

    def is_used(self, text: str) -> bool:
        """Return whether a text has the term, or its plural, as a whole word."""
        if self.is_notation:
            return bool(re.search(self.pattern, text))
        return bool(re.search(rf"(?<!\w)(?:{self.pattern or re.escape(self.name)})(?:e?s)?(?!\w)", text))


def _notation(name: str, meaning: str, pattern: str) -> GlossaryEntry:
    return GlossaryEntry(name, meaning, pattern, is_notation=True)


TERMS = (
    GlossaryEntry(
        "DFA", "a deterministic finite automaton: each symbol of a word moves it from one state to another"
    ),
    GlossaryEntry("sink", "the state from which no word is accepted any more"),
    GlossaryEntry(
        "strongly connected component",
        "a largest set of states that can all reach each other",
        "(?:strongly connected|strong) component",
    ),
    GlossaryEntry("token", "what the model reads at one position: a symbol of the word, or a marker"),
    GlossaryEntry("bos", "the marker token before the word (“beginning of sequence”)"),
    GlossaryEntry("eos", "the marker token for the end of the word (“end of sequence”)"),
    GlossaryEntry(
        "head", "the part of a layer that looks back at earlier positions; this looking is attention"
    ),
    GlossaryEntry(
        "profile", "the kinds of head that a model may have: sliding, sharp, both of these, or soft"
    ),
    GlossaryEntry("MLP", "the part of a layer that combines what is known at one position"),
    GlossaryEntry("residual stream", "the d_model numbers that each position carries up through the layers"),
    GlossaryEntry("slot", "one of a position's numbers, for as long as it has one meaning"),
    GlossaryEntry("level", "memory that is kept side by side, in one layer or two"),
    GlossaryEntry("letter", "a symbol, or a class of symbols that the language treats alike"),
    GlossaryEntry(
        "cascade", "the plan of the model: levels of memory, each driven by the token and the levels before"
    ),
    GlossaryEntry(
        "component",
        "one piece of a cascade's memory: a bit, or a counter",
        "(?<!connected )(?<!strong )component",
    ),
    GlossaryEntry(
        "wire",
        "a named value of the cascade: an input about the token or its position, a component, a gate, or a "
        "test of a counter",
    ),
    GlossaryEntry("gate", "a bit that is computed from other bits at the same position, without memory"),
    GlossaryEntry("delay (U1)", "a bit that holds only what the previous token put there", "delay|U1"),
    GlossaryEntry("latch (U2)", "a bit that starts off and, once it is set, stays on", "latch|U2"),
    GlossaryEntry("flip-flop (U3)", "a bit that a token may set, clear or leave as it is", "flip-flop|U3"),
    GlossaryEntry("counter", "a number that a head keeps by adding one step for each token that it counts"),
    GlossaryEntry(
        "register",
        "one of two sums that hold a flip-flop's bit. Rounding stops each at 1; a set raises both and a "
        "clear lowers one, so the bit is on when both are 1",
    ),
    GlossaryEntry(
        "narrowed; in one set rather than another",
        "each level chooses, from the set of states that the levels before it left, a smaller set that "
        "holds the DFA's state. The sets may overlap, so a bit can be off while the state lies in its set",
        r"narrowed|\} rather than",
        is_notation=True,
    ),
    GlossaryEntry("(1 of 2)", "tells apart bits whose names would be the same", r"\(\d+ of \d+\)"),
    GlossaryEntry("tile", "a set of states that a level chooses to hold the DFA's state; tiles may overlap"),
    GlossaryEntry("{1–3}", "a set of the DFA's states: here 1, 2 and 3", r"(?<!\S)\{\d[\d–, …]*\}"),
    GlossaryEntry(
        "rank", "a state's place along the longest way to it from the start; a run never goes down in rank"
    ),
    GlossaryEntry("tier", "the word without the symbols that the language ignores"),
    GlossaryEntry("seen x, then y", "x has occurred in the word, and later y has", "seen"),
    GlossaryEntry(
        "· and (b|c)", "in a name, any one letter, and one of b and c", r"\w*·\w*|the last letters are"
    ),
    GlossaryEntry(
        "like x",
        "the bit is on after x, and off after a word that it is “unlike”. These are only examples; the line "
        "under its name in “What each layer does” has the exact rule",
        "(?:so far is|began) like",
    ),
    GlossaryEntry(
        "one stretch of the word",
        "the part that the DFA reads within one group of its states. Once that part is over, the count "
        "no longer matters",
    ),
    GlossaryEntry("suffix", "the last few symbols up to a position"),
    GlossaryEntry("nothing, anything", "an input that is always 0, or always 1", "token is (?:no|any)thing"),
    GlossaryEntry(
        "Y f",
        "the formula f held at the previous symbol. O f: f held there or earlier; H f: f has always held; "
        "f S g: g held, and f ever since; ! & |: not, and, or",
        r"c\d+ +Y",
    ),
    GlossaryEntry("Σ − a", "any symbol of the alphabet Σ but a", "Σ −"),
    GlossaryEntry("[a…]", "a and the symbols that the language treats like it", r"\[\S+…\]"),
    GlossaryEntry("or the like", "or any other that has the same effect here"),
    GlossaryEntry(
        "sets:, writes:",
        "mark the gates that turn a component on, and that overwrite it. A latch or flip-flop that is on "
        "can stay on where its “sets:” gate is 0",
        "sets:|writes:",
    ),
    GlossaryEntry(
        "position mod N",
        "the remainder when a token's position is divided by N, the period. bos has position 0, the first "
        "symbol 1, and so on",
        r"mod(?:ulo)? \d[\d,]*",
    ),
    GlossaryEntry(
        "scratchpad",
        "a language's words with the state of its own DFA written after each symbol, as a symbol such as q1. "
        "These words are a new language, whose DFA has states of its own",
    ),
    # Only the model folders of earlier releases name their wires in the next five terms.
    GlossaryEntry(
        "with this letter, next:",
        "mark a gate that is 1 where this token turns on the component of that name. A latch or flip-flop "
        "that is on can stay on where that gate is 0",
        "with this letter,|next:(?<!allow next:)",
    ),
    GlossaryEntry("is not x or y", "is neither x nor y", r"is not \S+ or"),
    GlossaryEntry("block", "a set of states that the levels so far have narrowed the DFA's state down to"),
    GlossaryEntry("height", "how many steps of narrowing lie between a block and a single state"),
    GlossaryEntry(
        "signal", "what a level passes on: the token, with what is known of the state that reads it"
    ),
    GlossaryEntry(
        "holonomy", "the construction that finds the state by choosing ever smaller sets of states"
    ),
    GlossaryEntry("LayerNorm", "the step of a standard transformer that rescales each position's numbers"),
    GlossaryEntry("definite", "the last few symbols of a word decide the answer"),
    GlossaryEntry("R-trivial", "the DFA never comes back to a state that it has left"),
    GlossaryEntry(
        "locally R-trivial",
        "the last few symbols, together with a memory that never comes back to an earlier content, decide "
        "the answer",
    ),
    GlossaryEntry("star-free", "can be written with concatenation, union and complement, without the star"),
    GlossaryEntry(
        "semigroup", "the maps from states to states that nonempty words make; one map may serve many words"
    ),
    GlossaryEntry(
        "factor", "symbols that stand next to each other in a word; in a subsequence they need not"
    ),
    GlossaryEntry("monoid", "the semigroup together with the map of the empty word"),
    GlossaryEntry(
        "idempotent", "a map that does the same when its word is read twice as when it is read once"
    ),
    GlossaryEntry(
        "D-class", "maps that can be turned into each other by adding symbols before and after their words"
    ),
    GlossaryEntry("R-class, L-class", "the same by adding symbols only after, or only before", "[RL]-class"),
    _notation("⋊, ⋉", "the start and the end of a word", "[⋊⋉]"),
    _notation("␣", "a space", "␣"),
    _notation("a⁸", "a raised number repeats what stands before it: here a, eight times", "(?<!AC)[⁰¹²³⁴-⁹]"),
    _notation(r"\\", "one backslash", r"\\\\"),
    _notation(
        r"\n, \x1b, \u2079",
        "one character, spelled as in Python because it cannot be printed or would pass for notation",
        r"(?<!\\)\\(?:[nrt]|[xuU][0-9a-f]{2})",
    ),
    _notation(
        "[a-z]",
        r"any one of these symbols, as in a pattern; inside the brackets \- is a hyphen and \] a bracket",
        r"\[[^\s\]]*\S-\S*\]|\[\S*\\[-\]^]",
    ),
    _notation(r"\d, \s, \w", "any digit; any white space; any alphanumeric or underscore", r"(?<!\\)\\[dsw]"),
    _notation(r"\D, \S, \W", r"any symbol that is not in \d, \s or \w", r"(?<!\\)\\[DSW]"),
    _notation("∪", "the symbols of both classes together; − takes those of the second away", r"∪|\\\w −"),
    _notation("‘,’", "the symbol between the quotation marks, which are no part of it", r"‘\S+’"),
)


class Glossary:
    """Keeps track of the terms that a page has not explained yet."""

    def __init__(self) -> None:
        self._unexplained = list(TERMS)

    def explaining(self, passages: Iterable[Content]) -> Iterator[Markup]:
        """Yield each passage, and after it the meanings of the terms that it is the first to use."""
        for passage in map(join, passages):
            yield join(passage, self.meanings(passage))

    def meanings(self, passage: Markup) -> Markup | None:
        """Return the meanings of a passage's unexplained terms, and of those that these meanings use."""
        found, text = list[GlossaryEntry](), text_of(passage)
        while used := [term for term in self._unexplained if term.is_used(text)]:
            self._unexplained = [term for term in self._unexplained if term not in used]
            found += used
            text = " ".join(term.meaning for term in used)
        lines = (tag("li", tag("dfn", term.name), f" – {term.meaning}.") for term in found)
        return tag("ul", lines, class_="terms") if found else None
