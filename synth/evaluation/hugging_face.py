"""A Hugging Face folder as the subject of a test: a classifier, a causal model or a token classifier."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError, SynthError
from synth.base.kinds import Predict
from synth.base.progress import advance
from synth.evaluation.judge import Subject, next_columns
from synth.evaluation.pretrained import load_pretrained
from synth.evaluation.tokenizing import Encoder
from synth.language.transducer import Transducer
from synth.sampling.source import Symbols
from synth.text.decoding import read_text
from synth.text.documents import strict_json
from synth.text.wording import quoted

THRESHOLD = 0.01  # a next token is on if it has this share of the likeliest one's probability
_TOKENS_AT_ONCE = 4096
_LOGITS_AT_ONCE = 2**25
_AUTO_CLASSES = {
    Predict.VERDICT: "AutoModelForSequenceClassification",
    Predict.NEXT: "AutoModelForCausalLM",
    Predict.STATE: "AutoModelForTokenClassification",
    Predict.LABELS: "AutoModelForTokenClassification",
}
_ACCEPTING = ("accept", "accepted", "true", "yes", "positive", "1", "valid", "grammatical", "member", "in")
Logits = NDArray[np.float32]
Encode = Callable[[Sequence[Symbols]], list[list[int]]]
Read = Callable[[Logits], NDArray[np.bool_]]  # from the logits of one word, to the columns that are on


class Folder:
    """A model's folder, of which only `config.json` has been read. Its own code runs only if trusted."""

    def __init__(self, path: Path, trust_remote_code: bool) -> None:
        if not (path / "config.json").is_file():
            raise InputError(f"{path} is no model folder: it has no config.json")
        self._path, self._trusted = path, trust_remote_code
        self._config = strict_json(read_text(path / "config.json"), str(path / "config.json"))
        if not isinstance(self._config, dict):
            raise InputError(f"{path / 'config.json'} must hold a JSON object")

    @property
    def is_compiled(self) -> bool:
        """Whether it is a folder that `synth compile` wrote, and so needs no PyTorch."""
        return "format_version" in self._config and "model_type" not in self._config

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
            names = self._config.get("id2label")
            are_states = not isinstance(names, dict) or any(
                re.fullmatch(r"(q|LABEL_)\d+", str(x)) for x in names.values()
            )
            return Predict.STATE if are_states else Predict.LABELS
        raise InputError(
            f"{self._path} has the architectures {architecture}, which are no classifier, causal model or "
            "token classifier; --predict says what it gives"
        )

    def subject(
        self, machine: Transducer, symbols: Sequence[str], threshold: float, separator: str | None
    ) -> Subject:
        """Load the model, and match its tokens and labels with the machine's."""
        if not 0 < threshold <= 1:
            raise InputError(f"--threshold is a share above 0 and up to 1, not {threshold!r}")
        with _failures(f"cannot load the model in {self._path}"):
            model, tokenizer = load_pretrained(
                self._path, self._config, _AUTO_CLASSES[machine.output.kind], self._trusted
            )
        with _failures("the tokenizer fails on the alphabet, which its vocabulary may not cover"):
            encoder = Encoder(tokenizer, machine.alphabet, symbols, separator)
            return _Pretrained(model, encoder).subject(machine, symbols, tokenizer.eos_token_id, threshold)


class _Pretrained:
    """A loaded model, with the three ways of reading its logits."""

    def __init__(self, model: Any, encoder: Encoder) -> None:
        self._model, self._encoder = model, encoder

    def subject(
        self, machine: Transducer, symbols: Sequence[str], eos: int | None, threshold: float
    ) -> Subject:
        match machine.output.kind:
            case Predict.VERDICT:
                return self._classifier()
            case Predict.NEXT:
                return self._causal(machine, symbols, eos, threshold)
            case Predict.STATE | Predict.LABELS:
                return self._token_classifier(machine)
            case _:
                assert_never(machine.output.kind)

    def _classifier(self) -> Subject:
        names = [str(name).lower() for name in self._labels()]
        if len(names) > 2:
            raise InputError(f"the classifier has {len(names)} labels, and a verdict needs one or two")
        accepting = 0 if names[0] in _ACCEPTING else 1

        def read(logits: Logits) -> NDArray[np.bool_]:
            margin = logits[0] if len(logits) == 1 else logits[accepting] - logits[1 - accepting]
            return np.array([[margin > 0]])

        notes: tuple[str, ...] = ()
        if len(names) == 1:
            notes = ("the classifier has one logit, which was taken to accept when above 0",)
        elif names[accepting] not in (*_ACCEPTING, "label_1"):
            notes = (f"label 1, {quoted(self._labels()[1])}, was taken to accept",)
        return self._subject(self._encoder.encode, read, [0], self._encoder.after, notes)

    def _causal(
        self, machine: Transducer, symbols: Sequence[str], eos: int | None, threshold: float
    ) -> Subject:
        first, later = self._encoder.symbol_tokens()
        ends = [eos] if eos is not None else []
        at_start, afterwards = ([*ends, *map(table.__getitem__, symbols)] for table in (first, later))
        before = len(self._encoder.before)

        def read(logits: Logits) -> NDArray[np.bool_]:
            judged = logits[max(before - 1, 0) :]
            scores = judged[:, afterwards]
            if before:
                scores[0] = judged[0, at_start]
            return scores >= judged.max(axis=1, keepdims=True) + math.log(threshold)

        notes = ("the tokenizer has no eos token, so where a word may end was not judged",) * (not ends)
        notes += ("the tokenizer puts no token before a word, so its first symbol was not judged",) * (
            not before
        )
        columns = next_columns(machine, symbols)[not ends :]
        return self._subject(self._by_symbol(first, later, []), read, columns, [], notes)

    def _token_classifier(self, machine: Transducer) -> Subject:
        names, due = self._labels(), machine.output.names
        numbered = names == [f"LABEL_{number}" for number in range(len(due))]
        if not numbered and not set(names) & set(due):
            raise InputError(f"the model's labels {quoted(names)} are not the machine's, {quoted(list(due))}")
        columns = range(len(due)) if numbered else [due.index(x) if x in due else -1 for x in names]
        first, later = self._encoder.symbol_tokens()
        before, after = len(self._encoder.before), self._encoder.after
        # A label that the model lacks gets a column that is never on, so that it is judged where it is due.
        lacking = sorted(set(range(len(due))) - set(columns))

        def read(logits: Logits) -> NDArray[np.bool_]:
            best = logits[max(before - 1, 0) : len(logits) - len(after)].argmax(axis=1)
            return best[:, np.newaxis] == np.arange(len(columns) + len(lacking))

        notes = (f"the model's labels have no names, and were taken as {quoted(list(due))}",) * numbered
        return self._subject(self._by_symbol(first, later, after), read, [*columns, *lacking], after, notes)

    def _labels(self) -> list[str]:
        return [name for _, name in sorted(self._model.config.id2label.items())]

    def _by_symbol(self, first: dict[str, int], later: dict[str, int], after: list[int]) -> Encode:
        def encode(words: Sequence[Symbols]) -> list[list[int]]:
            inner = ([(later if place else first)[x] for place, x in enumerate(word)] for word in words)
            return [[*self._encoder.before, *ids, *after] for ids in inner]

        return encode

    def _subject(
        self, encode: Encode, read: Read, columns: Sequence[int], after: list[int], notes: tuple[str, ...]
    ) -> Subject:
        def on(words: list[Symbols]) -> list[NDArray[np.bool_]]:
            with _failures("the model fails on a word"):
                found = dict(self._answers(encode(words), read))
            return [
                found.get(number, np.zeros((0, len(columns)), dtype=bool)) for number in range(len(words))
            ]

        positions = self._positions()
        longest = positions and self._encoder.most_symbols(positions - len(self._encoder.before) - len(after))
        return Subject(on, columns, longest, (*self._encoder.notes, *notes))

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
                yield from zip(batch, map(read, logits.float().numpy()), strict=True)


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
