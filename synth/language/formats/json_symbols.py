"""The alphabet of a JSON automaton, and the symbols on its transitions."""

from __future__ import annotations

import re

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.json_fields import Field, name_of, one_or_many
from synth.language.formats.labels import choices, names_empty_word, read_label, single, symbol_or_empty
from synth.text.wording import quoted


class Symbols:
    """Reads labels by the document's own alphabet, if it has one."""

    def __init__(self, fields: dict[str, Field], diagram: Diagram) -> None:
        self._diagram = diagram
        self._symbols: dict[str, Letter] | None = None
        self._labels: dict[str, list[Label]] = {}
        self._declare(fields)

    def _declare(self, fields: dict[str, Field]) -> None:
        field, diagram = fields.get("symbols"), self._diagram
        classes = fields.get("classes", Field({}, ""))
        if not isinstance(classes.value, dict) or (classes.value and field is None):
            diagram.refuse(classes.place, "expected an object with a class for members of input_symbols")
        if field is None:
            return
        if isinstance(field.value, str):
            listed = re.split(r"[\s,]+", field.value.strip())
            field = Field(listed if len(listed) > 1 else list(listed[0]), field.place)
            diagram.note("symbols", f"{field.place} was read as the symbols {quoted(field.value)}")
        self._symbols = {}
        for member in one_or_many(field):
            diagram.budget.spend(100)
            symbol = name_of(member, "a symbol", self._diagram)
            if names_empty_word(symbol) and not (diagram.user_declared(symbol) or symbol in classes.value):
                if diagram.alphabet is not None:
                    continue  # the user's alphabet lacks it, so it is the empty word
                diagram.declared_empty[symbol] = member.place
            if symbol:
                self._symbols[symbol] = self._letter(symbol, classes)
                diagram.add_symbols(self._symbols[symbol], member.place)
        if strays := classes.value.keys() - self._symbols.keys():
            diagram.refuse(
                classes.place, f"the symbol {quoted(min(strays))} is outside the declared alphabet"
            )

    def _letter(self, symbol: str, classes: Field) -> Letter:
        try:
            return Letter.from_json(classes.value[symbol]) if symbol in classes.value else single(symbol)
        except InputError as error:
            self._diagram.refuse(f"{classes.place}[{quoted(symbol)}]", str(error))

    def labels_of(self, symbol: Field) -> list[Label]:
        """Return what a transition's symbol stands for."""
        text = name_of(symbol, "a symbol", self._diagram)
        if text not in self._labels:
            self._labels[text] = self._read_label(text, symbol.place)
        return self._labels[text]

    def _read_label(self, text: str, place: str) -> list[Label]:
        declared, diagram = self._symbols, self._diagram
        if declared is not None and text in declared:
            return [declared[text]]
        if not text:
            return [None]
        if declared is None:
            labels = read_label(diagram, text, place)
            for label in filter(None, labels):
                diagram.add_symbols(label, place)
            return labels
        parts = [text.strip()] if text.strip() in declared else choices(diagram, text.strip() or text, place)
        for part in parts:
            if part not in declared and (not names_empty_word(part) or symbol_or_empty(diagram, part, place)):
                diagram.refuse(place, f"the symbol {quoted(part)} is outside the declared alphabet")
        return [declared.get(part) for part in parts]
