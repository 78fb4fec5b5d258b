"""The messages of common systems, with no mapping."""

import pytest

from tests.helpers.messages import decode, readings

T, ISO = 1_772_445_600, "2026-03-02T10:00:00Z"
LOCAL = "2026-03-02T11:00:00"  # in Berlin
PLUG = {
    "Time": LOCAL,
    "ENERGY": {"TotalStartTime": LOCAL, "Total": 7.5, "Yesterday": 1, "Period": 3, "Power": [9, 0]},
    "DS18B20": {"Id": "000001234E10", "Temperature": 31},
    "TempUnit": "C",
}
SWITCH = {"id": 0, "source": "init", "output": True, "temperature": {"tC": 40, "tF": 104}}
SWITCH |= {"aenergy": {"total": 12.5, "by_minute": [1, 2, 3], "minute_ts": T}}
UPLINK = {"end_device_ids": {"device_id": "well"}, "received_at": ISO, "correlation_ids": ["a"]}
POINT = {"name": "pump", "tags": {"site": "b", "line": 2}, "fields": {"rpm": 9}, "timestamp": T}
STATE = {"entity_id": "sensor.oil", "state": "61.5", "attributes": {"x": 1}, "last_changed": ISO}

READINGS = [
    (
        "zigbee2mqtt",
        "zigbee2mqtt/loft/valve",
        {"heat": 19, "system_mode": "off", "state": "OPEN", "voltage": None, "last_seen": ISO}
        | {"device": {"networkAddress": 7}, "update": {"latest_version": 2}, "action": ""},
        {"zigbee2mqtt/loft/valve/heat": (19, T), "zigbee2mqtt/loft/valve/state": (1, T)},
    ),
    ("zigbee2mqtt", "zigbee2mqtt/cellar/humidity", b"71", {"zigbee2mqtt/cellar/humidity": 71}),
    (
        "zigbee2mqtt",
        "zb/a",
        {"linkquality": 80, "update": {"progress": 4}},
        {"zb/a/linkquality": 80},
    ),
    (
        "Tasmota",
        "kiln/tele/SENSOR",
        PLUG,
        {
            "kiln/tele/SENSOR/ENERGY.Total": 7.5,
            "kiln/tele/SENSOR/ENERGY.Power.0": 9,
            "kiln/tele/SENSOR/ENERGY.Power.1": 0,
            "kiln/tele/SENSOR/DS18B20.Temperature": 31,
        },
    ),
    (
        "Tasmota",
        "tele/kiln/STATE",
        {"Time": LOCAL, "UptimeSec": 5, "Heap": 20, "POWER2": "OFF", "Wifi": {"Signal": -60}},
        {"tele/kiln/STATE/POWER2": 0},
    ),
    (
        "Shelly",
        "shellies/plug-1/info",
        {"time": "11:00", "unixtime": T, "serial": 4, "ram_free": 1, "wifi_sta": {"rssi": -50}}
        | {"meters": [{"power": 60, "is_valid": True, "timestamp": T, "counters": [1, 2]}]},
        {"shellies/plug-1/info/meters.0.power": (60, T)},
    ),
    ("Shelly", "shellies/plug-1/relay/0", b"off", {"shellies/plug-1/relay/0": 0}),
    (
        "Shelly",
        "barn/events/rpc",
        {"src": "shellyplus1-a", "method": "NotifyStatus"}
        | {"params": {"ts": T, "switch:0": SWITCH, "sys": {"uptime": 4}}},
        {
            "barn/switch:0.output": (1, T),
            "barn/switch:0.temperature.tC": (40, T),
            "barn/switch:0.aenergy.total": (12.5, T),
        },
    ),
    ("Shelly", "barn/status/em:0", {"id": 0, "a_current": 2}, {"barn/status/em:0/a_current": 2}),
    (
        "rtl_433",
        "radio",
        {"time": ISO, "model": "Ford", "type": "TPMS", "id": "9f", "psi": 33, "mic": "CRC"}
        | {"freq1": 433.9, "rssi": -3},
        {"radio/Ford/9f/psi": (33, T)},
    ),
    ("Telegraf", "t", POINT, {"pump/rpm/2/b": (9, T)}),
    ("Telegraf", "t", {"metrics": [POINT]}, {"pump/rpm/2/b": (9, T)}),
    (
        "The Things Stack",
        "v3/farm/devices/well/up",
        UPLINK | {"uplink_message": {"f_cnt": 3, "decoded_payload": {"depth": 4, "pump": "idle"}}},
        {"well/depth": (4, T)},
    ),
    (
        "ChirpStack",
        "application/7/device/0a/event/up",
        {"time": ISO, "deviceInfo": {"deviceName": "silo"}, "object": {"fill": {"1": 0.5}}},
        {"silo/fill.1": (0.5, T)},
    ),
    (
        "ChirpStack",
        "application/7/device/0a/event/up",
        {"deviceName": "silo", "devEUI": "Cg==", "objectJSON": '{"fill": 2}', "publishedAt": ISO},
        {"silo/fill": (2, T)},
    ),
    ("Home Assistant", "homeassistant/light/a/state", b"on", {"homeassistant/light/a/state": 1}),
    ("Home Assistant", "homeassistant/climate/hall/state", b"off", {}),
    (
        "Home Assistant",
        "events",
        {"event_type": "state_changed", "event_data": {"new_state": STATE}},
        {"sensor.oil": (61.5, T)},
    ),
]


@pytest.mark.parametrize(("system", "topic", "message", "expected"), READINGS)
def test_only_measurements_become_feeds(system, topic, message, expected):
    assert readings(topic, message) == expected
    assert decode(topic, message)[1].systems == {0: system}


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("zigbee2mqtt/lamp/set", {"brightness": 4}),
        ("zigbee2mqtt/lamp/set/state", b"ON"),
        ("zigbee2mqtt/lamp/get", b""),
        ("zigbee2mqtt/bridge/devices", b"[" + b" " * 2**21 + b"]"),
        ("zb/lamp/set", {"state": "ON"}),
        ("cmnd/kiln/POWER", b"ON"),
        ("tele/kiln/INFO3", {"Info3": {"BootCount": 9}}),
        ("shellies/plug-1/relay/0/command", b"on"),
        ("shellyplus1-a/status/sys", {"uptime": 4}),
        ("rtl_433/pi/devices/Nexus/1/7/id", b"7"),
        ("v3/farm/devices/well/join", UPLINK | {"join_accept": {}}),
        ("application/7/device/0a/event/status", {"margin": 6}),
        ("eu868/gateway/0123456789abcdef/event/up", b"\x0a\xff"),
        ("homeassistant/sensor/a/b/config", {"expire_after": 60}),
        ("homeassistant/climate/hall/hvac_modes", ["off", "heat"]),
    ],
    ids=lambda each: str(each)[:40],
)
def test_commands_settings_and_logs_are_neither_readings_nor_drops(topic, message):
    assert readings(topic, message) == {}


@pytest.mark.parametrize(
    ("topic", "message", "feed", "value"),
    [
        ("zigbee2mqtt/a/availability", {"state": "offline"}, "zigbee2mqtt/a/availability", 0),
        ("zigbee2mqtt/a/availability", b"online", "zigbee2mqtt/a/availability", 1),
        ("zigbee2mqtt/bridge/state", {"state": "offline"}, "zigbee2mqtt/availability", 0),
        ("tele/kiln/LWT", b"Offline", "tele/kiln/LWT", 0),
        ("shellies/plug-1/online", b"false", "shellies/plug-1/availability", 0),
        ("porch/status", b"offline", "porch/availability", 0),
    ],
)
def test_availability_is_a_reading_even_when_retained(topic, message, feed, value):
    assert readings(topic, message, retained=True) == {feed: value}


def test_a_text_state_is_a_sign_of_life_and_a_failed_measurement_is_a_drop():
    message = {"mode": "off", "fan": "auto", "temp": "error", "rh": "4O", "co2": 600}
    assert readings("vent", message) == {
        "vent/temp": "not_a_number",
        "vent/rh": "not_a_number",
        "vent/co2": 600,
    }
    states = decode("vent", message, prefix="p/")[1].text_states
    assert states == [("p/vent/mode", "off", 0), ("p/vent/fan", "auto", 0)]
    assert not decode("vent", message, retained=True)[1].text_states
    assert readings("vent", message, on=("auto",), off=("off",))["vent/mode"] == 0


@pytest.mark.parametrize(
    ("topic", "clock", "expected"),
    [
        ("tele/a/SENSOR", {"Time": LOCAL}, (1, T)),
        ("tele/a/SENSOR", {"Time": "1970-01-01T01:00:09"}, 1),
        ("shellies/a/info", {"time": "", "unixtime": 0}, 1),
        ("own", {"time": "11:00"}, 1),
        ("own", {"ts": 48213}, 1),
    ],
)
def test_a_clock_that_is_not_set_gives_way_to_the_time_of_arrival(topic, clock, expected):
    assert readings(topic, clock | {"x": 1}, zone="Europe/Berlin") == {f"{topic}/x": expected}


@pytest.mark.parametrize(
    "clock",
    [
        "2026-03-02 10:00:00 UTC",
        "Mon, 02 Mar 2026 10:00:00 GMT",
        "2026-03-02 11:00:00+01",
        "2026-03-02T11:00:00+01:00[Europe/Berlin]",
        "20260302T100000Z",
        T * 1e9,
    ],
)
def test_a_device_keeps_a_time_that_needs_no_zone(clock):
    assert readings("own", {"time": clock, "x": 1}) == {"own/x": (1, T)}


def test_an_uplink_that_was_not_decoded_is_counted_with_the_remedy():
    uplink = UPLINK | {"uplink_message": {"frm_payload": "AA=="}}
    assert readings("", uplink, topical=False) == {"well": "not_a_number"}
    assert "payload formatter" in decode("", uplink, topical=False)[0].notes[0]


def test_a_declared_path_turns_recognition_off():
    assert readings("zigbee2mqtt/a/set", {"level": 3}, value="level") == {"zigbee2mqtt/a/set": 3}
