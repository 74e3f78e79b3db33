"""`synth catalog`."""

from __future__ import annotations

from typing import Annotated

import typer

from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress, read_language
from synth.cli.groups import AsJson, grouped
from synth.driver.spec import LanguageSpec
from synth.text.wording import counted

Name = Annotated[str, typer.Argument(metavar="NAME", help="The entry's name.", show_default=False)]


def list_entries(
    inside: Annotated[
        list[str] | None,
        typer.Option(
            "--class",
            metavar="CLASS",
            help="Only those in it: a key of classify's, such as star_free or c_rasp.",
        ),
    ] = None,
    outside: Annotated[
        list[str] | None, typer.Option("--not-class", metavar="CLASS", help="Only those outside it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the entries. Both filters can be given several times."""
    from synth.catalog import damaged_entries, entries

    found = entries(inside=inside or (), outside=outside or ())
    for problem in damaged_entries():
        note(f"note: {problem}")
    if as_json:
        print_json([entry.to_json() for entry in found])
        return
    width = max((len(entry.name) for entry in found), default=4)
    print(f"{'name':<{width}}  weakest profile  states  description")
    for entry in found:
        description = " ".join(entry.description.split()) + " (yours)" * entry.own
        description += f" Also {', '.join(entry.other_names)}." * bool(entry.other_names)
        print(
            f"{entry.name:<{width}}  {entry.weakest_profile or 'none':<15}  {entry.states:>6}  {description}"
        )
    if families := dict.fromkeys(entry.family for entry in found if entry.family):
        note(f"These take other values of N too: {', '.join(families)}. dyckK-N has K kinds of bracket.")


def show(name: Name, limits: Limits, as_json: AsJson = False) -> None:
    """Explain an entry: its definition, its source, and why it lies in each class or outside it."""
    from synth.algebra import classify
    from synth.catalog import find_entry, read_entry

    entry = find_entry(name)
    with progress("analyse"):
        analysis = classify(read_entry(name, limits=limits).dfa, limits)
    if as_json:
        print_json(entry.to_json() | analysis.to_json())
        return
    facts = {
        entry.name: entry.description or "no description",
        "other names": ", ".join(entry.other_names),
        "source": entry.source,
        "regex": entry.regex,
        "family": entry.family,
        "alphabet": entry.alphabet,
        "states": entry.states,
        "weakest profile": entry.weakest_profile or "none",
    }
    print("\n".join(f"{label}: {value}" for label, value in facts.items() if value))
    answers = {True: "yes", False: "no", None: "undecided"}
    for class_name, member in {**analysis.classes, **(analysis.other_classes or {})}.items():
        print(f"{class_name}: {answers[member]}. {analysis.explain(class_name)}")


def add(
    name: Name,
    language: LanguageSpec,
    limits: Limits,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What the language is.")] = "",
    source: Annotated[str, typer.Option(metavar="TEXT", help="Where it comes from.")] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite your entry of this name.")] = False,
    as_json: AsJson = False,
) -> None:
    """Keep a language of your own under a name."""
    from synth.catalog import add_entry, matches

    dfa = read_language(language, limits)
    with progress("analyse"):
        entry = add_entry(
            name,
            dfa,
            description=description,
            source=source or str(language),
            replace=replace,
            limits=limits,
        )
    if equal := [other for other in matches(dfa) if other != name]:
        note(f"note: it equals {', '.join(equal)}")
    if as_json:
        print_json(entry.to_json())
    else:
        states = counted(entry.states, "state")
        print(f"added {name}: {states} over {entry.alphabet}; use it with --name {name}")


def remove(name: Name, as_json: AsJson = False) -> None:
    """Delete an entry of your own."""
    from synth.catalog import remove_entry

    remove_entry(name)
    if as_json:
        print_json({"removed": name})
    else:
        print(f"removed {name}")


def register(app: typer.Typer) -> None:
    """Add the commands."""
    group = typer.Typer(help="Named languages with known classes, and your own.", no_args_is_help=True)
    group.command("list")(list_entries)
    group.command("show")(grouped(show))
    group.command("add")(grouped(add))
    group.command("remove")(remove)
    app.add_typer(group, name="catalog")
