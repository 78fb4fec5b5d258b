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


@pytest.mark.parametrize(
    ("fields", "feed"),
    [
        ({"id": "living_room"}, "gw/living_room"),
        ({"id": "sensor-12"}, "gw/sensor-12"),
        ({"id": "A4:C1:38:00:11:22"}, "gw/A4:C1:38:00:11:22"),
        ({"id": 991, "location": "attic"}, "gw/attic"),
        ({"room": "attic", "site": "north"}, "gw/north/attic"),
        ({"devEUI": "0011", "room": "attic"}, "gw/0011"),
        ({"meta": {"sensor_id": 4}}, "gw/4"),
        ({"device": {"id": "a"}}, "a"),
        ({"sensor": "temperature", "location": "attic"}, "temperature/attic"),
        ({"metric": "rpm", "tags": {"host": "a"}}, "rpm/a"),
        ({"sensor": "s1", "location": "attic"}, "s1"),
        ({"device_id": "a", "id": "attic"}, "a"),
        ({"id": 991}, "gw"),
        ({"id": "evt-991"}, "gw"),
        ({"id": "3f2b8c1e-0000-4000-8000-123456789abc"}, "gw"),
        ({"id": "deadbeef"}, "gw"),
        ({"sn": 991}, "gw"),
        ({"location": "48.137,11.575"}, "gw"),
    ],
)
def test_off_mqtt_sensors_get_feeds_of_their_own_and_messages_do_not(fields, feed):
    message = fields | {"value": 1}
    assert read(message, topical=False) == {feed: [1]}
    other = dict.fromkeys(fields, "other") | {"value": 2}
    assert read(other, message, topical=False)[feed] == [1]


def notes_on(*messages, **mapping):
    decoder = Decoder(MessageMapping(**mapping))
    for message in messages:
        decoder.read(Messages([json.dumps(message).encode()], lambda _: Envelope("gw", 1, "")))
    return decoder.notes


@pytest.mark.parametrize(
    ("shared", "field", "paths"),
    [({}, "id", ["$origin", "id"]), ({"sensor": "dht22"}, "room", ["sensor", "room"])],
)
def test_a_field_that_may_tell_sensors_apart_is_named_once_with_its_setting(shared, field, paths):
    messages = [shared | {field: number, "value": number} for number in (7, 8, 9)]
    (note,) = notes_on(*messages)
    assert f"set feed = {json.dumps(paths, separators=(',', ':'))}." in note
    assert len(read(*messages, topical=False, feed=paths)) == 3
    assert notes_on(*messages, feed=paths[0]) == notes_on(messages[0], messages[0]) == []


def test_the_ids_of_a_known_devices_messages_need_no_note():
    assert notes_on(*({"device_id": "a", "id": n, "value": 1} for n in range(3))) == []


@pytest.mark.parametrize(("keyed", "listing"), [(True, False), (False, True)])
def test_a_key_or_a_polled_target_names_its_device(keyed, listing):
    payloads = [b'{"location": "attic", "w": 1}']
    sent = Messages(payloads, lambda _: Envelope("k", ARRIVAL, "", keyed), listing=listing)
    assert list(Decoder(MessageMapping()).read(sent).batch.names) == ["k/w"]
