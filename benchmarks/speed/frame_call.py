"""Prints the seconds that `replay` takes on the frame of a CSV."""

# pyright: reportMissingImports=false

from __future__ import annotations

import sys
import time

import pandas as pd

from stalewise.api import replay


def main(path: str) -> None:
    frame = pd.read_csv(path, engine="pyarrow")
    replay(frame[:100])
    began = time.perf_counter()
    forecasts = replay(frame).forecasts
    print(time.perf_counter() - began)
    if len(forecasts) < 0.98 * len(frame):
        sys.exit(f"Only {len(forecasts):,} of {len(frame):,} readings were forecast.")


if __name__ == "__main__":
    main(sys.argv[1])
