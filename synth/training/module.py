"""The exact export's network as a plain PyTorch module, to and from a model folder."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from synth.algebra import analyse
from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS
from synth.driver.folder import LANGUAGE, save_model_folder
from synth.driver.result import Compiled, load_own_language
from synth.export.exact import settings
from synth.export.remote.arithmetic import Arithmetic
from synth.export.remote.layers import LayerStack
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Word
from synth.language.transducer import Transducer
from synth.model.folder import load_model, model_config, model_files, model_from_tensors
from synth.model.form import Model
from synth.proof.decision import Proof, profile_misfit
from synth.training.result import with_report


class Transformer(LayerStack):
    """A model whose weights have gradients, under their names in `model.safetensors`.

    The weights are float32. While `rounded` is true, as it is at first, they are rounded to the model's type
    where they are used, and every activation has the bits that the reference pass gives `to_model()`.
    """

    def __init__(self, model: str | os.PathLike[str] | Compiled | Model) -> None:
        super().__init__()
        self.language: Transducer | None = None
        if isinstance(model, Compiled):
            self.language, model = model.dfa, model.model
        elif not isinstance(model, Model):
            folder, model = model, load_model(model)
            self.language = load_own_language(folder) if Path(folder, LANGUAGE).is_file() else None
        self.alphabet, self.output, self._config = model.alphabet, model.output, model_config(model)
        self._padding = len(model.W_E) + 1
        self.build(SimpleNamespace(**settings.config(model, ())), Arithmetic(**asdict(model.format)))
        self.load_state_dict({name: torch.tensor(values) for name, values in model.tensors().items()})
        self.requires_grad_()

    def encode(self, words: Iterable[Word]) -> Tensor:
        """Return the words' tokens as batch × position, with `bos`, `eos` if it is read, and padding."""
        if isinstance(words, str):
            raise InputError(f"expected a list of words, found the single string {words[:20]!r}")
        rows = []
        for word in words:
            if (letters := self.alphabet.encode(word)) is None:
                raise InputError(f"the word {word!r} has a symbol outside the alphabet {self.alphabet}")
            rows.append(
                torch.tensor([BOS, *(FIRST_LETTER + x for x in letters), *[EOS] * self.output.at_eos])
            )
        if not rows:
            raise InputError("a batch needs at least one word")
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=self._padding)
        return tokens.to(self.embed.W_E.device)

    def forward(self, tokens: Tensor) -> Tensor:
        """Return the logits: one for each word for a verdict, and otherwise batch × position × column."""
        for stage in self.stages(tokens, tokens != self._padding):
            x, _ = stage
        logits = self.unembed(x)
        return logits[tokens == EOS][:, 0] if self.output.at_eos else logits

    def to_model(self) -> Model:
        """Return the weights, rounded to the model's type."""
        weights: dict[str, Any] = self.state_dict()
        rounded = {name: self.arithmetic.fl(weight).cpu().numpy() for name, weight in weights.items()}
        return model_from_tensors(self._config, rounded)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write `to_model()` as a model folder, with its language if that is known. Nothing is proved."""
        model, language = self.to_model(), self.language
        if language is None:
            save_model_folder(folder, model_files(model), force=force)
            return
        reason = "the weights were saved from PyTorch, and `synth verify` has yet to check them"
        proof = Proof(
            "unknown", reason=reason, heads_fit_profile=profile_misfit(model) is None, order_reason=reason
        )
        analysis = analyse(language, DEFAULT_LIMITS, model.period)
        with_report(model, language, analysis, proof, {}, DEFAULT_LIMITS).save(folder, force=force)
