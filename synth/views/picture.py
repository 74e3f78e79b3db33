"""The former name of `canvas`."""

from synth.views.canvas import Canvas, Picture

__all__ = ["Canvas", "Picture"]
