"""Eight faults put into real sensors, and the alerts that the untouched feeds raise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from tests.helpers.feeds import Feed, Floats, data_folder, read
from tests.helpers.measures import show

from .alerts import findings

DAY = 86400.0
ONSET, END = 0.65, 0.85  # shares of a feed's life
RANDOM = np.random.default_rng(0)

# From the true values, the share of the fault that has passed, and the feed's 10% to 90% spread.
LIES: dict[str, Callable[[Floats, Floats, float], Floats]] = {
    "stuck": lambda values, _, spread: np.full(len(values), values[0]),
    "flicker": lambda values, _, spread: values[0] + spread / 200 * RANDOM.integers(2, size=len(_)),
    "offset": lambda values, _, spread: values + 2 * spread,
    "drift": lambda values, passed, spread: values + 3 * spread * passed,
    "noise": lambda values, _, spread: RANDOM.normal(values, spread / 2),
}


def sources() -> Iterator[tuple[str, list[Feed]]]:
    """Up to 40 feeds of each source that has a real clock, among those that live for a week."""
    for path in sorted(data_folder().glob("[fs]*/*.csv.gz"), key=lambda path: path.name):
        heads = (feed.rows(slice(25_000)) for feed in read(path).values())
        feeds = [it for it in heads if len(it.times) >= 300 and 7 <= np.ptp(it.times) / DAY <= 1000]
        if len(feeds) >= 3 and not path.name.startswith("regime") and "mavpad" not in path.name:
            yield path.name.split(".")[0], feeds[:40]


def faulty(feed: Feed) -> Iterator[tuple[str, Feed]]:
    age = (feed.times - feed.times[0]) / np.ptp(feed.times)
    during = (age > ONSET) & (age <= END)
    yield "dead", feed.rows(age <= ONSET)
    yield "dead after an outage", feed.rows((age <= ONSET) & (abs(age - 0.4) > 0.05))
    yield "3 in 4 lost", feed.rows(~during | (RANDOM.random(len(age)) < 0.25))
    if during.any() and np.mean(np.diff(feed.values) != 0) > 0.5:
        spread = float(np.ptp(np.quantile(feed.values[age <= ONSET], [0.1, 0.9])))
        for name, lie in LIES.items():
            values = feed.values.copy()
            values[during] = lie(values[during], (age[during] - ONSET) / (END - ONSET), spread)
            yield name, Feed(feed.times, values)


def waits(feed: Feed, anyway: set[float]) -> Iterator[tuple[str, float]]:
    """For each fault, the mean gaps until an alert that only it raised, or NaN."""
    life = float(np.ptp(feed.times))
    onset, end = feed.times[0] + ONSET * life, feed.times[0] + END * life
    onset = feed.times[feed.times <= onset][-1]
    for name, spoiled in faulty(feed):
        times = {each.time for each in findings(spoiled, end) if onset < each.time <= end}
        yield name, max((min(times - anyway, default=np.nan) - onset) * len(feed.times) / life, 1)


def main() -> None:
    waited, rates = [], {}
    for source, feeds in sources():
        raised = Counter[str]()
        for feed in feeds:
            untouched = findings(feed, feed.times[-1])
            raised.update(it.alert.label for it in untouched if it.time > feed.times[0] + 2 * DAY)
            if source.startswith("sensor"):
                waited += waits(feed, {each.time for each in untouched})
        months = sum(np.ptp(feed.times) / DAY - 2 for feed in feeds) / 30
        silent = raised.pop("stale", 0)
        rates[source] = len(feeds), silent / months, raised.total() / months
    by_fault = pd.DataFrame(waited, columns=["fault", "wait"]).groupby("fault", sort=False).wait
    found = by_fault.agg(feeds="size", found=lambda wait: wait.notna().mean(), delay="median")
    show(pd.DataFrame(found), "fault", 2)
    columns = ["feeds", "stale", "other alerts"]
    show(pd.DataFrame.from_dict(rates, "index", columns=columns), "source", 2)


if __name__ == "__main__":
    main()
