"""A trace on a page: a table, and a way to step through its positions that needs no script.

Each position is a radio button. A style rule for each lights its column, its state and its description,
and moves an automaton that is larger than its frame so that the state is in view.
"""

from __future__ import annotations

from collections.abc import Iterator

from synth.driver.result import Compiled
from synth.views.automaton import machine_name, sink_of, state_mark
from synth.views.canvas import Picture
from synth.views.font import Font
from synth.views.markup import Content, Markup, join, scrolling, tag
from synth.views.palette import GREY
from synth.views.sheet import Sheet, TraceLine
from synth.views.stream import WordRun
from synth.views.words import outputs_list

_MOST_LIT = 8
_FIGURE, _TOKEN = Font(11), Font(13, mono=True)
# The lit column is sticky at both sides, so it stays in view however far the table is scrolled.
_LIT = "position:sticky;left:var(--names);right:0;--column:var(--mark);box-shadow:var(--edges)"


def stepper(compiled: Compiled, automaton: Picture, run: WordRun, sheet: Sheet) -> Markup:
    """Return a button for each of a word's positions, between the automaton and the table that follow it."""
    before = [0, *run.states][: run.positions]
    buttons = (
        tag(
            "label",
            Markup(
                f'<input type="radio" name="position" class="at{at} {state_mark(state)}"'
                f"{' checked' * (at == min(1, run.positions - 1))}>"
            ),
            tag("code", token),
        )
        for at, (token, state) in enumerate(zip(sheet.tokens, before, strict=True))
    )
    steps = (tag("div", _step(compiled, run, sheet, at), class_=f"at{at}") for at in range(run.positions))
    legend = tag("legend", "Step through the word: choose a token, then use the arrow keys.")
    size = f"--width:{automaton.width}px;--height:{automaton.height}px"
    drawn = tag("div", tag("div", Markup(automaton.svg)), class_="frame", style=size)
    # A form keeps its buttons apart from those of any other trace on the same page.
    return tag(
        "form",
        tag("style", Markup("".join(_rules(before, automaton)))),
        tag("div", drawn, tag("div", steps, class_="steps"), class_="beside"),
        tag("fieldset", legend, buttons),
        trace_table(sheet),
        class_="stepper",
        method="dialog",  # so that Enter does not load the page again
        autocomplete="off",  # or Firefox would carry the choice over to a page that has been written anew
    )


def _rules(states: list[int], automaton: Picture) -> Iterator[str]:
    chosen = ".synth-report .stepper:has(.{}:checked)".format
    for at in range(len(states)):
        yield f"{chosen(f'at{at}')} .steps>.at{at}{{visibility:visible}}"
        yield f"{chosen(f'at{at}')} tr>:nth-child({at + 2}){{{_LIT}}}"
    for mark in map(state_mark, sorted(set(states))):
        centre = automaton.marks.get(mark, automaton.marks[state_mark(0)])  # not every state is drawn
        yield f"{chosen(mark)} circle.{mark}{{fill:var(--mark);stroke-width:3}}"
        yield f"{chosen(mark)} .frame{{--x:{centre.real:.0f}px;--y:{centre.imag:.0f}px}}"


def _step(compiled: Compiled, run: WordRun, sheet: Sheet, at: int) -> Iterator[Content]:
    """Yield what happens at one position: the automaton's move, the memory that is on, and the output."""

    def state(after: int) -> str:
        number = run.states[after]
        return f"state {number}" + ", the sink" * (number == sink_of(compiled.dfa))

    name, token = machine_name(compiled.dfa), tag("code", sheet.tokens[at])
    if at == 0:
        yield tag("p", token, f" comes before the word. The {name} starts in {state(0)}.")
    elif at <= run.traced:
        yield tag("p", f"The {name} is in {state(at - 1)}. Reading ", token, f", it goes to {state(at)}.")
    else:
        yield tag("p", token, f" ends the word, with the {name} in {state(at - 1)}.")
    if memory := [line for line in sheet.lines if line.is_memory]:
        yield _memory(memory, at)
    if not compiled.model.output.at_eos:
        yield tag("p", "After it the weights give: ", outputs_list(compiled.model, run.outputs[at]))
    elif at > run.traced:
        yield tag("p", f"Here the weights {'accept' if run.accepted else 'reject'} the word.")


def _memory(lines: list[TraceLine], at: int) -> Content:
    """Return the components that are on at a position, and the counters that are not 0."""
    on = [
        tag(
            "li",
            tag("code", line.wire, class_=line.hue.name),
            f" {line.name}",
            f": {cell.text}" * (not cell.lit),
        )
        for line in lines
        if (cell := line.cells[at]) and cell.text != "0"
    ]
    if not on:
        return tag("p", "No memory in the table is on before this token.")
    more = tag("li", f"and {len(on) - _MOST_LIT:,} more") if len(on) > _MOST_LIT else None
    return tag("p", "In memory before this token:"), tag("ul", on[:_MOST_LIT], more)


def trace_table(sheet: Sheet) -> Markup:
    """Return a trace as a table whose names stay in view while its cells scroll."""
    step = round(max([*map(_FIGURE.width, sheet.figures), *map(_TOKEN.width, sheet.tokens)])) + 6
    rest = Markup("<td></td>" * len(sheet.tokens))
    head = tag(
        "tr", tag("th", "token"), (tag("th", tag("code", token), scope="col") for token in sheet.tokens)
    )
    bands = (
        tag(
            "tbody",
            tag("tr", tag("th", band.title, scope="rowgroup"), rest, class_="band"),
            map(_row, band.lines),
        )
        for band in sheet.bands
    )
    grid = tag("table", tag("thead", head, map(_row, sheet.heads)), bands)
    return tag(
        "figure",
        scrolling(grid, "calc(var(--cells) + var(--least-names))"),
        tag("figcaption", sheet.caption),
        class_="trace",
        style=f"--cells:{step * len(sheet.tokens)}px;--step:{step}px",
    )


def _row(line: TraceLine) -> Markup:
    name = join(
        None if line.index is None else tag("small", f"[{line.index}]"),
        (tag("code", line.wire), " ") if line.wire else None,
        line.name,
    )
    cells = (tag("td", tag("b" if cell.lit else "span", cell.text) if cell else None) for cell in line.cells)
    kind = line.hue.name + " round" * line.is_encoded + " plain" * (line.hue is GREY)
    return tag("tr", tag("th", name, scope="row"), cells, class_=kind)
