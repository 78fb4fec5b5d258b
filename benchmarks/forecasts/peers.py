"""stalewise beside skaters, River and a Kalman filter, on the same readings."""

from __future__ import annotations

import argparse

import pandas as pd

from tests.helpers.feeds import is_on_off, selection, source_names
from tests.helpers.measures import overall, score, show
from tests.helpers.product import forecast

from .rivals import RIVALS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=5, help="at most, of each source")
    parser.add_argument("--readings", type=int, default=800, help="at most, of each feed")
    args = parser.parse_args()
    scores: dict[str, dict[str, dict[str, float]]] = {}
    for source in source_names():
        if is_on_off(source):
            continue
        feeds = selection(source, args.feeds, args.readings)
        rivals = {name: list(map(rival, feeds)) for name, rival in RIVALS.items()}
        for name, made in {"stalewise": forecast(feeds), **rivals}.items():
            scores.setdefault(name, {})[source] = score(feeds, made, on_off=False)
    tables = {name: pd.DataFrame(rows).T for name, rows in scores.items()}
    show(pd.DataFrame({name: table["loss"] for name, table in tables.items()}), "loss")
    totals = {name: overall(table.drop(columns="long")) for name, table in tables.items()}
    show(pd.DataFrame(totals), "overall")


if __name__ == "__main__":
    main()
