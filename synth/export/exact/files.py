"""The files of an exact export."""

from __future__ import annotations

from importlib.resources import files as package_files

from synth.driver.folder import REPORT
from synth.export.circuit import CIRCUIT, circuit, plain_nodes
from synth.export.exact import settings
from synth.export.exact.card import model_card, proof_summary
from synth.export.exported import Draft
from synth.export.source import Source
from synth.model.exports import VOCABULARY
from synth.model.folder import CONFIG
from synth.model.order import needs_left_to_right


def exact_draft(source: Source) -> Draft:
    """Return the export of the model's own weights, proved against their language if it is known."""
    model, proof = source.model, source.proof
    notes = [] if proof and proof.status == "proved" else [proof_summary(source, proof)]
    if needs_left_to_right(model):
        notes.append(
            'These heads need left-to-right rounding: do not load with attn_implementation="sdpa". For a'
            " model that runs on any kernel, export with --stock."
        )
    # If compiled weights are refuted they were edited, so the slots no longer tell what gets cleared.
    slots = () if proof and proof.status == "refuted" else source.slots
    documents = {
        CONFIG: settings.config(model, source.slots),
        "tokenizer_config.json": settings.tokenizer_config(model.output),
        VOCABULARY: settings.vocabulary(model.alphabet),
        CIRCUIT: circuit(list(plain_nodes(model)), slots),
    }
    if proof and source.report:
        documents[REPORT] = source.report | {"proof": proof.to_json()}
    code = {
        file.name: file.read_bytes()
        for file in sorted((package_files("synth.export") / "remote").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".py") and file.name != "__init__.py"
    }
    kept = {name: content for name, content in source.files.items() if name != REPORT}
    return Draft(documents, kept | code, model_card(source, proof), notes, proof)
