"""The colours of pictures, each with its counterpart in a dark scheme."""

from __future__ import annotations

from dataclasses import dataclass

from synth.base.kinds import Prime

DARK: dict[str, str] = {}


def _colour(light: str, dark: str) -> str:
    DARK[light] = dark
    return light


@dataclass(frozen=True)
class Hue:
    """A colour for lines and text, and its tint for areas. `name` is its class in report.css."""

    name: str
    strong: str
    tint: str


GROUND, INK = _colour("#ffffff", "#161a22"), _colour("#1c2230", "#e6e9f0")
MUTED, RULE = _colour("#5d6678", "#9fa8ba"), _colour("#cfd4de", "#3a4252")
GREY = Hue("grey", _colour("#6b7487", "#8d97ab"), _colour("#f1f3f7", "#212733"))
BLUE = Hue("blue", _colour("#1f66c1", "#74b0ff"), _colour("#e4eefc", "#1a2c47"))
AMBER = Hue("amber", _colour("#a85a00", "#f2b05a"), _colour("#fdf0d9", "#3a2c16"))
VIOLET = Hue("violet", _colour("#7444c4", "#bb9cf7"), _colour("#f1eafc", "#2b2344"))
GREEN = Hue("green", _colour("#16794c", "#63d29b"), _colour("#e0f4e9", "#163326"))
RED = Hue("red", _colour("#c0353a", "#ff8d8f"), _colour("#fce8e8", "#3f1f23"))
PRIME_HUES: dict[Prime, Hue] = {Prime.U1: BLUE, Prime.U2: AMBER, Prime.U3: VIOLET}
