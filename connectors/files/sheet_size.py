"""The memory that a workbook will take, measured before it is loaded.

calamine makes a sheet a full grid, with a copy of the text in every cell, and aborts the process
if that does not fit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from string import ascii_letters, digits
from zipfile import ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from ...pipeline.readings import InputError
from .limits import SizeLimits

LARGEST_WORKBOOK = 1 << 31  # unpacked
MOST_CELLS = 30_000_000  # in a sheet, from A1 to its last row and column
_PIECE, _LONGEST_ROW = 1 << 20, 1 << 23

_TAG = rb"<(?:\w++:)?"
_PLACE = rb"""\sr\s*+=\s*+["']"""
_CELL = re.compile(_TAG + rb"c[\s/>]")
_FILLED = re.compile(
    _TAG + rb"c(?=[\s>])(?:[^<>]*?%b([A-Za-z]{0,9}[0-9]{0,12}))?+[^<>]*+(?<!/)>" % _PLACE
)
_ANY_PLACE = re.compile(_PLACE + rb"([A-Za-z]{0,9}[0-9]{1,12})")
_UNNUMBERED_ROW = re.compile(_TAG + rb"row(?![^<>]*%b)" % _PLACE)
_SHARED = re.compile(
    rb"""t\s*+=\s*+["']s["'](?:[^v]++|v(?![\s>]))*+v[^>]*+>\s*+\+?0*([0-9]{1,9})"""
)
_STRING = re.compile(_TAG + rb"si[\s/>]")
_STATED_STRINGS = re.compile(rb"""uniqueCount\s*=\s*["']\+?0*([0-9]{1,20})""")


def refuse_oversized(archive: ZipFile, limits: SizeLimits) -> None:
    parts = archive.infolist()
    limits.check(size=(unpacked := sum(part.file_size for part in parts)))
    if unpacked > LARGEST_WORKBOOK:
        raise InputError(f"The workbook unpacks to over {LARGEST_WORKBOOK >> 30} GB. Use CSV.")
    cells, lengths = 0, np.zeros(1, np.intp)
    for part in parts:
        if "sharedstrings" in part.filename.lower():
            lengths = max(lengths, _string_lengths(archive.read(part), limits), key=np.sum)
            continue
        area = 0
        for rows, columns in _extents(archive, part):
            if (area := rows * columns) > MOST_CELLS:
                raise InputError(
                    f"A sheet reaches row {rows:,} and column {columns:,}, which makes over "
                    f"{MOST_CELLS:,} cells. {limits.remedy}"
                )
            limits.check(cells=cells + area, held=True)
        cells += area
    if cells * int(lengths.max()) > limits.most_bytes:
        text = 0
        for piece in (piece for part in parts for piece in _whole_rows(archive, part)):
            used = np.fromiter(map(int, _SHARED.findall(piece)), np.intp)
            text += int(lengths.take(used, mode="clip").sum())
            limits.check(size=text)


def _string_lengths(table: bytes, limits: SizeLimits) -> NDArray[np.intp]:
    """The bytes of each shared string, with its markup."""
    stated = max(map(int, _STATED_STRINGS.findall(table)), default=0)
    limits.check(cells=max(stated, table.count(b"<") // 4), held=True)
    starts = np.fromiter((found.start() for found in _STRING.finditer(table)), np.intp)
    return np.append(np.diff(starts, append=len(table)), 0)


def _extents(archive: ZipFile, part: ZipInfo) -> Iterator[tuple[int, int]]:
    """The rows and columns that a sheet has reached after each piece of it."""
    rows = columns = filled = 0
    for piece in _whole_rows(archive, part):
        places, widest, unnumbered = _FILLED.findall(piece), 0, 0
        filled += len(places)
        letters, numbers = _letters_and_numbers(places)
        if places and b"" in letters:  # such a cell follows the one before it
            letters, numbers = _letters_and_numbers(_ANY_PLACE.findall(piece))
            widest = max(len(_CELL.findall(row)) for row in piece.split(b"row>"))
            unnumbered = len(_UNNUMBERED_ROW.findall(piece))
        rows = max([rows, *map(int, numbers - {b""})]) + unnumbered
        columns = max(columns, max(map(_column_number, letters)) + widest)
        yield max(rows, -(-filled // max(columns, 1))), columns  # a place may be filled twice


def _letters_and_numbers(places: list[bytes]) -> tuple[set[bytes], set[bytes]]:
    """The different columns and rows of places such as B12."""
    joined = b",".join(places)
    letters = joined.translate(None, digits.encode())
    numbers = joined.translate(None, ascii_letters.encode())
    return set(letters.split(b",")), set(numbers.split(b","))


def _whole_rows(archive: ZipFile, part: ZipInfo) -> Iterator[bytes]:
    rest = b""
    with archive.open(part) as stream:
        while piece := stream.read(_PIECE):
            whole, end, rest = (rest + piece).rpartition(b"row>")
            yield whole + end
            if len(rest) > _LONGEST_ROW:
                if _CELL.search(rest):
                    raise InputError(
                        f"A row is over {_LONGEST_ROW >> 20} MB long. Delete it, or use CSV."
                    )
                rest = b""
    yield rest


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters.upper(), 0)
