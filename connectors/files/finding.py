"""The files that some paths, folders, patterns and URLs name."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from ...pipeline.readings import InputError
from ...pipeline.wording import listing
from .partitions import is_partition
from .remote import Remote, is_url

_PACKED = r"(?:\.(?:gz|bz2|xz|zstd?|lz4))?$"
_DATA_FILE = re.compile(rf"(?i)\.(csv|tsv|json|jsonl|ndjson|parquet|parq|pq|xlsx|line|lp){_PACKED}")
# Hidden files, and what Spark, Hadoop and Arrow keep beside a table's data.
_NOT_DATA = re.compile(
    r"\.|~\$|_(?:SUCCESS|temporary|(?:common_|spark_)?metadata)$|_(?:committed|started)_"
)
# The names that writers give to the pieces of a table. Outside a partition, some may be a device's.
_PIECE = re.compile(r"part[-.]\d+(?:[-.].*)?")
_PIECE_IN_PARTITION = re.compile(r"data_\d+|[0-9a-f]{32}-\d+|0{5}\d{3}|\d{6}_\d+")
_VERSIONED = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", ".metadata.json": "an Iceberg"}


@dataclass(frozen=True, slots=True)
class InputFile:
    name: str  # for messages: as it was given, less any credential
    parts: tuple[str, ...]  # of its whole path
    size: int | None  # None for a pipe, or if the server does not say
    open: Callable[[], AbstractContextManager[Any]]
    local_path: str | None = None
    in_folder: bool = False  # so it is read only if its extension is known

    @property
    def extension(self) -> str:
        named = _DATA_FILE.search(self.parts[-1])
        return named[1].lower() if named else ""

    @property
    def stem(self) -> str:
        """The name without folder and extensions."""
        return PurePath(re.sub(f"(?i){_PACKED}", "", self.parts[-1])).stem

    @property
    def in_partition(self) -> bool:
        return any(map(is_partition, self.parts[-2:-1]))

    @property
    def series(self) -> str:
        """The name of a feed that nothing in the file names. A table's pieces share one."""
        in_partition = self.in_partition and _PIECE_IN_PARTITION.fullmatch(self.stem)
        if not (in_partition or _PIECE.fullmatch(self.stem)):
            return self.stem
        folders = (folder for folder in reversed(self.parts[:-1]) if not is_partition(folder))
        return PurePath(next(folders, "")).stem or "value"


def find_files(locations: Sequence[str]) -> tuple[list[InputFile], list[str]]:
    """Each file once, and notes on those that were left out. "-" is standard input."""
    files: dict[object, InputFile] = {}
    passed_over: list[str] = []
    for location in map(str, locations):
        location = location.removeprefix("file://")
        name, found = _remote(location) if is_url(location) else (location, _local(location))
        wanted = [file for file in found if not file.in_folder or _is_data(file)]
        passed_over += [file.parts[-1] for file in found if file.in_folder and not _is_data(file)]
        if not wanted:
            raise InputError(f"{name} holds no CSV, TSV, JSON, Parquet or xlsx file.")
        for file in wanted:
            # Two URLs may differ only in the query, which names leave out.
            url = file.name, location.partition("?")[2]
            files.setdefault(Path(file.local_path).resolve() if file.local_path else url, file)
    if not files:
        raise InputError("No input was named. Give a file, a folder, or - for standard input.")
    notes = [f"Files of other types were left out: {listing(passed_over)}."] if passed_over else []
    return list(files.values()), notes


def _local(location: str) -> list[InputFile]:
    if location == "-":
        opened = partial(nullcontext, sys.stdin.buffer)
        return [InputFile("standard input", ("value",), None, opened, location)]
    exists = Path(location).exists()
    if exists and not Path(location).is_dir():
        return [_local_file(location)]
    if not (matched := [location] if exists else glob.glob(location, recursive=True)):  # noqa: PTH207
        problem = "No file matches this pattern" if "*" in location else "No such file or folder"
        raise InputError(f"{location}: {problem}.")
    paths = sorted({path for one in map(Path, matched) for path in (one, *one.rglob("*"))})
    found = {str(path): _local_file(str(path)) for path in paths if path.is_file()}
    return _without_extras(location, location, found)


def _local_file(name: str) -> InputFile:
    path = Path(os.path.abspath(name))  # noqa: PTH100 (a link's own folders are its partitions)
    size = path.stat().st_size if path.is_file() else None
    return InputFile(name, path.parts, size, partial(Path(name).open, "rb"), name)


def _remote(url: str) -> tuple[str, list[InputFile]]:
    remote, found = Remote(url), {}
    for path, size in remote.listing().items():
        name = remote.name_of(path)
        parts = PurePosixPath(name.partition("://")[2]).parts or ("value",)
        if not path.endswith("/") or path == remote.path:  # S3's console makes folders of those
            found[path] = InputFile(name, parts, size, partial(remote.opened, path))
    if list(found) == [remote.path]:
        return remote.name, list(found.values())
    return remote.name, _without_extras(remote.name, remote.path, found)


def _without_extras(name: str, asked: str, found: dict[str, InputFile]) -> list[InputFile]:
    """Of what a folder or a pattern gave, the files that may be data, by their paths."""
    given, kept = set(PurePath(asked).parts), []
    by_extension = re.search(r"\.\w+$", asked) and re.search(r"[*?[]", asked)
    for path, file in found.items():
        below = [part for part in PurePath(path).parts if part not in given]
        for mark, kind in _VERSIONED.items():
            if any(part.endswith(mark) for part in below):
                raise InputError(
                    f"{name} holds {kind} table, whose files also keep deleted rows. Read it with "
                    "DuckDB, Polars or Spark, and give the frame to stalewise in Python."
                )
        if not any(map(_NOT_DATA.match, below)):
            kept.append(replace(file, in_folder=not by_extension))
    return kept


def _is_data(file: InputFile) -> bool:
    """Hive and Athena write their files with no extension."""
    return bool(file.extension) or (file.in_partition and "." not in file.parts[-1])
