"""`synth verify` and `synth extract`: what the stored weights accept, at every length."""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, ModelFolder, grouped
from synth.driver.spec import LanguageSpec

if TYPE_CHECKING:
    from synth.language.transducer import Transducer
    from synth.model.form import Model
    from synth.proof.decision import Proof

_Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="DOT for .dot, JFLAP for .jff, else JSON."),
]


def register(app: typer.Typer) -> None:
    """Add the commands."""
    app.command("verify")(grouped(_verify))
    app.command("extract")(grouped(_extract))


def _verify(
    folder: ModelFolder, language: LanguageSpec | None, limits: Limits, as_json: AsJson = False
) -> None:
    """Prove or refute, for all lengths, that the weights fit a language: by default the folder's own."""
    from synth.driver.result import load_own_language
    from synth.driver.verifying import load_certificate, verify_weights
    from synth.model.folder import load_model

    model, read_own = load_model(folder), cache(partial(load_own_language, folder))
    claimed = None if language is None else read_with_notes(language, limits, model.output.kind).dfa
    with progress("prove"):
        proof = verify_weights(model, claimed, read_own, limits, load_certificate(folder))
    if as_json:
        print_json(proof.to_json())
    else:
        print("\n".join(_describe(proof, model, claimed or read_own())))
    if proof.status != "proved":
        raise typer.Exit(1)


def _fault(proof: "Proof", word: tuple[str, ...], model: "Model", language: "Transducer") -> str:
    """Say what the model gets wrong on the refuting word."""
    shown = (model if model.alphabet.spaced else language).alphabet.show(word)
    if proof.column is not None:
        given, due = ("on", "off") if proof.column_is_on else ("off", "on")
        return f"after the word {shown}, the column {proof.column!r} is {given} and should be {due}"
    if language.outputs(word)[-1]:
        return f"the model rejects {shown}, which is in the language"
    return f"the model accepts {shown}, which is not in the language"


def _describe(proof: "Proof", model: "Model", language: "Transducer") -> list[str]:
    if proof.word is not None:
        finding = _fault(proof, proof.word, model, language)
        if not proof.shortest:
            finding += "; a shorter word may be wrong too, since the model is past --max-explored-states"
    elif model.output.at_eos:
        finding = proof.reason or "the model accepts exactly the language, at every length"
    else:
        finding = (
            proof.reason or f"every column of {model.output.kind} is right at every position, at every length"
        )
    return [
        f"{proof.status}: {finding}",
        f"alphabet: {language.alphabet}",
        f"heads: {'as in' if proof.heads_fit_profile else 'not as in'} the profile {model.profile}",
        "affine maps: independent of the order of summation"
        if proof.order_independent
        else f"affine maps: may depend on the order of summation; {proof.order_reason}",
    ]


def _extract(folder: ModelFolder, output: _Output, limits: Limits, as_json: AsJson = False) -> None:
    """Find from the weights alone their minimal DFA, or their machine with outputs, and its classes."""
    from synth.algebra import analyse
    from synth.cli.summary import describe
    from synth.driver.folder import FILES
    from synth.language import save_automaton
    from synth.model.exports import VOCABULARY
    from synth.model.folder import load_model
    from synth.proof.extraction import extract
    from synth.system.atomic import refuse_replacing

    model = load_model(folder)
    is_export = (folder / VOCABULARY).exists()
    refuse_replacing(output, *(folder.iterdir() if is_export else (folder / name for name in FILES)))
    with progress("extract") as stage:
        machine = extract(model, limits)
        save_automaton(machine, output)
        note(f"wrote {output}")
        stage("analyse")
        report = analyse(machine, limits).to_json()
    if as_json:
        print_json(report)
    else:
        print("\n".join(describe(report)))
