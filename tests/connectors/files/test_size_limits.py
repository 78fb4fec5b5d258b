"""Small files that would unpack to gigabytes."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from stalewise.pipeline.readings import InputError

SPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def workbook(rows, text="tank", stated=""):
    """A sheet under the header time, feed, value, with one further shared string."""
    blank, out = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(blank)
    header = "".join(f'<c r="{at}1" t="s"><v>{n}</v></c>' for n, at in enumerate("ABC"))
    strings = "".join(f"<si><t>{one}</t></si>" for one in ("time", "feed", "value", text))
    with zipfile.ZipFile(blank) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    sheet = f'<sheetData><row r="1">{header}</row>{rows}</sheetData>'
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {SPACE}>{sheet}</worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst {SPACE} {stated}>{strings}</sst>"
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def row(n, more=""):
    cells = f'<c r="A{n}"><v>{n}</v></c><c r="B{n}" t="s"><v>3</v></c><c r="C{n}"><v>0.5</v></c>'
    return f'<row r="{n}">{cells}{more}</row>'


WORKBOOKS = {
    "one long string": lambda: workbook("".join(map(row, range(2, 3000))), "x" * 2_000_000),
    "the last column": lambda: workbook(row(2) + row(900, '<c r="XFD900"><v>1</v></c>')),
    "the last cell": lambda: workbook(row(2, "<c t='n' r = 'XFD1048576'><v>1</v></c>")),
    "one huge row": lambda: workbook(row(2, "<c><v>1</v></c>" * 1_000_000)),
    "unnumbered cells": lambda: workbook(row(2, "<c/>" * 99_000 + "<c><v>1</v></c>") + row(99_000)),
    "a false count": lambda: workbook(row(2), stated='uniqueCount="4000000000"'),
}


@pytest.mark.parametrize("make", WORKBOOKS.values(), ids=WORKBOOKS)
def test_a_workbook_is_refused_before_it_is_loaded(read, make):
    with pytest.raises(InputError, match=r"over [0-9,]+ (cells|MB).*CSV"):
        read(make())


def test_empty_cells_far_outside_the_table_do_no_harm(read):
    styled = '<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    assert read(workbook(row(2) + styled)).rows == [(2, "tank", 0.5)]


def test_a_workbook_keeps_column_numbers_and_long_ids(read):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for cells in ([], [None, "time", "meter", 2026], [None, 60, 123456789012345, 1.5]):
        book.active.append(cells)
    book.save(out)
    assert read(out.getvalue(), value=("4",)).rows == [(60, "123456789012345", 1.5)]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b"[", b'{"time":1,"value":1},'),
        (b"[", b"[],"),
        (b'[{"time":1,"note":"', b"x"),
        (b"", b'{"time":1,"value":1}\n'),
        (b"time,value\n", b"1,1\n"),
    ],
)
def test_gzip_is_refused_once_it_has_grown_out_of_proportion(read, start, repeated):
    member = gzip.compress(repeated * (1_000_000 // len(repeated)))
    with pytest.raises(InputError, match=r"unpack to over .* Unpack it first"):
        read(gzip.compress(start) + member * 240)


def parquet(table, **options):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(table), out, compression="zstd", **options)
    return out.getvalue()


@pytest.mark.parametrize("store_schema", [True, False])
def test_parquet_that_repeats_one_long_string_is_refused(read, store_schema):
    feeds = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 500_000])
    content = parquet({"time": np.zeros(50_000), "feed": feeds}, store_schema=store_schema)
    with pytest.raises(InputError, match=r"unpack to over [0-9]+ MB"):
        read(content)


def test_parquet_of_one_repeated_row_is_refused(read):
    with pytest.raises(InputError, match=r"unpack to over [0-9,]+ cells"):
        read(parquet(dict.fromkeys(["time", "value"], np.ones(3_000_000, np.int8))))


@pytest.mark.parametrize(
    "delta", [{}, {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}]
)
def test_parquet_with_one_long_note_is_read_whole(read, delta):
    notes = ["x" * 900_000, *["fine"] * 999]
    content = parquet(
        {"time": np.arange(1000), "level": np.arange(1000) / 2, "note": notes}, **delta
    )
    assert read(content).rows == [(n, "level", n / 2) for n in range(1000)]
