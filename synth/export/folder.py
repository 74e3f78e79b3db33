"""Write an export of either kind."""

from __future__ import annotations

import os
from pathlib import Path

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.driver.result import Compiled
from synth.export.exact.files import exact_draft
from synth.export.exported import Exported
from synth.export.manifest import write_export
from synth.export.source import read_source
from synth.export.stock.files import stock_draft
from synth.model.form import Model


def export_model(
    model: str | os.PathLike[str] | Compiled | Model,
    folder: str | os.PathLike[str],
    *,
    stock: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Exported:
    """Write a model folder, a compiled language or bare weights as a folder that transformers loads.

    By default the folder holds the model's own weights, and code that rounds as the proof assumes. With
    `stock` it holds other weights and no code: an ordinary transformer that computes what the model's do.

    The model's weights are proved again, since a folder's report may be older than they are. The export may
    replace an earlier one, and nothing else.

    >>> import synth, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_model(synth.compile("(ab)*", reuse=False), folder).proof.status
    ...     export_model(synth.compile("(ab)*", reuse=False), folder, stock=True).stock["dtypes"]
    'proved'
    ['float32', 'bfloat16', 'float16']
    """
    source, target = read_source(model), Path(folder)
    if isinstance(model, str | os.PathLike) and os.path.exists(target) and os.path.samefile(model, target):
        raise InputError(f"{target} is the model's own folder; export to another")
    draft = stock_draft(source, limits) if stock else exact_draft(source, limits)
    write_export(target, draft.files())
    return Exported(target, draft.proof, tuple(draft.notes), draft.stock)
