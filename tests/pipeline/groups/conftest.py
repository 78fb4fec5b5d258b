"""Thermometers that share their weather, and report at times of their own."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

START, STEP = 1_700_000_000.0, 300.0


def wander(random, count, hours):
    kept = np.exp(-STEP / (3600 * hours))
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=count))


@pytest.fixture(scope="session")
def house():
    def made(rooms=5, days=24, shared=1.0, seed=0):
        """`day` counts from the start. The feed "shed" follows nothing."""
        random, count = np.random.default_rng(seed), int(days * 86400 / STEP)
        weather, tables = wander(random, count, 12), []
        for room in [*range(rooms), None]:
            values = 20 + 0.03 * random.normal(size=count) + 0.1 * wander(random, count, 6)
            own = shared * weather + (1 - shared) * wander(random, count, 12)
            values += wander(random, count, 12) if room is None else (1 + room / 10) * own
            heard = np.flatnonzero(random.random(count) < 0.4)
            times = START + STEP * heard + random.integers(0, 60, len(heard))
            feed = "shed" if room is None else f"house/{room}"
            tables.append(pd.DataFrame({"time": times, "feed": feed, "value": values[heard]}))
        table = pd.concat(tables).sort_values("time", kind="stable", ignore_index=True)
        return table.assign(day=(table.time - START) / 86400)

    return made
