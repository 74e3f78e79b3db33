"""Write an export of either kind."""

from __future__ import annotations

import os
from numbers import Integral
from pathlib import Path

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.driver.folder import FILES, LANGUAGE
from synth.driver.result import Compiled
from synth.export.exact.files import exact_draft
from synth.export.exported import Exported
from synth.export.manifest import write_export
from synth.export.source import Source, read_source
from synth.export.stock.files import stock_draft
from synth.model.form import Model
from synth.system.atomic import refuse_replacing


def export_model(
    model: str | os.PathLike[str] | Compiled | Model,
    folder: str | os.PathLike[str],
    *,
    stock: bool = False,
    rotate: int | None = None,
    force: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Exported:
    """Write a model folder, a compiled language or bare weights as a folder that transformers loads.

    By default the folder holds the model's own weights, and code that rounds as the proof assumes. With
    `stock` it holds other weights and no code: an ordinary transformer that computes what the model's do.
    `rotate` is the seed of a random basis for that transformer's residual stream.

    The model's weights are proved again, since a folder's report may be older than they are. The export may
    replace an earlier one, and nothing else. It takes `force` to export weights that the proof refutes, or to
    replace an export that was changed after it was written.

    >>> import synth, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_model(synth.compile("(ab)*", reuse=False), folder).proof.status
    ...     export_model(synth.compile("(ab)*", reuse=False), folder, stock=True).stock["dtypes"]
    'proved'
    ['float32', 'bfloat16', 'float16']
    """
    if rotate is not None and not stock:
        raise InputError("rotate (--rotate) needs stock (--stock): the proved weights hold in one basis only")
    if rotate is not None and (not isinstance(rotate, Integral) or isinstance(rotate, bool) or rotate < 0):
        raise InputError(f"rotate (--rotate) is a seed, a whole number from 0 up, not {rotate!r}")
    source, target = read_source(model, limits), Path(folder)
    if isinstance(model, str | os.PathLike) and os.path.exists(target):
        if os.path.samefile(model, target):
            raise InputError(f"{target} is the model's own folder; export to another")
        for name in FILES:  # the model's files may be links
            refuse_replacing(target / name, Path(model, name))
    if source.proof and source.proof.status == "refuted" and not force and (stock or not _owns_up(source)):
        raise InputError(
            f"the weights are wrong on the word {source.model.alphabet.show(source.proof.word or ())}, by the"
            f" model's own {LANGUAGE}; give --force to export them as they are"
        )
    seed = None if rotate is None else int(rotate)
    draft = stock_draft(source, limits, seed) if stock else exact_draft(source)
    write_export(target, draft.files(), force=force)
    return Exported(target, draft.proof, tuple(draft.notes), draft.stock)


def _owns_up(source: Source) -> bool:
    """Return whether this is a trained model whose own report does not claim that it is right."""
    claim = source.report.get("proof")
    return source.is_trained and isinstance(claim, dict) and claim.get("status") in ("refuted", "unknown")
