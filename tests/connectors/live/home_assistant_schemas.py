"""Validates retained messages, given as JSON on standard input, with Home Assistant's own code.

It runs in an environment of its own. Home Assistant is imported, and never started.
"""

import json
import sys

from homeassistant.components.mqtt import binary_sensor, sensor
from homeassistant.components.mqtt.discovery import TOPIC_MATCHER
from homeassistant.components.mqtt.entity import MQTT_ATTRIBUTES_BLOCKED

SCHEMAS = {"sensor": sensor.DISCOVERY_SCHEMA, "binary_sensor": binary_sensor.DISCOVERY_SCHEMA}

messages, ids = json.load(sys.stdin), set()
for topic in (topic for topic in messages if topic.endswith("/config")):
    place = TOPIC_MATCHER.fullmatch(topic.removeprefix("homeassistant/"))
    assert place, f"{topic} would not be discovered"
    payload = json.loads(messages[topic])
    config = SCHEMAS[place["component"]](payload)
    assert not (unknown := payload.keys() - config.keys()), f"{topic}: {unknown} would be ignored"
    state = messages[config["state_topic"]]
    if place["component"] == "binary_sensor":
        assert state in (config["payload_on"], config["payload_off"], binary_sensor.PAYLOAD_NONE)
    elif state != sensor.PAYLOAD_NONE:
        float(state)
    assert (
        not json.loads(messages[config["json_attributes_topic"]]).keys() & MQTT_ATTRIBUTES_BLOCKED
    )
    ids.add(config["unique_id"])
print(len(ids), "entities are valid")
