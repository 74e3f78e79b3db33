"""The formats of automaton files, by the names that `--format` takes."""

from __future__ import annotations

from synth.base.kinds import Kind


class FileFormat(Kind):
    """A syntax, or one tool's dialect of it."""

    JSON = "json"
    JFLAP = "jflap"
    TABLE = "table"  # a transition table: CSV, TSV, Markdown or aligned text
    DOT = "dot"
    GUARDS = "guards"  # DOT whose labels are Boolean formulas
    BRICS = "brics"  # DOT by dk.brics.automaton
    MONA = "mona"  # MONA's text, or its DOT
    ATT = "att"
    OPENFST = "openfst"
    FOMA = "foma"
    HFST = "hfst"
    PYFOMA = "pyfoma"


_ALIASES = dict.fromkeys(("csv", "tsv", "markdown", "md"), FileFormat.TABLE)
_ALIASES |= {"jff": FileFormat.JFLAP, "gv": FileFormat.DOT, "ltlf2dfa": FileFormat.GUARDS}


def format_named(name: object) -> FileFormat:
    """Return the format with this name or usual suffix, in any case, or raise `InputError`."""
    name = name.lower() if isinstance(name, str) else name
    return _ALIASES.get(str(name)) or FileFormat.named(name, "--format")
