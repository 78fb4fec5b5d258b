import json

import pytest

from stalewise.connectors.parsing.messages import Decoder, Envelope, MessageMapping, Messages
from stalewise.connectors.parsing.messages.bodies import read_json
from stalewise.pipeline.readings import Outcome

ARRIVAL = 1_800_000_000.0


def read(*messages, topic="gw", topical=True, **mapping):
    """Each feed's values, or its reasons for a drop. All must be stamped on arrival."""
    payloads = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    sent = Messages(payloads, lambda _: Envelope(topic, ARRIVAL, ""), topical=topical)
    batch, found = Decoder(MessageMapping(**mapping)).read(sent).batch, {}
    assert set(batch.times) == {ARRIVAL}
    for feed, value, outcome in zip(batch.feeds, batch.values, batch.outcomes, strict=True):
        found.setdefault(batch.names[feed], []).append(Outcome(outcome).label if outcome else value)
    return found


@pytest.mark.parametrize(
    "field",
    ["id", "ID", "sensor", "sensor_id", "deviceId", "mac", "devEUI", "node", "name", "room"],
)
def test_a_gateways_sensors_get_feeds_of_their_own(field):
    messages = {field: "attic", "temp": 9}, {field: "hall", "temp": 21}, {field: "attic", "temp": 8}
    assert read(*messages) == {"gw/attic/temp": [9, 8], "gw/hall/temp": [21]}
    assert read(*messages, value="temp") == {"gw/attic": [9, 8], "gw/hall": [21]}
    assert read({field: "a", "value": 1}, {field: "b", "value": 2}) == {"gw/a": [1], "gw/b": [2]}


@pytest.mark.parametrize(("topical", "stem"), [(True, "gw/"), (False, "")])
def test_radio_sensors_go_by_model_id_and_channel(topical, stem):
    def heard(model, number, channel, degrees):
        local = {"time": "2026-03-01 07:00:00"}
        return local | {"model": model, "id": number, "channel": channel, "temperature_C": degrees}

    messages = heard("Nexus-TH", 7, 1, 3), heard("Nexus-TH", 7, 2, 4), heard("Rubicson", 7, 1, 5)
    assert read(*messages, topical=topical) == {
        f"{stem}Nexus-TH/7/1/temperature_C": [3],
        f"{stem}Nexus-TH/7/2/temperature_C": [4],
        f"{stem}Rubicson/7/1/temperature_C": [5],
    }


@pytest.mark.parametrize(
    ("topic", "message", "feeds"),
    [
        ("gw", {"device": {"id": 4}, "w": 1}, ["gw/4/w"]),
        ("gw", {"id": 991, "device_id": "a", "w": 1}, ["gw/a/w"]),
        ("plug/switch:0", {"id": 0, "apower": 1}, ["plug/switch:0/apower"]),
        ("ble/A4C1380011FF", {"id": "a4:c1:38:00:11:ff", "t": 1}, ["ble/A4C1380011FF/t"]),
        ("valve", {"sensor": "internal", "linkquality": 9}, ["valve/linkquality"]),
        ("gw", {"id": 17, "method": "post", "w": 1}, ["gw/w"]),
        ("gw", {"sensor": 0.5, "w": 1}, ["gw/sensor", "gw/w"]),
        ("gw", {"sensor": 512}, ["gw/sensor"]),
    ],
)
def test_only_what_tells_devices_apart_enters_a_name(topic, message, feeds):
    assert list(read(message, topic=topic)) == feeds


@pytest.mark.parametrize(("topical", "stem"), [(True, "gw/"), (False, "")])
@pytest.mark.parametrize("field", ["type", "Measurement", "quantity"])
def test_the_quantities_of_one_device_get_feeds_of_their_own(topical, stem, field):
    sent = [{"device": "d", field: it, "value": n} for n, it in enumerate(["temp", "rh", 3, None])]
    expected = {f"{stem}d/temp": [0], f"{stem}d/rh": [1], f"{stem}d": [2, 3]}
    assert read(*sent, topical=topical) == expected
    assert read(*sent, topical=topical, feed="device") == {"d": [0, 1, 2, 3]}
    assert read(sent[0] | {"feed": "f"}, topical=topical) == {"f": [0]}


def test_a_declared_feed_stands():
    assert read({"id": 1, "w": 5}, feed="$origin", value="w") == {"gw": [5]}


@pytest.mark.parametrize(
    ("word", "reason"), [("nan", "missing"), ("NaN", "missing"), ("-inf", "out_of_range")]
)
def test_a_bare_nan_costs_only_its_own_field(word, reason):
    message = b'{"battery": 61, "humidity": %b}' % word.encode()
    assert read(message) == {"gw/battery": [61], "gw/humidity": [reason]}


def test_a_bare_nan_in_a_pushed_array_costs_only_its_own_reading():
    messages, _ = read_json(
        b'[{"feed": "a", "value": NaN}, {"feed": "b", "value": 2}]', "", ARRIVAL
    )
    assert read(*messages.payloads) == {"a": ["missing"], "b": [2]}
