"""Pictures as SVG, and the canvas on which they are drawn.

Colours are plain attributes, which every editor reads. A style sheet swaps them where a dark scheme
is preferred, and a picture has its own ground, so it can be read on a page of either kind.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from synth.system.atomic import write_file
from synth.views.font import SMALL, Font
from synth.views.markup import Markup, join, number, scrolling, tag
from synth.views.palette import DARK, GROUND, RED

_LEAST_FRAME = 520
_CLASS, _NAMESPACE = "synth-picture", "http://www.w3.org/2000/svg"
_SANS = "Helvetica,Arial,'Liberation Sans',sans-serif"
_MONO = "Menlo,Consolas,'DejaVu Sans Mono',monospace"
_MARGIN = 18
_SWAPS = "".join(
    f'.synth-picture [{key}="{light}"]{{{key}:{dark}}}'
    for light, dark in DARK.items()
    for key in ("fill", "stroke")
)
# A word is a sequence of symbols: one in Hebrew or Arabic letters must not be turned round.
_STYLE = Markup(
    ".synth-picture text{unicode-bidi:bidi-override;direction:ltr}"
    ".synth-picture text.prose{unicode-bidi:plaintext}"
    f"@media screen and (prefers-color-scheme:dark){{{_SWAPS}}}"
)


@dataclass(frozen=True)
class Picture:
    """A drawing that saves as SVG and shows in Jupyter. `caption` says how to read it.

    `marks` maps the CSS class of each marked circle, such as a DFA's state, to the circle's centre.
    """

    title: str
    caption: str
    width: float
    height: float
    shapes: Markup = field(repr=False)
    marks: Mapping[str, complex] = field(default_factory=dict, repr=False, compare=False)

    @property
    def svg(self) -> str:
        """The picture as a whole SVG document, which may also stand inside HTML."""
        return tag(
            "svg",
            tag("title", self.title),
            tag("desc", self.caption),
            tag("style", _STYLE),
            tag("rect", width=self.width, height=self.height, rx=10, fill=GROUND),
            self.shapes,
            xmlns=_NAMESPACE,
            class_=_CLASS,
            role="img",
            viewBox=f"0 0 {number(self.width)} {number(self.height)}",
            width=self.width,
            height=self.height,
            font_family=_SANS,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as an SVG file."""
        write_file(path, f"{self.svg}\n".encode())

    def _repr_svg_(self) -> str:
        return str.__str__(self.svg)


class Canvas:
    """Collects shapes and grows to hold them. A point is a complex number, with y downwards."""

    def __init__(self) -> None:
        self._shapes: list[Markup] = []
        self._corners: list[complex] = []
        self._marks: dict[str, complex] = {}

    def add(self, shape: Markup, *corners: complex) -> None:
        """Add a shape that lies within these points."""
        self._shapes.append(shape)
        self._corners += corners

    def text(self, at: complex, text: str, font: Font, anchor: str = "start", hint: str = "") -> None:
        """Write a line whose middle height is at `at`. `hint` shows under the pointer."""
        width = font.width(text)
        left = at - width * {"start": 0, "middle": 0.5, "end": 1}[anchor]
        shape = tag(
            "text",
            text,
            tag("title", hint) if hint and hint != text else None,
            x=at.real,
            y=at.imag + font.size * 0.35,
            font_size=font.size,
            fill=font.colour,
            font_family=_MONO if font.mono else None,
            font_weight="bold" if font.bold else None,
            class_="prose" if font.prose else None,
            text_anchor=None if anchor == "start" else anchor,
        )
        self.add(shape, left - 0.6j * font.size, left + width + 0.6j * font.size)

    def box(
        self, at: complex, size: complex, fill: str, stroke: str | None = None, radius: float = 0
    ) -> None:
        """Draw a rectangle from its top left corner."""
        place = {"x": at.real, "y": at.imag, "width": size.real, "height": size.imag}
        self.add(tag("rect", **place, rx=radius or None, fill=fill, stroke=stroke), at, at + size)

    def circle(self, at: complex, radius: float, fill: str, stroke: str, mark: str | None = None) -> None:
        """Draw a circle round its centre. `mark` is a class by which a page's style sheet can find it."""
        place = {"cx": at.real, "cy": at.imag, "r": radius}
        shape = tag("circle", **place, fill=fill, stroke=stroke, stroke_width=1.5, class_=mark)
        self.add(shape, at - radius * (1 + 1j), at + radius * (1 + 1j))
        if mark:
            self._marks[mark] = at

    def line(self, start: complex, end: complex, colour: str, *, arrow: bool = False) -> None:
        """Draw a straight line."""
        self.curve([start, start, (start + end) / 2, end], colour, arrow=arrow)

    def curve(self, points: Sequence[complex], colour: str, *, arrow: bool = False) -> None:
        """Draw cubic Bézier pieces: a start, then two controls and an end for each."""
        *way, end = points
        if arrow:
            along = (end - way[-1]) / abs(end - way[-1])
            head = [end, end - along * (9 + 3.6j), end - along * (9 - 3.6j)]
            self.add(tag("path", d=f"M{_spelled(head)}Z", fill=colour), *head)
            end, way[-1] = end - along * 8, way[-1] - along * 4
        path = f"M{_spelled(way[:1])}C{_spelled([*way[1:], end])}"
        self.add(tag("path", d=path, fill="none", stroke=colour, stroke_width=1.3), *points[::3])

    def paste(self, at: complex, picture: Picture) -> None:
        """Draw another picture from its top left corner."""
        self.add(_moved(picture.shapes, at), at, at + complex(picture.width, picture.height))
        self._marks |= {mark: at + centre for mark, centre in picture.marks.items()}

    def picture(self, title: str, caption: str, margin: float = _MARGIN) -> Picture:
        """Return what has been drawn, with a margin."""
        xs, ys = [p.real for p in self._corners], [p.imag for p in self._corners]
        shift = complex(margin - min(xs), margin - min(ys))
        width, height = (round(max(along) - min(along) + 2 * margin) for along in (xs, ys))
        marks = {mark: centre + shift for mark, centre in self._marks.items()}
        return Picture(title, caption, width, height, _moved(join(self._shapes), shift), marks)


def _spelled(points: Sequence[complex]) -> str:
    return " ".join(f"{number(point.real)},{number(point.imag)}" for point in points)


def _moved(shapes: Markup, by: complex) -> Markup:
    return tag("g", shapes, transform=f"translate({_spelled([by])})")


def figure(picture: Picture) -> Markup:
    """Return a picture with its caption. It scrolls where it does not fit, so that its text never shrinks."""
    width = f"{number(picture.width)}px"
    sized = tag("div", Markup(picture.svg), style=f"min-width:{width}")
    return tag("figure", scrolling(sized, width), tag("figcaption", picture.caption))


def stacked(title: str, pictures: Sequence[Picture]) -> Picture:
    """Return pictures one above the other, with all their captions."""
    canvas, top = Canvas(), 0.0
    for picture in pictures:
        canvas.paste(complex(-picture.width / 2, top), picture)
        top += picture.height
    return canvas.picture(title, " ".join(picture.caption for picture in pictures), margin=0)


def framed(picture: Picture, heading: str, subject: str, warning: str = "") -> Picture:
    """Return a picture that can stand alone: under its heading, subject and any warning, with its caption."""
    canvas, room = Canvas(), max(picture.width - 2 * _MARGIN, _LEAST_FRAME)
    top = 0.0

    def write(text: str, font: Font, most: int) -> None:
        nonlocal top
        for line in font.wrap(text, room, most) if text else ():
            canvas.text(complex(0, top + font.size * 0.7), line, font, "middle")
            top += font.size * 1.4

    write(heading, Font(18, mono=True, bold=True, prose=True), 3)
    write(f"{picture.title}. {subject}", Font(12.5), 6)
    write(warning, Font(14, RED.strong, bold=True), 4)
    canvas.paste(complex(-picture.width / 2, top), picture)
    top += picture.height
    write(picture.caption, SMALL, 20)
    return canvas.picture(picture.title, f"{warning} {picture.caption}".lstrip())


def is_picture_file(path: str | os.PathLike[str]) -> bool:
    """Return whether a file is an SVG that `Picture.save` wrote."""
    try:
        with open(path, "rb") as file:
            return file.read(200).startswith(f'<svg xmlns="{_NAMESPACE}" class="{_CLASS}"'.encode())
    except OSError:
        return False
