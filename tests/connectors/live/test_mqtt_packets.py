"""Messages read in bulk, against paho's own reader on a real broker."""

import random
import time

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from stalewise.connectors.live.mqtt import buffering
from stalewise.connectors.live.mqtt.buffering import BufferedClient, split_packets

SIZES = [0, 1, 100, 127, 128, 16_383, 16_384, 70_000]


def subscribed(client, mqtt):
    granted = []
    client.on_subscribe = lambda *_: granted.append(True)
    host, port = mqtt.address.split(":")
    client.connect(host, int(port))
    client.subscribe(f"{mqtt.root}/#", 2)
    while not granted:
        assert not (client.loop(0.01) or client.loop_read())
    return client


@pytest.mark.parametrize("read_ahead", [7, 2**16])
def test_messages_are_those_that_paho_reads(mqtt, monkeypatch, read_ahead):
    monkeypatch.setattr(buffering, "_READ_AHEAD", read_ahead)
    chance, version, expected = random.Random(0), CallbackAPIVersion.VERSION2, []
    theirs = subscribed(Client(version), mqtt)
    theirs.on_message = lambda _, __, it: expected.append((it.topic.encode(), it.payload, it.qos))
    ours = subscribed(BufferedClient(version, manual_ack=True, clock=time.time), mqtt)
    for size in SIZES:
        for qos in (0, 1, 2):
            theirs.publish(f"{mqtt.root}/küche/{size}", chance.randbytes(size), qos)
    read, deadline = [], time.monotonic() + 30
    while min(len(read), len(expected)) < 3 * len(SIZES) and time.monotonic() < deadline:
        assert not (theirs.loop(0.01) or ours.gather(5, 2**20) or ours.loop_write())
        ours.acknowledge(taken := ours.take(5))
        read += [(it.topic, it.payload, it.qos) for it in taken]
    assert len(read) == 3 * len(SIZES)
    assert sorted(read) == sorted(expected)


@pytest.mark.parametrize("stream", [b"\x30\x00", b"\x32\x03\x00\x01a", b"\x30\xff\xff\xff\xff"])
def test_a_malformed_packet_ends_the_connection(stream):
    with pytest.raises(ConnectionError):
        split_packets(bytearray(stream))
