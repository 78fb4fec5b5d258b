"""The Kalman trackers against a dense Gaussian process."""

import numpy as np
import pytest
from numba import njit

from stalewise.pipeline.beliefs.numeric import trackers
from stalewise.simd.records import reader

bank_at = reader(trackers.Trackers)
GAUSSIAN = [
    lane
    for lane, process in enumerate(trackers.PROCESSES)
    if not (process.hazard or process.glitches)
]
GAPS = {
    "irregular": np.random.default_rng(0).exponential(size=60),
    "bursts": np.tile([0.0, 0.0, 1e-6, 2.5, 0.0, 0.3], 8),
    "huge": np.array([1.0, 0.5, 300.0, 1.0, 0.01, 2.0, 2e4, 1.0, 1.0, 0.2, 3.0]),
}


@njit
def predictions(table, gaps, moves):
    bank, made = bank_at(table, 0), np.empty((2, len(gaps), 16))
    trackers.start(bank, trackers.prior(trackers.ANY_CLASS, 0))
    for row in range(len(gaps)):
        ahead = trackers.advance(bank, gaps[row], 1.0)
        for lane in range(16):
            made[0, row, lane], made[1, row, lane] = ahead.mean[lane], ahead.variance[lane]
        trackers.condition(bank, ahead, moves[row])
    return made


def covariance_of_changes(process, gaps):
    """Of each later reading minus the first, which takes the unknown level out."""
    times = np.r_[0, np.cumsum(gaps if process.wall_clock else np.ones_like(gaps))]
    apart, rate = abs(times - times[:, None]), process.reversion
    faded = -np.expm1(-rate * apart)
    swing = (rate * apart - faded) / rate**2 if process.trend else faded
    variogram = (
        process.drift * apart / 2
        + process.variance * swing
        + process.noise * (1 - np.eye(len(times)))
    )
    return variogram[1:, :1] + variogram[:1, 1:] - variogram[1:, 1:]


@pytest.mark.parametrize("spacing", GAPS)
@pytest.mark.parametrize("lane", GAUSSIAN)
def test_a_tracker_predicts_as_the_dense_process_does(lane, spacing):
    gaps = GAPS[spacing]
    root = np.linalg.cholesky(covariance_of_changes(trackers.PROCESSES[lane], gaps))
    shocks, deviations = np.random.default_rng(lane).normal(size=len(gaps)), np.diag(root)
    moves = np.diff(root @ shocks, prepend=0.0)
    table = np.zeros((1, trackers.Trackers.dtype.itemsize), np.uint8)
    means, variances = predictions(table, gaps, moves)[..., lane]
    assert variances == pytest.approx(deviations**2, rel=2e-3)
    assert (moves - means) / deviations == pytest.approx(shocks, abs=5e-3)
