import doctest
from pathlib import Path


def test_the_example_runs_as_written():
    page = Path(__file__).parents[2] / "docs" / "cascades.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 5
    assert not outcome.failed
