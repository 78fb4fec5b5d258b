import gzip
import io
import json
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from stalewise.pipeline.readings import InputError

DAY = 1767571200  # 2026-01-05
ROWS = [(DAY, "007", 1.234), (DAY + 60, "b", 2)]
RECORDS = [dict(zip(("time", "feed", "value"), row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
JSON_SHAPES = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "array": json.dumps(RECORDS, indent=2),
    "envelope": json.dumps({"count": 2, "data": {"readings": RECORDS}}),
    "groups": json.dumps([RECORDS[:1], RECORDS[1:]]),
    "rows": json.dumps([list(RECORDS[0]), *ROWS]),
    "lists": json.dumps(FRAME.to_dict("list")),
    "split": FRAME.to_json(orient="split"),
    "columns": FRAME.to_json(),
}


@pytest.mark.parametrize("content", JSON_SHAPES.values(), ids=JSON_SHAPES)
def test_json_is_told_by_its_content(read, content):
    assert read(content, name="export").rows == ROWS


def test_json_lines_of_mixed_types_count_every_line(read):
    values = ["1.234", "true", '"off"', '"2,5"', "null", "NaN", "-Infinity", "[1]"]
    lines = [
        f'{{"time": {n}, "feed": {8 if n in (1, 2) else 7}, "value": {value}}}'
        for n, value in enumerate(values)
    ]
    result = read("\n".join([*lines, "", '{"time": 9, "fe', "[]", "[" * 100_000]), name="a.jsonl")
    assert result.rows == [(0, "7", 1.234), (1, "8", 1), (2, "8", 0), (3, "7", 2.5)]
    assert result.dropped == {"missing": 2, "out_of_range": 1, "not_a_number": 1, "malformed": 3}
    assert "line 10 is broken" in result.notes


def test_nested_fields_and_fields_that_appear_late(read, small_blocks):
    lines = [{"ts": n, "device": "a", "air": {"temp": 1}} for n in range(50)]
    lines.append({"ts": 50, "device": "a", "air": {"temp": 2, "rh": 3}})
    result = read("\n".join(map(json.dumps, lines)))
    assert result.rows[-3:] == [(49, "a", 1), (50, "a", 2), (50, "a/air.rh", 3)]


def test_huge_json_integers_keep_their_digits(read):
    assert read(f'{{"time": 0, "value": {5 * 10**24}}}', decimals=18).values == [5e6]


@pytest.mark.parametrize("envelope", [True, False])
def test_prometheus(read, envelope):
    result = [
        {"metric": {"job": "a", "__name__": "up"}, "values": [[1.5, "1"], [3, "NaN"]]},
        {"metric": {}, "value": [2, "0.125"]},
        *({"metric": {"id": "x" * 300 + end}, "values": [[4, "7"]]} for end in "ab"),
    ]
    answer = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    found = read(json.dumps(answer if envelope else result))
    assert found.rows[:2] == [(1.5, 'up{job="a"}', 1), (2, "{}", 0.125)]
    assert (len(set(found.feeds)), found.dropped) == (4, {"missing": 1})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"time": 1},\n{"time": }]', "line 3: This is not valid JSON"),
        ('{"status": "error", "error": "bad step"}', 'failed query: "bad step"'),
        ('{"status": "success", "data": {"resultType": "matrix", "result": []}}', "no rows"),
        ('{"a": [{"time": 1}], "b": [{"time": 2}]}', "several tables"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_json_that_cannot_be_used_says_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name="a.json")


def parquet(**columns):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), out)
    return out.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_keeps_its_types(read, pack):
    content = parquet(
        at=pa.array([DAY * 1000, None], pa.timestamp("ms", "Asia/Tokyo")),
        sensor=pa.array(["a", "a"]).dictionary_encode(),
        cash=[Decimal("1.250"), None],
        door=[True, None],
        air=[{"temp": 1.125}, None],
        tags=[["x"], []],
    )
    result = read(pack(content))
    assert result.rows == [(DAY, "a/cash", 1.25), (DAY, "a/door", 1), (DAY, "a/air.temp", 1.125)]
    assert result.dropped == {"bad_time": 3}


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def test_a_workbook_gives_its_first_table_and_names_the_other_sheets(read):
    content = workbook(
        About=[["Our meters"]],
        Data=[["Report"], [], ["Date", "Time", "Account", "Balance"]]
        + [
            [date(2026, 1, 5), time(0, minute), 7, cell]
            for minute, cell in enumerate([1.234, "2,5"])
        ],
        Old=[["time", "x"], [datetime(2026, 1, 5, 1), True]],
    )
    result = read(content)
    assert result.rows == [(DAY, "7", 1.234), (DAY + 60, "7", 2.5)]
    assert '"About", "Old"' in result.notes
    assert read(content, sheet="Old").rows == [(DAY + 3600, "x", 1)]
    with pytest.raises(InputError, match='No sheet is named "New"'):
        read(content, sheet="New")


@pytest.mark.parametrize("content", [parquet(time=[1]), workbook()], ids=["Parquet", "xlsx"])
def test_a_download_that_was_cut_short(read, content):
    with pytest.raises(InputError, match=r"cut short|no readable xlsx"):
        read(content[:-20])


ODD_LINES = [
    '{"time": 50, "feed": "a", "air": {"temp": "unavailable"}}',
    '{"time": 50.5, "feed": "a", "air": {"temp": 1e999}}',
    '{"time": 50, "feed": "a", "air": {"temp": NaN}}',
    '{"time": 50, "feed": 7, "air": {"temp": true}}',
    '{"time": 50, "feed": "\\udc00", "air": {"temp": 1}}',
    '{"time": 50, "feed": "a", "air": {"temp": 1, "temp": 2}}',
    '{"time": 50, "feed": "a", "air": {"temp": 1, "wet": 2}}',
    '{"time": 50, "feed": "a", "air": {"temp": null}}',
    '{"time": 50, "feed": null, "air": null}',
    '{"time": 50} null {"time": 51}',
    '{"time": 50}{"time": 51}',
    '{"time": ' + "[" * 100_000 + "}",
    "{}",
]


@pytest.mark.parametrize("odd", ODD_LINES, ids=range(len(ODD_LINES)))
def test_an_odd_json_line_is_read_alike_among_regular_and_irregular_ones(read, odd):
    lines = [f'{{"time": {n}, "feed": "a", "air": {{"temp": {n / 7}}}}}' for n in range(1500)]
    regular, padded = (read(f"{end}\n".join([*lines, odd]), name="a.jsonl") for end in ("", " "))
    assert (regular.rows, regular.dropped) == (padded.rows, padded.dropped)
    assert {(n, "a", n / 7) for n in range(1500)} <= {(t, f[0], v) for t, f, v in regular.rows}
