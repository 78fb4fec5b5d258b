"""The default belief against persistence, by source and by half of the sources."""

from __future__ import annotations

import pandas as pd

from tests.helpers.measures import overall, show
from tests.helpers.product import scores_by_source


def main() -> None:
    scores = scores_by_source()
    parts = {"development": scores.iloc[::2], "held out": scores.iloc[1::2], "all": scores}
    halves = [("development", "held out")[row % 2] for row in range(len(scores))]
    show(scores.assign(half=halves), "source")
    summary = {name: overall(part) | {"worst": part["loss"].max()} for name, part in parts.items()}
    show(pd.DataFrame(summary).T, "half")


if __name__ == "__main__":
    main()
