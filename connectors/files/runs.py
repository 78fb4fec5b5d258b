"""Runs of readings in a temporary file, from which any span of rows can be read back."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from ...pipeline.readings import NO_FEED, Batch, InputError, PackedNames, spelled
from ..parsing.cells.arrays import compute, from_numpy, from_texts, select, to_numpy
from ..parsing.cells.dictionary import dictionary_encoded

_MOST_NUMBERED = 1 << 16
_KEPT_IN_MEMORY = 1 << 23
_COLUMNS = {"times": "f8", "feeds": "i4", "values": "f8", "worded": "?", "outcomes": "u1"}
_ROW_BYTES = sum(np.dtype(kind).itemsize for kind in _COLUMNS.values())


@dataclass(frozen=True, slots=True)
class Run:
    offset: int
    rows: int
    has_names: bool  # each row's name follows the columns


class Span(NamedTuple):
    run: Run
    start: int
    stop: int


class RunFile:
    """Rows hold their feed's number while the names are few, and the name itself after that.

    So memory does not grow with the names, and reading a span takes time for its rows alone.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self._size = 0
        self._numbered = _large(from_texts([]))
        self._too_many = False

    def close(self) -> None:
        self._file.close()

    def append(self, batch: Batch) -> Run:
        """Store rows that have come from a Mapper's `read_packed`."""
        assert isinstance(batch.names, PackedNames)
        names, known = _large(batch.names.texts), len(self._numbered)
        if not self._too_many:
            numbers = np.append(to_numpy(compute.index_in(names, self._numbered), -1), NO_FEED)
            new = numbers[:-1] < 0
            self._too_many = bool(known + new.sum() > _MOST_NUMBERED)
            if not self._too_many:
                numbers[:-1][new] = np.arange(known, known + new.sum())
                self._numbered = pa.concat_arrays([self._numbered, select(names, new)])
                feeds = numbers.astype(np.int32).take(batch.feeds)
                return self._write(replace(batch, feeds=feeds), self._size)
        texts = pa.concat_arrays([names, _large(from_texts([""]))])
        return self._write(batch, self._size, texts.take(from_numpy(batch.feeds % len(texts))))

    def reorder(self, run: Run, order: NDArray[np.intp]) -> None:
        span = Span(run, 0, run.rows)
        texts = self._texts(span).take(from_numpy(order)) if run.has_names else None
        self._write(self._columns([span])[order], run.offset, texts)

    def times(self, span: Span) -> NDArray[np.float64]:
        return self._array(span.run.offset + 8 * span.start, span.stop - span.start, np.float64)

    def read(self, spans: Sequence[Span]) -> Batch:
        """The rows, under the names of just their feeds."""
        batch = self._columns(spans)
        feeds, filled = batch.feeds, 0
        texts, count = [self._numbered], len(self._numbered)
        for span in spans:
            part = feeds[filled : filled + span.stop - span.start]
            filled += len(part)
            if span.run.has_names:
                texts.append(self._texts(span))
                part[:] = np.where(part == NO_FEED, NO_FEED, np.arange(count, count + len(part)))
                count += len(part)
        used = np.zeros(count + 1, np.bool_)  # the last place stands for NO_FEED
        used[feeds] = True
        names = select(pa.concat_arrays(texts), used[:-1])
        numbers = np.cumsum(used, dtype=np.int32) - 1
        if len(texts) > 1:
            encoded = dictionary_encoded(names)
            names, numbers[:-1][used[:-1]] = encoded.dictionary, to_numpy(encoded.indices)
        numbers[NO_FEED] = NO_FEED
        # Very many one-off names are seldom needed as strings. Others are unpacked on this thread.
        one_off = len(names) > max(_MOST_NUMBERED, 0.9 * len(batch))
        names = PackedNames(names) if one_off else names.to_pylist()
        return replace(batch, names=names, feeds=numbers.take(feeds))

    def _write(self, batch: Batch, offset: int, texts: pa.Array | None = None) -> Run:
        parts = [np.ascontiguousarray(getattr(batch, column)).data for column in _COLUMNS]
        if texts is not None:
            ends, letters = spelled(PackedNames(texts))
            parts += [ends.data, letters[: ends[-1]].data]
        try:
            self._file.seek(offset)
            for part in parts:
                self._file.write(part)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"The readings cannot be kept in {tempfile.gettempdir()} for sorting: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        self._size = max(self._size, self._file.tell())
        return Run(offset, len(batch), texts is not None)

    def _columns(self, spans: Sequence[Span]) -> Batch:
        rows = sum(stop - start for _, start, stop in spans)
        columns = {name: np.empty(rows, kind) for name, kind in _COLUMNS.items()}
        filled = 0
        for run, start, stop in spans:
            offset = run.offset
            for column in columns.values():
                self._file.seek(offset + start * column.itemsize)
                self._file.readinto(column[filled : filled + stop - start].data)
                offset += run.rows * column.itemsize
            filled += stop - start
        return Batch.of((), **columns)

    def _texts(self, span: Span) -> pa.Array:
        run, start, stop = span
        offset = run.offset + run.rows * _ROW_BYTES
        ends = self._array(offset + 8 * start, stop - start + 1, np.int64)
        first = ends.item(0)
        letters = self._array(offset + 8 * (run.rows + 1) + first, ends[-1] - first, np.uint8)
        buffers = [None, pa.py_buffer(ends - first), pa.py_buffer(letters)]
        return pa.Array.from_buffers(pa.large_string(), stop - start, buffers)

    def _array(self, offset: int, length: int, kind: DTypeLike) -> NDArray:
        array = np.empty(length, kind)
        self._file.seek(offset)
        self._file.readinto(array.data)
        return array


def _large(texts: pa.Array) -> pa.Array:
    return texts.cast(pa.large_string())
