"""The simulator: against full attention matrices, on growing input, as a stream, and past saturation."""

from __future__ import annotations

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from benchmarks.measure import SYNTH, Row, Usage, run_process, time_calls
from synth.base.options import Options
from synth.driver.pipeline import compile_task
from synth.driver.result import Compiled
from synth.driver.task import Task
from synth.language import read_pattern
from synth.model.form import Model
from synth.runner.simulator import Simulator, run
from synth.runner.stream import Stream

_DEPTH = 4
_DYCK = "(a" * _DEPTH + "b)*" * _DEPTH
_LINE = 100  # letters in each word of a list
_WINDOW = 1000  # symbols of a stream that are timed together


def rows() -> Iterator[Row]:
    """Yield this group's comparisons."""
    dyck = compile_task(Task(read_pattern(_DYCK).dfa))
    yield from _growing_input(dyck)
    yield from _streams(dyck)
    yield _saturated_float32()
    yield _against_pytorch(dyck)


def _dyck_word(length: int, rng: random.Random) -> str:
    """Return an accepted word of an even length, by a random walk over the depths."""
    depth, word = 0, []
    for left in range(length, 0, -1):
        opens = depth == 0 or (depth < min(_DEPTH, left) and rng.random() < 0.5)
        word.append("a" if opens else "b")
        depth += 1 if opens else -1
    return "".join(word)


def _against_pytorch(dyck: Compiled) -> Row:
    word = _dyck_word(4096, random.Random(0))
    dense = _full_attention(dyck.model)
    tokens = [0, *(2 + letter for letter in dyck.model.alphabet.encode(word) or ()), 1]
    if run(dyck.model, [word, word + "a"]) != [True, False]:
        raise AssertionError("the simulator is wrong")
    ours, theirs = time_calls(lambda: run(dyck.model, [word]), lambda: dense(tokens), repeats=5)
    work = f"Dyck depth {_DEPTH} on 4,096 letters"
    return Row(work, "PyTorch, full attention matrices", ours, theirs, at_most=1 / 20)


def _full_attention(model: Model) -> Callable[[list[int]], float]:
    """The same weights, run the usual way in float32. Its sums round otherwise, so only its time counts."""
    import torch

    weights = {name: torch.from_numpy(tensor.copy()) for name, tensor in model.tensors().items()}

    def logit(tokens: list[int]) -> float:
        x = weights["embed.W_E"][tokens]
        hidden_from = torch.full((len(tokens), len(tokens)), -torch.inf).triu()
        for i, layer in enumerate(model.layers):
            block = {
                name.split(".", 2)[2]: w for name, w in weights.items() if name.startswith(f"blocks.{i}.")
            }
            q, k, v = (x @ block[f"attn.W_{part}"] + block[f"attn.b_{part}"][:, None] for part in "QKV")
            heads = torch.softmax(torch.baddbmm(hidden_from, q, k.mT), dim=-1) @ v
            heads[:, 0] = 0  # the first position reads nothing
            hidden = x = x + (heads @ block["attn.W_O"]).sum(dim=0)
            for j in range(len(layer.mlp)):
                hidden = (hidden.relu() if j else hidden) @ block[f"mlp.{j}.W"] + block[f"mlp.{j}.b"]
            x = x + hidden if layer.mlp else x
        return float(x[-1] @ weights["unembed.W_U"] + weights["unembed.b_U"])

    return logit


def _growing_input(dyck: Compiled) -> Iterator[Row]:
    rng = random.Random(1)
    shapes = {
        f"words of {_LINE}": "".join(_dyck_word(_LINE, rng) + "\n" for _ in range(10**6 // _LINE)),
        "one word": _dyck_word(10**6, rng),
    }
    with tempfile.TemporaryDirectory() as folder:
        dyck.save(Path(folder, "model"))
        for shape, million in shapes.items():
            small, large = (_run_file(Path(folder), million * times) for times in (1, 10))
            work = f"synth run --words on 10 million letters, {shape}"
            yield Row(work, "1 million", large.seconds, small.seconds, at_most=11)
            # Reading holds the input twice, as bytes and as text.
            beyond = (usage.megabytes - 2 * size for usage, size in ((large, 10), (small, 1)))
            yield Row(f"{work}: memory less the input", "1 million", next(beyond), next(beyond), "MB", 1.1)


def _run_file(folder: Path, text: str) -> Usage:
    (folder / "words.txt").write_text(text)
    usage = run_process([*SYNTH, "run", folder / "model", "--words", folder / "words.txt"])
    if usage.output.split() != ["accept"] * len(text.split()):
        raise AssertionError("the simulator is wrong")
    return usage


def _streams(dyck: Compiled) -> Iterator[Row]:
    """Time the thousand symbols that follow a stream's thousandth, and those that follow its millionth.

    The verdict is read after every symbol. Each figure is the least of three streams.
    """
    flip_flop = compile_task(Task(read_pattern("[abc]*ac*").dfa))
    rng = random.Random(3)
    words = _dyck_word(10**6 + _WINDOW, rng), "".join(rng.choices("abc", k=10**6 + _WINDOW))
    for name, compiled, word in zip(
        (f"Dyck depth {_DEPTH}", "[abc]*ac*"), (dyck, flip_flop), words, strict=True
    ):
        early, late = map(min, zip(*(_microseconds_a_symbol(compiled, word) for _ in range(3)), strict=True))
        yield Row(f"a stream's millionth symbol, {name}", "its thousandth", late, early, "µs", at_most=1.25)


def _microseconds_a_symbol(compiled: Compiled, word: str) -> tuple[float, float]:
    stream, times, fed = Stream(compiled.model), [], 0
    for place in (10**3, 10**6):
        for symbol in word[fed:place]:
            stream.feed(symbol)
        fed, start = place + _WINDOW, time.process_time()
        verdicts = [stream.feed(symbol).accepted for symbol in word[place:fed]]
        times.append((time.process_time() - start) / _WINDOW * 1e6)
        if verdicts[-1] != compiled.dfa.accepts(word[:fed]):
            raise AssertionError("the stream is wrong")
    return times[0], times[1]


def _saturated_float32() -> Row:
    """Check every prefix of a word that takes a flip-flop's counter across its whole range."""
    flip_flop = compile_task(Task(read_pattern("[abc]*ac*").dfa, Options(dtype="float32")))
    simulator, rng = Simulator(flip_flop.model), random.Random(2)
    steps = flip_flop.report["check"]["repeats_to_saturate"] + 1000
    # Which of a and b raises the counter is the compiler's choice, so the word tries both.
    word = "".join(letter * steps + "".join(rng.choices("abc", k=1000)) for letter in "ab")
    start = time.perf_counter()
    simulator.prefixes(word[: len(word) // 32])
    middle = time.perf_counter()
    verdicts = simulator.prefixes(word)
    end = time.perf_counter()
    states = accumulate(
        word, lambda accepted, letter: letter == "a" or (accepted and letter == "c"), initial=False
    )
    if not np.array_equal(verdicts, np.fromiter(states, dtype=bool)):
        raise AssertionError("the float32 model is wrong past saturation")
    work = f"float32 soft model, right on every prefix of {len(word):,} letters"
    return Row(work, "a 32nd of that word", end - middle, middle - start)
