"""Whatever comes, the result is usable readings or an InputError."""

import csv
import gzip
import io
import json
import os
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stalewise.pipeline.readings import EARLIEST_TIME, LARGEST_VALUE, LATEST_TIME, InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeded = settings(
    max_examples=int(os.environ.get("STALEWISE_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

PIECES = "0 1 12 234 2026 1790000000 . , - / : T Z e + % $ kW K Mar PM 0x on nan inf 9e99 \" ' ( )"
texts = st.text(max_size=8) | st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=9).map(
    "".join
)
times = st.datetimes().map(str) | st.dates().map(lambda day: f"{day:%d/%m/%Y}")
cells = st.none() | st.booleans() | st.integers() | st.floats() | texts | times
NAMES = (
    "time date hour feed sensor value balance id x _time table _value metric values data columns"
)
names = st.sampled_from(NAMES.split()) | st.text(max_size=3)
documents = st.recursive(
    cells, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(names, inner, max_size=4)
)
options = st.sampled_from(
    [
        {},
        {},
        {"zone": "Europe/Berlin", "day_first": True},
        {"decimal_mark": ",", "missing": ("1",), "scale": 1e300},
        {"decimals": 18, "time_unit": "ms"},
        {"time_format": "excel", "zone": "America/New_York"},
        {"time_format": "%d/%m/%Y"},
        {"transfer_in": ("3",), "transfer_out": ("2",), "transfer_id": "1"},
        {"time": ("1", "2"), "header_line": 1},
        {"encoding": "utf-16"},
        {"strict": False},
    ]
)


def samples():
    frame = pd.DataFrame({"time": ["2026-01-05", "2026-01-06"], "feed": "a", "value": [1.5, 2]})
    book = io.BytesIO()
    frame.to_excel(book)
    return {
        "csv": frame.to_csv(quoting=csv.QUOTE_NONNUMERIC).encode(),
        "gzip": gzip.compress(frame.to_csv().encode(), mtime=0),
        "json": frame.to_json(orient="records").encode(),
        "lines": frame.to_json(orient="records", lines=True).encode(),
        "influx": b"#group,a\n,result,table,_time,_value,_field\n,,0,2026-01-05T00:00:00Z,1,t\n\n"
        * 2,
        "prometheus": b'{"data":{"result":[{"metric":{"a":"b"},"values":[[1,"2"],[3,"4"]]}]}}',
        "parquet": frame.to_parquet(),
        "xlsx": book.getvalue(),
    }


SAMPLES = samples()
damages = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4) | texts.map(str.encode)),
    max_size=3,
)


def damaged(content, edits):
    for place, length, new in edits:
        start = int(place * len(content))
        content = content[:start] + new + content[start + length :]
    return content


def check(read, content, **declared):
    """The number of readings, used or not; None after a clear error."""
    try:
        result = read(content, **declared)
    except InputError as error:
        assert "history.csv" in str(error)
        return None
    assert result.times == sorted(result.times)
    for time, feed, value in result.rows:
        assert EARLIEST_TIME <= time <= LATEST_TIME
        assert abs(value) <= LARGEST_VALUE
        assert feed.encode()
    return len(result.rows) + sum(result.dropped.values())


@seeded
@given(
    st.sampled_from([b"", b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b'{"', b"time,x\n"]),
    st.binary(),
    options,
)
@pytest.mark.slow
def test_arbitrary_bytes(read, start, content, declared):
    check(read, start + content, **declared)


@pytest.mark.parametrize("form", SAMPLES)
@seeded
@given(damages)
@pytest.mark.slow
def test_damaged_files(read, form, edits):
    assert check(read, damaged(SAMPLES[form], edits)) == 2 or edits


@seeded
@given(damages)
@pytest.mark.slow
def test_a_damaged_sheet_in_a_sound_archive(read, edits):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(SAMPLES["xlsx"])) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), edits if "sheet1" in name else []))
    assert check(read, out.getvalue()) == 2 or edits


@seeded
@given(st.lists(st.tuples(cells, cells, cells), max_size=8), options, st.booleans())
@pytest.mark.slow
def test_every_row_of_arbitrary_cells_is_counted(read, rows, declared, as_json):
    rows = [(1790000000, "a", 1), *(row for row in rows if str(row[1] or "").strip())]
    out = io.StringIO()
    if as_json:
        for row in rows:
            print(json.dumps(dict(zip(("time", "feed", "value"), row, strict=True))), file=out)
    else:
        csv.writer(out).writerows([("time", "feed", "value"), *rows])
    assert check(read, out.getvalue(), **declared) in (None, len(rows))


@seeded
@given(
    st.lists(names, max_size=5),
    st.lists(st.lists(cells, max_size=5), max_size=5),
    options,
    st.sampled_from(",;x"),
)
@pytest.mark.slow
def test_arbitrary_tables(read, header, rows, declared, form):
    if form == "x":
        book, packed = openpyxl.Workbook(), io.BytesIO()
        for row in [header, *rows]:
            with suppress(openpyxl.utils.exceptions.IllegalCharacterError):
                book.active.append([openpyxl.cell.Cell(book.active, value=cell) for cell in row])
        book.save(packed)
        check(read, packed.getvalue(), **declared)
    else:
        csv.writer(out := io.StringIO(), delimiter=form).writerows([header, *rows])
        check(read, out.getvalue(), **declared)


@seeded
@given(st.lists(documents, min_size=1, max_size=3), options)
@pytest.mark.slow
def test_arbitrary_json(read, items, declared):
    check(read, "\n".join(map(json.dumps, items)), **declared)


words = st.sampled_from(["unavailable", "ON", "1.5", "2,50", "950 W", 'a "b"', "ü", ""])
numbers = st.none() | words | st.integers(-9, 10**6) | st.floats(-1e22, 1e22)
shapes = st.fixed_dictionaries(
    {
        "time": st.integers(0, 3) | st.just("1970-01-01T00:00:02Z"),
        "feed": st.sampled_from(["a", "ü", 7]),
        "value": numbers,
    },
    optional={"air": st.none() | st.fixed_dictionaries({"temp": numbers})},
)


@seeded
@given(st.lists(shapes, min_size=2, max_size=12))
@pytest.mark.slow
def test_json_lines_of_several_shapes_are_read_as_their_document_is(read, records):
    def outcome(content, name):
        with suppress(InputError):
            result = read(content, name=name, value=("value", "air.temp"))
            return result.rows, result.dropped

    records = [*records, {"time": 3, "feed": "a", "value": 1, "air": {"temp": 1}}]
    lines = "\n".join(map(json.dumps, records))
    assert outcome(lines, "a.jsonl") == outcome(json.dumps(records), "a.json")
