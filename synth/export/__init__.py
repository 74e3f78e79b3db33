"""A model as a Hugging Face folder. Writing one needs neither PyTorch nor transformers."""

from synth.export.circuit import circuit_graph
from synth.export.exported import Exported
from synth.export.folder import export_model
from synth.export.scoring import possible_edges, score_edges, word_pairs

__all__ = ["Exported", "circuit_graph", "export_model", "possible_edges", "score_edges", "word_pairs"]
