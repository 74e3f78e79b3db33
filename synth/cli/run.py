"""`synth run`: verdicts and outputs from a model's weights."""

from __future__ import annotations

import json
import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.cli.console import note
from synth.cli.groups import AsJson, ModelFolder, grouped
from synth.cli.run_text import VERDICTS, Result, detailed, headline

if TYPE_CHECKING:
    from synth.language.alphabet import Alphabet, Word
    from synth.language.word_lists.word_list import Listed, WordList
    from synth.model.form import Model, Slot
    from synth.runner.simulator import Simulator

_LIST_NAME = re.compile(r"[\w ./\\:~-]*\w\.(?:txt|csv|tsv|jsonl?|tok|words)", re.IGNORECASE)
_MOST_NOTES = 20  # on words with a symbol outside the alphabet
_MOST_DISAGREEMENTS = 5  # lines that the note on labels names


def register(app: typer.Typer) -> None:
    app.command("run")(grouped(run))


def run(
    folder: ModelFolder,
    typed: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD]...", help="'' is the empty word. Put -- before words with a dash first."
        ),
    ] = None,
    file: Annotated[
        str | None, typer.Option("--words", metavar="FILE", help="A word a line; - is standard input.")
    ] = None,
    json_lines: Annotated[
        bool, typer.Option("--json-lines", help="Each line of FILE is JSON, as `synth sample` writes it.")
    ] = False,
    layout: Annotated[
        str,
        typer.Option(
            "--layout",
            metavar="LAYOUT",
            help="What a line of FILE holds: auto, plain, spaced, labelled or json.",
        ),
    ] = "auto",
    labels: Annotated[
        str | None, typer.Option("--labels", metavar="FILE", help="A label a line, for the words of --words.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show the residual slots, stage by stage.")] = False,
    prefixes: Annotated[bool, typer.Option("--prefixes", help="Show the answer after each letter.")] = False,
    order: Annotated[
        str,
        typer.Option(
            "--order", metavar="ORDER", help="How heads sum: left-to-right, right-to-left, pairwise or wide."
        ),
    ] = "left-to-right",
    attention: Annotated[
        str | None,
        typer.Option(
            "--attention", metavar="KIND", help="Make every sharp or soft head this kind: sharp or soft."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print accept or reject for each word, or its labels, computed from the weights alone."""
    from synth.model.folder import load_model
    from synth.model.order import needs_left_to_right
    from synth.runner.summation import LEFT_TO_RIGHT, require_order

    require_order(order)
    if not typed and file is None:
        raise InputError("give words to run: as arguments ('' is the empty word), or with --words FILE")
    describing = {"--json-lines": json_lines, "--layout": layout != "auto", "--labels": labels is not None}
    if file is None and any(describing.values()):
        given = next(name for name in describing if describing[name])
        raise InputError(f"{given} describes the file of --words, and none was given")
    model = load_model(folder) if attention is None else load_model(folder).with_attention(attention)
    _refuse_file_names(typed or [], model.alphabet)
    listed = None if file is None else _read_list(file, model.alphabet, layout, json_lines, labels)
    if order != LEFT_TO_RIGHT and needs_left_to_right(model):
        note(
            f"warning: soft heads rely on left-to-right rounding, so --order {order} may give wrong verdicts"
        )
    simulator = _simulator(folder, model, order)
    outputs = not model.output.at_eos and (as_json or prefixes or trace or not simulator.has_verdict)
    runner = _Runner(simulator, outputs, prefixes, _slots(folder, model) if trace else None)
    batches = runner.batches(typed or [], listed)
    if as_json:
        _print_document(order, batches, runner)
    else:
        for batch in batches:
            for result in batch:
                sys.stdout.write(
                    detailed(result, model) if trace or prefixes else headline(result, model) + "\n"
                )
            sys.stdout.flush()
    for text in runner.closing_notes():
        note(f"note: {text}")


def _refuse_file_names(typed: list[str], alphabet: Alphabet) -> None:
    """Refuse a word that is plainly the name of a list of words.

    The name of an existing file is refused if it has a suffix like `.txt` or is no word over the alphabet.
    A lone word with such a suffix is refused even without a file, if the alphabet has no dot.
    """
    for word in typed:
        has_suffix = _LIST_NAME.fullmatch(word)
        is_file = os.path.isfile(word) and (has_suffix or alphabet.encode(word) is None)
        if is_file or (
            has_suffix and len(typed) == 1 and alphabet.index(".") is None and alphabet.encode(word) is None
        ):
            raise InputError(
                f"{word!r} looks like a file's name: give --words {shlex.quote(word)} to run the words in "
                "that file; to run the name itself as a word, put it on a line of the file of --words"
            )


def _simulator(folder: Path, model: Model, order: str) -> Simulator:
    from synth.driver.result import load_own_language
    from synth.runner.simulator import Simulator

    if model.output.kind is not Predict.STATE:
        return Simulator(model, order)
    if not (folder / "language.json").exists():
        note(f"note: {folder} has no language.json to say which states accept, so the states are shown")
        return Simulator(model, order)
    return Simulator(model, order, load_own_language(folder))


def _read_list(file: str, alphabet: Alphabet, layout: str, json_lines: bool, labels: str | None) -> WordList:
    from synth.language.word_lists.labelled import read_labels
    from synth.language.word_lists.lines import arriving
    from synth.language.word_lists.word_list import ListLayout, WordList
    from synth.text.decoding import read_text

    if layout not in list(ListLayout):
        raise InputError(f"--layout must be one of {', '.join(ListLayout)}, not {layout!r}")
    if json_lines and layout not in (ListLayout.AUTO, ListLayout.JSON):
        raise InputError(f"--json-lines and --layout {layout} contradict each other")
    if file == "-" and sys.stdin is None:
        raise InputError("--words - reads standard input, which is closed")
    where = "standard input" if file == "-" else file
    text = arriving(cast(BufferedIOBase, sys.stdin.buffer), where) if file == "-" else read_text(file)
    given = None if labels is None else read_labels(read_text(labels), labels)
    return WordList(text, alphabet, where, ListLayout.JSON if json_lines else ListLayout(layout), given)


def _slots(folder: Path, model: Model) -> tuple[Slot, ...]:
    from synth.runner.named_trace import load_slots

    try:
        return load_slots(folder, model)
    except InputError as error:
        note(f"note: {error}; the trace shows their numbers")
        return ()


@dataclass
class _Runner:
    """Turns words into results, and counts those with a foreign symbol and those that agree with a label."""

    simulator: Simulator
    outputs: bool
    prefixes: bool
    slots: tuple[Slot, ...] | None  # None for no trace
    foreign: int = 0
    labelled: int = 0
    agreeing: int = 0
    first_disagreeing: list[int] = field(default_factory=list)

    def batches(self, typed: list[str], listed: WordList | None) -> Iterator[Iterator[Result]]:
        """Yield the results in batches. Input is waited for only between two batches."""
        from synth.language.word_lists.word_list import Listed

        yield self._results("word", (Listed(number, word) for number, word in enumerate(typed, 1)))
        if listed is None:
            return
        noted = 0
        # A last, empty batch prints the notes that come only at the list's end, such as that it has no words.
        for batch in chain(listed.batches(), [iter(())]):
            yield self._results(f"{listed.where}, line", batch)
            for text in listed.notes[noted:]:
                note(f"note: {text}")
            noted = len(listed.notes)

    def closing_notes(self) -> Iterator[str]:
        if self.foreign > _MOST_NOTES:
            yield f"{self.foreign - _MOST_NOTES:,} more words have a symbol outside the alphabet"
        if self.labelled:
            lines = ", ".join(map(str, self.first_disagreeing))
            more = ", …" * (self.labelled - self.agreeing > len(self.first_disagreeing))
            where = f"; they differ on line {lines}{more}" if lines else ""
            yield f"the verdicts agree with {self.agreeing:,} of {self.labelled:,} labels{where}"

    def _results(self, counted: str, words: Iterable[Listed]) -> Iterator[Result]:
        ahead, behind = tee(words)
        answers = self.simulator.answers((x.word for x in ahead), outputs=self.outputs)
        for answer, (number, word, label) in zip(answers, behind, strict=True):
            result: Result = {"word": word, "accepted": answer.accepted, "verdict": VERDICTS[answer.accepted]}
            if answer.foreign is not None:
                result["note"] = _why_foreign(self.simulator.model.alphabet, word, answer.foreign)
                self.foreign += 1
                if self.foreign <= _MOST_NOTES:
                    fate = "is rejected" if self.simulator.has_verdict else "is cut short"
                    note(f"note: {counted} {number} {fate}: {result['note']}")
            if label is not None and answer.accepted is not None:
                result["label"] = label
                self._compare(number, label == answer.accepted)
            if self.outputs:
                result["outputs"] = answer.outputs
            if self.prefixes and answer.accepted is not None:
                result["prefixes"] = self.simulator.prefixes(word).tolist()
            if self.slots is not None and answer.foreign is None:
                result["trace"] = self._trace(word, self.slots)
            yield result

    def _compare(self, line: int, agrees: bool) -> None:
        self.labelled += 1
        self.agreeing += agrees
        if not agrees and len(self.first_disagreeing) < _MOST_DISAGREEMENTS:
            self.first_disagreeing.append(line)

    def _trace(self, word: Word, slots: tuple[Slot, ...]) -> list[Result]:
        from synth.runner.named_trace import name_trace

        stages = name_trace(self.simulator.model, self.simulator.trace(word), slots)
        return [{"stage": x.name, "slots": [y._asdict() for y in x.slots]} for x in stages]


def _why_foreign(alphabet: Alphabet, word: Word, index: int) -> str:
    from synth.text.wording import quoted

    symbol = alphabet.split(word)[index]
    text = f"its symbol {index + 1}, {quoted(symbol)}, is not in the alphabet"
    if not isinstance(word, str):
        return text
    if any(" " in name for name in alphabet.symbols.names):
        return f"{text}; type a space inside a symbol as ␣, or give JSON lists with --words FILE --json-lines"
    if alphabet.spaced and len(symbol) > 1:
        return f"{text}; put spaces between the symbols"
    if symbol == "\t":
        return f"{text}; a table needs the headings word and label"
    if word == "ε":
        return f"{text}; the empty word is typed as ''"
    return f"{text}; type the symbols without spaces between them" if symbol == " " else text


def _print_document(order: str, batches: Iterator[Iterator[Result]], runner: _Runner) -> None:
    """Print the results as they come, so that a long list takes no memory."""
    opening = f'{{"order": "{order}", "results": ['
    before = opening
    try:
        for batch in batches:
            for result in batch:
                for slot in (slot for stage in result.get("trace", ()) for slot in stage["slots"]):
                    # JSON has no numbers for ∞ and NaN.
                    slot["values"] = [x if math.isfinite(x) else str(x) for x in slot["values"]]
                sys.stdout.write(f"{before}\n  {json.dumps(result)}")
                before = ","
            sys.stdout.flush()
    except InputError as error:
        if before is opening:
            raise
        # A pipe brought a bad line. The document that is already begun must stay the only one.
        sys.stdout.write(f'\n], "status": "{error.status}", "error": {json.dumps(str(error))}}}\n')
        note(f"error: {error}")
        raise typer.Exit(error.exit_code) from error
    agreement = {"labelled": runner.labelled, "agreeing": runner.agreeing}
    closing = f', "agreement": {json.dumps(agreement)}' if runner.labelled else ""
    sys.stdout.write(f"{opening if before is opening else ''}\n]{closing}}}\n")
