"""Text from a pipe as it arrives, its lines, and the Markdown fences around them."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from io import BufferedIOBase

from synth.text.decoding import not_text

_BLOCK = 2**16  # bytes read, and characters split into lines, at once
FENCE = re.compile(r"\s*(`{3,}|~{3,})\w*\s*")


def arriving(source: BufferedIOBase, where: str) -> Iterator[str]:
    """Yield the whole lines that have arrived, without waiting for more."""
    block = source.read1(_BLOCK)
    block += b"" if b"\n" in block else source.readline()
    decoder = codecs.getincrementaldecoder(json.detect_encoding(block.ljust(4)))()
    pending: list[str] = []
    line = 1
    while block or pending:
        try:
            whole, end, rest = decoder.decode(block, final=not block).rpartition("\n")
        except UnicodeDecodeError as error:
            raise not_text(error, where, line) from error
        if end or not block:
            if text := "".join([*pending, whole, end]):
                yield text
            pending, line = [], line + text.count("\n")
        if block:
            pending.append(rest)
            block = source.read1(_BLOCK)


def split_lines(text: str, end: str) -> Iterator[str]:
    """Yield the lines without holding them all. A last line needs no end."""
    start = 0
    while start < len(text):
        stop = text.find(end, start + _BLOCK)
        if stop < 0:
            stop = len(text) - len(end) * text.endswith(end)
        yield from text[start:stop].split(end)
        start = stop + len(end)


class Fences:
    """Follows the code fences of a Markdown text, from one piece of it to the next."""

    def __init__(self) -> None:
        self._inside = False

    def inside(self, lines: Iterable[str]) -> Iterator[str | None]:
        """Yield each line that lies between two fences, and None for any other."""
        for line in lines:
            is_fence = FENCE.fullmatch(line) is not None
            self._inside ^= is_fence
            yield line if self._inside and not is_fence else None
