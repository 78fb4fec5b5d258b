"""Topics that are replaced or compacted, odd keys, and a group's rules."""

import json
import signal
import socket
import struct
import time
from pathlib import Path
from threading import Event, Semaphore, Thread
from unittest.mock import Mock

import pytest
from kafka.coordinator.heartbeat import Heartbeat
from kafka.record import MemoryRecords
from kafka.record.util import calc_crc32c

from stalewise.connectors.live.kafka.consumer import KafkaSource
from stalewise.connectors.live.kafka.settings import KafkaSettings
from tests.helpers.brokers import MockKafka, produce

JOIN_GROUP, HEARTBEAT = 11, 12
INVALID_SESSION_TIMEOUT, REBALANCE_IN_PROGRESS = 26, 27
WITH_IDS = {"PYTHONPATH": str(Path(__file__).with_name("topic_ids"))}
SKIP = 'expired_offset = "skip"\n'


@pytest.fixture
def cluster():
    cluster = MockKafka()
    cluster.create("meters", 1)
    return cluster


def source(cluster, ids=False):
    version = "" if ids else 'api_version = "2.3"\n'
    return f'[kafka.test]\nurl = "kafka://{cluster.address}"\ntopics = ["meters"]\n{version}'


def fill(cluster, feed, count):
    rows = ({"time": 1e9 + n, "feed": feed, "value": n} for n in range(count))
    produce(cluster.address, "meters", [(feed, json.dumps(row).encode()) for row in rows])


def make_anew(cluster, feed, count):
    cluster.delete("meters")
    cluster.create("meters", 1)
    fill(cluster, feed, count)


@pytest.mark.parametrize("ids", [True, False], ids=["by its id", "by its last record"])
@pytest.mark.slow
def test_a_topic_made_anew_is_not_read_from_the_old_offset(
    start, config, cluster, eventually, tmp_path, ids
):
    def run(more=""):
        path = config(source(cluster, ids) + more)
        return start("run", path, "--state", tmp_path / "state", env=WITH_IDS if ids else {})

    fill(cluster, "old", 3)
    server = run()
    eventually(lambda: server.accepted == 3)
    server.stop()
    make_anew(cluster, "new", 8)
    if ids:  # so that no record is left to compare
        cluster.expire("meters", 0, before=3)
    assert "read up to offset 3, but has other records now" in run().failure()
    server = run(SKIP)
    eventually(lambda: server.feed("new").get("last_value") == 7)
    assert server.feed("new")["readings"] == (5 if ids else 8)
    assert server.metric("source_gaps_total") == 1


@pytest.mark.slow
def test_a_topic_made_anew_under_a_suspended_service_is_read_whole(
    start, config, cluster, eventually
):
    fill(cluster, "old", 3)
    server = start("run", config(source(cluster) + SKIP))
    eventually(lambda: server.accepted == 3)
    server.process.send_signal(signal.SIGSTOP)
    make_anew(cluster, "new", 8)
    time.sleep(3)  # the length of the suspension
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: server.feed("new").get("last_value") == 7)
    assert (server.feed("new")["readings"], server.metric("source_gaps_total")) == (8, 1)


@pytest.mark.slow
def test_feeds_outlast_a_topic_that_is_gone_for_a_while(start, config, cluster, eventually):
    fill(cluster, "old", 3)
    server = start("run", config(source(cluster, ids=True) + SKIP), env=WITH_IDS)
    eventually(lambda: server.accepted == 3)
    cluster.delete("meters")
    cluster.deny("meters")
    eventually(lambda: server.metric("source_failures_total"))
    make_anew(cluster, "new", 8)
    eventually(lambda: server.feed("new").get("last_value") == 7)
    assert [server.feed(name)["readings"] for name in ("old", "new")] == [3, 8]


class Reading:
    """A source on a thread, with a context that starts from this position."""

    def __init__(self, cluster, position=None, **settings):
        self.context = context = Mock(stopping=Event(), clock=time.time)
        context.claim.return_value, context.saved.return_value = [position], None
        url = f"kafka://{cluster.address}"
        kafka = KafkaSource(
            KafkaSettings(url=url, topics=("meters",), api_version="2.3", **settings)
        )
        self.thread = Thread(target=kafka.run, args=[context], daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.context.stopping.set()
        self.thread.join(30)

    @property
    def deliveries(self):
        return [call.args[0] for call in self.context.deliver.call_args_list]

    @property
    def values(self):
        return [json.loads(text)["value"] for each in self.deliveries for text in each.payloads]


def test_a_bare_offset_and_an_expired_last_record_both_resume(cluster, eventually):
    fill(cluster, "a", 5)
    with Reading(cluster, "3") as first:
        eventually(lambda: 4 in first.values)
    assert first.values == [3, 4]
    fill(cluster, "a", 2)
    cluster.expire("meters", 0, before=5)
    with Reading(cluster, first.deliveries[-1].position) as second:
        eventually(lambda: 1 in second.values)
    assert second.values == [0, 1]
    second.context.report_gap.assert_not_called()


def test_a_marker_that_compaction_has_emptied_is_passed_over(cluster, eventually, monkeypatch):
    """The mock stores no empty batch, so it is told of one record, and the fetch is corrected."""
    empty, counted = (struct.pack(">hiqqqhii", 0x30, 0, 0, 0, 7, 0, -1, n) for n in (0, 1))
    batch = struct.pack(">qiibI", 0, len(empty) + 9, 0, 2, calc_crc32c(empty)) + counted
    request = struct.pack(">hhihhhiih6siii", 0, 3, 1, -1, -1, 1, 5000, 1, 6, b"meters", 1, 0, 61)
    fill(cluster, "a", 2)
    host, port = cluster.address.split(":")
    with socket.create_connection((host, int(port))) as broker:
        broker.sendall((len(request) + len(batch)).to_bytes(4) + request + batch)
        assert broker.recv(1000)[28:30] == bytes(2)  # no error
    fill(cluster, "a", 3)
    monkeypatch.setattr(
        "kafka.consumer.fetcher.MemoryRecords",
        lambda fetched: MemoryRecords(bytes(fetched).replace(counted, empty)),
    )
    with Reading(cluster) as reading:
        eventually(lambda: 2 in reading.values or not reading.thread.is_alive())
    assert reading.values == [0, 1, 0, 1, 2]


def test_binary_keys_name_separate_feeds(start, config, cluster, eventually):
    keys = [(200).to_bytes(8), (201).to_bytes(8), (7).to_bytes(4), b"\xfe\xff", "küche".encode()]
    produce(cluster.address, "meters", [(key, b"%d" % n) for n, key in enumerate(keys)])
    server = start("run", config(source(cluster)))
    eventually(lambda: server.accepted == 5)
    names = ["0x00000000000000c8", "0x00000000000000c9", "0x00000007", "0xfeff", "küche"]
    assert [server.feed(name)["last_value"] for name in names] == [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_heartbeats_go_on_during_the_checkpoint_of_a_rebalance(cluster, eventually, monkeypatch):
    beats, sent, heard = Semaphore(0), Heartbeat.sent_heartbeat, []

    def slow_save():
        reading.context.save.side_effect = None  # closing saves too
        monkeypatch.setattr(Heartbeat, "sent_heartbeat", lambda it: (sent(it), beats.release()))
        heard.append(all(beats.acquire(timeout=10) for _ in range(2)))

    with Reading(cluster, "0", group="workers", session_timeout=2) as reading:
        eventually(lambda: reading.context.report_up.called)
        reading.context.save.side_effect = slow_save
        cluster.refuse_once(HEARTBEAT, REBALANCE_IN_PROGRESS)
        assert eventually(lambda: heard) == [True]


@pytest.mark.slow
def test_a_refused_session_timeout_is_raised_to_the_usual_least(start, config, cluster, eventually):
    fill(cluster, "a", 2)
    grouped = source(cluster) + 'group = "workers"\n'
    cluster.refuse_once(JOIN_GROUP, INVALID_SESSION_TIMEOUT)
    assert "group.min.session.timeout.ms" in start("run", config(grouped)).failure()
    cluster.refuse_once(JOIN_GROUP, INVALID_SESSION_TIMEOUT)
    server = start("run", config(grouped + "session_timeout = 3"))
    eventually(lambda: server.accepted == 2)
    assert "refuses a session_timeout of 3 s, so 6 s is asked for" in server.stop()
