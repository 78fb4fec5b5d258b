"""JSON whose rows stand in lists inside its records."""

import json

import pytest

from stalewise.pipeline.readings import InputError

T = 1771308000  # 2026-02-17 06:00
SERIES = {"north": [(T, 1.5), (T + 60, 2.5)], "south": [(T, 7.5), (T + 60, 8.5)]}
ROWS = sorted((time, name, value) for name, points in SERIES.items() for time, value in points)


def records(points):
    return [{"time": time, "value": value} for time, value in points]


def lists(points):
    return {"timestamps": [time for time, _ in points], "values": [value for _, value in points]}


def each(make):
    return [make(name, points) for name, points in SERIES.items()]


SHAPES = {
    "records": each(lambda name, points: {"device": name, "samples": records(points)}),
    "sent later": each(lambda name, it: {"device": name, "sent_at": T + 99, "rows": records(it)}),
    "pairs": each(lambda name, points: {"name": name, "data": points}),
    "Graphite": each(lambda name, it: {"target": name, "datapoints": [p[::-1] for p in it]}),
    "lists": each(lambda name, points: {"sensor": name} | lists(points)),
    "InfluxQL": {
        "results": [
            {
                "series": each(
                    lambda name, it: {
                        "tags": {"host": name},
                        "columns": ["time", "x"],
                        "values": it,
                    }
                ),
            }
        ]
    },
    "keyed records": {name: records(points) for name, points in SERIES.items()},
    "keyed deeper": {name: {"rows": records(points)} for name, points in SERIES.items()},
    "points": each(lambda name, it: {"label": name, "data": [{"x": x, "y": y} for x, y in it]}),
    "days": each(
        lambda name, it: {
            "meter": name,
            "date": "2026-02-17",
            "slots": [{"time": f"06:0{n}", "value": it[n][1]} for n in (0, 1)],
        }
    ),
    "keyed pairs": {"count": 4, "tanks": SERIES},
    "keyed lists": {name: lists(points) for name, points in SERIES.items()},
    "keyed by time": {T + 60 * n: {k: it[n][1] for k, it in SERIES.items()} for n in (0, 1)},
    "enclosed and keyed by time": {
        "base": "m",
        "levels": {T + 60 * n: {k: it[n][1] for k, it in SERIES.items()} for n in (0, 1)},
    },
    "enclosed lists": {
        "latitude": 52.5,
        "hourly": {"time": [T, T + 60], "north": [1.5, 2.5], "south": [7.5, 8.5]},
    },
    "snapshots": [
        {"time": T + 60 * n, "tanks": [{"name": k, "value": it[n][1]} for k, it in SERIES.items()]}
        for n in (0, 1)
    ],
    "search hits": {
        "took": 3,
        "hits": {"hits": [{"_source": {"time": t, "feed": f, "value": v}} for t, f, v in ROWS]},
    },
}


@pytest.mark.parametrize("document", SHAPES.values(), ids=SHAPES)
def test_each_nested_row_is_a_reading_of_its_own_series(read, document):
    found = read(json.dumps(document, indent=1), name="a.json")
    assert (sorted(found.rows), found.dropped) == (ROWS, {})


@pytest.mark.parametrize("shape", ["records", "pairs", "snapshots"])
def test_json_lines_may_nest_rows_too(read, shape):
    assert sorted(read("\n".join(map(json.dumps, SHAPES[shape])), name="a.jsonl").rows) == ROWS


def test_a_fault_in_a_nested_row_names_its_line(read):
    lines = each(lambda name, it: {"device": name, "rows": records([*it, (T + 99, "1,234")])})
    lines[0]["rows"].pop()
    with pytest.raises(InputError, match='line 2: "1,234" could'):
        read("\n".join(map(json.dumps, lines)).replace(".5", ""), name="a.jsonl")


def test_a_list_of_labels_does_not_multiply_its_record(read):
    labels = [{"id": 500, "text": "rain"}, {"key": "owner", "value": "me"}]
    found = read(json.dumps([{"time": T, "temp": 4.5, "labels": labels}]))
    assert found.rows == [(T, "temp", 4.5)]


def test_a_record_keeps_its_own_readings_beside_the_nested_ones(read):
    record = {"time": T + 99, "battery": 90, "samples": [{"ts": T, "temp": 4.5}]}
    assert read(json.dumps([record])).rows == [(T, "temp", 4.5), (T + 99, "battery", 90)]
    record = {"time": T, "battery": 90, "probes": [{"name": "a", "value": 4.5}]}
    assert read(json.dumps([record])).rows == [(T, "battery", 90), (T, "probes.a", 4.5)]


@pytest.mark.parametrize("word", ["nan", "-nan", "NAN", "-nan(ind)", "inf", "-Infinity"])
def test_a_bare_nan_costs_only_its_own_reading(read, word):
    found = read(f'{{"time": 0, "nan": 1, "b": 2}}\n{{"time": 9, "nan": 3, "b": {word}}}')
    assert found.rows == [(0, "nan", 1), (0, "b", 2), (9, "nan", 3)]
    assert found.dropped == {"missing" if "nan" in word.lower() else "out_of_range": 1}


def test_records_that_only_a_number_tells_apart_do_not_merge(read):
    floors = [{"floor": n, "rows": records([(T + n, 0.5), (T + 60 + n, 1.5)])} for n in (1, 2)]
    assert read(json.dumps(floors)).feeds == ["1", "2", "1", "2"]


def test_a_last_comma_is_allowed(read):
    found = read('{"time": 0, "feed": "a,}", "value": 1,}\n{"time": 9, "feed": "b", "value": 2}')
    assert found.rows == [(0, "a,}", 1), (9, "b", 2)]


def test_one_snapshot_keeps_its_quantities_apart(read):
    readings = [{"type": "temp", "value": 4.5}, {"type": "rh", "value": 80}]
    found = read(json.dumps({"device": "a", "time": T, "readings": readings}))
    assert found.rows == [(T, "a/temp", 4.5), (T, "a/rh", 80)]
