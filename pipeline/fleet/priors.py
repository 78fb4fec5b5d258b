"""Priors for feeds that are already under way, from which a migration starts what is new."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...simd.compiling import entry
from ...simd.records import clear
from ..beliefs.numeric import levels
from ..beliefs.on_off import switch
from ..beliefs.outlook import history
from ..beliefs.question import Question
from ..beliefs.zones import local_time
from .row import feed_at


@entry
def reset_to_priors(table: NDArray[np.uint8]) -> None:
    """Run each component's initialiser. A component that has none starts as zeros."""
    for row in range(len(table)):
        feed = feed_at(table, row)
        time, pace, declared = feed.cadence.last_time, feed.cadence.pace, feed.declared
        if feed.readings > 0 and not feed.is_role:
            history.start(feed.history, local_time(declared.zone, time), feed.last_value)
            feed.history.began_late = True
        if feed.unit > 0.0:
            question = Question(time, 0.0, pace, 0.0, declared.feed_class, declared.without)
            levels.restart(feed.model.levels, question)
        elif feed.readings > 0 and not feed.numeric:
            clear(feed.model)
            switch.start(feed.model.on_off.switch, declared.without)
