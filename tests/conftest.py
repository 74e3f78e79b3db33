import json
import os
from dataclasses import dataclass

import pytest

from synth.cli import main
from tests.needs import corpus_folder


def pytest_configure(config):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts compiles the package
    if config.getoption("numprocesses", None):  # the workers fill the cores, so BLAS threads would only wait
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SYNTH_HOME", str(tmp_path_factory.mktemp("home")))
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
