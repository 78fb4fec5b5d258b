"""How fast each source drains a backlog, beside its peers."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tests.helpers.brokers import MockKafka, produce
from tests.helpers.registry import SchemaRegistry, compile_protos, record

from ..running import Message, Running, messages, mosquitto
from ..senders import http_sender, mqtt_sender
from .peers import PARTITIONS

HERE = Path(__file__).parent
PEERS_PYTHON = HERE.parents[1] / ".venv-peers/bin/python"
FEEDS = 10_000

_ROUNDS = 7  # one takes the service two seconds, and varies by a fifth
_FULLEST_MOCK = 800_000  # readings; the mock cluster silently drops what it has no room for
_PROTO = (
    'syntax = "proto3"; message Reading { double time = 1; string feed = 2; double value = 3; }'
)


class Cost(NamedTuple):
    """Seconds for each reading. Other load on the machine changes `processor` far less."""

    wall: float
    processor: float

    def __str__(self) -> str:
        return f"{1 / self.wall:,.0f} readings/s, {1e6 * self.processor:.1f} µs of CPU each"


def kafka(folder: Path, scale: float) -> None:
    """JSON from a backlog on 16 partitions, beside Quix Streams."""
    cluster, backlog = MockKafka(), _backlog(folder, 600_000 * scale)
    cluster.create("backlog", PARTITIONS)
    produce(cluster.address, "backlog", backlog)
    place = cluster.address, "backlog", len(backlog)
    url, rounds = f"kafka://{cluster.address}/backlog?api_version=2.3", []
    for number in range(_ROUNDS):
        fetching = _peer("kafka-python", *place)
        with Running(url, folder / f"state-{number}") as service:
            cost = _draining(service, backlog)
        rounds.append((cost, fetching, _peer("quix", *place, PEERS_PYTHON)))
    ours, fetching, quix = (Cost(*each) for each in np.median(rounds, axis=0).tolist())
    _show(ours, {"kafka-python, only fetching": fetching, "Quix Streams": quix})
    ratios = (f"{theirs.wall / cost.wall:.2f}" for cost, _, theirs in rounds)
    print(f"Those are medians. Against Quix Streams, round by round: {', '.join(ratios)}.")


def formats(folder: Path, scale: float) -> None:
    """One backlog from Kafka in each format."""
    readings = [json.loads(payload) for _, payload in _backlog(folder, 300_000 * scale)]
    with closing(SchemaRegistry()) as registry:
        reading = compile_protos(reading=_PROTO)("Reading")
        write_protobuf = registry.protobuf(reading)
        json_frame = (registry.json({"title": "Reading"})({}) or b"")[:5]  # its writer is slow
        writers: dict[str, Callable[[dict[str, Any]], Any]] = {
            "JSON": _as_json,
            "JSON, compressed with zstd": _as_json,
            "JSON Schema": lambda it: json_frame + _as_json(it),
            "Avro": registry.avro(record(time="double", feed="string", value="double")),
            "Protobuf": lambda it: write_protobuf(reading(**it)),
            "line protocol": lambda it: f"{it['feed']} value={it['value']} {it['time'] * 1e3:.0f}",
            "a bare value under a key": lambda it: str(it["value"]),
        }
        for number, (name, write) in enumerate(writers.items()):
            cluster = MockKafka()
            cluster.create("backlog", PARTITIONS)
            sent = [(each["feed"], write(each)) for each in readings]
            stamps = [int(1000 * each["time"]) for each in readings]
            codec = {"compression.type": "zstd" if "zstd" in name else "none"}
            produce(cluster.address, "backlog", sent, stamps, **codec)
            url = f"kafka://{cluster.address}/backlog?api_version=2.3"
            if name in ("JSON Schema", "Avro", "Protobuf"):
                url += f"&schema_registry={registry.url}"
            with Running(url, folder / str(number)) as service:
                print(f"{name}: {_draining(service, sent)}", flush=True)


def mqtt(folder: Path, scale: float) -> None:
    """JSON at QoS 1 from a backlog in Mosquitto, beside a bare subscriber."""
    backlog = _backlog(folder, 150_000 * scale)
    with mosquitto(folder) as broker:
        url = f"mqtt://{broker.address}/bench/#"
        with Running(url, folder / "state") as service:  # both leave a session, to gather a backlog
            service.wait_until_healthy()
        _peer("paho", broker.address, "bench/#", 0)
        mqtt_sender(broker.port)(backlog)
        peers = {"paho, only receiving": _peer("paho", broker.address, "bench/#", len(backlog))}
        with Running(url, folder / "state") as service:
            _show(_draining(service, backlog), peers)


def http(folder: Path, scale: float) -> None:
    """One client that pushes 10,000 lines of JSON at a time."""
    readings, each = _backlog(folder, 800_000 * scale), 10_000
    with Running(None, folder / "state") as service:
        send, began = http_sender(service.address), _clocks(service)
        for first in range(0, len(readings), each):
            send(readings[first : first + each])
        _show(_since(began, service, len(readings)), {})
        service.require_accepted(len(readings))


def _backlog(folder: Path, readings: float) -> list[Message]:
    return messages(folder, min(int(readings), _FULLEST_MOCK), FEEDS)


def _as_json(reading: dict[str, Any]) -> bytes:
    return json.dumps(reading, separators=(",", ":")).encode()


def _draining(service: Running, backlog: Sequence[Message]) -> Cost:
    """From when the source has connected. By the first reading it would have read far ahead."""
    before, began = service.wait_until_healthy(), _clocks(service)
    service.wait_for_messages(len(backlog))
    cost = _since(began, service, len(backlog) - before)
    service.require_accepted(len(backlog))
    return cost


def _clocks(service: Running) -> tuple[float, float]:
    return time.perf_counter(), service.processor_seconds


def _since(began: tuple[float, float], service: Running, readings: int) -> Cost:
    return Cost(
        *((now - then) / readings for now, then in zip(_clocks(service), began, strict=True))
    )


def _peer(
    name: str, address: str, topic: str, readings: int, python: Path | str = sys.executable
) -> Cost:
    command = [python, HERE / "peers.py", name, address, topic, str(readings)]
    return Cost(*map(float, subprocess.check_output(command, timeout=300).split() or [0, 0]))


def _show(ours: Cost, peers: dict[str, Cost]) -> None:
    print(f"stalewise: {ours}")
    for name, theirs in peers.items():
        rate, thrift = theirs.wall / ours.wall, theirs.processor / ours.processor
        print(f"{name}: {theirs}. stalewise is {rate:.2f} times as fast, or {thrift:.2f} by CPU.")
