"""What each layer of a model does, in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from synth.base.kinds import Predict, Prime
from synth.cascade.form import Level
from synth.driver.result import Compiled
from synth.views.cascade import layer_spans
from synth.views.conditions import Conditions, memory_of
from synth.views.constructions import remembered
from synth.views.markup import Content, Markup, count, folded, join, tag
from synth.views.palette import PRIME_HUES

_UNFOLDED_LEVELS, _MOST_LEVELS, _MOST_PARTS = 8, 200, 5


def layers_section(compiled: Compiled) -> Iterator[Content]:
    """Yield a passage for the input, for each level's layers and for the output."""
    cascade, output = compiled.cascade, compiled.model.output
    conditions, spans = Conditions(cascade), layer_spans(cascade, compiled.model.profile)
    tokens = "bos, then a token for each symbol" + ", then eos" * output.at_eos
    memory = remembered(cascade.construction) if cascade.levels else None
    yield tag(
        "p",
        f"The model reads {tokens}. It is never told a token's position.",
        memory and f" Its layers work out {memory}.",
    )
    passages = [
        _level(level, layers, conditions)
        for level, layers in zip(cascade.levels[:_MOST_LEVELS], spans, strict=False)
    ]
    yield from passages[:_UNFOLDED_LEVELS]
    if later := spans[_UNFOLDED_LEVELS:_MOST_LEVELS]:
        cut = f" (of {spans[-1].stop:,}; cascade.json has all)" if len(spans) > _MOST_LEVELS else ""
        yield folded(f"Layers {later[0][0]} to {later[-1][-1]}{cut}", passages[_UNFOLDED_LEVELS:])
    yield tag("p", tag("b", "The output"), " ", _output(output.kind, conditions))


def _level(level: Level, layers: range, conditions: Conditions) -> Markup:
    parts, hue = memory_of(level), PRIME_HUES[level.prime]
    listed = [
        tag("li", tag("code", x.id, class_=hue.name), f" {x.name}", tag("small", "; ".join(conditions.of(x))))
        for x in parts[:_MOST_PARTS]
    ]
    if len(parts) > _MOST_PARTS:
        listed.append(tag("li", f"and {len(parts) - _MOST_PARTS:,} more"))
    preparing = (
        tag(
            "p",
            tag("b", f"Layer {layer}"),
            f" prepares layer {layer + 1}: it counts how often each of that layer's bits has been turned on "
            "and off.",
        )
        for layer in layers[:-1]
    )
    works = [f"keeps {count(len(level.counters), 'count')} of earlier tokens"] if level.counters else []
    works += [_work(level.prime, len(level.components))] if level.components else []
    keeping = tag("p", tag("b", f"Layer {layers[-1]}"), f" {', and '.join(works)}:")
    return tag("div", preparing, keeping, tag("ul", listed), class_=f"level {hue.name}")


def _work(prime: Prime, parts: int) -> str:
    match prime:
        case Prime.U1:
            return f"looks one token back, and copies {count(parts, 'bit')} from there"
        case Prime.U2:
            return (
                f"notes whether something has ever happened, in {count(parts, 'bit')} that can only turn on"
            )
        case Prime.U3:
            return (
                f"remembers which came last, a token that sets or one that clears, for {count(parts, 'bit')}"
            )
        case _:
            assert_never(prime)


def _output(kind: Predict, conditions: Conditions) -> Markup:
    reading = "is read at bos and after every symbol, from the token and the memory above:"
    match kind:
        case Predict.VERDICT:
            return join(f"is read at eos: {conditions.verdict()}.")
        case Predict.NEXT:
            return join(reading, " the symbols that can come next, and eos if the word can end there.")
        case Predict.STATE:
            return join(reading, " the DFA's state, as q0 for state 0, and so on.")
        case Predict.LABELS:
            return join(reading, " the label that the machine gives there.")
        case _:
            assert_never(kind)
