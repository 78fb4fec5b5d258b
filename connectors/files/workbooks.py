"""Excel workbooks."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...pipeline.readings import InputError
from ...pipeline.wording import listing, quote
from .chunk import Table
from .header import ROWS_SEARCHED, find_header
from .limits import SizeLimits
from .options import FileOptions
from .rows import as_texts, table_of_rows
from .sheet_size import refuse_oversized

_OTHER_ZIPS = {
    "content.xml": "an OpenDocument file. Save it as xlsx or CSV",
    "xl/workbook.bin": "a binary Excel workbook (xlsb). Save it as xlsx or CSV",
    "Index/Document.iwa": "an Apple Numbers file. Export it as xlsx or CSV",
    "word/document.xml": "a Word document. Export the readings as CSV",
}


def read_workbook(file: IO[bytes], options: FileOptions, limits: SizeLimits) -> Table:
    """The declared sheet, or else the first visible one that holds a table with times."""
    limits.remedy = "Delete what stands far outside the table, or save the table as CSV."
    with _readable():
        _check(ZipFile(file), limits)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if options.sheet and options.sheet not in names:
            raise InputError(
                f"No sheet is named {quote(options.sheet)}. There are {listing(names)}."
            )
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        sheet = _best(book, [options.sheet] if options.sheet else visible or names, options)
    table = table_of_rows(f"sheet {quote(sheet.name)} of a workbook", _rows(sheet), options)
    if others := [name for name in names if name != sheet.name]:
        note = f"Sheets left out (--sheet picks one): {listing(others)}."
        return replace(table, notes=[*table.notes, note])
    return table


def _check(archive: ZipFile, limits: SizeLimits) -> None:
    parts = archive.namelist()
    for part, problem in _OTHER_ZIPS.items():
        if part in parts:
            raise InputError(f"This is {problem}.")
    if not any(part.endswith(".rels") for part in parts):
        raise InputError("This is a zip archive. Unpack it first.")
    refuse_oversized(archive, limits)


def _best(book: CalamineWorkbook, names: list[str], options: FileOptions) -> CalamineSheet:
    """Sheets are loaded one at a time, until one has a header with a time and rows below it."""
    found: list[tuple[tuple[bool, ...], CalamineSheet]] = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = [as_texts(row) for row in islice(_rows(sheet), ROWS_SEARCHED)]
        score = find_header(rows or [[]], options).score[:3] if len(names) > 1 else ()
        found = [max([*found, (score, sheet)], key=lambda one: one[0])]
        if all(score):
            break
    return found[0][1]


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From A1 on, so that rows and columns keep their numbers."""
    margin = [""] * (sheet.start or (0, 0))[1]
    rows = sheet.iter_rows()
    with _readable():
        yield from map(margin.__add__, rows) if margin else rows


@contextmanager
def _readable() -> Generator[None]:
    """Damage gives errors of many types. One of them, a panic in Rust, is no Exception."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise InputError(
            f"This is no readable xlsx workbook ({quote(str(error))}). "
            "Save it again as xlsx or CSV."
        ) from error
