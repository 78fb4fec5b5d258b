import numpy as np
import pytest

from tests.helpers.feeds import Feed


@pytest.fixture(scope="session")
def assorted():
    """Feeds of every kind, by name, with 800 readings at irregular times."""
    random, n = np.random.default_rng(0), 800
    noise = random.normal(size=(8, n))
    times = 1.8e9 + np.ceil(random.exponential(900, n)).cumsum()
    values = {
        "walk": 50 + noise[0].cumsum(),
        "rounded": np.rint(20 + 0.4 * noise[1].cumsum()) / 2,
        "levels": random.normal(0, 8, n)[np.arange(n) // 90] + noise[2],
        "counter": abs(noise[3]).cumsum() % 150,
        "glitchy": np.where(np.arange(n) % 170 == 99, 212, 21 + 0.1 * noise[4]),
        "daily": 5 * np.sin(times * 2 * np.pi / 86400) + noise[5],
        "switch": 1.0 * ((noise[6] > 1.2).cumsum() % 2),
    }
    return {name: Feed(times, each) for name, each in values.items()}
