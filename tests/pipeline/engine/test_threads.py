"""However a batch is cut up among threads, each reading is taken once."""

import numpy as np
import pytest

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch


@pytest.mark.parametrize("threads", [1, 2, 64])
@pytest.mark.parametrize(
    "counts",
    [[9000, 1], [1, 9000], [7] * 500 + [20_000] + [7] * 500, [1] * 4000, [4000] * 3],
    ids=["busy first", "busy last", "busy between", "one each", "all busy"],
)
def test_every_feed_gets_all_of_its_readings(counts, threads):
    feeds = np.repeat(np.arange(len(counts)), counts)
    steps = np.arange(len(feeds))
    engine = Engine(threads=threads)
    engine.ingest(Batch.of([f"f{n}" for n in range(len(counts))], feeds, steps, np.sin(steps)))
    assert engine.fleet.states["readings"].tolist() == counts
