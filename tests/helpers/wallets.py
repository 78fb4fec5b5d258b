"""Simulated wallets, for tests and benchmarks."""

from __future__ import annotations

import numpy as np

from .feeds import Feed, Floats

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
    return _reported(times, -payments, poll)


def bursty_wallet(seed: int, days: float = 700, poll: float = 0.0) -> Feed:
    """It pays in bursts, with log-normal rests that are often weeks, and is sent dust every week.

    It is refilled from 10 to 100. With a `poll` of 0 it reports each transfer.
    """
    random = np.random.default_rng(seed)
    bursts = np.cumsum(random.lognormal(np.log(8 * DAY), 1.5, 200))
    paid = np.repeat(bursts, random.geometric(0.15, len(bursts)))
    paid += random.exponential(DAY, len(paid))
    dusted = np.arange(0, days * DAY, 7 * DAY)
    moves = np.r_[-random.lognormal(0.0, 1.0, len(paid)), np.full(len(dusted), 1e-6)]
    times = np.r_[paid, dusted]
    order = np.argsort(times)[: np.count_nonzero(times < days * DAY)]
    return _reported(MONDAY + times[order], moves[order], poll)


def _reported(times: Floats, moves: Floats, poll: float) -> Feed:
    balance, balances = 100.0, []
    for move in moves.tolist():
        balance = 100.0 if balance < 10 else max(balance + move, 0.0)
        balances.append(balance)
    polls = np.arange(times[0], times[-1], poll) if poll else times
    return Feed(polls, np.array(balances)[times.searchsorted(polls, "right") - 1])
