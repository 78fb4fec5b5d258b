"""kill -9 at random moments, while readings flow. STALEWISE_KILLS sets how many."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from threading import Timer

import pytest

from tests.helpers.registry import record

OFTEN = "service.checkpoint_every = 0.05\n"  # so that kills also land within checkpoints
SHARE = 2000  # readings for each life


@pytest.mark.slow
def test_pushed_readings_take_effect_once(start, config, history, kills, tmp_path):
    story, chance = history(SHARE * (kills + 1)), random.Random(0)
    arguments = "run", config(OFTEN), "--state", tmp_path / "state"
    acknowledged = 0

    def push(server, end):
        nonlocal acknowledged
        while acknowledged < end:  # a request that got no answer is sent again
            assert server.post(*story.readings[acknowledged : acknowledged + 10]).status == 200
            acknowledged += 10

    for life in range(1, kills + 1):
        server = start(*arguments)
        assert acknowledged <= server.accepted <= acknowledged + 10
        killer = Timer(chance.uniform(0, 0.3), server.process.kill)
        killer.start()
        with suppress(OSError, HTTPException):
            push(server, SHARE * life)
        killer.join()
        server.kill()
    server = start(*arguments)
    push(server, len(story.readings))
    story.assert_held_by(server)


def survive(start, arguments, send, story, kills, healthy, eventually):
    chance = random.Random(0)

    def trickle(life):
        for first in range(SHARE * life, SHARE * (life + 1), SHARE // 10):
            send(story.messages(first, first + SHARE // 10))
            time.sleep(0.02)

    with ThreadPoolExecutor(1) as sender:
        for life in range(kills):
            server = healthy(start(*arguments))
            sending = sender.submit(trickle, life)
            time.sleep(chance.uniform(0, 0.3))
            server.kill()
            sending.result()
    server = start(*arguments)
    eventually(lambda: server.accepted >= len(story.readings))
    story.assert_held_by(server)
    return server


@pytest.mark.slow
def test_kafka_records_take_effect_once(
    start, config, history, kills, kafka, healthy, eventually, tmp_path
):
    topic, story = kafka.topic(4), history(SHARE * kills)
    arguments = "run", config(OFTEN + kafka.source(topic)), "--state", tmp_path / "state"
    send = partial(kafka.send, topic)
    server = survive(start, arguments, send, story, kills, healthy, eventually)
    assert server.metric("readings_total") == len(story.readings)


@pytest.mark.slow
def test_avro_records_take_effect_once(
    start, config, history, kills, kafka, registry, healthy, eventually, tmp_path
):
    topic, story = kafka.topic(4), history(SHARE * kills)
    settings = f'{OFTEN}{kafka.source(topic)}schema_registry = "{registry.url}"'
    write = registry.avro(record(time="long", feed="string", value="double"))

    def send(messages):
        kafka.send(topic, [(key, write(json.loads(text))) for key, text in messages])

    arguments = "run", config(settings), "--state", tmp_path / "state"
    server = survive(start, arguments, send, story, kills, healthy, eventually)
    assert server.metric("readings_total") == len(story.readings)


@pytest.mark.slow
def test_mqtt_messages_take_effect_once(
    start, config, history, kills, mqtt, healthy, eventually, tmp_path
):
    source = f'[mqtt.test]\nurl = "mqtt://{mqtt.address}"\ntopics = ["{mqtt.root}/#"]'
    arguments = "run", config(OFTEN + source), "--state", tmp_path / "state"
    story = history(SHARE * kills)
    survive(start, arguments, lambda some: mqtt.send(*some), story, kills, healthy, eventually)
