import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stalewise.connectors.parsing.messages import Decoder, Envelope, MessageMapping, Messages
from stalewise.pipeline.readings import Outcome

T, ARRIVAL = 1_790_000_000, 1_800_000_000.25


def read(*messages, topical=False, **mapping):
    """Each reading as (feed, time, value), or as the reason for its drop."""
    payloads = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    sent = Messages(payloads, lambda _: Envelope("topic", ARRIVAL, ""), topical=topical)
    batch = Decoder(MessageMapping(**mapping)).read(sent).batch
    return [
        Outcome(outcome).label if outcome else (batch.names[feed], time, value)
        for feed, time, value, outcome in zip(
            batch.feeds, batch.times, batch.values, batch.outcomes, strict=True
        )
    ]


@pytest.mark.parametrize(
    ("message", "mapping", "readings"),
    [
        (b" 21.5\n", {}, [("topic", ARRIVAL, 21.5)]),
        ((50).to_bytes(2, "little"), {}, ["malformed"]),
        (b'{"value": 2}\0', {}, [("topic", ARRIVAL, 2)]),
        (b'\xef\xbb\xbf{"value": 2}', {}, [("topic", ARRIVAL, 2)]),
        (b"OFF", {}, [("topic", ARRIVAL, 0)]),
        (b"wet", {"on": ("wet",)}, [("topic", ARRIVAL, 1)]),
        (b"unavailable", {}, ["missing"]),
        (b"", {}, ["missing"]),
        (b"-200", {"missing": (-200.0,)}, ["missing"]),
        (b"inf", {}, ["out_of_range"]),
        (b'{"value": ', {}, ["malformed"]),
        (b"1", {"time_unit": "ms", "zone": "Asia/Tokyo"}, [("topic", ARRIVAL, 1)]),
        (b"1", {"time_format": "%d.%m.%Y"}, [("topic", ARRIVAL, 1)]),
        ({"ts": T * 1000, "sensor_id": 7, "value": 1}, {}, [("7", T, 1)]),
        ({"ts": T, "device": "d", "t": 1, "h": 2}, {}, [("d/t", T, 1), ("d/h", T, 2)]),
        ({"sensor": "a", "value": 1}, {"topical": True}, [("topic/a", ARRIVAL, 1)]),
        ({"time": 30}, {"topical": True}, ["bad_feed"]),
        ({"Time": "2026-09-21T16:13:20", "W": 5}, {"zone": "Europe/Berlin"}, [("topic/W", T, 5)]),
        ({"value": 1}, {"time": "at"}, ["bad_time"]),
        ({"time": T, "value": 1}, {"time_unit": "ns"}, ["bad_time"]),
        ({"value": str(5 * 10**24)}, {"decimals": 18}, [("topic", ARRIVAL, 5e6)]),
        ({"value": 5 * 10**24}, {"decimals": 18}, [("topic", ARRIVAL, 5e6)]),
        (
            {"a": [{"at": T + 1, "v": [0, 2], "id": "x"}, {"at": T, "v": [0, 1], "id": "x"}]},
            {"records": "a", "time": "at", "value": "v.1", "feed": ("$origin", "id"), "scale": 2},
            [("topic/x", T, 2), ("topic/x", T + 1, 4)],
        ),
        ({"a": []}, {"records": "a"}, []),
        ({"b": []}, {"records": "a"}, ["malformed"]),
        ({"x": 1, "y": 2}, {"value": ("y",), "prefix": "p/"}, [("p/topic/y", ARRIVAL, 2)]),
        (
            {"in": 5, "fee": 1},
            {"transfer_in": "in", "transfer_out": "fee"},
            [("topic", ARRIVAL, 4)],
        ),
        (
            {"in": 5, "e": "1"},
            {"transfer_in": "in", "transfer_failed": "e"},
            [("topic", ARRIVAL, 0)],
        ),
    ],
)
def test_a_message_gives_its_readings(message, mapping, readings):
    assert read(message, **mapping) == readings


CELLS = st.sampled_from(
    [None, True, 0, 42, 1.234, T, T * 1000, 10**30, "", "ON", "1,234", "1.5", "x", "0x1f", [], {}]
) | st.sampled_from(["2026-01-01T00:00:00Z", "2026-01-01 10:00", str(T), "42", {"a": 1}])
RECORDS = st.dictionaries(st.sampled_from(["time", "feed", "value", "sensor", "x"]), CELLS)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(RECORDS | CELLS | st.binary(max_size=6) | st.lists(RECORDS, max_size=2), max_size=6)
)
def test_a_message_reads_the_same_whichever_others_come_with_it(messages):
    assert read(*messages) == [reading for message in messages for reading in read(message)]
