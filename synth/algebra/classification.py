"""Deciding every class of the table for one language, each test within a budget of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from synth.algebra import forbidden, groups, identities
from synth.algebra.analysis import Analysis, analyse
from synth.algebra.c_rasp import c_rasp
from synth.algebra.classes import CLASSES, OTHER_CLASSES, classes_above
from synth.algebra.decisions import Loops
from synth.algebra.witnesses import Finding
from synth.base.errors import LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import Alphabet
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.operations import reversal
from synth.language.reading import as_machine

if TYPE_CHECKING:
    import synth

# The classes to decide for a language on its tier: those with a tier-based form, and those that they rest on.
_ON_A_TIER = {"definite", "locally_r_trivial", "locally_l_trivial"} | {
    key.removeprefix("tier_") for key in CLASSES if key.startswith("tier_")
}


def classify(language: synth.Language, limits: Limits = DEFAULT_LIMITS, period: int = 1) -> Analysis:
    """Return the analysis of a language with its least period and its verdict for every class in `CLASSES`.

    A class whose test passes its budget is None. A machine with outputs gets only what `analyse` gives.
    `period` is passed to `analyse`, and changes none of the further classes.

    >>> analysis = classify("(ab)*")
    >>> analysis.explain("c_rasp")
    "In C-RASP: one count tells the states apart: a's minus b's."
    >>> analysis.explain("strictly_local")
    'Strictly local with k = 2: it forbids the factors aa, a⋉, bb, ⋊b.'
    """
    dfa = as_machine(language)
    analysis = analyse(dfa, limits, period)
    loops = analysis.loops_of(dfa)
    return replace(analysis, **further_report(loops.plain, analysis.classes, limits), loops=loops)


def further_report(loops: Loops, known: Mapping[str, bool], limits: Limits) -> dict[str, Any]:
    """Return the entries that `classify` adds to the report of `compile`: the least period and other classes.

    `loops` are a machine's without a period, and `known` are the `classes` of its analysis. There are no
    entries for a machine with outputs.

    >>> dfa = as_machine("(aa)*")
    >>> further_report(Loops(dfa), analyse(dfa).classes, DEFAULT_LIMITS)["least_period"]
    2
    """
    if not isinstance(loops.machine, Dfa):
        return {}
    classification = Classification(loops.machine, limits, loops, known)
    classification.decide(OTHER_CLASSES)
    found = {key: classification.findings[key] for key in OTHER_CLASSES}
    return {
        "least_period": found["ac0"].witness.get("least_period"),
        "other_classes": {key: finding.holds for key, finding in found.items()},
        "other_explanations": {
            key: x.sentence or CLASSES[key].explained(bool(x.holds)) for key, x in found.items()
        },
        "other_witnesses": {key: finding.witness for key, finding in found.items() if finding.witness},
    }


class Classification:
    """A language under test: the `findings` so far, and the work that several tests share."""

    def __init__(self, dfa: Dfa, limits: Limits, loops: Loops, known: Mapping[str, bool]) -> None:
        self.dfa = dfa
        self.limits: Limits = limits
        self.loops: Loops = loops
        self.findings = {key: Finding(holds) for key, holds in known.items()}

    def decide(self, keys: Iterable[str]) -> None:
        """Find whether the language is in these classes, which must be in the order of the table."""
        for row in [CLASSES[key] for key in keys if key not in self.findings]:
            implied = self._implied(row.key)
            found: bool | Finding | None = implied
            if implied is None or implied in row.explains:
                try:
                    found = row.test(self)
                except LimitError as error:
                    found = Finding(None, f"Not decided: {error}.") if implied is None else implied
            self.findings[row.key] = found if isinstance(found, Finding) else Finding(found)
        for key, finding in self.findings.items():
            if finding.holds is None and (implied := self._implied(key)) is not None:
                self.findings[key] = Finding(implied)

    def holds(self, key: str) -> bool:
        """Return the answer for an earlier class, or raise `LimitError` if that was not decided."""
        finding = self.findings[key]
        if finding.holds is None:
            raise LimitError(finding.sentence.removeprefix("Not decided: ").removesuffix("."))
        return finding.holds

    def budget(self) -> Budget:
        """Return the budget for one test."""
        return Budget(self.limits, "this decision")

    def twins(self) -> Iterator[identities.TwinStates]:
        """Yield the twins (pairs of states that one word fixes) of short words, and then those of all words.

        The first are cheap and often refute a class. Finding the second may raise `LimitError`.
        """
        yield self._short_twins
        if isinstance(self._all_twins, LimitError):
            raise self._all_twins
        yield self._all_twins

    @cached_property
    def _short_twins(self) -> identities.TwinStates:
        return identities.TwinStates.of_short_words(self.loops)

    @cached_property
    def _all_twins(self) -> identities.TwinStates | LimitError:
        try:
            return identities.TwinStates.all_of(self.loops, self.budget())
        except LimitError as error:
            return error

    @cached_property
    def local_structure(self) -> identities.LocalStructure:
        return identities.LocalStructure(self.loops, self.budget())

    @cached_property
    def tier(self) -> Classification:
        """The language without the letter that fixes every state, if it has one."""
        dfa = self.dfa
        moving = np.flatnonzero((dfa.delta != np.arange(dfa.states)[:, None]).any(axis=0))
        if len(moving) == len(dfa.alphabet):
            return self
        dfa = Dfa(
            Alphabet(tuple(dfa.alphabet.letters[x] for x in moving)), dfa.delta[:, moving], dfa.accepting
        )
        tier = Classification(dfa, self.limits, Loops(dfa), {})
        tier.decide(key for key in CLASSES if key in _ON_A_TIER)
        return tier

    def c_rasp(self) -> Finding:
        return c_rasp(self.loops, self.budget())

    def ac0(self) -> Finding:
        period = 1 if self.holds("star_free") else self.loops.least_period(self.limits)
        if period is None:
            sentence = "Not in AC⁰: it counts more than the length in a cycle, so no period is enough."
        else:
            reason = (
                f"given the position modulo {period:,}, no word counts in a cycle"
                if period > 1
                else "star-free"
            )
            sentence = f"In AC⁰: {reason}."
        return Finding(period is not None, sentence, {"least_period": period})

    def solvable(self) -> Finding:
        if self.holds("star_free"):
            return Finding(
                True, "Solvable: its Krohn–Rhodes decomposition needs no group.", {"simple_groups": []}
            )
        self.holds("ac0")  # if that met the limit on image sets, so would this
        return groups.solvable(self.loops, self.budget())

    def strictly_local(self) -> bool | Finding:
        """Decide whether the language is strictly local, and list its forbidden factors if the budget allows.

        It is so exactly if no nonempty word fixes two states from each of which some word is accepted.
        """
        dfa, dead, known = self.dfa, forbidden.dead_state(self.dfa), self.holds("definite")
        with contextlib.suppress(
            LimitError
        ):  # the factors also decide it, though not always in polynomial time
            if not (known := known or all(twins.all_hold(dead) for twins in self.twins())):
                return False
        try:
            factors = forbidden.forbidden_factors(dfa, self.budget())
        except LimitError:
            if known:
                return True
            raise
        return factors is not None and forbidden.described(dfa, factors, "Strictly local", "factor")

    def strictly_piecewise(self) -> bool | Finding:
        if not forbidden.is_closed_under_subsequences(self.dfa, self.budget()):
            return False
        with contextlib.suppress(LimitError):
            if words := forbidden.forbidden_subsequences(self.dfa, self.budget()):
                return forbidden.described(self.dfa, words, "Strictly piecewise", "subsequence")
        return True

    def locally_l_trivial(self) -> bool:
        """Return whether the reversal of the language is locally R-trivial.

        If its DFA is past the budget, the words that lead to one chosen state are reversed instead. Their
        semigroup divides the language's, so they can refute the class, but cannot confirm it.
        """

        def holds_for(dfa: Dfa) -> bool:
            return Loops(reversal(dfa, self.budget())).connected_twins is None

        try:
            return holds_for(self.dfa)
        except LimitError:
            state = max(self.loops.strong_members, key=len)[0]
            if holds_for(Dfa(self.dfa.alphabet, self.dfa.delta, np.arange(self.dfa.states) == state)):
                raise
            return False

    def on_tier(self, key: str) -> bool | Finding:
        """Return the finding of a class for the language on its tier."""
        holds, found = self.tier.holds(key), self.tier.findings[key]
        if not found.witness:
            return holds
        tier = str(self.tier.dfa.alphabet)
        on = "With all letters on the tier" if self.tier is self else f"On the tier {tier or '∅'}"
        return Finding(
            holds, f"{on}, {found.sentence[0].lower()}{found.sentence[1:]}", {"tier": tier, **found.witness}
        )

    def _implied(self, key: str) -> bool | None:
        for other, finding in self.findings.items():
            if finding.holds and key in classes_above(other):
                return True
            if finding.holds is False and other in classes_above(key):
                return False
        return None
