import gc
import json
import os
import tempfile
from dataclasses import dataclass

import pytest

from synth.cli import main
from synth.system.garbage import collecting_rarely
from tests.needs import corpus_folder


def pytest_configure(config):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts compiles the package
    if config.getoption("numprocesses", None):  # the workers fill the cores, so BLAS threads would only wait
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def rare_collections():
    """With PyTorch loaded, Python's default search for garbage takes a tenth of the time."""
    gc.freeze()
    with collecting_rarely():
        yield


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")  # `mktemp` lists all its earlier folders, so it is called once


@pytest.fixture(autouse=True)
def private_home(homes, monkeypatch):
    monkeypatch.setenv("SYNTH_HOME", tempfile.mkdtemp(dir=homes))
    monkeypatch.delenv("SYNTH_BROKER_URL", raising=False)


@pytest.fixture(scope="session")
def corpus():
    return corpus_folder()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `synth` with these arguments in this process."""

    def call(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call
