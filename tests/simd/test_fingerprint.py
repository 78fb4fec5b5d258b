"""Which edits cost a compile."""

import importlib
import sys

import numpy as np
import pytest

from stalewise.pipeline.recurrence.step import advance
from stalewise.simd.fingerprint import fingerprint

SOURCES = {
    "__init__": "",
    "constants": """
from enum import IntEnum
from typing import NamedTuple
from stalewise.simd.lanes import constant
from stalewise.simd.records import Record, reader

GAIN = 2.0
WEIGHTS = constant([10, 20])
UNUSED = 5

class Mode(IntEnum):
    LOUD = 100

class Span(NamedTuple):
    low: float
    high: float

class Inner(Record):
    first: float
    second: float

class Row(Record):
    inner: Inner

row_at = reader(Row)
""",
    "inner": """
from stalewise.simd.compiling import kernel
from . import constants
from .constants import WEIGHTS, Mode

@kernel
def scale(x):
    \"""Scale it.\"""
    return constants.GAIN * x + WEIGHTS[1] + Mode.LOUD.value  # a comment

def plain():
    return 7
""",
    "outer": """
from stalewise.simd.compiling import entry
from . import inner
from .constants import row_at

@entry
def run(table, span):
    return inner.scale(row_at(table, 0).inner.first) + span.high
""",
}


@pytest.fixture
def run_after(tmp_path, monkeypatch):
    """Edit a small package of kernels, load it afresh, and give its result and its compiles."""
    monkeypatch.setenv("STALEWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited").mkdir()

    def run(old="", new=""):
        assert any(old in source for source in SOURCES.values())
        for name, source in SOURCES.items():
            (tmp_path / "edited" / f"{name}.py").write_text(source.replace(old, new))
        importlib.invalidate_caches()
        try:
            entry = importlib.import_module("edited.outer").run
            span = sys.modules["edited.constants"].Span(low=0.0, high=1000.0)
            return entry(np.array([[1.0, 3.0]]).view(np.uint8), span), len(entry.stats.cache_misses)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "edited"]:
                del sys.modules[name]

    assert run() == (1122, 1)
    return run


def test_an_edit_to_anything_that_a_kernel_uses_is_compiled(run_after):
    for old, new, result in [
        ("+ span.high", "- span.high", -878),
        ("* x +", "* x -", 1082),
        ("GAIN = 2.0", "GAIN = 4.0", 1124),
        ("[10, 20]", "[10, 30]", 1132),
        ("LOUD = 100", "LOUD = 200", 1222),
        ("first: float\n    second: float", "second: float\n    first: float", 1126),
        ("low: float\n    high: float", "high: float\n    low: float", 1122),
    ]:
        assert run_after(old, new) == (result, 1), new


def test_other_edits_cost_no_compile(run_after):
    for old, new in [
        ("# a comment", "# another"),
        ("Scale it.", "Scale it, at length.\n\n    More."),
        ("UNUSED = 5", "UNUSED = 6"),
        ("return 7", "return 8"),
    ]:
        assert run_after(old, new) == (1122, 0), new


def test_the_recurrence_follows_a_constant_in_another_package(monkeypatch):
    before = fingerprint(advance.py_func, ())
    monkeypatch.setattr("stalewise.scoring.distribution.KNOTS", np.zeros(16))
    assert fingerprint(advance.py_func, ()) != before
