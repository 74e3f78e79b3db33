"""A model as a Hugging Face folder. Writing one needs neither PyTorch nor transformers."""

from synth.export.folder import Exported, export_model

__all__ = ["Exported", "export_model"]
