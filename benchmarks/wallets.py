"""The time to a limit, against what then happened, beside two rules of thumb."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from stalewise.pipeline.views.view import View
from tests.helpers.feeds import Feed, Floats, whole_source
from tests.helpers.measures import show
from tests.helpers.product import batch_of, engine_with
from tests.helpers.wallets import DAY, HOUR, bursty_wallet, wallet

WEEK = 7 * DAY
_WORST = 10.0  # times; a worse error counts as this


def _questions(feed: Feed, sign: int, count: int, declared: dict[str, Any]) -> Iterator[Floats]:
    """Rows of the true time, what the data can show, the two rules' times, and the quantiles.

    Had nobody topped up, a level would have been reached once the falls added up to its distance.
    """
    times, values = feed
    random, engine, heard = np.random.default_rng(len(times)), engine_with(**declared), 0
    spent = np.r_[0.0, np.maximum(sign * np.diff(values), 0.0).cumsum()]
    for at in times[0] + np.ptp(times) * np.sort(random.uniform(0.25, 0.7, count)):
        last = int(times.searchsorted(at, "right")) - 1
        engine.ingest(batch_of([feed.rows(slice(heard, last + 1))]))
        heard, life = last + 1, at - times[0]
        distance = random.uniform(0.2, 1.0) * (
            values[last] if sign < 0 else 2 * DAY * spent[last] / life
        )
        if distance <= 0 or spent[last] == 0:
            continue
        reached, shown = int(spent.searchsorted(spent[last] + distance)), times[-1] - at
        truth = times[reached] - at if reached < len(times) else np.inf
        weekly = spent[last] - spent[max(int(times.searchsorted(at - WEEK, "right")) - 1, 0)]
        by_week = distance * min(WEEK, life) / weekly if weekly else np.inf
        quantiles = View(engine).time_to_reach(0, values[last] + sign * distance, at)
        yield np.array([truth, shown, by_week, distance * life / spent[last], *quantiles])


def measure(feeds: Iterable[Feed], count: int, sign: int = -1, **declared: Any) -> dict[str, Any]:
    """Times beyond the end of the data count as that end, for the truth and the answers alike."""
    rows = np.array([row for feed in feeds for row in _questions(feed, sign, count, declared)])
    truth, _, by_week, by_life, *quantiles = np.clip(rows, 1.0, rows[:, [1]]).T

    def error(times: Floats) -> float:
        return float(np.exp(abs(np.log(np.clip(times / truth, 1 / _WORST, _WORST))).mean()))

    return {
        "questions": f"{len(rows):,}",
        "unfinished": np.isinf(rows[:, 0]).mean(),
        "covered": np.mean((quantiles[0] <= truth) & (truth <= quantiles[-1])),
        "sooner": np.mean(truth < quantiles[0]),
        "error": error(quantiles[3]),
        "last week": error(by_week),
        "whole life": error(by_life),
    }


def _simulated(poll: float) -> list[Feed]:
    kinds = [
        (hourly, spread, weekend)
        for hourly in (0.5, 4, 30)
        for spread in (0.5, 1.2)
        for weekend in (1, 0.2)
    ]
    return [
        wallet(seed, 80, hourly, poll, spread, weekend)
        for seed, (hourly, spread, weekend) in enumerate(kinds * 4)
    ]


def _bursty(poll: float) -> list[Feed]:
    return [bursty_wallet(seed, poll=poll) for seed in range(100)]


def main() -> None:
    accounts = list(whole_source("wallet-berka").values())[1::2]  # the others were used in tuning
    meters, treasuries = whole_source("wallet-meters"), whole_source("wallet-crypto-treasury")
    battery, ledger = (
        meters.pop("givenergy/battery_percent"),
        {"drains": True, "reports": "on_change"},
    )
    rows = {
        "simulated, each transfer": measure(_simulated(0), 25, **ledger),
        "simulated, polled every 5 min": measure(_simulated(300), 25),
        "simulated, polled hourly": measure(_simulated(HOUR), 25),
        "in bursts, each transfer": measure(_bursty(0), 10, **ledger),
        "in bursts, polled every 6 h": measure(_bursty(6 * HOUR), 10, drains=True),
        "wallet-berka, as ledgers": measure(accounts, 10, **ledger),
        "wallet-berka, undeclared": measure(accounts, 10),
        "wallet-meters, rising": measure(meters.values(), 40, sign=1),
        "wallet-meters, the battery": measure([battery], 200, drains=True),
        "wallet-crypto-treasury, as ledgers": measure(treasuries.values(), 100, **ledger),
    }
    show(pd.DataFrame.from_dict(rows, orient="index"), "feeds", 2)


if __name__ == "__main__":
    main()
