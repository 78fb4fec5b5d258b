"""Replays each feed through the product's own kernels, and keeps the evidence of every look."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numba
import numpy as np
from numpy.typing import NDArray

from stalewise.pipeline.beliefs.outlook.belief import changes_of
from stalewise.pipeline.beliefs.outlook.collect import collect
from stalewise.pipeline.beliefs.outlook.evidence import HYPOTHESES, WIDTH, Proposals
from stalewise.pipeline.beliefs.outlook.inputs import Inputs, fill
from stalewise.pipeline.beliefs.question import FORECAST, OUTLOOK
from stalewise.pipeline.fleet.declarations import declare
from stalewise.pipeline.fleet.row import Feed, feed_at
from stalewise.pipeline.recurrence.belief import begin, forecast_then_learn
from stalewise.pipeline.recurrence.outlook import look_at
from stalewise.pipeline.settings import Settings
from stalewise.scoring.distribution import KNOTS
from stalewise.simd.records import Record, Single, reader

from .questions import Questions
from .simulated import Floats
from .training import Examples, medians_and_steps

_FARTHEST = 1e4  # scales, at which an answer is cut off


class _Found(Record):
    evidence: Proposals
    inputs: Inputs
    scale: float  # 0 where the feed has not moved yet
    unit: float
    on_off: Single


_found_at = reader(_Found)


@numba.njit(error_model="numpy")
def _replay(
    row: NDArray[np.uint8],
    times: Floats,
    values: Floats,
    cuts: NDArray[np.intp],
    at: Floats,
    table: NDArray[np.uint8],
) -> None:
    feed, given, asked = feed_at(row, 0), 0, 0
    begin(feed, times[0], values[0], False)
    while asked < len(cuts):
        looking = cuts[asked] == given
        given += not looking
        time, value = (at[asked], math.nan) if looking else (times[given], values[given])
        age = time - feed.cadence.last_time
        dist = forecast_then_learn(feed, time, age, value, OUTLOOK if looking else FORECAST, 0.0)[0]
        if looking and (feed.known_on_off or feed.unit > 0.0):
            found, look = _found_at(table, asked), look_at(feed, age)
            tracked = KNOTS * 0.0 + (1.0 - dist.stay) if look.on_off else changes_of(dist)
            collect(found.evidence, feed.history, look, tracked)
            scale = fill(found.inputs, found.evidence, look.on_off)
            found.scale, found.unit = 1.0 if look.on_off else scale, look.unit
            found.on_off = look.on_off
        asked += looking


def _examples_of(number: int, questions: Questions) -> Examples:
    _, times, values, cuts, at, answers = questions
    table = np.zeros((len(cuts), _Found.dtype.itemsize), np.uint8)
    row = np.zeros((1, Feed.dtype.itemsize), np.uint8)
    declare(row.view(Feed.dtype)[:, 0], ["feed"], Settings())
    _replay(row, times, values, cuts, at, table)
    found = table.view(_Found.dtype)[:, 0]
    found, changes = found[found["scale"] > 0], (answers - values[cuts])[found["scale"] > 0]
    scales, on_off = found["scale"] * found["unit"], found["on_off"] > 0
    quantiles = found["evidence"]["quantiles"] / found["scale"][:, None].astype(np.float32)
    moves = np.where(on_off, abs(changes), np.clip(changes / scales, -_FARTHEST, _FARTHEST))
    return Examples(
        found["inputs"]["values"].copy(),
        *medians_and_steps(quantiles.reshape(-1, HYPOTHESES, WIDTH).astype(np.float32)),
        found["evidence"]["support"] > 0,
        on_off,
        moves.astype(np.float32),
        scales,
        np.full(len(found), number),
    )


def examples(feeds: Iterable[Questions]) -> Examples:
    parts = [_examples_of(number, questions) for number, questions in enumerate(feeds)]
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
