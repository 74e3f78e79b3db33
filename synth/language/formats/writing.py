"""A DFA, or a machine with outputs, as JSON, DOT or JFLAP text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from html import escape
from math import isqrt
from typing import Any

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Letter
from synth.language.dfa import Dfa
from synth.language.exploration import explore
from synth.language.formats.labels import is_plain_symbol
from synth.language.operations import state_names
from synth.language.transducer import Output, Transducer
from synth.text.wording import quoted

JSON_VERSION, DOT_VERSION = 1, "1"
_MOST_LISTED = 256
_MOST_JFLAP_SYMBOLS = 1024
_PLAIN_OUTPUT = re.compile(r'(?! )[^|/\\"{}<>]+(?<! )')


@dataclass(frozen=True)
class _Table:
    """A machine as files hold it. Outputs are numbers of its `answers`, and what it lacks is None."""

    rows: list[list[int]]
    accepting: list[bool] | None = None
    by_state: list[int] | None = None
    by_edge: list[list[int]] | None = None


def _table(machine: Transducer) -> _Table:
    """Return an acceptor, a Mealy machine or, if there is an output at `bos`, a Moore machine."""
    if isinstance(machine, Dfa):
        return _Table(machine.rows, machine.accepting.tolist())
    first, by_edge = int(machine.emits[0, BOS]), machine.emits[:, FIRST_LETTER:].tolist()
    if machine.output.kind is Predict.LABELS and not machine.answers[first] and len(machine.alphabet):
        return _Table(machine.rows, by_edge=by_edge)
    # A Moore state is a Mealy state together with the output that was given on the way in.
    pairs, rows = explore((0, first), lambda pair: zip(machine.rows[pair[0]], by_edge[pair[0]], strict=True))
    by_state = [answer for _, answer in pairs]
    ends = [EOS in machine.answers[answer] for answer in by_state]
    return _Table(rows, ends if machine.output.kind is Predict.NEXT else None, by_state)


def write_json(machine: Transducer) -> str:
    """Return the machine under automata-lib's keys. In a large alphabet one symbol stands for each letter."""
    letters, table = machine.alphabet.letters, _table(machine)
    head: dict[str, Any] = {}
    if sum(map(len, letters)) <= _MOST_LISTED:
        columns = sorted((symbol, index) for index, letter in enumerate(letters) for symbol in letter)
    else:
        columns = [(letter.example, index) for index, letter in enumerate(letters)]
        classes = {letter.example: letter.to_json() for letter in letters}
        head = {"format_version": JSON_VERSION, "symbol_classes": classes}
    names = state_names(machine.alphabet, len(table.rows))
    head |= {"states": names, "input_symbols": [symbol for symbol, _ in columns], "initial_state": names[0]}
    if table.accepting is not None:
        head["final_states"] = [name for name, final in zip(names, table.accepting, strict=True) if final]
    by_state: dict[str, list[Any]] = {
        "transitions": [{symbol: names[row[index]] for symbol, index in columns} for row in table.rows]
    }
    if not isinstance(machine, Dfa):
        given = table.by_state or [answer for row in table.by_edge or () for answer in row]
        labels = _json_labels(machine, set(given), head)
        by_state["outputs"] = [labels[answer] for answer in table.by_state or ()] or [
            {symbol: labels[row[index]] for symbol, index in columns} for row in table.by_edge or ()
        ]
    members = [f'  "{key}": {json.dumps(value)}' for key, value in head.items()]
    for key, values in by_state.items():
        lines = [f'    "{name}": {json.dumps(value)}' for name, value in zip(names, values, strict=True)]
        members.append(f'  "{key}": {{\n' + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(members) + "\n}\n"


def _json_labels(machine: Transducer, given: set[int], head: dict[str, Any]) -> dict[int, str | list[str]]:
    """Return each answer as a name or a list of names. Add to `head` what those alone would not say."""
    named = {answer: machine.output.named(machine.answers[answer]) for answer in given}
    single = machine.output.kind is not Predict.NEXT and all(len(x) == 1 and x[0] for x in named.values())
    if not single or machine.output != Output(Predict.LABELS, tuple(sorted(x[0] for x in named.values()))):
        head["output"] = machine.output.to_json()
    return {answer: names[0] if single else names for answer, names in named.items()}


def _one_label(machine: Transducer, answer: int, format: str) -> str:
    names = machine.output.named(machine.answers[answer])
    if machine.output.kind is Predict.NEXT or len(names) != 1:
        raise InputError(f"{format} holds one output at a position, and this machine gives sets; write JSON")
    if not (_PLAIN_OUTPUT.fullmatch(names[0]) and names[0].isprintable()):
        raise InputError(f"{format} would not give back the output {quoted(names[0])}; write JSON")
    return escape(names[0], quote=False)


def write_dot(machine: Transducer) -> str:
    """Return the machine as DOT. Where a label cannot say exactly which symbols it means, `symbols` does."""
    table, listed = _table(machine), len(machine.alphabet.symbols) <= _MOST_LISTED
    columns = [
        (*_edge_attributes(part, bool(table.by_edge)), index)
        for index, letter in enumerate(machine.alphabet.letters)
        for part in ([Letter.of([symbol]) for symbol in letter] if listed else [letter])
    ]
    lines = [f"synth_format={DOT_VERSION}", "rankdir=LR", '__start0 [shape=none, label=""]']
    for q in range(len(table.rows)):
        if table.by_state:
            label = _one_label(machine, table.by_state[q], "DOT")
            lines.append(f'q{q} [label="q{q}|{label}", shape=record, style=rounded]')
        else:
            lines.append(f"q{q} [shape={'double' * bool(table.accepting and table.accepting[q])}circle]")
    lines.append("__start0 -> q0")
    for q, row in enumerate(table.rows):
        for label, codes, index in columns:
            output = f"/{_one_label(machine, table.by_edge[q][index], 'DOT')}" if table.by_edge else ""
            lines.append(f'q{q} -> q{row[index]} [label="{label}{output}"{codes}]')
    title = "moore" if table.by_state else "mealy" if table.by_edge else "dfa"
    return f"digraph {title} {{\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _edge_attributes(symbols: Letter, mealy: bool) -> tuple[str, str]:
    """Return an edge's label and, unless that is sure to be read rightly, its attribute `symbols`."""
    if len(symbols) == 1 and is_plain_symbol(symbols.example) and symbols.example not in '"\\&' + "/" * mealy:
        return symbols.example, ""
    label = str(symbols).replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
    ranges = [f"{low:x}-{high:x}" for low, high in symbols.ranges]
    names = ["+".join(f"{ord(c):x}" for c in name) for name in symbols.names]
    return label, f', symbols="{" ".join([*ranges, *names])}"'


def write_jflap(machine: Transducer) -> str:
    """Return the machine as a JFLAP 7 file, which can hold only symbols of one printable character."""
    _require_jflap_symbols(machine.alphabet.symbols)
    table, letters = _table(machine), machine.alphabet.letters
    columns = [(escape(symbol, quote=False), index) for index, x in enumerate(letters) for symbol in x]
    width = isqrt(len(table.rows)) + 1
    lines = []
    for q in range(len(table.rows)):
        marks = "<initial/>" * (q == 0) + "<final/>" * bool(table.accepting and table.accepting[q])
        if table.by_state:
            marks += f"<output>{_one_label(machine, table.by_state[q], 'JFLAP')}</output>"
        place = f"<x>{80 + 140 * (q % width)}.0</x><y>{80 + 140 * (q // width)}.0</y>"
        lines.append(f'<state id="{q}" name="q{q}">{place}{marks}</state>')
    for q, row in enumerate(table.rows):
        # JFLAP repeats a Moore state's output on the edges that enter it.
        answers = table.by_edge[q] if table.by_edge else table.by_state and [table.by_state[t] for t in row]
        for text, index in columns:
            out = f"<transout>{_one_label(machine, answers[index], 'JFLAP')}</transout>" if answers else ""
            lines.append(
                f"<transition><from>{q}</from><to>{row[index]}</to><read>{text}</read>{out}</transition>"
            )
    kind = "moore" if table.by_state else "mealy" if table.by_edge else "fa"
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<structure>\n  <type>{kind}</type>\n  <automaton>\n'
        + "".join(f"    {line}\n" for line in lines)
        + "  </automaton>\n</structure>\n"
    )


def _require_jflap_symbols(symbols: Letter) -> None:
    if len(symbols) > _MOST_JFLAP_SYMBOLS:
        raise InputError(
            f"JFLAP needs an edge for each symbol, and {len(symbols):,} are too many (at most "
            f"{_MOST_JFLAP_SYMBOLS:,}); write JSON or DOT, or use a smaller alphabet"
        )
    for symbol in symbols:
        # JFLAP takes any label with [ for a range.
        if len(symbol) > 1 or symbol == "[" or not (is_plain_symbol(symbol) or symbol == " "):
            raise InputError(f"JFLAP would not read {quoted(symbol)} as one symbol; write JSON or DOT")
