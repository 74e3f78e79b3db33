"""Many languages on this machine, in parallel, with a run that can be stopped and resumed."""

from synth.batch.run import run_batch
from synth.batch.summary import BatchResult

__all__ = ["BatchResult", "run_batch"]
