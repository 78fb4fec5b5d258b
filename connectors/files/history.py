"""Any number of files as one stream of readings in time order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import Self

from ...pipeline.readings import Batch, InputError
from ...pipeline.wording import listing
from ...storage.wallets.transfers import TransferIds
from ..overlap import ahead, brief_turns
from .balances import settled
from .finding import InputFile, find_files
from .options import FileOptions
from .reading import FileReport, read_file
from .sorting import ExternalSort
from .words import without_words

Progress = Callable[[str, int, int | None], None]

_MOST_NOTES = 30
_WORTH_A_THREAD = 1 << 24  # bytes


class History:
    """Every row of some files, with the usable ones in time order.

    The files are read to their end before the first batch comes, so any InputError is raised,
    and `notes` is complete, by then. Progress is in bytes while "reading", then in readings.
    """

    def __init__(self, paths: Sequence[str], options: FileOptions, progress: Progress) -> None:
        try:
            self._files, self.notes = find_files(paths)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from error
        self.paths = [file.local_path for file in self._files if file.local_path]
        self.inputs = [file.name for file in self._files]
        self._options = options
        self._progress = progress
        self._sorter = ExternalSort()
        self._numeric_only: set[str] = set()
        self.transfer_ids = TransferIds(keeps_amounts=True)  # across files
        self._stages = ExitStack()
        self._loading: Future[None] | None = None
        self._loaded = self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closed = True
        self._stages.close()
        self._sorter.close()

    def begin_reading(self) -> None:
        """Read large local files on another thread. A wait for a pipe could not be interrupted."""
        if len(self.paths) == len(self._files) and (self._total_bytes() or 0) >= _WORTH_A_THREAD:
            # Both pandas and numba import these, and two threads should not do so at once.
            for package in ("numpy.ma", "numpy.random"):
                import_module(package)
            self._stages.enter_context(brief_turns())
            self._loading = self._stages.enter_context(ThreadPoolExecutor(1)).submit(self._load)

    @property
    def opening_balance(self) -> float | None:
        """None unless the rows are transfers."""
        return self._options.opening_balance if self._options.columns.transfers else None

    def __iter__(self) -> Iterator[Batch]:
        if (usual := self.opening_balance) is None:
            return self.as_read()
        return settled(
            self.as_read(), lambda name: self._options.settings.opening_balance(name, usual)
        )

    def as_read(self) -> Iterator[Batch]:
        """With transfers left as amounts, for a caller that has balances to go on from."""
        if self._loading:
            self._loading.result()
        elif not self._loaded:
            self._load()
        batches, done = self._stages.enter_context(closing(ahead(iter(self._sorter)))), 0
        for batch in batches:
            self._progress("replaying", done, self._sorter.rows)
            yield without_words(batch, self._numeric_only)
            done += len(batch)
        self._progress("replaying", done, self._sorter.rows)

    def _total_bytes(self) -> int | None:
        sizes = [file.size for file in self._files]
        return None if None in sizes else sum(filter(None, sizes))

    def _load(self) -> None:
        total, done = self._total_bytes(), 0

        def advance(size: int) -> None:
            nonlocal done
            if self._closed:
                raise CancelledError
            done += size
            self._progress("reading", done, total)

        reports = {
            file: read_file(file, self._options, self._sorter, self.transfer_ids, advance)
            for file in self._files
        }
        if not any(report.usable for report in reports.values()):
            file = max(reports, key=lambda file: bool(reports[file].faults))
            raise InputError(f"{file.name}: {reports[file].why_unusable}")
        self.notes += _notes(reports)
        self._numeric_only.update(*(report.numeric_only for report in reports.values()))
        self._loaded = True


def open_history(
    paths: Sequence[str],
    options: FileOptions = FileOptions(),  # noqa: B008 (frozen)
    progress: Progress | None = None,
) -> History:
    """Open files, folders, patterns and URLs for a `with` block; "-" is standard input."""
    return History(paths, options, progress or (lambda stage, done, total: None))


def _notes(reports: dict[InputFile, FileReport]) -> list[str]:
    """Each note once, behind the files that it concerns unless it concerns them all."""
    files: dict[str, list[str]] = {}
    for file, report in reports.items():
        for note in report.notes if report.usable else [report.why_unusable]:
            files.setdefault(note, []).append(Path(file.name).name)
    notes = [
        note if len(names) == len(reports) else f"{listing(names, 2)}: {note}"
        for note, names in sorted(files.items(), key=lambda item: -len(item[1]))
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes concern single files."]
    counts = Counter(feed for report in reports.values() for feed in report.column_feeds)
    if shared := sorted(feed for feed, count in counts.items() if count > 1):
        notes.append(
            f"Joined across files: {listing(shared)}. Pass --name-by-file to keep them apart."
        )
    return notes
