"""Files, and their bytes as text."""

from __future__ import annotations

import codecs
import os

from synth.base.errors import InputError
from synth.base.limits import Limits

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
    (codecs.BOM_UTF8, "UTF-8"),
)


def decode(content: bytes, where: str) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 bytes, without a byte-order mark. Line ends are kept.

    >>> decode("ab".encode("utf-16"), "the file")
    'ab'
    """
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None) or _unmarked(content)
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{where}, line {line}: the byte 0x{content[error.start]:02x} is not {encoding} text; "
            "save the file as UTF-8"
        ) from error


def _unmarked(content: bytes) -> str:
    """Tell the wide encodings by their zero bytes, which UTF-8 text does not have."""
    head = content[:4096]
    if len(content) % 4 == 0 and head:
        for encoding, top, plane in (("UTF-32-LE", 3, 2), ("UTF-32-BE", 0, 1)):
            if not any(head[top::4]) and max(head[plane::4]) <= 0x10:
                return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(content) % 2 == 0 and 8 * abs(even - odd) > len(head):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def read_bytes(path: str | os.PathLike[str], limits: Limits | None = None) -> bytes:
    """Return a file's content. With `limits`, reading stops just past the limit on a file's size."""
    content = bytearray()
    try:
        with open(path, "rb") as stream:
            while block := stream.read(2**20):
                content += block
                if limits:
                    limits.require("file_bytes", len(content), str(path))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    return bytes(content)


def read_text(path: str | os.PathLike[str], limits: Limits | None = None) -> str:
    """Return a file's text, as `decode` reads it."""
    return decode(read_bytes(path, limits), str(path))
