"""Where the user's catalog, stored results and local jobs are kept."""

from __future__ import annotations

import os
from pathlib import Path


def synth_home() -> Path:
    """Return `SYNTH_HOME`, or `~/.nope-synth` where it is not set. The folder may not exist yet."""
    return Path(os.environ.get("SYNTH_HOME") or "~/.nope-synth").expanduser()
