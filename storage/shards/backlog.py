"""What a source tells of its partitions, so that their readings can be merged by time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Backlog(NamedTuple):
    """What a source with partitions has yet to deliver after these messages."""

    partitions: Sequence[str] = ()  # those that have more
    keyed: bool = True  # without keys, any feed may be on any of them


CAUGHT_UP = Backlog()
