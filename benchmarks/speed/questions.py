"""Prints how many times a second a `Tracker` answers each question about a wallet, as JSON."""

# pyright: reportMissingImports=false

from __future__ import annotations

import json
import sys
import timeit
from collections.abc import Callable

import pandas as pd

from stalewise.api import Tracker

from ..synthetic import DAY


def main(path: str) -> None:
    frame, tracker, feed = pd.read_csv(path, engine="pyarrow"), Tracker(), "site-0/wallet"
    tracker.update_many(frame)
    end = float(frame["time"].max())
    questions: dict[str, Callable[[], object]] = {
        "belief, a day on": lambda: tracker.belief(feed, end + DAY),
        "outlook, a week on": lambda: tracker.outlook(feed, end + 7 * DAY),
        "time_to_reach": lambda: tracker.time_to_reach(feed, 0.0, end),
        "describe": lambda: tracker.describe(feed, end),
    }
    rates = {}
    for name, ask in questions.items():
        ask()  # loads the compiled code
        calls, seconds = timeit.Timer(ask).autorange()
        rates[name] = calls / seconds
    print(json.dumps(rates))


if __name__ == "__main__":
    main(sys.argv[1])
