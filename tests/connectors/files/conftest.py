from collections import Counter
from typing import NamedTuple

import pytest

from stalewise.connectors.files import FileOptions, balances, open_history, runs, sorting, text
from stalewise.connectors.parsing import Columns, Rules
from stalewise.pipeline.readings import Outcome


class Result(NamedTuple):
    rows: list  # (time, feed, value) of the usable readings, in order
    dropped: dict
    notes: str
    batches: list

    @property
    def times(self):
        return [time for time, _, _ in self.rows]

    @property
    def feeds(self):
        return [feed for _, feed, _ in self.rows]

    @property
    def values(self):
        return [value for _, _, value in self.rows]


@pytest.fixture(scope="session")
def load():
    """Reads paths. Keywords may be those of Columns, Rules or FileOptions."""

    def run(*paths, **declared):
        columns, rules = (
            kind(**{name: declared.pop(name) for name in kind.__slots__ if name in declared})
            for kind in (Columns, Rules)
        )
        options = FileOptions(columns=columns, rules=rules, **declared)
        with open_history(list(map(str, paths)), options) as history:
            batches = list(history)
        rows, dropped = [], Counter()
        for batch in batches:
            for time, feed, value, outcome in zip(
                batch.times.tolist(),
                batch.feeds,
                batch.values.tolist(),
                batch.outcomes,
                strict=True,
            ):
                if outcome == Outcome.ACCEPTED:
                    rows.append((time, batch.names[feed], value))
                else:
                    dropped[Outcome(outcome).label] += 1
        return Result(rows, dict(dropped), "\n".join(history.notes), batches)

    return run


@pytest.fixture(scope="session")
def read(load, tmp_path_factory):
    """Reads text or bytes as a file."""
    folder = tmp_path_factory.mktemp("files")

    def run(content, name="history.csv", **declared):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **declared)

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file take the paths of a huge one."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 400)
    monkeypatch.setattr(sorting, "BATCH_ROWS", 32)
    monkeypatch.setattr(sorting, "_PAGE_ROWS", 4)
    monkeypatch.setattr(runs, "_KEPT_IN_MEMORY", 1000)
    monkeypatch.setattr(runs, "_MOST_NUMBERED", 100)
    monkeypatch.setattr(balances, "_KEPT_IN_MEMORY", 20)
