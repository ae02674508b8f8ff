"""Runs the manual's Python examples, each page after the tutorial's first block."""

import re
from importlib import import_module
from pathlib import Path

import pytest

import trustmo as tm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.fixture(scope="module")
def tutorial():
    names = {}
    exec(blocks(ROOT / "docs" / "index.md", "python")[0], names)
    return names


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, tutorial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for function in (tm.audit, tm.compare_explainers):
        monkeypatch.setitem(function.__kwdefaults__, "n_rows", 1)
        monkeypatch.setitem(function.__kwdefaults__, "diversity_rows", 0)
    for text in blocks(page, "toml"):
        (tmp_path / "policy.toml").write_text(text)
    names = dict(tutorial)
    for example in blocks(page, "python"):
        exec(example, names)
    for written in re.findall(
        r'(?:to_html|save|to_csv|savefig)\("([^"]+)"', page.read_text(encoding="utf-8")
    ):
        assert (tmp_path / written).exists()


@pytest.mark.parametrize(
    "package", ["", ".ensemble", ".imbalance", ".optimize", ".plotting", ".datasets"]
)
def test_the_reference_lists_every_public_name(package):
    module, listed = import_module(f"trustmo{package}"), (ROOT / "docs" / "api.md").read_text()
    assert [
        n for n in module.__all__ if callable(getattr(module, n)) and f".{n}\n" not in listed
    ] == []
