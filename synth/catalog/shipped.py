"""The entries that come with the package, read from the TOML files of `languages/`."""

from __future__ import annotations

import math
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from synth.base.errors import InputError, LimitError
from synth.catalog.entry import Entry, memberships
from synth.catalog.families import BRACKETS, FAMILIES, RuleMachine

if TYPE_CHECKING:
    from synth.language.dfa import Dfa

_FILES = ("regions", "primes", "tomita", "benchmarks", "examples")
_MOST_DIGITS = 15


def shipped_entries() -> list[Entry]:
    """Return the single languages, then the listed members of each family."""
    members = [_member(name, n) for name, family in _families().items() for n in family["listed"]]
    return _singles() + members


def shipped_entry(name: str) -> Entry | None:
    """Return the single language or the family member of this lower-case name, or other name."""
    name = next((entry for other, entry in other_names().items() if other.lower() == name), name)
    if member := re.fullmatch(r"(.+)-([0-9]+)", name):
        family, digits = member.groups()
        if family in FAMILIES:
            if len(digits) > _MOST_DIGITS:
                raise LimitError(f"{family}-{digits[:_MOST_DIGITS]}… is past any value of --max-states")
            if int(digits) < (least := _families()[family]["least"]):
                raise InputError(f"there is no {name}: the family {family}-N starts at N = {least}")
            if int(digits) > (most := _families()[family].get("most", math.inf)):
                raise InputError(f"there is no {name}: the family {family}-N ends at N = {most}")
            return _member(family, int(digits))
    return next((entry for entry in _singles() if entry.name == name), None)


def other_names() -> dict[str, str]:
    """Return the papers' names for languages, each with the name of its entry."""
    return _read("names")


def shipped_matches(dfa: Dfa) -> list[str]:
    """Return the names of the equal entries. Only those of the same size and alphabet are looked at."""
    if dfa.alphabet.spaced:
        return []
    alphabet = str(dfa.alphabet)
    names = [
        name
        for stem in _FILES
        for name, fields in _read(stem).items()
        if (fields["states"], fields["alphabet"]) == (dfa.states, alphabet)
        and _single(name, fields).build() == dfa
    ]
    for name, family in FAMILIES.items():
        parameter, fields = family.parameter_with(dfa.states), _families()[name]
        if parameter is not None and fields["least"] <= parameter <= fields.get("most", math.inf):
            machine = family.machine(parameter)
            if machine.symbols == alphabet and machine.agrees_with(dfa):
                names.append(f"{name}-{parameter}")
    return names


@cache
def _read(stem: str) -> dict[str, Any]:
    document = tomllib.loads(
        (files("synth.catalog") / "languages" / f"{stem}.toml").read_text(encoding="utf-8")
    )
    return {name: fields for name, fields in document.items() if name != "format_version"}


@cache
def _families() -> dict[str, dict[str, Any]]:
    """Return the description of each family, with that of `dyckK` filled in for each number of brackets."""
    described = dict(_read("families"))
    template = described.pop("dyckK")
    for kinds in range(3, len(BRACKETS) + 1):
        text = (
            template["description"]
            .replace("{K}", str(kinds))
            .replace("{brackets}", " ".join(BRACKETS[:kinds]))
        )
        listed = template["listed"] if kinds in template["listed_kinds"] else []
        described[f"dyck{kinds}"] = template | {"description": text, "listed": listed}
    return {name: described[name] for name in FAMILIES}


def _other_names_of(name: str) -> tuple[str, ...]:
    return tuple(other for other, entry in other_names().items() if entry == name)


def _singles() -> list[Entry]:
    return [_single(name, fields) for stem in _FILES for name, fields in _read(stem).items()]


def _single(name: str, fields: dict[str, Any]) -> Entry:
    def build() -> Dfa:
        if "regex" in fields:
            from synth.language import read_pattern

            return read_pattern(fields["regex"], alphabet=fields["alphabet"]).dfa
        moves, accepting = fields["moves"], fields["accepting"]
        return RuleMachine(
            fields["alphabet"], fields["start"], lambda state, x: moves[state].get(x), accepting.__contains__
        ).to_dfa()

    return Entry(
        name=name,
        description=fields["description"],
        source=fields["source"],
        classes=memberships(fields["classes"]),
        alphabet=fields["alphabet"],
        states=fields["states"],
        regex=fields.get("regex"),
        build=build,
        other_names=_other_names_of(name),
    )


def _member(name: str, parameter: int) -> Entry:
    fields, machine = _families()[name], FAMILIES[name].machine(parameter)
    return Entry(
        name=f"{name}-{parameter}",
        description=fields["description"].replace("{N}", str(parameter)),
        source=fields["source"],
        classes=memberships(fields.get("classes_at", {}).get(str(parameter), fields["classes"])),
        alphabet=machine.symbols,
        states=FAMILIES[name].states(parameter),
        family=f"{name}-N",
        build=machine.to_dfa,
        other_names=_other_names_of(f"{name}-{parameter}"),
    )
