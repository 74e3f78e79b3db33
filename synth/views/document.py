"""A report as users get it: one page that needs no network, and its pictures."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from synth.base.errors import InputError
from synth.base.version import __version__
from synth.system.atomic import write_file, write_folder
from synth.views.canvas import Picture, is_picture_file
from synth.views.glossary import Glossary
from synth.views.markup import Content, Markup, join, tag

PICTURE_NAMES = ("dfa", "egg-box", "classes", "cascade", "trace", "overview")
_PAPER = "A Compositional Theory of Causally Masked Transformers"
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    '<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src 'unsafe-inline';"
    'img-src data:">'
    "<style>body{margin:0}@media screen and (prefers-color-scheme:dark){body{background:#161a22}}</style>"
)


@dataclass(frozen=True)
class Report:
    """A page about a language, which shows in Jupyter. `pictures` holds its drawings by name."""

    title: str
    pictures: Mapping[str, Picture] = field(repr=False)
    _article: Markup = field(repr=False)

    @property
    def html(self) -> str:
        """The whole page."""
        head = tag("head", _HEAD, tag("title", self.title))
        return f"<!doctype html>\n{tag('html', head, tag('body', self._article), lang='en')}\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        write_file(path, self.html.encode())

    def save_pictures(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write each picture into a folder as NAME.svg, and return the files' names.

        Pictures that another report left there, and that this one lacks, are removed.
        """
        content = {f"{name}.svg": f"{picture.svg}\n".encode() for name, picture in self.pictures.items()}
        write_folder(folder, content)
        lacking = (Path(folder, f"{name}.svg") for name in PICTURE_NAMES if name not in self.pictures)
        for stale in filter(is_picture_file, lacking):
            try:
                stale.unlink()
            except OSError as error:
                raise InputError(f"cannot remove {stale}, of another report: {error.strerror}") from error
        return list(content)

    def _repr_html_(self) -> str:
        return str.__str__(self._article)


def article(heading: str, header: Iterable[Content], sections: Mapping[str, Iterable[Content]]) -> Markup:
    """Return a report's body, with every term explained after the first passage that uses it."""
    glossary = Glossary()
    return tag(
        "article",
        tag("style", Markup(files(__package__).joinpath("report.css").read_text("utf-8"))),
        tag("header", tag("h1", heading), glossary.explaining(header), glossary.meanings(join(heading))),
        (tag("section", tag("h2", text), glossary.explaining(body)) for text, body in sections.items()),
        tag("footer", f"Made by nope-synth {__version__}, after “{_PAPER}”."),
        class_="synth-report",
    )
