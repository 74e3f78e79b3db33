"""What the construction that made a cascade has its levels remember, in plain words."""

from __future__ import annotations

_ON_A_TIER = ", on a tier"
_NARROWING = "ever smaller sets of states that hold the DFA's state"
_LEAVING = "which parts of the DFA the word has entered and left for good"
_SUFFIXES = "those endings of the word so far that matter"
_REMEMBERED = {
    "definite": "what the last few symbols say of the DFA's state, one symbol more at each level",
    "acyclic": "which state the DFA is in, with each state of this finite language on one level",
    "ranks": _LEAVING,
    "windows and ranks": f"the last few symbols, and then {_LEAVING}",
    "suffixes": _SUFFIXES,
    "suffixes and ranks": f"{_SUFFIXES}, and then {_LEAVING}",
    "patterns": "which short pieces have occurred in the word, and in what order",
    "letter counts": "how often each letter has occurred, since their order does not matter",
    "bits of the state": "simple facts about the word so far, which together tell the DFA's state",
    "bits and counts": "simple facts about the word so far and counts, which together tell the DFA's state",
    "holonomy": _NARROWING,
    "holonomy by components": f"{_NARROWING}, for one part of the DFA after another",
    "the formula's own structure": "which parts of the temporal formula held at the previous symbol",
}


def remembered(construction: str) -> str | None:
    """Return what a construction's levels remember, or None for one that is not the compiler's.

    >>> remembered("suffixes, on a tier")
    'those endings of the word so far that matter, skipping the symbols that the language ignores'
    """
    meaning = _REMEMBERED.get(construction.removesuffix(_ON_A_TIER))
    if meaning and construction.endswith(_ON_A_TIER):
        return f"{meaning}, skipping the symbols that the language ignores"
    return meaning
