"""Gathers the evidence of one look from every family of hypotheses."""

from __future__ import annotations

from ....simd.buffers import temporary
from ....simd.compiling import subroutine
from ....simd.lanes import Lanes, clip
from ....simd.records import clear
from . import hypotheses, seasons
from .evidence import Hypothesis, Proposals, propose
from .history import PathHistory
from .path import LARGEST, Look, Path, decode

_new_path = temporary(Path)


@subroutine
def collect(evidence: Proposals, history: PathHistory, look: Look, tracked: Lanes) -> None:
    """`tracked` is the trackers' quantiles of the change, or their chance of a flip."""
    path = _new_path()
    decode(path, history, look)
    collect_from_path(evidence, path, look, tracked)


@subroutine
def collect_from_path(evidence: Proposals, path: Path, look: Look, tracked: Lanes) -> None:
    clear(evidence)
    propose(evidence, Hypothesis.TRACKERS.value, clip(tracked, -LARGEST, LARGEST), 1.0)
    hypotheses.propose_all(evidence, path, look)
    seasons.propose_all(evidence, path, look)
