"""Files, and their bytes as text."""

from __future__ import annotations

import json
import os

from synth.base.errors import InputError
from synth.base.limits import Limits


def decode(content: bytes, where: str) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 bytes, without a byte-order mark. Line ends are kept.

    >>> decode("ab".encode("utf-16"), "the file")
    'ab'
    """
    try:
        return content.decode(json.detect_encoding(content)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise not_text(error, where) from error


def not_text(error: UnicodeDecodeError, where: str, first_line: int = 1) -> InputError:
    """Return the error for a file in another encoding, which says how to save it."""
    line = first_line + error.object[: error.start].decode(error.encoding, "replace").count("\n")
    return InputError(
        f"{where}, line {line}: the byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} "
        "text; save the file as UTF-8 (in Excel, as CSV UTF-8)"
    )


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
