"""Ordinary ways in which readings reach a running service out of order."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest
from kafka import KafkaProducer


def settled(server, eventually, readings):
    """The number of late ones."""
    eventually(lambda: server.metric("readings_total") == readings)
    return server.metric("readings_total", outcome="late")


@pytest.mark.slow
def test_four_senders_at_once_lose_nothing(start, eventually):
    server, numbers, began = start("run"), count(), time.time() - 600

    def send(_):
        while (number := next(numbers)) < 125:  # a feed can be rewound past all of its readings
            at = [began + number + step / 10 for step in range(2)]
            server.post(*({"feed": f, "time": t, "value": number} for t in at for f in "abcde"))

    with ThreadPoolExecutor(4) as senders:
        list(senders.map(send, range(4)))
    assert settled(server, eventually, 1250) == 0
    assert (server.feed("c")["readings"], server.feed("c")["last_value"]) == (250, 124)


@pytest.mark.slow
def test_an_unkeyed_topic_loses_nothing_as_a_backlog_or_live(start, config, kafka, eventually):
    topic = kafka.topic(6)

    def send(first, end, run, at_once):
        """Runs of readings go to one partition after another, as a sticky partitioner's do."""
        with closing(KafkaProducer(bootstrap_servers=kafka.address, api_version=(2, 3))) as client:
            for n in range(first, end):
                reading = {"feed": f"f{n % 3}", "time": 1_700_000_000 + n, "value": n % 101}
                client.send(topic, json.dumps(reading).encode(), partition=n // run % 6)
                if n % at_once == 0:
                    client.flush()

    send(0, 12_000, run=100, at_once=12_000)
    server = start("run", config(kafka.source(topic)))
    assert settled(server, eventually, 12_000) == 0
    send(12_000, 13_500, run=1, at_once=30)
    assert settled(server, eventually, 13_500) == 0
    assert (server.feed("f2")["readings"], server.feed("f2")["last_value"]) == (4500, 13_499 % 101)
