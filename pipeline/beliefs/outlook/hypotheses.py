"""The hypotheses that need no calendar. Each looks back over a multiple of the age asked about."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Annotated

import numpy as np

from ....scoring.distribution import KNOTS
from ....simd.buffers import cells, set_cells, temporary
from ....simd.compiling import kernel, subroutine
from ....simd.lanes import Lanes, constant, count, push_back, total, where
from ....simd.records import Record, cell
from . import spells, two_state
from .evidence import WIDTH, Hypothesis, Proposals, note_ratio, note_size, propose, propose_sample
from .history import STEPS
from .path import PLACES, SAMPLES, Look, Path, mean_size, reach, read

_EVEN = constant(np.ones(SAMPLES))
_FADING = constant(0.5 ** (np.arange(SAMPLES) / 24))
_FADING_FAST = constant(0.5 ** (np.arange(SAMPLES) / 8))
# Multiples of the golden ratio jitter the samples, so that they fall in step with no cycle.
_SCATTERED = constant((np.arange(SAMPLES) + np.arange(SAMPLES) * 0.618034 % 1) / SAMPLES)
_NORMAL = constant([NormalDist().inv_cdf(knot) * math.sqrt(math.pi / 2) for knot in KNOTS.tolist()])

_PER_AGE = 4  # samples of the window
_LONG, _LONGEST = 96.0, 512.0  # ages
_MEDIAN = WIDTH // 2


class _Window(Record):
    values: Annotated[Lanes, 2 * SAMPLES]  # newest first


_new_window = temporary(_Window)


@subroutine
def propose_all(evidence: Proposals, path: Path, look: Look) -> None:
    # An age that the path is too short to show is reached from the longest that it does.
    age = min(look.age, path.life / 3.0)
    beyond = min(look.age / age, 1e6)
    window, spacing = _new_window(), age / _PER_AGE
    levels, latest = read(path, PLACES * spacing)
    set_cells(window, "values", 0, latest)
    set_cells(window, "values", SAMPLES, read(path, (PLACES + SAMPLES) * spacing)[1])

    recent = read(path, PLACES * (2.0 * age / SAMPLES))[0]
    distant = read(path, _SCATTERED * min(_LONGEST * age, reach(path, 4.0 * age)))[0]
    propose_sample(evidence, Hypothesis.RECENT_LEVEL.value, recent, _FADING, look.on_off)
    propose_sample(evidence, Hypothesis.MEDIUM_LEVEL.value, levels, _FADING, look.on_off)
    propose_sample(evidence, Hypothesis.LONG_LEVEL.value, distant, _EVEN, look.on_off)

    origins = cells(window, "values", _PER_AGE, SAMPLES)
    propose_changes(evidence, Hypothesis.TREND.value, origins, latest, _FADING_FAST, look.on_off)
    _propose_from_past(evidence, path, age, cell(window, "values", _PER_AGE // 2), look.on_off)
    if look.on_off:
        chance, days = two_state.chance_of_flip(path, look)
        propose(evidence, Hypothesis.MARKOV.value, _NORMAL * 0.0 + chance * (days > 0.0), days)
        chance, support = spells.chance_of_flip(path, look)
        propose(evidence, Hypothesis.ANALOGUES.value, _NORMAL * 0.0 + chance, support)
    else:
        _propose_wiener(evidence, window, beyond)
    if beyond > 1.0 and not look.on_off:
        # The slope rests on only three such ages, and its error grows with the age itself.
        wider = math.sqrt(beyond + beyond * (beyond - 1.0) / 3.0)
        _extend(evidence, Hypothesis.TREND.value, beyond, wider)
        _extend(evidence, Hypothesis.PERSISTENCE.value, beyond, wider)
        _extend(evidence, Hypothesis.ANALOGUES.value, 1.0, math.sqrt(beyond))

    _describe(evidence, window, recent)
    fine_steps = recent - push_back(recent, math.nan)
    note_size(evidence, 4.0 * mean_size(fine_steps, _EVEN))
    note_size(evidence, 4.0 * mean_size(fine_steps, _FADING_FAST))
    note_ratio(evidence, math.log(look.age / look.pace) / 3.0)
    note_ratio(evidence, math.log(path.life / look.age) / 3.0)
    note_ratio(evidence, min(STEPS[path.finest] / look.age, 2.0))
    note_ratio(evidence, look.on_off)


@kernel
def propose_changes(
    evidence: Proposals, hypothesis: int, origins: Lanes, ends: Lanes, weights: Lanes, on_off: bool
) -> None:
    """An on/off feed can only change as it did from the same state."""
    if on_off:
        propose_sample(evidence, hypothesis, ends, weights * (1.0 - abs(origins)), True)
    else:
        propose_sample(evidence, hypothesis, ends - origins, weights, False)


@kernel
def _propose_from_past(
    evidence: Proposals, path: Path, age: float, before_now: float, on_off: bool
) -> None:
    ago = _SCATTERED * max(min(_LONG * age, reach(path, age) - age), 0.0)
    ends, origins = read(path, ago)[1], read(path, ago + age)[1]
    propose_changes(evidence, Hypothesis.PERSISTENCE.value, origins, ends, _EVEN, on_off)
    note_size(evidence, mean_size(ends - origins, _EVEN))
    if on_off:
        return

    unlike = abs(read(path, ago + 1.5 * age)[1] - origins - before_now)
    distance = abs(origins) + 0.5 * where(unlike == unlike, unlike, 0.0)
    distance *= 2.0 / (mean_size(distance, _EVEN) + 1e-20)
    likeness = 1.0 / (1.0 + distance * distance)
    propose_sample(evidence, Hypothesis.ANALOGUES.value, ends - origins, likeness * likeness, False)


@kernel
def _propose_wiener(evidence: Proposals, window: _Window, beyond: float) -> None:
    steps = cells(window, "values", 0, SAMPLES) - cells(window, "values", 1, SAMPLES)
    size = mean_size(steps, _FADING) * math.sqrt(_PER_AGE * beyond)
    propose(evidence, Hypothesis.MARKOV.value, (size if size > 0.0 else 0.0) * _NORMAL, 1.0)


@kernel
def _extend(evidence: Proposals, hypothesis: int, further: float, wider: float) -> None:
    quantiles = cells(evidence, "quantiles", hypothesis * WIDTH, WIDTH)
    median = 0.5 * (quantiles[_MEDIAN - 1] + quantiles[_MEDIAN])
    extended = further * median + wider * (quantiles - median)
    set_cells(evidence, "quantiles", hypothesis * WIDTH, extended)


@kernel
def _correlation(a: Lanes, b: Lanes) -> float:
    """About zero, and by absolute values, so that one outlier does not decide it."""
    together, apart = mean_size(a + b, _EVEN), mean_size(a - b, _EVEN)
    return (together - apart) / (together + apart)


@kernel
def _describe(evidence: Proposals, window: _Window, recent: Lanes) -> None:
    """The variogram, the latest moves, and the errors of simple rules at this age."""
    latest = cells(window, "values", 0, SAMPLES)
    for octave in range(6):
        note_size(
            evidence, mean_size(latest - cells(window, "values", 1 << octave, SAMPLES), _EVEN)
        )
    for octave in range(4):
        note_size(evidence, cell(window, "values", 1 << octave))
    note_size(evidence, recent[2])

    origins = cells(window, "values", _PER_AGE, SAMPLES)
    changes = latest - origins
    earlier_changes = origins - cells(window, "values", 2 * _PER_AGE, SAMPLES)
    note_size(evidence, mean_size(changes, _FADING_FAST))
    note_size(evidence, mean_size(changes - earlier_changes, _EVEN))
    sums = counts = _EVEN * 0.0
    for lag in range(4 * _PER_AGE):
        values = cells(window, "values", _PER_AGE + lag, SAMPLES)
        sums, counts = sums + where(values == values, values, 0.0), counts + (values == values)
        if lag == _PER_AGE - 1 or lag == 4 * _PER_AGE - 1:
            note_size(evidence, mean_size(latest - sums / counts, _EVEN))
    note_size(evidence, total(where(recent == recent, recent, 0.0)) / count(recent == recent))

    steps = latest - cells(window, "values", 1, SAMPLES)
    known = count(steps == steps) + 1.0
    note_ratio(evidence, 2.0 * count(steps > 0.0) / known)
    note_ratio(evidence, 2.0 * count(steps < 0.0) / known)
    note_ratio(evidence, known / SAMPLES)
    note_size(evidence, 2.0 * math.sqrt(mean_size(steps * steps, _EVEN)))
    note_ratio(evidence, 5.0 * _correlation(changes, earlier_changes) * known / SAMPLES)
    note_ratio(evidence, 2.0 * count(recent == 0.0) / SAMPLES)
