"""Files of the messages that a live source would bring."""

import json

import pytest

from stalewise.connectors.parsing.messages import Decoder, Envelope, MessageMapping, Messages

DAY = 1767571200  # 2026-01-05


def heard(minute, model, number, channel, **fields):
    when = f"2026-01-05T00:{minute:02}:00Z"
    return {"time": when, "model": model, "id": number, "channel": channel} | fields


def uplink(minute, device, level):
    gateways = [{"time": "2026-01-05T00:00:00Z", "rssi": -80}]
    message = {"f_cnt": minute, "decoded_payload": {"level": level}, "rx_metadata": gateways}
    when = f"2026-01-05T00:{minute:02}:00Z"
    ids = {"device_id": device}
    return {"result": {"end_device_ids": ids, "received_at": when, "uplink_message": message}}


def metric(minute, path, used):
    tags = {"host": "a", "path": path}
    return {"name": "disk", "tags": tags, "fields": {"used": used}, "timestamp": DAY + 60 * minute}


def lines(messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


RADIO = [
    heard(0, "Nexus-TH", 7, 1, temperature_C=3.5),
    heard(1, "Nexus-TH", 7, 2, temperature_C=20.5),
    heard(2, "Acurite-Tower", 7, "A", humidity=40, mic="CRC", freq=433.9),
]
RADIO_FEEDS = ["Nexus-TH/7/1/temperature_C", "Nexus-TH/7/2/temperature_C"]
RADIO_FEEDS += ["Acurite-Tower/7/A/humidity"]


@pytest.mark.parametrize("written", [lines, json.dumps])
@pytest.mark.parametrize(
    ("messages", "feeds"),
    [
        (RADIO, RADIO_FEEDS),
        ([uplink(0, "well", 4), uplink(1, "tank", 9)], ["well/level", "tank/level"]),
        ([metric(0, "boot", 4), metric(1, "var", 9)], ["disk/used/a/boot", "disk/used/a/var"]),
    ],
)
def test_a_log_gives_the_readings_that_a_live_source_does(read, written, messages, feeds):
    result = read(written(messages), "log.json")
    assert (result.feeds, result.dropped) == (feeds, {})
    sent = Messages([json.dumps(it).encode() for it in messages], lambda _: Envelope("", 0, ""))
    live = Decoder(MessageMapping()).read(sent).batch
    named = [live.names[feed] for feed in live.feeds]
    assert result.rows == list(zip(live.times, named, live.values, strict=True))


def test_rtl_433s_csv_gives_the_same_feeds(read):
    result = read(
        "time,msg,codes,model,id,channel,temperature_C,humidity,mic\n"
        "2026-01-05 01:00:00,,,Nexus-TH,7,1,3.5,,\n"
        "2026-01-05 01:01:00,,,Nexus-TH ,7, 2,20.5,,\n"
        "2026-01-05 01:02:00,,,Acurite-Tower,7,A,,40,CRC\n",
        zone="Europe/Paris",
    )
    assert (result.feeds, result.times) == (RADIO_FEEDS, [DAY, DAY + 60, DAY + 120])


def test_lines_that_are_no_messages_are_counted(read, small_blocks):
    others = '{"time": "2026-01-05T00:03:00Z", "frames": {"count": 4}}\n{"time": "20\n'
    result = read(lines(RADIO * 5) + others, "log.json")
    assert (len(result.rows), result.dropped) == (15, {"bad_feed": 1, "malformed": 1})
    assert "line 17" in result.notes


def test_text_that_is_left_out_is_named(read):
    result = read(lines([*RADIO, heard(3, "Door", 1, 1, event="tamper")]), "log.json")
    assert 'Text states were left out of "Door/1/1/event"' in result.notes


def test_declared_columns_stand(read):
    result = read(lines(RADIO[:2]), "log.json", feed=("channel",), value=("temperature_C",))
    assert result.feeds == ["1", "2"]


def test_a_model_and_an_id_do_not_make_a_radio(read):
    runs = [{"time": DAY + n, "model": "m", "id": 500 + n, "loss": n / 4} for n in range(4)]
    assert set(read(lines(runs), "log.json").feeds) == {"loss"}


def test_home_assistants_minimal_history_keeps_every_state(read):
    def states(entity, *values):
        rows = [{"state": it, "last_changed": DAY + n} for n, it in enumerate(values)]
        return [{"entity_id": entity} | rows[0], *rows[1:]]

    result = read(
        json.dumps([states("sensor.t", "1", "2"), states("sensor.h", "8", "9")]), "h.json"
    )
    assert sorted(zip(result.feeds, result.values, strict=True)) == [
        ("sensor.h", 8),
        ("sensor.h", 9),
        ("sensor.t", 1),
        ("sensor.t", 2),
    ]
