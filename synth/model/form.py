"""A NoPE transformer (Definition 43) as plain data. Arrays are float32 and hold values of the dtype."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import DTYPES, Encoding, Head, Predict, Profile
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.language.transducer import VERDICT, Output
from synth.model.arithmetic import FORMATS, Format

Tensor = NDArray[np.float32]
ATTENTION_TENSORS = ("W_Q", "W_K", "W_V", "b_Q", "b_K", "b_V", "W_O")


def format_version(at_eos: bool, period: int) -> int:
    """Return the first version of the model folder that holds a model with this output and period."""
    return 3 if period != 1 else 1 if at_eos else 2


class Affine(NamedTuple):
    """The map fl(xW + b), with W of shape in × out."""

    W: Tensor
    b: Tensor


class Norm(NamedTuple):
    """A LayerNorm's gain and bias."""

    w: Tensor
    b: Tensor


@dataclass(frozen=True, eq=False)
class Layer:
    """A core (Definition 11): heads of one kind, `sliding`, `sharp` or `soft`, then an MLP."""

    attention: Head
    W_Q: Tensor  # heads × d_model × d_key
    W_K: Tensor
    W_V: Tensor  # heads × d_model × d_value
    b_Q: Tensor  # heads × d_key
    b_K: Tensor
    b_V: Tensor  # heads × d_value
    W_O: Tensor  # heads × d_value × d_model
    mlp: tuple[Affine, ...] = ()
    ln1: Norm | None = None
    ln2: Norm | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "attention", Head.named(self.attention, "a layer's attention"))

    @property
    def heads(self) -> int:
        return self.W_Q.shape[0]


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that `config.json` and `model.safetensors` hold, and nothing else.

    A model that could not be stored, such as one with a weight that its dtype does not hold, raises
    `InputError`. The model keeps read-only copies of the arrays, so it stays what was checked.
    """

    dtype: str
    profile: Profile
    alphabet: Alphabet
    W_E: Tensor  # tokens × d_model
    layers: tuple[Layer, ...]
    unembed: Affine  # d_model × columns
    layer_norm: bool = False
    output: Output = VERDICT
    W_pos: Tensor | None = None  # period × d_model, if the model has a position embedding that repeats

    @np.errstate(over="ignore", invalid="ignore")  # a value outside the dtype is reported, not warned of
    def __post_init__(self) -> None:
        if self.dtype not in DTYPES:
            raise InputError(f"a model's dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}")
        tensors = _Validator(self.format, self.layer_norm)
        W_E = tensors.checked("embed.W_E", self.W_E, tokens=FIRST_LETTER + len(self.alphabet), d_model=None)
        d_model, columns = W_E.shape[1], len(self.output.names)
        due = {Predict.VERDICT: 1, Predict.NEXT: len(W_E)}.get(self.output.kind, columns)
        if columns != due:
            raise InputError(f"the output {self.output.kind} needs {due} names here, not {columns}")
        checked = {
            "profile": Profile.named(self.profile, "a model's profile"),
            "W_E": W_E,
            "layers": tuple(tensors.layer(f"blocks.{i}", x, d_model) for i, x in enumerate(self.layers)),
            "unembed": Affine(
                tensors.checked("unembed.W_U", self.unembed.W, d_model=d_model, out=columns),
                tensors.checked("unembed.b_U", self.unembed.b, out=columns),
            ),
        }
        if self.W_pos is not None:
            checked["W_pos"] = tensors.checked("embed.W_pos", self.W_pos, period=None, d_model=d_model)
            if len(self.W_pos) < 2:
                raise InputError("embed.W_pos needs at least two rows; a model of period 1 has none")
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def format(self) -> Format:
        return FORMATS[self.dtype]

    @property
    def d_model(self) -> int:
        return self.W_E.shape[1]

    @property
    def period(self) -> int:
        """The number of positions after which the position embedding repeats; 1 if there is none."""
        return 1 if self.W_pos is None else len(self.W_pos)

    @cached_property
    def embeddings(self) -> Tensor:
        """The first residual vector, as period × tokens × d_model: position t reads row t mod period."""
        if self.W_pos is None:
            return self.W_E[np.newaxis]
        with np.errstate(invalid="ignore"):
            table = self.format.fl(np.add(self.W_pos[:, np.newaxis], self.W_E, dtype=np.float64))
        vectors = table.astype(np.float32)
        vectors.flags.writeable = False
        return vectors

    def with_attention(self, kind: str) -> Model:
        """Return the same weights with every sharp or soft head made `kind`. Sliding heads stay."""
        if kind not in (Head.SHARP, Head.SOFT):
            raise InputError(f"attention must be sharp or soft here, not {kind!r}")
        layers = (x if x.attention is Head.SLIDING else replace(x, attention=Head(kind)) for x in self.layers)
        return replace(self, layers=tuple(layers))

    @cached_property
    def parameters(self) -> int:
        """The number of stored values, zeros included."""
        return sum(tensor.size for tensor in self.tensors().values())

    def tensors(self) -> dict[str, Tensor]:
        """Return the tensors under their names in `model.safetensors`."""
        named = {"embed.W_E": self.W_E} | ({} if self.W_pos is None else {"embed.W_pos": self.W_pos})
        for i, layer in enumerate(self.layers):
            named |= {f"blocks.{i}.attn.{name}": getattr(layer, name) for name in ATTENTION_TENSORS}
            for j, affine in enumerate(layer.mlp):
                named |= {f"blocks.{i}.mlp.{j}.W": affine.W, f"blocks.{i}.mlp.{j}.b": affine.b}
            for name, norm in (("ln1", layer.ln1), ("ln2", layer.ln2)):
                if norm is not None:
                    named |= {f"blocks.{i}.{name}.w": norm.w, f"blocks.{i}.{name}.b": norm.b}
        return named | {"unembed.W_U": self.unembed.W, "unembed.b_U": self.unembed.b}


@dataclass(frozen=True)
class _Validator:
    """Checks the shapes and values of a model's tensors. Errors use their names in `model.safetensors`."""

    format: Format
    layer_norm: bool

    def checked(self, name: str, values: NDArray, **axes: int | None) -> Tensor:
        """Return a read-only float32 copy. An axis given as None may have any size."""
        given = np.asarray(values)
        if given.shape != (due := tuple(axes.values())) and (
            given.ndim != len(due) or any(x not in (None, y) for x, y in zip(due, given.shape, strict=True))
        ):
            shape = " × ".join(axis if size is None else f"{axis} ({size})" for axis, size in axes.items())
            raise InputError(f"{name} has the shape {list(given.shape)}, not {shape}")
        tensor = given.astype(np.float32, order="C")
        if given.dtype != self.format.storage:
            changed = self.format.narrow(tensor) != given
            if np.count_nonzero(changed) and (changed := changed & ~np.isnan(tensor)).any():
                raise InputError(f"{name} holds {float(given[changed][0])}, which is no {self.format.name}")
        tensor.flags.writeable = False
        return tensor

    def layer(self, block: str, layer: Layer, d_model: int) -> Layer:
        """Return a layer of checked tensors."""

        def attention(name: str, **axes: int | None) -> Tensor:
            return self.checked(f"{block}.attn.{name}", getattr(layer, name), **axes)

        W_Q = attention("W_Q", heads=None, d_model=d_model, d_key=None)
        heads, _, d_key = W_Q.shape
        W_V = attention("W_V", heads=heads, d_model=d_model, d_value=None)
        d_value = W_V.shape[2]
        return Layer(
            layer.attention,
            W_Q,
            attention("W_K", heads=heads, d_model=d_model, d_key=d_key),
            W_V,
            attention("b_Q", heads=heads, d_key=d_key),
            attention("b_K", heads=heads, d_key=d_key),
            attention("b_V", heads=heads, d_value=d_value),
            attention("W_O", heads=heads, d_value=d_value, d_model=d_model),
            tuple(self._mlp(f"{block}.mlp", layer.mlp, d_model)),
            self._norm(f"{block}.ln1", layer.ln1, d_model),
            self._norm(f"{block}.ln2", layer.ln2, d_model),
        )

    def _mlp(self, name: str, maps: tuple[Affine, ...], d_model: int) -> Iterator[Affine]:
        width = d_model
        for j, (W, b) in enumerate(maps):
            W = self.checked(f"{name}.{j}.W", W, inputs=width, outputs=None if j + 1 < len(maps) else d_model)
            width = W.shape[1]
            yield Affine(W, self.checked(f"{name}.{j}.b", b, outputs=width))

    def _norm(self, name: str, norm: Norm | None, d_model: int) -> Norm | None:
        if (norm is not None) != self.layer_norm:
            found = "missing" if norm is None else "present"
            raise InputError(f"{name} is {found}, but the model's layer_norm is {self.layer_norm}")
        if norm is None:
            return None
        w, b = (self.checked(f"{name}.{part}", getattr(norm, part), d_model=d_model) for part in "wb")
        return Norm(w, b)


@dataclass(frozen=True)
class Slot:
    """What one residual coordinate means from stage `first` to stage `last`, both included.

    Stage 0 is the embedding, 2i + 1 follows layer i's attention and 2i + 2 its MLP. A coordinate is
    reused, so it has several slots; where it has none it holds 0. `wire` is the cascade's wire whose
    value the slot holds, or None for a gadget's own workings. Where those stand for a counter, a flip-flop
    or an input, `part` is its id and `encoding` says how.
    """

    index: int
    name: str
    first: int
    last: int
    wire: str | None = None
    encoding: Encoding | None = None
    part: str | None = None
    offset: int = 0  # of a running sum

    def __post_init__(self) -> None:
        if self.encoding is not None:
            object.__setattr__(self, "encoding", Encoding.named(self.encoding, "a slot's encoding"))

    def to_json(self) -> dict[str, Any]:
        """Return the slot's entry in `cascade.json`."""
        encoded = ("encoding", "part", "offset")
        return {key: value for key, value in vars(self).items() if self.encoding or key not in encoded}

    def fits(self, model: Model) -> bool:
        """Return whether the slot has a name, and lies within the model's coordinates and stages."""
        numbers = (self.index, self.first, self.last, self.offset)
        if not isinstance(self.name, str) or any(type(number) is not int for number in numbers):
            return False
        return 0 <= self.index < model.d_model and 0 <= self.first <= self.last <= 2 * len(model.layers)
