"""Sparkplug B, with payloads that are encoded here by the specification's field numbers."""

import struct
import sys
import time
import zlib

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.publish import single

from stalewise.connectors.live.mqtt.session import MqttPosition
from stalewise.connectors.live.mqtt.settings import MqttSettings
from stalewise.connectors.live.mqtt.sparkplug import SparkplugHost
from stalewise.pipeline.readings import InputError
from tests.helpers.messages import readings

T = 1_772_445_600
NUMBERS = {"name": 1, "alias": 2, "at": 3, "type": 4, "null": 7, "properties": 9, "int": 10}
NUMBERS |= {"long": 11, "float": 12, "bool": 14, "text": 15, "bytes": 16, "template": 18}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def metric(**parts):
    return field(2, b"".join(field(NUMBERS[name], value) for name, value in parts.items()))


def payload(*metrics, at=T):
    return field(1, 1000 * at) + b"".join(metrics)


def session(number):
    return metric(name="bdSeq", type=8, long=number)


class Plant:
    def __init__(self, position=None):
        self.asked = []
        self.host = SparkplugHost(position or MqttPosition(), lambda to, _: self.asked.append(to))

    def send(self, topic, sent, now=T):
        topic = f"spBv1.0/mill/{topic}"
        return readings(topic, sent, decoded=self.host.decode([topic], [sent], now))


NODE = payload(session(1), metric(name="Node Control/Rebirth", type=11, bool=0))
PUMP = payload(
    metric(name="Flow/Rate", alias=0, type=9, float=2.1),
    metric(name="Tilt", alias=1, type=2, int=3),
    metric(name="Mode", alias=2, type=12, text="auto"),
)
TILT = payload(metric(alias=1, int=2**32 - 5), at=T + 1)


@pytest.fixture
def plant():
    plant = Plant()
    assert plant.send("NBIRTH/gw", NODE) == {"mill/gw/availability": 1}
    assert plant.send("DBIRTH/gw/pump", PUMP) == {
        "mill/gw/pump/availability": 1,
        "mill/gw/pump/Flow/Rate": (2.1, T),
        "mill/gw/pump/Tilt": (3, T),
    }
    return plant


def test_aliases_take_their_names_and_types_from_the_birth(plant):
    assert plant.send("DDATA/gw/pump", TILT) == {"mill/gw/pump/Tilt": (-5, T + 1)}
    earlier = payload(metric(alias=0, at=1000 * (T - 60), float=0.0))
    assert plant.send("DDATA/gw/pump", earlier) == {"mill/gw/pump/Flow/Rate": (0, T - 60)}
    assert not plant.asked


BAD = field(1, "Quality") + field(2, field(3, 0))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (metric(alias=1, null=1), {"Tilt": "missing"}),
        (metric(alias=1, int=7, properties=BAD), {"Tilt": "missing"}),
        (
            metric(name="a", type=23, bytes=struct.pack("<2h", -1, 2)),
            {"a.0": (-1, T), "a.1": (2, T)},
        ),
        (metric(name="m", type=19, template=metric(name="rpm", int=9)), {"m/rpm": (9, T)}),
        (metric(name="serviced", type=13, long=1000 * T), {}),
    ],
)
def test_each_type_of_metric(plant, sent, expected):
    found = plant.send("DDATA/gw/pump", payload(sent))
    assert found == {f"mill/gw/pump/{name}": value for name, value in expected.items()}


def test_a_compressed_payload_is_unpacked_and_a_broken_one_is_malformed(plant):
    packed = field(4, "SPBV1.0_COMPRESSED") + field(5, zlib.compress(TILT))
    assert plant.send("DDATA/gw/pump", packed) == {"mill/gw/pump/Tilt": (-5, T + 1)}
    assert plant.send("DDATA/gw/pump", TILT[:-1]) == {"": "malformed"}
    assert plant.send("DCMD/gw/pump", TILT) == {}


def test_a_death_counts_unless_it_is_of_an_earlier_session(plant):
    assert plant.send("NDEATH/gw", payload(session(0))) == {}
    assert plant.send("NDEATH/gw", payload(session(1))) == {"mill/gw/availability": 0}
    assert plant.send("DDEATH/gw/pump", payload()) == {"mill/gw/pump/availability": 0}


def test_a_new_birth_voids_the_aliases_and_unknown_ones_ask_for_one_ever_less_often(plant):
    plant.send("NBIRTH/gw", NODE)
    for second in range(0, 600, 10):
        assert plant.send("DDATA/gw/pump", TILT, T + second) == {"": "malformed"}
    assert plant.asked == ["spBv1.0/mill/NCMD/gw"] * 3


def test_a_missing_library_is_named_by_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "stalewise.connectors.live.mqtt.sparkplug", None)
    with pytest.raises(InputError, match=r"stalewise\[sparkplug\]"):
        MqttSettings(url="mqtt://127.0.0.1", topics=("spBv1.0/#",)).open_source("a")


@pytest.mark.slow
def test_aliases_outlast_a_kill_and_the_node_is_asked_to_confirm_them(
    start, own_mosquitto, healthy, eventually, tmp_path
):
    broker, _ = own_mosquitto()
    arguments = "run", f"mqtt://{broker.address}/spBv1.0/#", "--state", tmp_path / "state"
    heard, node = [], Client(CallbackAPIVersion.VERSION2)
    node.on_message = lambda _, __, message: heard.append(message.payload)
    node.connect("127.0.0.1", broker.port)
    node.subscribe("spBv1.0/mill/NCMD/gw")

    def send(topic, sent):
        single(f"spBv1.0/mill/{topic}", sent, 1, hostname="127.0.0.1", port=broker.port)

    server, now = healthy(start(*arguments)), int(time.time())
    send("NBIRTH/gw", payload(metric(name="Tilt", alias=1, type=3, int=3), at=now - 9))
    eventually(lambda: server.accepted == 2)
    server.kill()
    send("NDATA/gw", payload(metric(alias=1, int=2**32 - 5), at=now))
    server = start(*arguments)
    eventually(lambda: server.feed("mill/gw/Tilt")["last_value"] == -5)
    eventually(lambda: node.loop(0.05) or heard)
    assert b"Node Control/Rebirth" in heard[0]


def test_check_publishes_nothing(stalewise, own_mosquitto):
    broker, _ = own_mosquitto()
    heard, node = [], Client(CallbackAPIVersion.VERSION2)
    node.on_message = lambda _, __, message: heard.append(message.topic)
    node.connect("127.0.0.1", broker.port)
    node.subscribe("spBv1.0/+/NCMD/#")
    node.publish("spBv1.0/mill/NDATA/gw", TILT, retain=True)
    printed = stalewise(
        "check", f"mqtt://{broker.address}/spBv1.0/+/NDATA/#", "--messages", 1, status=1
    )
    assert "whose birth was not heard" in printed.stdout
    node.publish("spBv1.0/mill/NCMD/last", b"")
    while "spBv1.0/mill/NCMD/last" not in heard:
        assert not node.loop(1)
    assert heard == ["spBv1.0/mill/NCMD/last"]
