"""What Home Assistant finds on the broker."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.publish import multiple

from stalewise.connectors.sinks import home_assistant
from stalewise.connectors.sinks.discovery import Discovery
from stalewise.connectors.sinks.sink import FeedState, FleetState
from stalewise.pipeline.readings import InputError
from stalewise.service.settings import load_config

ODD_NAMES = ["a/b", "a.b", "A/B", "Küche/°C", "温度", "{{ 1 }} #+", "x" * 200]


@contextmanager
def watching(broker):
    """The broker's retained messages, kept up to date."""
    seen = {}

    def note(_, __, message):
        seen[message.topic] = message.payload.decode()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_connect = note, lambda *_: client.subscribe("homeassistant/#")
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    yield seen
    client.disconnect()
    client.loop_stop()


def entities(seen):
    """Each one's state and attributes, by its name."""
    seen = dict(seen)
    configs = (json.loads(it) for topic, it in seen.items() if topic.endswith("/config") and it)
    return {
        each["name"]: (seen[each["state_topic"]], json.loads(seen[each["json_attributes_topic"]]))
        for each in configs
        if seen.get(each["state_topic"]) and seen.get(each["json_attributes_topic"])
    }


@pytest.mark.slow
def test_beliefs_roles_and_alerts_appear_and_are_not_read_back(
    start, config, own_mosquitto, healthy, eventually
):
    broker, _ = own_mosquitto()
    url = f'url = "mqtt://{broker.address}"\n'
    text = f'[mqtt.all]\n{url}topics = ["#"]\n[home_assistant.home]\n{url}every = 0.2\n'
    text += '[feeds."tank*"]\nbelow = 10\n[feeds.door]\nreports = "on_change"\nhold = "1h"\n'
    text += '[roles.office]\nhalf_life = "1h"\nfeeds = { door = {} }\n'
    server = healthy(start("run", config(text)))
    with watching(broker) as seen:
        sent = [("tank", "4.5", 1), ("door", "ON", 1)] * 3
        multiple([*sent, ("ha/sensor/stalewise_home_tank/state", "4", 1)], "127.0.0.1", broker.port)
        eventually(lambda: entities(seen).get("tank problem", "?")[0] == "ON")
        eventually(lambda: "door probability" in entities(seen))
        found = entities(seen)
        assert float(found["tank belief"][0]) == pytest.approx(4.5, abs=0.01)
        assert "below 10" in found["tank problem"][1]["alerts"]["threshold"]
        assert float(found["door probability"][0]) > 50
        assert (found["office role"][0], found["alerts"][1]["threshold"]) == ("ON", 1)

        multiple([("last", "1", 1)], "127.0.0.1", broker.port)
        eventually(lambda: "last problem" in entities(seen))
        names = {feed["name"] for feed in server.get("/feeds").json()["feeds"]}
        assert names == {"tank", "door", "office", "last"}
        assert server.metric("readings_total") == server.accepted == 7

        server.request("DELETE", "/feeds/tank")
        eventually(lambda: not any(it for topic, it in dict(seen).items() if "/tank_" in topic))

    broker.stop()
    assert server.post({"feed": "pushed", "value": 2.5}).json()["accepted"] == 1
    broker.start()  # with nothing retained
    with watching(broker) as seen:
        eventually(lambda: {"office role", "pushed belief"} <= entities(seen).keys())
        availability = "homeassistant/sensor/stalewise_home/availability"
        eventually(lambda: seen.get(availability) == "online")
        server.kill()
        eventually(lambda: seen[availability] == "offline")


def test_an_earlier_runs_entities_are_removed_and_no_others(own_mosquitto, eventually, monkeypatch):
    monkeypatch.setattr(home_assistant, "ORPHAN_GRACE", 0.0)
    broker, _ = own_mosquitto()
    settings = home_assistant.HomeAssistantSettings(url=f"mqtt://{broker.address}")

    def snapshot(*names):
        return FleetState([FeedState(name, "unheard", {}) for name in names], {})

    with watching(broker) as seen:
        for name, feeds in {"home": ("old", "kept"), "barn": ("hay",)}.items():
            with settings.open_state_sink(name).connect() as write:
                write(snapshot(*feeds))
        eventually(lambda: {"old problem", "kept problem", "hay problem"} <= entities(seen).keys())
        availability = "homeassistant/sensor/stalewise_home/availability"
        eventually(lambda: seen.get(availability) == "offline")
        with settings.open_state_sink("home").connect() as write:
            eventually(lambda: write(snapshot("kept")) or "old problem" not in entities(seen))
        assert entities(seen).keys() == {"alerts", "kept problem", "hay problem"}


def every_kind_of_entity():
    feeds = [FeedState(name, "number", {}, 21.04, 20.5, 21.5, 21.0, 1.7e9) for name in ODD_NAMES]
    feeds += [
        FeedState("meter", "number", {"frozen": "It is frozen."}, 1e15, 1e15, 1e15, 1e15, 0.0),
        FeedState("young", "number", {}),
        FeedState("door", "on_off", {}, 0.25, 0.0, 1.0, 0.0, 1.7e9),
        FeedState("office", "role", {}, -0.5, last_time=1.7e9),
        FeedState("attic", "role", {"starved": "It has heard nothing."}),
        FeedState("typo", "unheard", {"starved": "It has heard nothing."}),
    ]
    messages = Discovery("homeassistant", "home").messages(FleetState(feeds, {"starved": 2}))
    return {topic: payload.decode() for topic, payload in messages.items()}


def test_every_name_gets_entities_of_its_own():
    found = entities(every_kind_of_entity())
    assert {found[f"{name} belief"][0] for name in ODD_NAMES} == {"21.04"}
    assert (found["young belief"][0], found["door probability"][0]) == ("None", "25.0")
    assert (found["office role"][0], found["attic role"][0]) == ("OFF", "None")


@pytest.mark.slow
def test_home_assistants_own_schemas_accept_the_payloads():
    if not (python := os.environ.get("STALEWISE_HOME_ASSISTANT")):
        pytest.skip("STALEWISE_HOME_ASSISTANT is not set: run make test-home-assistant")

    def validate(messages):
        command = [python, Path(__file__).with_name("home_assistant_schemas.py")]
        return subprocess.run(command, input=json.dumps(messages), capture_output=True, text=True)

    messages = every_kind_of_entity()
    assert (done := validate(messages)).stdout == "26 entities are valid\n", done.stderr
    misspelt = {topic: it.replace("state_class", "state_klass") for topic, it in messages.items()}
    assert "state_klass" in validate(misspelt).stderr


def test_kafka_may_not_read_what_is_published_to_it(config):
    url = 'url = "kafka://127.0.0.1:1"\n'
    text = f'[kafka.all]\n{url}pattern = "meters.*"\n[publish]\n{url}forecasts = "meters-out"\n'
    with pytest.raises(InputError, match=r"kafka\.all would read meters-out"):
        load_config(str(config(text)))
