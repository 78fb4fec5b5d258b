"""What every belief is asked, in the form that kernels read."""

from __future__ import annotations

from typing import NamedTuple

# What is asked for: the forecast of a reading that arrives, the belief given silence, that belief
# as limits are checked against it, which doubts a possible glitch from the start, or the outlook,
# which supposes nothing about the readings in between.
FORECAST, BELIEF, LIMIT_CHECK, OUTLOOK = range(4)


class Question(NamedTuple):
    time: float
    gap: float  # seconds since the last reading
    pace: float  # the feed's mean gap
    long_gap: float  # one that the feed is known to have; 0 until it has had any
    feed_class: int  # as declared
    without: int  # the bits of the families that are left out
