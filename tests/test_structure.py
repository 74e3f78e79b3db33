"""The rules of docs/architecture.md, and the links between the docs."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = ["language", "algebra", "cascade", "transformer", "check", "pipeline", "api", "cli"]
BUILDERS = ["synth.cascade", *(f"synth.transformer.{name}" for name in ("gadgets", "lowering", "layer_norm"))]


def imports(*paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources(part):
    found = [*ROOT.glob(f"synth/{part}/**/*.py"), *ROOT.glob(f"synth/{part}.py")]
    assert found
    return found


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_one_way(part):
    later = ("workers", *(f"synth.{name}." for name in ORDER[ORDER.index(part) + 1 :]))
    assert [name for name in imports(*sources(part)) if f"{name}.".startswith(later)] == []


@pytest.mark.parametrize("part", ["check", "transformer/simulator", "transformer/reference"])
def test_what_judges_a_model_knows_nothing_of_how_it_was_built(part):
    assert [name for name in imports(*sources(part)) if name.startswith(tuple(BUILDERS))] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_ci_runs_the_readme_s_test_command():
    (command,) = (
        line for line in (ROOT / "README.md").read_text(encoding="utf-8").splitlines() if "pytest" in line
    )
    assert command in (ROOT / ".ci/run").read_text().splitlines()
