"""The table of classes of languages: for each its name, what it implies, its meaning and its test."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from synth.base.kinds import PROFILE_CLASS

if TYPE_CHECKING:
    from synth.algebra.classification import Classification
    from synth.algebra.witnesses import Finding


@dataclass(frozen=True)
class LanguageClass:
    """A class of regular languages. `implies` has the keys of the classes directly above it.

    `sentence` says what membership means. `test` decides it, and raises `LimitError` past its budget. The
    test is skipped if earlier classes of the table imply the verdict, unless that verdict is in `explains`,
    which lists those for which the test also gives a witness.
    """

    key: str
    name: str
    implies: tuple[str, ...]
    sentence: str
    test: Callable[[Classification], bool | Finding]
    explains: tuple[bool, ...] = ()

    def explained(self, holds: bool) -> str:
        """Return a sentence that says that a language is in this class, or is not."""
        meaning = self.sentence[0].lower() + self.sentence[1:]
        if holds:
            return f"{self.name[0].upper()}{self.name[1:]}: {meaning}"
        return f"Not {self.name}, which would mean: {meaning}"


# Cheap tests come first, and a test may rely on those before it.
_ROWS = (
    LanguageClass(
        "definite",
        "definite",
        ("strictly_local", "l_trivial"),
        "The last few letters decide the verdict.",
        lambda x: x.loops.definiteness_degree is not None,
    ),
    LanguageClass(
        "r_trivial",
        "R-trivial",
        ("locally_r_trivial", "unambiguous", "c_rasp"),
        "A run never comes back to a state that it has left.",
        lambda x: x.loops.revisited_state is None,
    ),
    LanguageClass(
        "locally_r_trivial",
        "locally R-trivial",
        ("star_free",),
        "The last few letters tell mutually reachable states apart.",
        lambda x: x.loops.connected_twins is None,
    ),
    LanguageClass(
        "star_free",
        "star-free",
        ("ac0",),
        "No word moves states in a cycle.",
        lambda x: x.loops.cycle(x.limits) is None,
    ),
    LanguageClass(
        "c_rasp",
        "C-RASP",
        ("star_free",),
        "Counts of letters, and of letters read at earlier counts' values, tell the states apart.",
        lambda x: x.c_rasp(),
        explains=(True, False),
    ),
    LanguageClass(
        "ac0",
        "AC⁰",
        ("solvable",),
        "Nothing but the length is counted in a cycle, so a repeating position embedding is enough.",
        lambda x: x.ac0(),
        explains=(True,),
    ),
    LanguageClass(
        "solvable",
        "solvable",
        (),
        "Every group by which words permute states is built from cyclic groups.",
        lambda x: x.solvable(),
        explains=(True,),
    ),
    LanguageClass(
        "strictly_local",
        "strictly local",
        ("locally_testable", "tier_strictly_local"),
        "A word is accepted unless it holds one of finitely many factors, its two ends being marked.",
        lambda x: x.strictly_local(),
        explains=(True,),
    ),
    LanguageClass(
        "strictly_piecewise",
        "strictly piecewise",
        ("piecewise_testable",),
        "A word is accepted unless it holds one of finitely many subsequences.",
        lambda x: x.strictly_piecewise(),
    ),
    LanguageClass(
        "locally_testable",
        "locally testable",
        ("locally_threshold_testable", "tier_locally_testable"),
        "A word's two ends and its set of short factors decide the verdict.",
        lambda x: all(twins.is_locally_testable(x.budget()) for twins in x.twins()),
    ),
    LanguageClass(
        "l_trivial",
        "L-trivial",
        ("locally_l_trivial", "unambiguous"),
        "The mirrored language is R-trivial.",
        lambda x: all(twins.is_l_trivial(x.budget()) for twins in x.twins()),
    ),
    LanguageClass(
        "piecewise_testable",
        "piecewise testable",
        ("r_trivial", "l_trivial", "dot_depth_one"),
        "A word's set of short subsequences decides the verdict.",
        lambda x: x.holds("r_trivial") and x.holds("l_trivial"),
    ),
    LanguageClass(
        "unambiguous",
        "unambiguous (DA)",
        ("star_free",),
        "A first-order formula with two variables and the order of positions defines the language.",
        lambda x: all(twins.is_unambiguous(x.budget()) for twins in x.twins()),
    ),
    LanguageClass(
        "locally_l_trivial",
        "locally L-trivial",
        ("star_free",),
        "The mirrored language is locally R-trivial.",
        lambda x: x.locally_l_trivial(),
    ),
    LanguageClass(
        "dot_depth_one",
        "dot-depth one",
        ("locally_r_trivial", "locally_l_trivial", "tier_dot_depth_one"),
        "A word's two ends and the orders in which its short factors occur decide the verdict.",
        lambda x: x.holds("locally_l_trivial") and x.local_structure.has_dot_depth_one(),
    ),
    LanguageClass(
        "locally_threshold_testable",
        "locally threshold testable",
        ("dot_depth_one", "tier_locally_threshold_testable"),
        "A word's two ends and the number of each short factor, up to a threshold, decide the verdict.",
        lambda x: x.holds("dot_depth_one") and x.local_structure.is_threshold_testable(),
    ),
    LanguageClass(
        "tier_strictly_local",
        "tier-based strictly local",
        ("tier_locally_testable",),
        "The language ignores some letters, or none, and is strictly local without them.",
        lambda x: x.on_tier("strictly_local"),
        explains=(True,),
    ),
    LanguageClass(
        "tier_locally_testable",
        "tier-based locally testable",
        ("tier_locally_threshold_testable",),
        "The language ignores some letters, or none, and is locally testable without them.",
        lambda x: x.on_tier("locally_testable"),
    ),
    LanguageClass(
        "tier_locally_threshold_testable",
        "tier-based locally threshold testable",
        ("tier_dot_depth_one",),
        "The language ignores some letters, or none, and is locally threshold testable without them.",
        lambda x: x.on_tier("locally_threshold_testable"),
    ),
    LanguageClass(
        "tier_dot_depth_one",
        "tier-based dot-depth one",
        ("star_free",),
        "The language ignores some letters, or none, and has dot-depth one without them.",
        lambda x: x.on_tier("dot_depth_one"),
    ),
)
CLASSES = {row.key: row for row in _ROWS}
OTHER_CLASSES = tuple(key for key in CLASSES if key not in PROFILE_CLASS.values())


@cache
def classes_above(key: str) -> frozenset[str]:
    """Return the keys of all the classes that strictly contain this one."""
    return frozenset(CLASSES[key].implies).union(*map(classes_above, CLASSES[key].implies))


def smallest(verdicts: Mapping[str, bool | None]) -> list[str]:
    """Return the keys of the classes that hold, without those that follow from another.

    >>> smallest({"definite": False, "r_trivial": True, "locally_r_trivial": True, "star_free": True})
    ['r_trivial']
    """
    holding = [key for key in CLASSES if verdicts.get(key)]
    return [key for key in holding if not any(key in classes_above(other) for other in holding)]
