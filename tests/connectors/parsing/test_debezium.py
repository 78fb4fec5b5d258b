"""Change events of Debezium, as Kafka Connect's JSON converter writes them."""

from base64 import b64encode

import pytest

from tests.helpers.messages import decode, readings

T = 1_772_445_600


def digits(unscaled):
    return b64encode(unscaled.to_bytes(2, signed=True)).decode()


def event(row, op="u"):
    source = {"connector": "postgresql", "table": "tanks", "ts_ms": 1000 * T}
    before, after = (row, None) if op == "d" else (None, row)
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1000 * T + 400}


def with_schema(payload):
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    columns = [
        {"field": "id", "type": "int32"},
        {"field": "level", "type": "bytes"} | decimal,
        {"field": "flow", "type": "struct", "name": "io.debezium.data.VariableScaleDecimal"},
        {"field": "built", "type": "int32", "name": "io.debezium.time.Date"},
    ]
    fields = [{"field": side, "type": "struct", "fields": columns} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": fields}, "payload": payload}


ROW = {"id": 3, "level": digits(-1250), "flow": {"scale": 1, "value": digits(7)}, "built": 19000}
KEY = '{"schema": {"type": "struct"}, "payload": {"id": 3}}'


def read(message, key=KEY, **mapping):
    return readings(key, message, topical=False, **mapping)


@pytest.mark.parametrize("op", "cur")
def test_a_row_goes_by_its_table_and_key_at_the_time_of_its_commit(op):
    expected = {"tanks/3/level": (-12.5, T), "tanks/3/flow": (0.7, T)}
    assert read(with_schema(event(ROW, op))) == expected


@pytest.mark.parametrize("mapping", [{}, {"value": "level"}, {"records": "payload.after"}])
def test_a_delete_and_its_tombstone_are_neither_readings_nor_drops(mapping):
    assert read(with_schema(event(ROW, "d")), **mapping) == {}
    assert read({"schema": None, "payload": None}, **mapping) == {}
    assert read({"id": 3, "level": 1, "__deleted": "true"}, **mapping) == {}


@pytest.mark.parametrize(
    "mapping",
    [
        {"feed": "id", "value": "level"},
        {"feed": "after.id", "value": "payload.after.level", "time": "source.ts_ms"},
        {"records": "payload.after", "feed": "id", "value": "level", "time": "source.ts_ms"},
    ],
)
def test_declared_paths_start_at_the_row_or_at_the_envelope(mapping):
    assert read(with_schema(event(ROW)), **mapping) == {"3": (-12.5, T)}


def test_rows_with_times_are_a_log_whose_key_names_no_feed():
    row = {"id": 90, "measured_at": 10**6 * (T - 5), "created_at": 10**6 * T, "kw": "1.50"}
    assert read(event(row, "c")) == {"tanks/kw": (1.5, T - 5)}
    assert read(event(row | {"sensor_id": "a"}, "c")) == {"a/kw": (1.5, T - 5)}


def test_a_decimal_whose_scale_is_unknown_is_counted_with_the_remedy():
    message = event({"id": 3, "level": digits(1250), "kind": "Fuel"})
    assert read(message) == {"tanks/3/level": "not_a_number"}
    assert "decimal.handling.mode" in decode(KEY, message, topical=False)[0].notes[0]


def test_a_payload_that_contradicts_its_schema_is_malformed():
    assert read(with_schema(event(ROW | {"level": "?"}))) == {"": "malformed"}
