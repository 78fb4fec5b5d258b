"""Live readings that come out of order take their place, also across a crash."""

import json
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stalewise.connectors.parsing.messages import (
    Envelope,
    MessageMapping,
    Messages,
    receipt,
)
from stalewise.pipeline.order import reordering
from stalewise.storage.shards import merging
from stalewise.storage.shards.backlog import Backlog

T = 1_700_000_000
KAFKA = 'kafka.k = { url = "kafka://localhost", topics = ["t"] }'


def walk(count, feeds="a", step=7):
    chance, level = random.Random(count), 50.0
    moves = [(n * step, level := round(level + chance.gauss(0, 1), 2)) for n in range(count)]
    return [(time, value, {"feed": feeds[n % len(feeds)]}) for n, (time, value) in enumerate(moves)]


def known(service, at=T + 10**6):
    feeds = dict(service.view.describe(at))
    return {name: feed | {"dropped": None} for name, feed in feeds.items()}


@pytest.fixture
def in_order(another, send):
    def learned(rows, **options):
        service = another()
        send(service, *sorted(rows, key=lambda row: row[0]))
        return known(service, **options)

    return learned


@pytest.mark.parametrize("size", [1, 37, 5000])
def test_disorder_gives_the_beliefs_of_time_order_whatever_the_batches(
    reopen, send, in_order, size
):
    rows, chance = walk(200 if size == 1 else 3000, "ab"), random.Random(1)
    arrivals = sorted(rows, key=lambda row: row[0] + chance.uniform(0, 1500))
    service = reopen()
    for number, first in enumerate(range(0, len(rows), size)):
        assert set(send(service, *arrivals[first : first + size])) == {"accepted"}
        if number % 30 == 11:
            service.checkpoints.save()
        if number % 30 == 17:
            service = reopen()
    assert known(reopen()) == in_order(rows)


def test_a_history_in_many_requests_goes_before_the_live_readings(reopen, send, feed, in_order):
    history, live, service = walk(2000), [(50_000 + n, 70 + n) for n in range(5)], reopen()
    send(service, *live)
    service.checkpoints.save()
    service = reopen()
    for first in range(0, 2000, 250):
        assert set(send(service, *history[first : first + 250])) == {"accepted"}
        assert (feed(service)["last_time"], feed(service)["last_value"]) == (T + 50_004, 74)
    assert known(service) == in_order([*history, *live])
    assert not service.alert_log.events(0)


def test_a_resent_reading_is_not_learned_twice(reopen, send):
    rows, service = walk(700), reopen()
    send(service, *rows)
    before = known(service)
    assert send(service, *rows) == ["late"] * 255 + ["duplicate"] * 445
    assert known(service) == before


def test_a_second_value_for_a_past_instant_counts_only_where_a_feed_sends_bursts(reopen, send):
    service = reopen()
    send(service, (10, 1), (20, 2), (30, 3))
    assert send(service, (20, 9), (30, 4), (20, 9), (20, 9)) == [
        "late",
        "accepted",
        "accepted",
        "duplicate",
    ]


def test_feeds_beyond_the_first_get_a_buffer_by_showing_disorder(reopen, send):
    service = reopen()
    service.engine.reordering.buffering = reordering.Buffering(0, 2, lasting=True)
    send(service, (50, 1), (10, 1, {"feed": "b"}), (50, 2, {"feed": "b"}), (50, 1, {"feed": "c"}))
    assert send(service, (20, 5), (30, 6)) == ["accepted"] * 2  # one reading can be undone
    others = [(time, time, {"feed": "b"}) for time in (40, 70, 60)]
    assert send(service, *others) == ["late", "accepted", "accepted"]
    assert send(service, (20, 5, {"feed": "c"})) == ["late"]


def test_an_alert_is_neither_lost_nor_told_again_when_its_feed_is_rewound(reopen, send, feed):
    service = reopen("feeds.a.above = 10")
    send(service, *walk(60, step=10))
    assert [each.alert for each in service.alert_log.find()[1]] == ["threshold"]
    assert [each.alert.label for each in service.engine.watch(T + 10_000)] == ["stale"]
    told = []
    service.shards.on_ingest = lambda _, ingested: told.extend(ingested.alerts)
    send(service, (305, 51))
    assert told + service.engine.watch(T + 20_000) == []
    assert sorted(alert["alert"] for alert in feed(service)["alerts"]) == ["stale", "threshold"]


def test_a_reading_ahead_of_the_clock_waits_for_its_time(reopen, send, feed, in_order):
    service = reopen()
    now = round(service.clock.wall()) - T
    honest = [(now - 40 + n, 20 + n % 3) for n in range(40)]
    assert set(send(service, *honest[:30], (now + 290, 99))) == {"accepted"}
    service.checkpoints.save()
    for row in honest[30:]:
        assert send(service, row) == ["accepted"]
        assert feed(service)["last_value"] == row[1]
    service = reopen()
    assert send(service, (now + 290, 99)) == ["duplicate"]
    assert feed(service)["last_time"] == T + now - 1
    send(service, (now + 295, 21))
    everything = [*honest, (now + 290, 99), (now + 295, 21)]
    assert known(service, T + now + 999) == in_order(everything, at=T + now + 999)


@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize("most", [10**6, 5000])
def test_a_backlog_on_six_partitions_is_merged_by_time(
    reopen, send, in_order, monkeypatch, keyed, most
):
    monkeypatch.setattr(merging, "MOST_MERGED", most)
    rows, names = walk(12_000, "ab"), [f"t-{n}" for n in range(6)]
    logs = {n: [r for at, r in enumerate(rows) if at // 50 % 6 == i] for i, n in enumerate(names)}

    def claimed():
        service = reopen(KAFKA)
        service.checkpoints.claim("kafka.k", [f"kafka.k/{name}" for name in names])
        return service

    service = claimed()
    for turn in range(5):
        for number, name in enumerate(names):
            backlog = Backlog(names if turn < 4 else names[number + 1 :], keyed)
            chunk = logs[name][400 * turn : 400 * (turn + 1)]
            send(service, *chunk, source="kafka.k", partition=name, position="1", backlog=backlog)
            if (turn, number) == (3, 2):
                assert service.now() < T + 12_000 * 7
                service.checkpoints.save()
                service = claimed()
                service.tick()
    service.checkpoints.save()
    service = claimed()
    assert (service.view.counts.accepted, service.view.counts.dropped) == (12_000, {})
    assert known(service) == in_order(rows)


def test_keyed_partitions_wait_only_until_each_has_been_heard(reopen, send):
    service, backlog = reopen(KAFKA), Backlog(["t-0", "t-1"])
    service.checkpoints.claim("kafka.k", ["kafka.k/t-0", "kafka.k/t-1"])
    for partition, row, accepted in [
        ("t-0", (0, 1), 0),
        ("t-1", (5, 1, {"feed": "b"}), 2),
        ("t-0", (9, 2), 3),
    ]:
        send(service, row, source="kafka.k", partition=partition, backlog=backlog)
        assert service.view.counts.accepted == accepted
    assert not service.shards.placement.split


FOLD = datetime(2025, 10, 26, 1, tzinfo=UTC).timestamp()  # Berlin's clocks go back


def local_messages(instants, sent=None, spelled="%Y-%m-%dT%H:%M:%S"):
    texts = [datetime.fromtimestamp(at, ZoneInfo("Europe/Berlin")) for at in instants]
    records = [{"time": text.strftime(spelled), "feed": "a", "value": 5} for text in texts]
    payloads = [json.dumps(record).encode() for record in records]

    def envelope(index):
        return Envelope("", instants[index] + 2 if sent is None else sent, "")

    return Messages(payloads, envelope, receipts=list(map(receipt, payloads)))


@pytest.mark.parametrize("gap", [60, 3000, 3600])
@pytest.mark.parametrize("size", [1, 25])
@pytest.mark.parametrize("sent", [None, FOLD + 10**6], ids=["on time", "long after"])
def test_both_passes_of_autumns_repeated_hour_are_kept(reopen, gap, size, sent):
    instants, service = np.arange(FOLD - 7200, FOLD + 5400, gap).tolist(), reopen()
    for first in range(0, len(instants), size):
        handle = service.register("push", MessageMapping(zone="Europe/Berlin"))
        service.take(handle, local_messages(instants[first : first + size], sent))
        assert service.view.latest_time == instants[: first + size][-1]
        if instants[first] == FOLD:
            service = reopen()
    assert (service.view.counts.accepted, service.view.counts.dropped) == (len(instants), {})


def test_a_time_with_an_offset_is_not_moved_to_the_second_pass(reopen):
    service = reopen()
    handle = service.register("push", MessageMapping(zone="Europe/Berlin"))
    for at in (FOLD - 60, FOLD - 3500):
        service.take(handle, local_messages([at], FOLD + 100, "%Y-%m-%dT%H:%M:%S%z"))
    assert (service.view.counts.accepted, service.view.latest_time) == (2, FOLD - 60)
