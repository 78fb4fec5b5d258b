"""`include`, `exclude`, wildcards and outer fields."""

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from tests.helpers.messages import readings

T = 1_772_445_600
STATE = {"POWER": "ON", "Dimmer": 5, "Heap": 20, "Wifi": {"RSSI": 70}}


@pytest.mark.parametrize(
    ("patterns", "fields"),
    [
        ({"exclude": "Dimmer"}, ["POWER"]),
        ({"exclude": ("tele/a/*",)}, []),
        ({"include": "tele/a/*"}, ["POWER", "Dimmer"]),
        ({"include": ("POWER", "RSSI")}, ["POWER", "Wifi.RSSI"]),
        ({"include": ("*", "Wifi.*"), "exclude": "Dim*"}, ["POWER", "Wifi.RSSI"]),
        ({"include": "OWER"}, []),
    ],
)
def test_patterns_choose_feeds_and_bring_back_the_fields_that_they_name(patterns, fields):
    found = readings("tele/a/STATE", STATE, **patterns)
    assert list(found) == [f"tele/a/STATE/{field}" for field in fields]


def test_patterns_apply_to_whole_names_of_declared_feeds_too():
    sent = ({"feed": name, "value": 1} for name in ("a", "test-b", ""))
    found = readings("t", *sent, value="value", prefix="lab/", exclude="lab/test-*")
    assert found == {"lab/a": 1, "": "bad_feed"}


SITE = {
    "site": "dock",
    "at": T,
    "racks": [
        {"rack": "r1", "probes": [{"id": "a", "c": 4}, {"id": "b", "c": 5, "at": T - 9}]},
        {"rack": "r2", "probes": [{"id": "a", "c": 6, "site": "quay"}]},
    ],
}


@pytest.mark.parametrize(
    ("message", "mapping", "expected"),
    [
        (
            SITE,
            {"records": "racks.*.probes", "time": "at", "value": "c"}
            | {"feed": ("$.site", "rack", "id")},
            {"dock/r1/a": (4, T), "dock/r1/b": (5, T - 9), "dock/r2/a": (6, T)},
        ),
        (
            {"probes": {"a": {"c": 1, "v": 3}, "b": {"c": 2}}},
            {"value": "probes.*.c"},
            {"t/probes.a.c": 1, "t/probes.b.c": 2},
        ),
        ({"DS-1": {"c": 1}, "BME": {"c": 2}}, {"value": "DS-*.c"}, {"t/DS-1.c": 1}),
        ({"other": 1}, {"value": "probes.*"}, {"t/probes.*": "missing"}),
        ({"rates": {"eur": 2, "gbp": 3}}, {"records": "rates.*"}, {"t/eur": 2, "t/gbp": 3}),
        (
            {"by": {"x": {"kw": 2}, "y": {"kw": 3}}, "ts": T},
            {"records": "by.*", "feed": "$key", "value": "kw", "time": "ts"},
            {"x": (2, T), "y": (3, T)},
        ),
        ({"log": {str(T): 7}}, {"records": "log.*", "time": "$key"}, {"t": (7, T)}),
        ({"racks": []}, {"records": "racks.*.probes"}, {}),
        ({"other": []}, {"records": "racks.*.probes"}, {"": "malformed"}),
        ({"c": 1, "in": [{"id": 2, "v": 3}]}, {"records": "in", "value": "c"}, {"t/2": "missing"}),
    ],
)
def test_paths_take_wildcards_and_reach_outer_fields(message, mapping, expected):
    assert readings("t", message, **mapping) == expected


def test_a_wildcard_cannot_name_an_amount():
    with pytest.raises(ValueError, match="put wildcards in records"):
        MessageMapping(transfer_in="outputs.*.amount")
