"""What some tests need beyond the package. A user who lacks it gets a skip; CI gets a failure."""

import importlib
import os
import shutil
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("SYNTH_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(f"needs the Python package {name}")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(f"needs {names[0]} on PATH")


def corpus_folder():
    folder = os.environ.get("SYNTH_CORPUS")
    if not folder or not Path(folder, "papers.json").exists():
        missing("needs the corpus of public languages; set SYNTH_CORPUS to its folder")
    return Path(folder).resolve()
