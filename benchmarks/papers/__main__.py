"""Print one table of the four papers' figures, each beside the one measured here."""

from __future__ import annotations

from argparse import ArgumentParser
from itertools import chain
from pathlib import Path

import pandas as pd

from tests.helpers.measures import show

from . import decay, discernment, ngrams, no_forgetting, roles, spacing, three_policies, touches
from .figures import DIFFERS, NEEDS_DATA, REPRODUCES

SHORTEST_TEXT = 50_000  # below this, tables hardly fill


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--text", type=Path, help="for the n-grams; by default, Python's manual")
    path: Path | None = parser.parse_args().text
    try:
        text = ngrams.symbols(path.read_text("latin-1") if path else ngrams.python_manual())
    except OSError as error:
        parser.error(f"{path}: {error.strerror}")
    if len(text) < SHORTEST_TEXT:
        parser.error(f"{path} has {len(text):,} letters and spaces, and needs {SHORTEST_TEXT:,}")

    papers = {
        "Decay is for uncertainty": chain(decay.figures(), roles.figures()),
        "There is no forgetting": no_forgetting.figures(),
        "The shape of forgetting": chain(spacing.figures(), ngrams.figures(text)),
        "A calculus of discernment": chain(
            discernment.figures(), touches.figures(), three_policies.figures()
        ),
    }
    rows: list[dict[str, str]] = []
    for title, figures in papers.items():
        rows.append({"figure": f"**{title}**"})
        rows.extend({"figure": figure.name, **figure.cells()} for figure in figures)
    table = pd.DataFrame(rows).set_index("figure")
    show(table, "figure")
    for verdict in (REPRODUCES, DIFFERS, NEEDS_DATA):
        if count := (table["verdict"] == verdict).sum():
            print(f"{verdict.strip('*')}: {count}")


if __name__ == "__main__":
    main()
