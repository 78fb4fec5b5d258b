"""The examples in docstrings and in the manual."""

import doctest
import importlib


def test_the_examples_in_docstrings_hold(checkout):
    folders = ("api", "cli", "connectors", "dashboards", "pipeline", "scoring")
    paths = [path for folder in folders for path in (checkout / folder).rglob("*.py")]
    modules = [
        ".".join(["stalewise", *path.relative_to(checkout).with_suffix("").parts])
        for path in paths
        if ">>>" in path.read_text()
    ]
    results = [doctest.testmod(importlib.import_module(module)) for module in modules]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


def test_the_examples_in_the_python_manual_hold(checkout):
    page = str(checkout / "docs/reference/python.md")
    result = doctest.testfile(page, False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted > 10
    assert result.failed == 0
