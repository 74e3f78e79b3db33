"""The outputs of Moore and Mealy machines in JSON."""

from __future__ import annotations

import json

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.formats.diagram import Diagram, Names
from synth.language.formats.json_fields import WITH_OUTPUTS, Field, one_or_many
from synth.language.transducer import Output


def outputs_field(fields: dict[str, Field], diagram: Diagram) -> Field | None:
    """Return the table of outputs, if it is to be read. `output` is that table, or lists the columns."""
    outputs, columns = fields.get("outputs"), fields.get("output")
    if outputs is None:
        outputs, columns = columns, None
    if columns is not None:
        try:
            diagram.output = Output.from_json(columns.value)
        except InputError as error:
            diagram.refuse(columns.place, str(error))
        if diagram.output.kind is Predict.NEXT and not diagram.labelled:
            return None  # its final states give the language whose next symbols these are
    if sign := outputs or fields.get("output_symbols"):
        diagram.require_labelled(sign.place, WITH_OUTPUTS)
    if outputs is None or isinstance(outputs.value, dict):
        return outputs
    if not isinstance(outputs.value, list):
        diagram.refuse(outputs.place, "expected {state: label}, or {state: {symbol: label}}")
    diagram.note("outputs", f"the list {outputs.place} was taken to name the labels, and not to assign them")
    return None


def output_names(output: Field, diagram: Diagram) -> Names:
    """Read one label. Only a file that lists its columns may give a set of them."""
    values = [member.value for member in one_or_many(output)]
    if not all(type(value) in (str, int, bool) for value in values):
        diagram.refuse(output.place, f"expected a label, found {json.dumps(output.value)[:60]}")
    names = tuple(value if isinstance(value, str) else json.dumps(value) for value in values)
    if not (diagram.output and isinstance(output.value, list)):
        if len(names) > 1:
            diagram.refuse_doubled(output.place, names)
        if not any(names):
            diagram.refuse(output.place, "the output is missing")
    return names
