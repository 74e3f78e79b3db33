"""Reads pictures and pages back, as a person would: from their shapes and text alone."""

import re
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import synth

SVG = "{http://www.w3.org/2000/svg}"


def language(text):
    """A pattern, or a catalog entry after an @."""
    return synth.to_dfa(
        synth.LanguageSpec(name=text[1:]) if text.startswith("@") else synth.LanguageSpec(regex=text)
    )


@cache
def compiled(text, **options):
    return synth.compile(language(text), reuse=False, **options)


def shapes(picture, kind):
    return list(ElementTree.fromstring(picture.svg.encode()).iter(SVG + kind))


def texts(picture):
    return [text.text for text in shapes(picture, "text")]


def points(path):
    return [complex(float(x), float(y)) for x, y in re.findall(r"([-\d.]+),([-\d.]+)", path.get("d"))]


def along(path):
    """Return points all along a path of cubic pieces."""
    controls = points(path)
    return [
        (1 - t) ** 3 * a + 3 * t * (1 - t) ** 2 * b + 3 * t * t * (1 - t) * c + t**3 * d
        for a, b, c, d in (controls[at : at + 4] for at in range(0, len(controls) - 1, 3))
        for t in (step / 12 for step in range(13))
    ]


def table_rows(html):
    """Return the first trace's rows as {name: cells}, with None for a blank cell."""
    grid = ElementTree.fromstring(re.search(r'class="trace".*?(<table>.*?</table>)', html)[1])
    rows = (["".join(cell.itertext()) or None for cell in row] for row in grid.iter("tr"))
    return {name: cells for name, *cells in rows}


class Page(HTMLParser):
    """A page's elements, the names of their attributes, and its text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data
