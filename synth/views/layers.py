"""What each layer of a model does, in sentences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import assert_never

from synth.base.kinds import Predict, Prime
from synth.cascade.form import Cascade, Level
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.text.wording import counted
from synth.views.cascade import layer_spans
from synth.views.conditions import Condition, Conditions, memory_of
from synth.views.markup import Content, Markup, folded, join, tag
from synth.views.meanings import state_meanings
from synth.views.palette import PRIME_HUES

_UNFOLDED_LEVELS, _MOST_LEVELS, _MOST_PARTS = 8, 200, 6


def layers_section(cascade: Cascade, model: Model, dfa: Transducer) -> Iterator[Content]:
    """Yield a passage for the input, for each level's layers and for the output."""
    narrator, spans = _Narrator(cascade, dfa), layer_spans(cascade, model.profile)
    memory = cascade.remembers if cascade.levels else ""
    yield tag("p", _input(model), memory and f" Its layers work out {memory}.")
    passages = [narrator.level(*level) for level in zip(cascade.levels[:_MOST_LEVELS], spans, strict=False)]
    yield from passages[:_UNFOLDED_LEVELS]
    if later := spans[_UNFOLDED_LEVELS:_MOST_LEVELS]:
        cut = f" (of {spans[-1].stop:,}; cascade.json has all)" if len(spans) > _MOST_LEVELS else ""
        yield folded(f"Layers {later[0][0]} to {later[-1][-1]}{cut}", passages[_UNFOLDED_LEVELS:])
    yield narrator.output()


def bare_layers_section(model: Model) -> Iterator[Content]:
    """Yield what can be said of layers that no cascade explains: their heads, and their MLP's size."""
    yield tag("p", _input(model), " Nothing is known here of what its layers compute.")
    for number, layer in enumerate(model.layers[:_MOST_LEVELS]):
        units = sum(len(affine.b) for affine in layer.mlp[:-1])
        mlp = f"an MLP with {counted(units, 'hidden unit')}" if layer.mlp else "no MLP"
        heads = counted(layer.heads, f"{layer.attention} head")
        yield tag("p", tag("b", f"Layer {number}"), f" has {heads} and {mlp}.")
    yield tag("p", tag("b", "The output"), f" is read {_reading(model.output.kind)}.")


def _input(model: Model) -> str:
    tokens = "bos, then a token for each symbol" + ", then eos" * model.output.at_eos
    if model.period == 1:
        return f"The model reads {tokens}. It is never told a token's position."
    return f"The model reads {tokens}. Of a token's position it is told only the position mod {model.period}."


class _Narrator:
    """Describes a cascade from the input up, and names every wire before a rule first uses it."""

    def __init__(self, cascade: Cascade, dfa: Transducer) -> None:
        self._kind, self._conditions = cascade.output.kind, Conditions(cascade)
        self._meanings = state_meanings(cascade, dfa)
        self._unnamed = {x.id: x.name for x in (*cascade.wires(), *cascade.counters)}

    def level(self, level: Level, layers: range) -> Markup:
        parts, hue = memory_of(level), PRIME_HUES[level.prime]
        rules = {part.id: self._conditions.of(part) for part in parts[:_MOST_PARTS]}
        listed = [
            tag(
                "li",
                (tag("code", id, class_=hue.name), f" {self._unnamed.pop(id)}"),
                tag("small", "; ".join(rule.text for rule in its_rules)),
                tag("small", self._meanings[id]) if id in self._meanings else None,
            )
            for id, its_rules in rules.items()
        ]
        listed += [tag("li", f"and {len(parts) - len(rules):,} more")] * (len(parts) > len(rules))
        preparing = (
            tag(
                "p",
                tag("b", f"Layer {layer}"),
                f" prepares layer {layer + 1}: it counts how often each of that layer's bits has been turned "
                "on and off.",
            )
            for layer in layers[:-1]
        )
        works = [f"keeps {counted(len(level.counters), 'count')} of earlier tokens"] if level.counters else []
        works += [_work(level.prime, len(level.components))] if level.components else []
        keeping = tag("p", tag("b", f"Layer {layers[-1]}"), f" {', and '.join(works)}:")
        inputs = self._naming(rule for its_rules in rules.values() for rule in its_rules)
        return tag("div", inputs, preparing, keeping, tag("ul", listed), class_=f"level {hue.name}")

    def output(self) -> Markup:
        rules = [self._conditions.verdict()] if self._kind is Predict.VERDICT else []
        reading = join(f" is read {_reading(self._kind)}", (f": {rule.text}" for rule in rules), ".")
        return join(self._naming(rules), tag("p", tag("b", "The output"), reading))

    def _naming(self, rules: Iterable[Condition]) -> Markup | None:
        """Return the names of the wires that these rules are the first to mention."""
        mentioned = frozenset[str]().union(*(rule.mentions for rule in rules))
        new = [id for id in self._unnamed if id in mentioned]
        names = [tag("li", tag("code", id, class_="grey"), f" {self._unnamed.pop(id)}") for id in new]
        return tag("div", "The next rules also use:", tag("ul", names), class_="aside") if new else None


def _work(prime: Prime, parts: int) -> str:
    bits = counted(parts, "bit")
    match prime:
        case Prime.U1:
            return f"looks one token back, and copies {bits} from there"
        case Prime.U2:
            return f"notes whether something has ever happened, in {bits} that can only turn on"
        case Prime.U3:
            return f"remembers which came last, a token that sets or one that clears, for {bits}"
        case _:
            assert_never(prime)


def _reading(kind: Predict) -> str:
    everywhere = "at bos and after every symbol:"
    match kind:
        case Predict.VERDICT:
            return "at eos"
        case Predict.NEXT:
            return f"{everywhere} the symbols that can come next, and eos if the word can end there"
        case Predict.STATE:
            return f"{everywhere} the DFA's state, by a name that ends in its number"
        case Predict.LABELS:
            return f"{everywhere} the label that the machine gives there"
        case _:
            assert_never(kind)
