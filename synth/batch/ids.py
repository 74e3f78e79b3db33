"""Which ids may name a model folder. An id is used as it stands or refused, and never rewritten."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from synth.batch.inputs import Item

RESULTS = "results.jsonl"
_LONGEST = 255  # bytes in a file name


def refusal(name: str | int) -> str | None:
    """Return why an id cannot name a folder inside the output folder, or None if it can.

    >>> refusal("(aa)*"), refusal("../up")
    (None, 'it holds a slash')
    """
    text = str(name)
    if "/" in text or "\\" in text:
        return "it holds a slash"
    if not text.strip():
        return "it is blank"
    if text.startswith("."):
        return "it starts with a dot"
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        return "it holds a control character or half of a surrogate pair"
    if len(text.encode()) > _LONGEST:
        return f"it is longer than {_LONGEST} bytes"
    if text.casefold() == RESULTS:
        return "the batch's own file has that name"
    return None


def claim_folders(items: Iterable[Item], folds_case: bool) -> list[tuple[Item, bool]]:
    """Return each item with whether the folder of its id is its own. The others get an error.

    The first to use an id keeps it. `folds_case` says that the file system takes `A` and `a` for one name.
    """
    owners: dict[str, Item] = {}
    claims = []
    for item in items:
        name = unicodedata.normalize("NFC", str(item.id))
        name = name.casefold() if folds_case else name
        problem = refusal(item.id)
        if problem is None and name in owners:
            first = owners[name]
            alike = "" if str(first.id) == str(item.id) else f", as {first.id}"
            problem = f"{first.place or 'an earlier input'} has taken it{alike}"
        if problem is None:
            owners[name] = item
        elif item.error is None:
            shown = json.dumps(item.id, ensure_ascii=False)[:80]
            error = f"{item.place or 'an input'}: the id {shown} cannot name a folder: {problem}"
            item = replace(item, spec=None, error=error)
        claims.append((item, problem is None))
    return claims
