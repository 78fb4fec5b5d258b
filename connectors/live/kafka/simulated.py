"""The simulated fleet, sent to a Kafka topic."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgspec
from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError
from kafka.structs import TopicPartition

from ....pipeline.readings import Batch, InputError
from ...simulator import Simulator
from .settings import KafkaSettings

_PATIENCE = 30  # seconds
_HEADER = "simulation"


class _Mark(msgspec.Struct):
    """It goes with every record, so that a later run can carry on the same simulation."""

    began: float
    seed: int
    time: float


def send_simulation(settings: KafkaSettings, seed: int) -> Iterator[int]:
    """Each step sends the readings that have fallen due, and gives their number."""
    [topic], options = settings.topics, settings.client_options()
    try:
        with closing(KafkaProducer(**options, acks="all", linger_ms=20)) as producer:
            partitions = [TopicPartition(topic, each) for each in producer.partitions_for(topic)]
            mark = _last_mark(options, partitions)
            began, seed = (mark.began, mark.seed) if mark else (time.time(), seed)
            simulator = Simulator(began, seed)
            if mark:
                simulator.until(mark.time)
            while True:
                due = simulator.until(time.time())
                sent = [producer.send(topic, **record) for record in _records(due, began, seed)]
                for future in sent:
                    future.get(_PATIENCE)
                yield len(sent)
    except KafkaError as error:
        raise InputError(f"cannot send to {topic} at {settings.url}: {error}") from error


def _records(batch: Batch, began: float, seed: int) -> Iterator[dict[str, Any]]:
    for row in range(len(batch)):
        name, at = batch.names[int(batch.feeds[row])], float(batch.times[row])
        reading = {"time": at, "feed": name, "value": float(batch.values[row])}
        yield {
            "key": name.partition("/")[0].encode(),  # by room, which keeps a role's feeds together
            "value": msgspec.json.encode(reading),
            "headers": [(_HEADER, msgspec.json.encode(_Mark(began, seed, at)))],
            "timestamp_ms": int(1000 * at),
        }


def _last_mark(options: dict[str, Any], partitions: list[TopicPartition]) -> _Mark | None:
    consumer: Any = KafkaConsumer(**options, enable_auto_commit=False)
    marks = []
    with closing(consumer):
        firsts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        for partition in (each for each in partitions if ends[each] > firsts[each]):
            consumer.assign([partition])
            consumer.seek(partition, ends[partition] - 1)
            for record in consumer.poll(1000 * _PATIENCE).get(partition, []):
                marks += [text for header, text in record.headers if header == _HEADER]
    decoded = (msgspec.json.decode(text, type=_Mark) for text in marks)
    return max(decoded, key=lambda mark: mark.time, default=None)
