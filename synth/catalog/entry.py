"""A named language, with what is known about it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from synth.base.kinds import PROFILE_CLASS

if TYPE_CHECKING:
    from synth.language.dfa import Dfa

CLASSES = tuple(PROFILE_CLASS.values())


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A language of the catalog. `build` returns its minimal DFA of `states` states, under no limit.

    `regex` is its pattern, where it is defined by one. `family` names its family, as in `dyck-N`.
    `key` is the `Dfa.key` of a user's own entry, and None for one that ships with the package.
    `other_names` are what papers call the language.
    """

    name: str
    description: str
    source: str
    classes: dict[str, bool]
    alphabet: str
    states: int
    build: Callable[[], Dfa] = field(repr=False, compare=False)
    regex: str | None = None
    family: str | None = None
    key: str | None = None
    other_names: tuple[str, ...] = ()

    @property
    def own(self) -> bool:
        """Whether the user added this entry."""
        return self.key is not None

    @property
    def weakest_profile(self) -> str | None:
        """The first profile that accepts the language, or None if it is not star-free."""
        return next((profile for profile, name in PROFILE_CLASS.items() if self.classes[name]), None)

    def to_json(self) -> dict[str, Any]:
        """Return the entry as `catalog list --json` prints it."""
        keys = ("name", "description", "source", "alphabet", "states", "classes", "weakest_profile")
        return {key: getattr(self, key) for key in (*keys, "regex", "family", "own")} | {
            "other_names": list(self.other_names)
        }


def memberships(names: Collection[str]) -> dict[str, bool]:
    """Return, for each of the four classes, whether it is among `names`."""
    return {name: name in names for name in CLASSES}
