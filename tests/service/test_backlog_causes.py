"""Feeds whose readings wait in a backlog are no part of an outage."""

import json

from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.service.core import Service
from stalewise.service.settings import Config

T = 1_700_000_000


def test_a_gap_in_one_history_is_not_blamed_on_those_still_to_be_read():
    service = Service(Config())
    handle = service.register("push", MessageMapping())

    def send(device, minutes):
        feed, start = f"device{device}/t", T + 3 * device
        rows = ({"time": start + 60 * each, "feed": feed, "value": each % 7} for each in minutes)
        payloads = [json.dumps(row).encode() for row in rows]
        service.take(handle, Messages(payloads, lambda _: Envelope("", T, "")))

    for device in range(10):
        send(device, range(200))
    send(0, [2000])
    [alert] = service.alert_log.find(alert="stale")[1]
    service.close()
    assert (alert.feed, alert.cause_message) == ("device0/t", "")
