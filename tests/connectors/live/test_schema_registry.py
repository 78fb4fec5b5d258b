"""Avro, Protobuf and JSON Schema from Kafka, written by confluent-kafka's serialisers."""

import json
import sys
from base64 import b64encode
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer

from stalewise.connectors.live.credentials import Secret
from stalewise.connectors.live.kafka.framing import Framing
from stalewise.connectors.live.kafka.records import SCHEMA_HEADER
from stalewise.connectors.live.kafka.registry import Registry, RegistrySettings
from stalewise.connectors.live.source import SourceDown
from stalewise.pipeline.readings import InputError
from tests.helpers.messages import decode, readings
from tests.helpers.registry import compile_protos, record

T = 1_772_445_600
WHEN = datetime.fromtimestamp(T, UTC)
STAMP = {"type": "long", "logicalType": "timestamp-millis"}
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
PLAIN = record(sensor="string", value="double")


def unframed(url, *payloads, headers=(), declared=(), **login):
    framing = Framing(Registry(RegistrySettings(url=url, **login)), declared)
    ids = [dict(headers).get(SCHEMA_HEADER.decode())] * len(payloads)
    return framing.values(SimpleNamespace(values=list(payloads), schema_ids=ids))


def read(registry, *payloads, headers=(), **mapping):
    decoded = unframed(registry.url, *payloads, headers=headers, declared=mapping.values())
    return readings("key", *payloads, topical=False, decoded=decoded, **mapping)


def test_avros_types_give_times_names_and_exact_numbers(registry):
    uuid = {"type": "string", "logicalType": "uuid"}
    mode = {"type": "enum", "name": "Mode", "symbols": ["ECO", "OFF"]}
    schema = record(device=uuid, at=STAMP, heat="float", cost=MONEY, mode=mode, rh=["null", "int"])
    name = "00000000-0000-0000-0000-00000000000a"
    sent = {"device": name, "at": WHEN, "heat": 21.3, "cost": Decimal("-0.07"), "mode": "OFF"}
    assert read(registry, registry.avro(schema)(sent | {"rh": None})) == {
        f"{name}/heat": (21.3, T),
        f"{name}/cost": (-0.07, T),
        f"{name}/rh": "missing",
    }


def test_versions_of_a_schema_and_plain_json_mix_on_one_topic(registry):
    later = record(site="string", sensor="string", celsius="double")
    later["fields"][2]["aliases"] = ["temp"]
    payloads = (
        registry.avro(record(sensor="string", temp="int"))({"sensor": "a", "temp": 1}),
        registry.avro(later)({"site": "x", "sensor": "b", "celsius": 2.5}),
        b'{"sensor": "c", "temp": 3}',
        registry.json({"type": "object", "title": "R"})({"sensor": "d", "temp": 4}),
    )
    assert read(registry, *payloads * 50, value="temp") == {"a": 1, "b": 2.5, "c": 3, "d": 4}
    assert registry.reads == 3


def test_a_schemas_id_may_come_in_a_header(registry):
    write, headers = (
        registry.avro(PLAIN, **{"schema.id.serializer": header_schema_id_serializer}),
        [],
    )
    payload = write({"sensor": "a", "value": 2}, headers)
    assert read(registry, payload, headers=headers) == {"a": 2}


def test_an_avro_schema_may_refer_to_another(registry):
    registry.add("parts", {"schema": json.dumps(record("Air", co2="int"))})
    reference = {"name": "Air", "subject": "parts", "version": 1}
    registry.add("r", {"schema": json.dumps(record(air="Air")), "references": [reference]})
    assert read(registry, b"\0\0\0\0\2\x0e") == {"key/air.co2": 7}


def test_debeziums_avro_has_decimals_and_deletes(registry):
    loose = record("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    row = record("Value", account="string", balance=MONEY, rate=loose)
    source = record("Source", table="string", ts_ms="long")
    write = registry.avro(
        record(
            "Envelope", before=["null", row], after=["null", "Value"], source=source, op="string"
        )
    )
    after = {"account": "a", "balance": Decimal("10.05"), "rate": {"scale": 3, "value": b"\xff"}}
    event = {"before": None, "after": after, "source": {"table": "t", "ts_ms": 1000 * T}, "op": "c"}
    assert read(registry, write(event)) == {"a/balance": (10.05, T), "a/rate": (-0.001, T)}
    assert read(registry, write(event | {"before": after, "after": None, "op": "d"})) == {}


PARTS = 'syntax = "proto3"; package p; message Air { float rh = 1; }'
MAIN = """syntax = "proto3"; package p;
import "parts.proto"; import "google/protobuf/timestamp.proto";
message Other {}
message Outer { message Reading {
  string sensor = 1; google.protobuf.Timestamp seen = 2; double kw = 3; optional int64 rpm = 4;
  Air air = 5; map<string, double> phases = 6; oneof power { int32 ac = 7; int32 dc = 8; }
} }"""


@pytest.mark.parametrize("as_text", [False, True])
def test_protobuf_keeps_its_zeros_and_follows_imports_and_nested_types(registry, as_text):
    kind = compile_protos(parts=PARTS, main=MAIN)("p.Outer.Reading")
    sent = kind(sensor="a", seen=WHEN, kw=0, air={"rh": 40.1}, phases={"l1": 2}, dc=5)
    payload = registry.protobuf(kind)(sent)
    if as_text:  # as a registry answers that cannot compile
        registry.schemas[0]["schema"], registry.schemas[1]["schema"] = PARTS, MAIN
    values = {"a/kw": 0, "a/air.rh": 40.1, "a/phases.l1": 2, "a/dc": 5}
    expected = {feed: (value, T) for feed, value in values.items()} | {"a/rpm": "missing"}
    assert read(registry, payload) == expected


def test_confluents_own_protobuf_types_need_no_reference(registry):
    text = """syntax = "proto3"; import "confluent/meta.proto";
    import "confluent/type/decimal.proto";
    message M { confluent.type.Decimal value = 1 [(confluent.field_meta) = {
      params: [{key: "scale", value: "1"}] }]; }"""
    registry.add("r", {"schema": text, "schemaType": "PROTOBUF"})
    assert read(registry, b"\0\0\0\0\1\0" + b"\x0a\x05\x0a\x01\x19\x18\x01") == {"key": 2.5}


def test_a_record_that_does_not_fit_costs_only_itself(registry):
    sound = registry.avro(PLAIN)({"sensor": "a", "value": 1})
    registry.add("r", {"schema": json.dumps({"type": "array", "items": "null"})})
    registry.add("r", {"schema": json.dumps(record("Link", next=["null", "Link"]))})
    endless, deep = b"\0\0\0\0\2" + b"\xfe" * 7 + b"\1\0", b"\0\0\0\0\3" + b"\2" * 4000 + b"\0"
    payloads = sound[:-1], sound + b"x", b"\0\0\0\0\x63abc", b"\0", endless, deep, sound
    decoder, decoded = decode(
        "k", *payloads, topical=False, decoded=unframed(registry.url, *payloads)
    )
    assert decoded.batch.outcomes.tolist() == [1] * 6 + [0]
    assert "has no schema 99" in " ".join(decoder.notes)


def test_without_a_registry_json_is_read_and_avro_is_counted_with_the_remedy(registry):
    sent = {"sensor": "a", "value": 1}
    assert readings("k", registry.json({"title": "R"})(sent), topical=False) == {"a": 1}
    assert "schema_registry" in decode("k", registry.avro(PLAIN)(sent), topical=False)[0].notes[0]


@pytest.mark.parametrize("way", ["password", "token", "url"])
def test_each_login_is_sent_and_a_refusal_makes_records_wait(registry, monkeypatch, way):
    payload, secret = registry.avro(PLAIN)({"sensor": "a", "value": 1}), Secret(env="KEY")
    monkeypatch.setenv("KEY", "s3/cret")
    basic = f"Basic {b64encode(b'me:s3/cret').decode()}"
    registry.login = "Bearer s3/cret" if way == "token" else basic
    with pytest.raises(SourceDown, match=r"answers 401\. Check its login"):
        unframed(registry.url, payload)
    login = {"password": {"username": "me", "password": secret}, "token": {"token": secret}}
    url = registry.url.replace("//", "//me:s3%2Fcret@" if way == "url" else "//")
    assert unframed(url, payload, **login.get(way, {})).documents == [{"sensor": "a", "value": 1}]


def test_a_password_that_would_pass_for_a_port_is_refused_and_not_quoted():
    with pytest.raises(ValueError, match="Use username and password") as refusal:
        RegistrySettings(url="http://me:zq8vmt3k/hx5rwq9n@127.0.0.1:9")
    assert "zq8vmt3k" not in str(refusal.value)


def test_a_wrong_address_makes_records_wait_too(registry):
    with pytest.raises(SourceDown, match=r"404\. Check its url"):
        unframed(f"{registry.url}/wrong", b"\0\0\0\0\1x")


@pytest.mark.parametrize(("kind", "library"), [("AVRO", "fastavro"), ("PROTOBUF", "grpc_tools")])
def test_a_missing_library_is_named_by_its_extra(registry, monkeypatch, kind, library):
    registry.add("r", {"schema": '"int"', "schemaType": kind})
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"stalewise.connectors.parsing.wire.{kind.lower()}", False)
    with pytest.raises(InputError, match=rf"stalewise\[{kind.lower()}\]"):
        unframed(registry.url, b"\0\0\0\0\1\0")


def test_check_names_the_format_and_a_framed_key_names_the_feed(stalewise, kafka, registry):
    topic, key = kafka.topic(), registry.avro(record("Key", site="string", tank="int"))
    value = registry.avro(record(value="int"))({"value": 4})
    kafka.send(topic, [(key({"site": "dock", "tank": 2}), value)])
    url = f"kafka://{kafka.address}/{topic}?api_version=2.3&schema_registry={registry.url}"
    shown = stalewise("check", url, "--messages", 1).stdout
    assert '{"value":4}' in shown
    assert "recognised as Avro, schema 1" in shown
    assert "dock/2 = 4 at" in shown


@pytest.mark.slow
def test_a_registry_that_is_down_delays_records_and_loses_none(
    start, config, kafka, registry, history, healthy, eventually
):
    topic, story = kafka.topic(2), history(600)
    fields = {"time": "long", "feed": "string", "value": "double"}
    first, second = (registry.avro(record(name, **fields)) for name in "AB")
    kafka.send(topic, [(row["feed"], first(row)) for row in story.readings[:200]])
    server = start("run", config(f'{kafka.source(topic)}schema_registry = "{registry.url}"'))
    eventually(lambda: server.accepted == 200)
    registry.failure, asked = 503, registry.reads
    for write, rows in ((second, story.readings[200:400]), (first, story.readings[400:])):
        kafka.send(topic, [(row["feed"], write(row)) for row in rows])
    eventually(lambda: registry.reads > asked + 1)
    assert (server.get("/healthz").status, server.metric("readings_total")) == (503, 200)
    registry.failure = None
    eventually(lambda: healthy(server).accepted == 600)
    story.assert_held_by(server)
    assert "the schema registry" in server.stop()
