"""Putting any number of readings in time order, in bounded memory.

Disorder may show only in a file's last row, so nothing is handed on until all is read. Each
parsed batch goes to a temporary file as a run, and the runs are then merged.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import Batch
from ..parsing.order import TimeDirection, is_sorted, time_order
from .runs import Run, RunFile, Span

BATCH_ROWS = 1 << 18
_PAGE_ROWS = 512  # the time of every page's first row stays in memory, to plan the merge


@dataclass(frozen=True, slots=True)
class _IndexedRun:
    run: Run
    page_times: NDArray[np.float64]
    last_time: float
    in_order: bool

    @classmethod
    def of(cls, run: Run, times: NDArray[np.float64]) -> _IndexedRun:
        return cls(run, times[::_PAGE_ROWS].copy(), times[-1], is_sorted(times))


class ExternalSort:
    """Takes the batches of one file after another, then gives all their rows in time order."""

    def __init__(self) -> None:
        self.rows = 0
        self._file = RunFile()
        self._runs: list[_IndexedRun] = []
        self._timeless: list[Run] = []
        self._file_runs: list[_IndexedRun] = []
        self._direction = TimeDirection()

    def close(self) -> None:
        self._file.close()

    def add(self, batch: Batch) -> None:
        """Take the next rows of the current file."""
        self.rows += len(batch)
        timeless = np.isnan(batch.times)
        if timeless.any():
            self._timeless.append(self._file.append(batch[timeless]))
            batch = batch[~timeless]
        if len(batch):
            self._direction.observe(batch)
            self._file_runs.append(_IndexedRun.of(self._file.append(batch), batch.times))

    def end_file(self, newest_first: bool | None = None) -> bool:
        """Sort the current file's runs, and tell whether it was newest first, unless told."""
        newest_first = self._direction.newest_first if newest_first is None else newest_first
        for indexed in reversed(self._file_runs) if newest_first else self._file_runs:
            if newest_first or not indexed.in_order:
                times = self._file.times(Span(indexed.run, 0, indexed.run.rows))
                order = time_order(times, newest_first)
                self._file.reorder(indexed.run, order)
                indexed = _IndexedRun.of(indexed.run, times[order])
            self._runs.append(indexed)
        self._file_runs, self._direction = [], TimeDirection()
        return newest_first

    def __iter__(self) -> Iterator[Batch]:
        for run in self._timeless:
            yield self._file.read([Span(run, 0, run.rows)])
        runs, starts = [indexed.run for indexed in self._runs], [0] * len(self._runs)
        for stops in self._cuts():
            spans = map(Span, runs, starts, stops)
            batch = self._file.read([span for span in spans if span.start < span.stop])
            yield batch if is_sorted(batch.times) else batch[time_order(batch.times)]
            starts = stops

    def _cuts(self) -> Iterator[list[int]]:
        """For each batch, where it ends in every run. Ties go to the earlier run."""
        if not self._runs:
            return
        times = np.concatenate([indexed.page_times for indexed in self._runs])
        pages = [len(indexed.page_times) for indexed in self._runs]
        owners, first_pages = np.repeat(np.arange(len(pages)), pages), np.cumsum([0, *pages])
        step = max(1, BATCH_ROWS // _PAGE_ROWS)
        for page in time_order(times)[step::step].tolist():
            owner = owners.item(page)
            yield [
                int(page - first_pages[owner]) * _PAGE_ROWS
                if number == owner
                else self._rows_before(indexed, times.item(page), ties=number < owner)
                for number, indexed in enumerate(self._runs)
            ]
        yield [indexed.run.rows for indexed in self._runs]

    def _rows_before(self, indexed: _IndexedRun, time: float, ties: bool) -> int:
        if indexed.last_time < time:
            return indexed.run.rows
        side = "right" if ties else "left"
        pages = int(indexed.page_times.searchsorted(time, side))
        if not pages:
            return 0
        start = (pages - 1) * _PAGE_ROWS
        page = self._file.times(Span(indexed.run, start, min(start + _PAGE_ROWS, indexed.run.rows)))
        return start + int(page.searchsorted(time, side))
