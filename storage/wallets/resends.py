"""Telling a transfer that a balance already has from a new one, also where there is no id.

The latest transfers are remembered by wallet, time and amount, with a mark for each of those that
share all three. A mark is the digest of the record that brought it, or says that it was listed.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...pipeline.readings import Outcome
from ..checkpoints.format import Coverage, Transfer

HISTORY = "history"  # the source of replayed files

# A listing, such as an export or a poll's answer, shows all of a period's transfers each time.
LISTED = 0
LISTED_WITH_ID = 1

Marks = tuple[int, ...]


@dataclass(slots=True)
class Delivery:
    """What a source knows of a batch of transfers. Each sequence has an entry for each row."""

    source: str
    opening_balance: float
    ids: Sequence[str] | None = None
    marks: Sequence[int | None] | None = None  # None where the time is that of arrival
    together: bool = False  # one request, answer or replay, in which equal transfers are all real
    equals: Counter[tuple[Transfer, int]] = field(default_factory=Counter)  # so far

    def rank(self, transfer: Transfer, mark: int | None) -> int:
        """Which of the delivery's equal transfers this is, from 1. It is 0 in a stream."""
        if mark is None or not self.together:
            return 0
        key = transfer, LISTED if mark == LISTED_WITH_ID else mark
        self.equals[key] = rank = self.equals.get(key, 0) + 1
        return rank


def match(
    wallet: Coverage, time: float, marks: Marks, mark: int | None, rank: int, has_id: bool
) -> Marks | None:
    """The marks to keep if the transfer is one of those with these marks, or None if it is not.

    Its id, if it has one, is new. It may still be a transfer that came another way without it.
    """
    if mark is None:
        return None
    if mark == LISTED:
        return marks if rank <= len(marks) else None
    if not has_id and mark in marks:
        # A stream's records are all real, unless it has gone back in time to send them again.
        repeated = rank <= marks.count(mark) if rank else time != wallet.previous_time
        if repeated:
            return marks
    if mark == LISTED_WITH_ID:
        others = [each for each in marks if each != LISTED_WITH_ID]
    else:
        listed = (LISTED,) if has_id else (LISTED, LISTED_WITH_ID)
        others = [each for each in marks if each in listed]
    if not others:
        return None
    place = marks.index(others[0])
    return (*marks[:place], mark, *marks[place + 1 :])


def judge(
    wallet: Coverage, time: float, source: str, mark: int | None, rank: int, has_id: bool
) -> Outcome:
    """Of a transfer with no match: `late` if the balance may have it all the same."""
    if source == HISTORY:
        # An export and a live source may well give one transfer different times.
        doubtful = wallet.live_since <= time < wallet.last_time or time <= wallet.forgotten_until
    else:
        forgotten = bool(rank) and not has_id and time <= wallet.forgotten_until
        doubtful = time < wallet.history_until or (
            forgotten and (mark == LISTED or time < wallet.last_time)
        )
    return Outcome.LATE if doubtful or time <= wallet.counted_until else Outcome.ACCEPTED


def cover(wallet: Coverage, time: float, source: str) -> None:
    """The balance has gained a transfer."""
    if source == HISTORY:
        wallet.history_until = max(wallet.history_until, time)
    elif wallet.last_time == -math.inf:  # its opening balance stands for all that came before
        wallet.live_since = -math.inf
    else:
        wallet.live_since = min(wallet.live_since, time)
    wallet.last_time, wallet.previous_time = max(wallet.last_time, time), time
