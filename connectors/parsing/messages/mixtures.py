"""Noticing a feed whose messages differ in a field that may tell sensors apart."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import msgspec

from ....pipeline.wording import quote
from .envelopes import UnusedLabel

_MOST_REMEMBERED = 10_000


class Mixtures:
    """It only gives advice, so what it remembers never changes a reading."""

    def __init__(self) -> None:
        self._first: dict[int, int] = {}  # by hashes, since names and cells may be long
        self._told: set[str] = set()

    def notes(self, labels: Iterable[UnusedLabel]) -> Iterator[str]:
        for label in labels:
            if label.path in self._told or len(self._told) >= _MOST_REMEMBERED:
                continue
            for feed, cell in zip(label.feeds, label.cells, strict=True):
                if feed and type(cell) in (str, int) and self._differs(label.path, feed, cell):
                    self._told.add(label.path)
                    yield _advice(label, feed)
                    break

    def _differs(self, path: str, feed: str, cell: str | int) -> bool:
        if len(self._first) >= _MOST_REMEMBERED:
            self._first.clear()
        return self._first.setdefault(hash((path, feed)), hash(cell)) != hash(cell)


def _advice(label: UnusedLabel, feed: str) -> str:
    apart, together = (
        msgspec.json.encode(paths).decode()
        for paths in ((*label.named_by, label.path), label.named_by)
    )
    return (
        f"Messages that differ in {quote(label.path)} are all read as {quote(feed)}. If that field "
        f"tells sensors apart, set feed = {apart}. If not, set feed = {together}."
    )
