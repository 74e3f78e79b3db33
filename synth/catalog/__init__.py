"""The witness catalog: named languages with known classes, and the user's own."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import synth
from synth.base.errors import InputError, LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.catalog import own
from synth.catalog.entry import Entry
from synth.catalog.families import FAMILIES
from synth.catalog.shipped import other_names, shipped_entries, shipped_entry, shipped_matches

if TYPE_CHECKING:
    from synth.language import Reading
    from synth.language.dfa import Dfa

__all__ = [
    "Entry",
    "add_entry",
    "damaged_entries",
    "entries",
    "find_entry",
    "has_entry",
    "matches",
    "read_entry",
    "remove_entry",
]
_SHORT_NAME = 2


def entries(*, inside: Iterable[str] = (), outside: Iterable[str] = ()) -> list[Entry]:
    """Return the entries that lie in every class of `inside` and in none of `outside`.

    A class is a key of a report's `classes` or `other_classes`. An entry for which it is undecided is left
    out, as is a damaged one of the user's: see `damaged_entries`. Each family gives a few members.

    >>> entries(inside=["star_free"], outside=["locally_r_trivial"])[0].name
    'smallest-star-free'
    """
    wanted = [(_class(name), True) for name in inside] + [(_class(name), False) for name in outside]
    found = {entry.name: entry for entry in shipped_entries()}
    for path in own.own_paths():
        with contextlib.suppress(InputError):
            found[path.stem] = own.read_own(path)
    return [entry for entry in found.values() if _has_verdicts(entry, wanted)]


def damaged_entries() -> list[str]:
    """Return a message for each entry of the user's that cannot be read."""
    problems = []
    for path in own.own_paths():
        try:
            own.read_own(path)
        except InputError as error:
            problems.append(str(error))
    return problems


def find_entry(name: str) -> Entry:
    """Return the entry of this name, in any case. Every member of a family has one.

    >>> find_entry("dyck-7").states
    9
    """
    name = name.strip()
    # The user's entry comes first, so that a later release cannot take its name away.
    if path := own.own_path(name):
        return own.read_own(path)
    if entry := shipped_entry(name.lower()):
        return entry
    if (family := name.lower().removesuffix("-n")) in FAMILIES:
        raise InputError(f"{name} is a family of the catalog; give its parameter, as in {family}-3")
    known = [each.lower() for entry in entries() for each in (entry.name, *entry.other_names)]
    close = difflib.get_close_matches(name.lower()[:80], known)
    advice = f"did you mean {' or '.join(close)}?" if close else "`synth catalog list` shows the names"
    raise InputError(f"the catalog has no entry {name[:80]!r}; {advice}")


def has_entry(name: str) -> bool:
    """Return whether an entry has this name, in any case. Any number after a family's name counts.

    A name as short as `S5` counts only as it is written, since `s5` is as likely to be a pattern.

    >>> has_entry("Parity"), has_entry("dyck-7"), has_entry("(ab)*")
    (True, True, False)
    """
    return own.is_name(name) and (own.own_path(name) is not None or _is_shipped(name))


def read_entry(
    name: str, *, alphabet: str | Sequence[str] | None = None, limits: Limits = DEFAULT_LIMITS
) -> Reading:
    """Return an entry's language, over its own alphabet or over `alphabet`.

    >>> read_entry("tomita-2").dfa.accepts("1010")
    True
    """
    from synth.language import Reading, over_alphabet

    entry = find_entry(name)
    limits.require("states", entry.states, f"the catalog entry {entry.name}")
    return Reading(entry.build()) if alphabet is None else over_alphabet(entry.build(), alphabet)


def matches(language: synth.Language) -> list[str]:
    """Return the names of the entries with the same words over the same alphabet, family members included.

    >>> matches(read_entry("dyck-1").dfa)
    ['smallest-locally-r-trivial', 'dyck-1']
    """
    dfa = _as_dfa(language)
    return [name for name in shipped_matches(dfa) if not own.own_path(name)] + own.own_matches(dfa)


def add_entry(
    name: str,
    language: synth.Language,
    *,
    description: str = "",
    source: str = "",
    replace: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Entry:
    """Classify a language and keep it in `SYNTH_HOME`. Only `replace` overwrites an entry of the user's."""
    from synth.algebra import analyse

    if not own.is_name(name):
        raise InputError(
            f"{name[:80]!r} cannot name an entry: use up to 60 letters, digits and _ . + -, "
            "starting with a letter or a digit"
        )
    if not own.own_path(name) and _is_shipped(name):
        raise InputError(f"{name} is the name of a built-in entry; choose another")
    if not replace:
        own.require_unused(name)
    dfa = _as_dfa(language, limits)
    entry = Entry(
        name=name,
        description=description,
        source=source,
        classes=dict(analyse(dfa, limits).classes),
        alphabet=str(dfa.alphabet),
        states=dfa.states,
        key=dfa.key,
        build=lambda: dfa,
    )
    own.write_own(entry, replace)
    return entry


def remove_entry(name: str) -> None:
    """Delete an entry of the user's, damaged or not."""
    path = own.own_path(name)
    if path is None:
        raise InputError(f"{find_entry(name).name} is built in; only your own entries can be removed")
    try:
        path.unlink()
    except OSError as error:
        raise InputError(f"cannot delete {path}: {error.strerror}") from error


def _is_shipped(name: str) -> bool:
    if len(name) <= _SHORT_NAME and name.upper() in other_names():
        return name.isupper()
    family, _, parameter = name.lower().rpartition("-")
    return (family in FAMILIES and parameter.isdigit()) or shipped_entry(name.lower()) is not None


def _as_dfa(language: synth.Language, limits: Limits = DEFAULT_LIMITS) -> Dfa:
    from synth.language.dfa import Dfa

    return language if isinstance(language, Dfa) else synth.to_dfa(language, limits=limits)


def _class(name: str) -> str:
    from synth.algebra.classes import CLASSES

    spelt = name.strip().lower().replace("-", "_")
    if spelt not in CLASSES:
        raise InputError(f"a class must be one of {', '.join(CLASSES)}, not {name!r}")
    return spelt


def _has_verdicts(entry: Entry, wanted: list[tuple[str, bool]]) -> bool:
    """Return whether an entry gets these verdicts. Four classes are stored, and the rest decided now."""
    if any(entry.classes.get(name, side) != side for name, side in wanted):
        return False
    if others := [(name, side) for name, side in wanted if name not in entry.classes]:
        from synth.algebra import classify

        try:
            found = classify(entry.build()).other_classes or {}
        except LimitError:  # an entry of the user's that was added under higher limits
            return False
        return all(found[name] == side for name, side in others)
    return True
