"""The rules of docs/architecture.md, the examples in the docs, and the links between them."""

import ast
import doctest
import re
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
ORDER = re.findall(
    r"`([\w.]+)`", " ".join(re.findall(r"^\| (`(?:synth|workers)\..*?) \|", ARCHITECTURE, re.M))
)
FOR_THE_PROOF = set(re.findall(r"`([\w.]+)`", " ".join(re.findall(r"^- `synth\..*", ARCHITECTURE, re.M))))
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("synth", "workers")
    for path in (ROOT / package).rglob("*.py")
}
FACADES = {"synth", "workers"}  # these load their names on first use


def part_of(module):
    return ".".join(module.split(".")[:2])


@cache
def imports(module):
    """Return the project's modules that one imports anywhere, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return (found & MODULES.keys()) - FACADES


def reached_from(part):
    found = [module for module in MODULES if part_of(module) == part]
    assert found
    for module in found:
        found += sorted(imports(module).difference(found))
    return {module for module in found if part_of(module) != part}


def test_the_order_names_every_package_once():
    assert sorted(ORDER) == sorted(set(map(part_of, MODULES)) - FACADES)


@pytest.mark.parametrize("part", ORDER)
def test_a_package_reaches_only_those_before_it(part):
    assert set(map(part_of, reached_from(part))) - set(ORDER[: ORDER.index(part)]) == set()


def test_the_proof_reaches_only_what_the_docs_list():
    assert reached_from("synth.proof") == FOR_THE_PROOF


def test_no_class_name_is_defined_twice():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in MODULES.values())
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_back_ends_do_not_import_each_other():
    assert "workers.redis" not in map(part_of, reached_from("workers.local"))


def test_the_example_of_a_construction_holds():
    outcome = doctest.testfile(str(ROOT / "docs/extending.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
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
