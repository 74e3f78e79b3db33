"""Test anyone's model: where it goes wrong on a language, and which automaton it has learnt instead."""

from synth.evaluation.learning import Learnt, learn
from synth.evaluation.plot import accuracy_plot
from synth.evaluation.result import Evaluation
from synth.evaluation.run import evaluate

__all__ = ["Evaluation", "Learnt", "accuracy_plot", "evaluate", "learn"]
