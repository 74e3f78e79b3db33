"""Text from a pipe as it arrives, its lines, and the Markdown fences around them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from io import BufferedIOBase

from synth.base.errors import InputError
from synth.text.decoding import decode

_BLOCK = 2**16  # bytes read, and characters split into lines, at once
FENCE = re.compile(r"\s*(`{3,}|~{3,})\w*\s*")


def arriving(source: BufferedIOBase, where: str) -> Iterator[str]:
    """Yield the whole lines that have arrived, without waiting for more. UTF-16 and UTF-32 are read whole."""
    pending, line = bytearray(), 1
    while block := source.read1(_BLOCK):
        pending += block
        if b"\n" not in block:
            continue
        if line == 1 and (0 in pending or pending.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))):
            pending += source.read()
            break
        whole = pending[: pending.rindex(b"\n") + 1]
        del pending[: len(whole)]
        yield _utf_8(whole, where, line)
        line += whole.count(b"\n")
    if pending:
        yield decode(bytes(pending), where) if line == 1 else _utf_8(pending, where, line)


def _utf_8(content: bytearray, where: str, first_line: int) -> str:
    try:
        return content.decode("utf-8-sig" if first_line == 1 else "utf-8")
    except UnicodeDecodeError as error:
        line, byte = first_line + error.object.count(b"\n", 0, error.start), error.object[error.start]
        raise InputError(f"{where}, line {line}: the byte 0x{byte:02x} is not UTF-8 text") from error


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
