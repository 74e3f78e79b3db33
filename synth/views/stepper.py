"""A trace on a page: a table, and a way to step through its positions that needs no script.

Each position is a radio button. A style rule for each lights its column, its state and its description.
"""

from __future__ import annotations

from collections.abc import Iterator

from synth.language.transducer import Transducer
from synth.views.automaton import machine_name, sink_of, state_mark
from synth.views.canvas import Picture, figure
from synth.views.font import Font
from synth.views.markup import Content, Markup, join, scrolling, tag
from synth.views.palette import GREY
from synth.views.sheet import Line, Sheet
from synth.views.stream import Stream
from synth.views.words import answer_label

_MOST_LIT = 8
_FIGURE, _TOKEN = Font(11), Font(13, mono=True)


def stepper(dfa: Transducer, automaton: Picture, stream: Stream, sheet: Sheet) -> Markup:
    """Return the buttons for a word's positions, above the automaton and the table that follow them."""
    before = [0, *stream.states][: stream.positions]
    buttons = (
        tag(
            "label",
            Markup(
                f'<input type="radio" name="position" class="at{at} {state_mark(state)}"'
                f"{' checked' * (at == min(1, stream.positions - 1))}>"
            ),
            tag("code", token),
        )
        for at, (token, state) in enumerate(zip(sheet.tokens, before, strict=True))
    )
    sink = sink_of(dfa)
    steps = (
        tag("div", _step(dfa, sink, stream, sheet, at), class_=f"at{at}") for at in range(stream.positions)
    )
    legend = tag("legend", "Step through the word: choose a token, then use the arrow keys.")
    drawn = tag("div", figure(automaton), style=f"flex-basis:{automaton.width}px")
    # A form keeps its buttons apart from those of any other trace on the same page.
    return tag(
        "form",
        tag("style", Markup("".join(_rules(before)))),
        tag("fieldset", legend, buttons),
        tag("div", drawn, tag("div", steps, class_="steps"), class_="beside"),
        trace_table(sheet),
        class_="stepper",
        method="dialog",  # so that Enter does not load the page again
    )


def _rules(states: list[int]) -> Iterator[str]:
    chosen = ".synth-report .stepper:has(.{}:checked)".format
    for at in range(len(states)):
        yield f"{chosen(f'at{at}')} .steps>.at{at}{{visibility:visible}}"
        yield f"{chosen(f'at{at}')} tr>:nth-child({at + 2}){{--column:var(--mark)}}"
    for mark in map(state_mark, sorted(set(states))):
        yield f"{chosen(mark)} circle.{mark}{{fill:var(--mark);stroke-width:3}}"


def _step(dfa: Transducer, sink: int | None, stream: Stream, sheet: Sheet, at: int) -> Iterator[Content]:
    """Yield what happens at one position: the automaton's move, the memory that is on, and the output."""

    def state(after: int) -> str:
        number = stream.states[after]
        return f"state {number}" + ", the sink" * (number == sink)

    name, token = machine_name(dfa), tag("code", sheet.tokens[at])
    if at == 0:
        yield tag("p", token, f" comes before the word. The {name} starts in {state(0)}.")
    elif at <= stream.traced:
        yield tag("p", f"The {name} is in {state(at - 1)}. Reading ", token, f", it goes to {state(at)}.")
    else:
        yield tag("p", token, f" ends the word, with the {name} in {state(at - 1)}.")
    memory = [
        tag(
            "li",
            tag("code", line.wire, class_=line.hue.name),
            " ",
            line.name,
            "" if cell.lit else f": {cell.text}",
        )
        for band in sheet.bands
        for line in band.lines
        if line.is_memory and (cell := line.cells[at]) and cell.text != "0"
    ]
    more = tag("li", f"and {len(memory) - _MOST_LIT:,} more") if len(memory) > _MOST_LIT else None
    yield tag(
        "p", "In memory before this token:" if memory else "No memory in the table is on before this token."
    )
    yield tag("ul", memory[:_MOST_LIT], more) if memory else None
    if not sheet.at_eos:
        yield tag("p", "After it the weights give: ", tag("code", answer_label(stream.outputs[at])))
    elif at > stream.traced:
        yield tag("p", f"Here the weights {'accept' if stream.accepted else 'reject'} the word.")


def trace_table(sheet: Sheet) -> Markup:
    """Return a trace as a table whose names stay in view while its cells scroll."""
    lines = [sheet.states, *(line for band in sheet.bands for line in band.lines)]
    figures = {cell.text for line in lines for cell in line.cells if cell}
    step = round(max([*map(_FIGURE.width, figures), *map(_TOKEN.width, sheet.tokens)])) + 6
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
    grid = tag("table", tag("thead", head, _row(sheet.states)), bands)
    return tag(
        "figure",
        scrolling(grid, "calc(var(--cells) + var(--least-names))"),
        tag("figcaption", sheet.caption),
        class_="trace",
        style=f"--cells:{step * len(sheet.tokens)}px;--step:{step}px",
    )


def _row(line: Line) -> Markup:
    name = join(
        None if line.index is None else tag("small", f"[{line.index}]"),
        (tag("code", line.wire), " ") if line.wire else None,
        line.name,
    )
    cells = (tag("td", tag("b" if cell.lit else "span", cell.text) if cell else None) for cell in line.cells)
    kind = line.hue.name + " round" * line.is_computed + " plain" * (line.hue is GREY)
    return tag("tr", tag("th", name, scope="row"), cells, class_=kind)
