"""Export a corpus that has been compiled and proved already."""

from synth.base.limits import DEFAULT_LIMITS
from synth.driver.result import Compiled
from synth.export import export_model
from synth.export.stock.check import check
from synth.export.stock.model import stock_model


def assert_all_export_as_stock(folders, target):
    """Check every stock model against its DFA and the bound on depth.

    Most of an export's time goes to proving the plain model again, so only a sample takes the whole path.
    """
    for folder in folders:
        compiled = Compiled.load(folder)
        model = stock_model(compiled.cascade, compiled.model.alphabet, DEFAULT_LIMITS)
        assert check(model, compiled.dfa).words > compiled.dfa.delta.size, folder.name
        assert len(model.checkpoint.blocks) <= 3 * len(compiled.model.layers) + 2, folder.name
    for folder in sorted(folders)[::40]:
        assert export_model(folder, target, stock=True).notes == (), folder.name
