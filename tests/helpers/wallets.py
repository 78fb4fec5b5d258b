"""Simulated wallets, for tests and benchmarks."""

from __future__ import annotations

import numpy as np

from .feeds import Feed

HOUR, DAY = 3600.0, 86400.0
MONDAY = 1_767_571_200.0


def wallet(
    seed: int,
    days: float = 40,
    hourly: float = 4.0,
    poll: float = 600.0,
    spread: float = 0.6,
    weekend: float = 1.0,
) -> Feed:
    """It makes log-normal payments of 20 a day on weekdays, and is refilled from 10 to 100.

    `weekend` is its activity then, beside a weekday's. With a `poll` of 0 it reports each transfer.
    """
    random = np.random.default_rng(seed)
    times = MONDAY + np.sort(random.uniform(0, days * DAY, random.poisson(hourly * 24 * days)))
    times = times[((times - MONDAY) // DAY % 7 < 5) | (random.random(len(times)) < weekend)]
    payments = random.lognormal(-(spread**2) / 2, spread, len(times)) * 20 / (24 * hourly)
    balance, balances = 100.0, []
    for payment in payments.tolist():
        balance = 100.0 if balance < 10 else max(balance - payment, 0.0)
        balances.append(balance)
    polls = np.arange(times[0], times[-1], poll) if poll else times
    return Feed(polls, np.array(balances)[times.searchsorted(polls, "right") - 1])
