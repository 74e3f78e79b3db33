"""Training the paper's transformer by gradient descent. PyTorch is loaded only once it is needed."""

from synth.training.run import train

__all__ = ["train"]
