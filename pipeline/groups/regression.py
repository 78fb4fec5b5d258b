"""Sparse regression of one member on the others, by forward selection with a ridge penalty.

Each step adds the candidate that most lowers the sum of squares, if

    t^2 = (n - k - 1) * (fall in the sum of squares) / (the sum that is then left)

passes a threshold that grows with the log of the number of candidates. Here n is the effective
number of samples and k the number chosen so far. So a useless neighbour gets a weight of exactly 0.
The chosen samples are orthogonalised in place (Gram-Schmidt), which makes a step one pass.
"""

from __future__ import annotations

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...simd.buffers import temporary
from ...simd.compiling import kernel, subroutine
from ...simd.lanes import Lanes, clip, count, total, where
from ...simd.records import Flag, Record, Short, Single, Small, cell, clear, reader, set_cell

SAMPLES, MOST_CHOSEN = 256, 8
# Chosen on the public sources, and on simulated groups.
_FIRST_T2, _FURTHER_T2 = 12.0, 1.5
_RIDGE = 4.0  # samples' worth
_OUTLYING = 4.0  # mean absolute deviations, at which a sample is clipped
_CONCENTRATED = 4.0  # times the usual variance of a covariance, from which it is believed less

Pool = NDArray[np.uint8]  # a table of candidates


class Fit(Record):
    keys: Annotated[Lanes, MOST_CHOSEN, np.uint16]  # of the chosen candidates, in order
    weights: Annotated[Lanes, MOST_CHOSEN]
    shares: Annotated[Lanes, MOST_CHOSEN]  # of the target's variance, which each then explained
    chosen: Small


class _Candidate(Record):
    sample: Annotated[Lanes, SAMPLES]  # of length 1
    loadings: Annotated[Lanes, MOST_CHOSEN]  # on the chosen ones
    norm: Single
    noise: Single  # the variance of the error with which it will be known, as a share of its own
    covariance: Single  # with the residual
    variance: Single  # that the chosen ones leave
    key: Short
    used: Flag


class _Steps(Record):
    places: Annotated[Lanes, MOST_CHOSEN]
    gains: Annotated[Lanes, MOST_CHOSEN]


_candidate_at, _new_steps = reader(_Candidate), temporary(_Steps)


def new_pool(room: int) -> Pool:
    return np.zeros((room, _Candidate.dtype.itemsize), np.uint8)


@kernel
def known_mean(values: Lanes) -> float:
    known = values == values
    return total(where(known, values, 0.0)) / count(known)


@kernel
def centred(values: Lanes) -> Lanes:
    """Deviations from the mean, with outliers clipped, and 0 in place of NaN."""
    known = values == values
    deviations = where(known, values - known_mean(values), 0.0)
    limit = _OUTLYING * total(abs(deviations)) / max(count(known), 1)
    return clip(deviations, -limit, limit)


@kernel
def offer(pool: Pool, offered: int, key: int, sample: Lanes, noise: float) -> int:
    """Add a centred sample to the pool, unless it is constant. Returns the pool's new size."""
    norm = math.sqrt(total(sample * sample))
    if not 0.0 < norm < math.inf:
        return offered
    candidate = _candidate_at(pool, offered)
    candidate.sample, candidate.norm = sample * (1.0 / norm), norm
    candidate.key, candidate.noise, candidate.used = key, noise, False
    return offered + 1


@subroutine
def select(fit: Fit, pool: Pool, offered: int, target: Lanes, samples: float, most: int) -> None:
    """A second call on the same pool chooses among the candidates that the first left."""
    clear(fit)
    norm, steps = math.sqrt(total(target * target)), _new_steps()
    if not 0.0 < norm < math.inf:
        return
    residual, known = target * (1.0 / norm), count(target != 0.0)
    for place in range(offered):
        candidate = _candidate_at(pool, place)
        candidate.covariance = total(candidate.sample * residual)
        candidate.variance = 1.0 + candidate.noise + _RIDGE / samples
    while fit.chosen < most:
        place = _best(pool, offered)
        if place < 0:
            break
        best, chosen, left = _candidate_at(pool, place), fit.chosen, total(residual * residual)
        gain = best.covariance / math.sqrt(best.variance)
        least = (_FURTHER_T2 if chosen else _FIRST_T2) + math.log(offered)
        t2 = gain * gain * (samples - chosen - 1.0) / max(left - gain * gain, 1e-6)
        if not t2 > least:
            break
        direction, best.used = best.sample, True
        for step in range(chosen):
            earlier = _candidate_at(pool, int(cell(steps, "places", step)))
            direction -= cell(best, "loadings", step) * earlier.sample
        direction *= 1.0 / math.sqrt(best.variance)
        # A covariance that rests on a few samples, such as two spikes that met, may be chance.
        products = direction * residual
        doubt = known * total(products * products) / _CONCENTRATED
        if t2 * left < least * doubt:
            continue
        best.sample, residual = direction, residual - gain * direction
        set_cell(steps, "places", chosen, place)
        set_cell(steps, "gains", chosen, gain)
        set_cell(fit, "keys", chosen, best.key)
        set_cell(fit, "shares", chosen, left - total(residual * residual))
        _project_out(pool, offered, direction, gain, chosen)
        fit.chosen += 1
    _solve(fit, pool, steps, norm)


@kernel
def _best(pool: Pool, offered: int) -> int:
    best, most = -1, 0.0
    for place in range(offered):
        candidate = _candidate_at(pool, place)
        if not candidate.used and candidate.covariance**2 > most * candidate.variance:
            best, most = place, candidate.covariance**2 / candidate.variance
    return best


@kernel
def _project_out(pool: Pool, offered: int, direction: Lanes, gain: float, step: int) -> None:
    for place in range(offered):
        candidate = _candidate_at(pool, place)
        if not candidate.used:
            loading = total(candidate.sample * direction)
            set_cell(candidate, "loadings", step, loading)
            candidate.covariance -= loading * gain
            candidate.variance = max(candidate.variance - loading * loading, 1e-6)


@kernel
def _solve(fit: Fit, pool: Pool, steps: _Steps, norm: float) -> None:
    """Back-substitution gives the weights of the samples as they were offered."""
    for step in range(fit.chosen - 1, -1, -1):
        candidate = _candidate_at(pool, int(cell(steps, "places", step)))
        weight = cell(steps, "gains", step) / math.sqrt(candidate.variance)
        set_cell(fit, "weights", step, weight * norm / candidate.norm)
        for earlier in range(step):
            gain = cell(steps, "gains", earlier) - weight * cell(candidate, "loadings", earlier)
            set_cell(steps, "gains", earlier, gain)
