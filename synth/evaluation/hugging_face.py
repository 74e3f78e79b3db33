"""A Hugging Face folder as the subject of a test: a classifier, a causal model or a token classifier."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError, SynthError
from synth.base.kinds import Predict
from synth.base.progress import advance
from synth.evaluation.judge import NEVER_DUE, Cause, Question, Subject
from synth.evaluation.pretrained import load_pretrained, read_settings
from synth.evaluation.readouts import Logits, Read, Readout, label_readout, next_readout, verdict_readout
from synth.evaluation.tokenizing import Encoder
from synth.sampling.source import Symbols

_TOKENS_AT_ONCE = 4096
_LOGITS_AT_ONCE = 2**25
_AUTO_CLASSES = {
    Predict.VERDICT: "AutoModelForSequenceClassification",
    Predict.NEXT: "AutoModelForCausalLM",
    Predict.STATE: "AutoModelForTokenClassification",
    Predict.LABELS: "AutoModelForTokenClassification",
}
_DTYPES = ("float32", "float64", "bfloat16", "float16")
Encode = Callable[[Sequence[Symbols]], list[list[int]]]


@dataclass(frozen=True, kw_only=True)
class FolderOptions:
    """How to load and read a Hugging Face folder. docs/evaluating.md describes each option."""

    threshold: float = 0.01
    separator: str | None = None
    accept_label: str | None = None
    dtype: str = "float32"
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise InputError(f"--threshold is a share above 0 and up to 1, not {self.threshold!r}")
        if self.dtype not in _DTYPES:
            raise InputError(f"--dtype must be one of {', '.join(_DTYPES)}, not {self.dtype!r}")


class PretrainedFolder:
    """A model's folder, of which only `config.json` has been read."""

    def __init__(self, path: Path, options: FolderOptions) -> None:
        if not (path / "config.json").is_file():
            raise InputError(f"{path} is no model folder: it has no config.json")
        self._path, self._options, self._config = path, options, read_settings(path / "config.json")

    @property
    def is_ours(self) -> bool:
        """Whether it is a folder that `synth compile` or `synth train` wrote, and so needs no PyTorch."""
        return "format_version" in self._config and "model_type" not in self._config

    @property
    def labels(self) -> list[str]:
        """The names of a classifier's labels, in no order."""
        names = self._config.get("id2label")
        return list(map(str, names.values())) if isinstance(names, dict) else ["LABEL_0", "LABEL_1"]

    def kind(self, asked: Predict | None) -> Predict:
        """Return what the model predicts, by the name of its architecture unless the user has said."""
        architecture = str(self._config.get("architectures"))
        if asked is not None:
            return asked
        if "ForSequenceClassification" in architecture:
            return Predict.VERDICT
        if "ForCausalLM" in architecture or "LMHeadModel" in architecture:
            return Predict.NEXT
        if "ForTokenClassification" in architecture:
            are_states = any(re.fullmatch(r"(q|LABEL_)\d+", name) for name in self.labels)
            return Predict.STATE if are_states else Predict.LABELS
        raise InputError(
            f"{self._path} has the architectures {architecture}, which are no classifier, causal model or "
            "token classifier; --predict says what it gives"
        )

    def subject(self, question: Question) -> Subject:
        """Load the model, and match its tokens and labels with the question's."""
        options, auto_class = self._options, _AUTO_CLASSES[question.output.kind]
        with _failures(f"cannot load the model in {self._path}"):
            model, tokenizer = load_pretrained(
                self._path, auto_class, options.dtype, options.trust_remote_code
            )
        with _failures("the tokenizer fails on the alphabet, which its vocabulary may not cover"):
            encoder = Encoder(tokenizer, question.alphabet, question.symbols, options.separator)
            return _Pretrained(model, encoder, options).subject(question)


class _Pretrained:
    """A loaded model, and the tokens that each kind of output is read from."""

    def __init__(self, model: Any, encoder: Encoder, options: FolderOptions) -> None:
        self._model, self._encoder, self._options = model, encoder, options

    def subject(self, question: Question) -> Subject:
        encoder, config = self._encoder, self._model.config
        if question.output.at_eos:
            readout = verdict_readout(config, self._options.accept_label)
            return self._subject(encoder.checked, readout, encoder.after)
        first, later = encoder.symbol_tokens()
        if question.output.kind is Predict.NEXT:
            readout, after = next_readout(question, encoder, first, later, self._options.threshold), []
        else:
            readout, after = label_readout(config, question.output, encoder), encoder.after

        def encode(words: Sequence[Symbols]) -> list[list[int]]:
            inner = ([(later if place else first)[x] for place, x in enumerate(word)] for word in words)
            return [[*encoder.before, *ids, *after] for ids in inner]

        return self._subject(encode, readout, after)

    def _subject(self, encode: Encode, readout: Readout, after: list[int]) -> Subject:
        columns, causes = [*readout.columns, NEVER_DUE], {**readout.causes, len(readout.columns): Cause.NAN}

        def read(logits: Logits) -> NDArray[np.bool_]:
            rows = np.atleast_2d(logits)[readout.positions]
            # −∞ is how a model masks a token, unless it masks them all.
            with np.errstate(invalid="ignore"):
                is_nan = np.isnan(rows).any(axis=1) if rows.shape[1] == 1 else ~np.isfinite(rows.max(axis=1))
                return np.column_stack([readout.on(rows), is_nan])

        def on(words: list[Symbols]) -> list[NDArray[np.bool_]]:
            with _failures("the model fails on a word"):
                found = dict(self._answers(encode(words), read))
            unanswered = np.zeros((0, len(columns)), dtype=bool)
            return [found.get(number, unanswered) for number in range(len(words))]

        positions = self._positions()
        longest = positions and self._encoder.most_symbols(positions - len(self._encoder.before) - len(after))
        notes = (*self._encoder.notes, *readout.notes)
        return Subject(
            on, columns, causes, longest, notes, dtype=self._options.dtype, unnamed=readout.unnamed
        )

    def _positions(self) -> int | None:
        """Return the most tokens in an input, if the model has such a limit."""
        positions: int | None = getattr(self._model.config, "max_position_embeddings", None)
        for name, module in self._model.named_modules():
            padding = getattr(module, "padding_idx", None)
            if positions and name.endswith("position_embeddings") and padding is not None:
                return positions - int(padding) - 1  # RoBERTa and its kin count from the padding token on
        return positions

    def _answers(self, inputs: list[list[int]], read: Read) -> Iterator[tuple[int, NDArray[np.bool_]]]:
        """Yield the answer to each input that has a token. A batch has one length, so none needs padding."""
        import torch

        by_length: dict[int, list[int]] = defaultdict(list)
        for number, ids in enumerate(inputs):
            by_length[len(ids)] += [number] if ids else []
        room = min(_TOKENS_AT_ONCE, _LOGITS_AT_ONCE // getattr(self._model.config, "vocab_size", 1))
        for length, numbers in sorted(by_length.items()):
            advance(f"inputs of {length:,} tokens")
            size = max(room // max(length, 1), 1)
            for start in range(0, len(numbers), size):
                batch = numbers[start : start + size]
                tokens = torch.tensor([inputs[number] for number in batch])
                with torch.inference_mode():
                    logits = self._model(input_ids=tokens, attention_mask=torch.ones_like(tokens)).logits
                yield from zip(batch, map(read, logits.double().numpy()), strict=True)


@contextmanager
def _failures(what: str) -> Iterator[None]:
    """Report as bad input whatever a stranger's model or tokenizer raises, which may be of any type."""
    try:
        yield
    except SynthError:
        raise
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), "")
        raise InputError(f"{what}: {type(error).__name__}: {cause}") from error
