import json
import time

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.cluster import ClusterMetadata

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands import check

OFTEN = "service.checkpoint_every = 0.2\n"


def reading(feed, time, value):
    return feed, json.dumps({"time": time, "feed": feed, "value": value}).encode()


def consumer_of(kafka, *topics, **options):
    return KafkaConsumer(*topics, bootstrap_servers=kafka.address, api_version=(2, 3), **options)


def test_a_url_reads_every_codec_and_keeps_what_it_cannot_decode(
    start, kafka, eventually, tmp_path
):
    topic = kafka.topic()
    for step, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        records = [reading("coded", 1e9 + 50 * step + n, n) for n in range(50)]
        kafka.send(topic, records, **{"compression.type": codec})
    before = time.time()
    kafka.send(topic, [("coded", b'{"feed": \xff'), ("by/key", b"21.5")])
    server = start("run", f"kafka://{kafka.address}/{topic}?api_version=2.3", "--state", tmp_path)
    eventually(lambda: server.accepted == 201)
    assert before - 1 < server.feed("by/key")["last_time"] < time.time()
    letter = json.loads((tmp_path / "dead-letters.jsonl").read_text())
    assert (letter["source"], letter["reason"]) == ("kafka.main", "malformed")
    assert letter["position"] == f"{topic} partition 0, offset 200"
    assert letter["message"] == '{"feed": \\xff'
    pushed = server.post({"feed": "coded", "value": 1})
    assert pushed.json()["dropped"] == {"other_source": 1}


def test_sensors_with_no_key_are_told_apart_or_the_log_says_how(start, kafka, eventually):
    topic = kafka.topic()
    attic = b'{"location": "attic", "value": 1}'
    numbered = [(None, b'{"id": %d, "value": %d}' % (n, n)) for n in (7, 8)]
    kafka.send(topic, [("keyed", attic), (None, attic), *numbered])
    server = start("run", f"kafka://{kafka.address}/{topic}?api_version=2.3", "--no-state")
    eventually(lambda: server.accepted == 4)
    counts = [server.feed(name)["readings"] for name in ("keyed", f"{topic}/attic", topic)]
    assert counts == [1, 1, 2]
    assert 'set feed = ["$origin","id"]' in server.stop()


@pytest.mark.slow
def test_workers_share_a_topic_through_a_kill_and_a_join(
    start, config, history, kafka, eventually, tmp_path
):
    topic, story = kafka.topic(4), history(4000, feeds=24)
    group = f'group = "{topic}"\nsession_timeout = {kafka.session_timeout}'
    shared = f'service.shared_state = "{tmp_path / "shared"}"\n'
    path = config(OFTEN + shared + kafka.source(topic) + group)

    def settle(workers, readings):
        eventually(lambda: all(each.metric("partitions") == 4 / len(workers) for each in workers))
        eventually(lambda: sum(each.accepted for each in workers) == readings)

    kafka.send(topic, story.messages(0, 1000))
    first, second = (start("run", path, env=kafka.env) for _ in range(2))
    settle([first, second], 1000)
    kafka.send(topic, story.messages(1000, 2000))
    first.kill()
    kafka.send(topic, story.messages(2000, 3000))
    third = start("run", path, env=kafka.env)
    kafka.send(topic, story.messages(3000))
    settle([second, third], 4000)
    story.assert_held_by(second, third)
    assert second.metric("forecasts_total") + third.metric("forecasts_total") == 4000 - 24
    assert second.metric("source_gaps_total") == third.metric("source_gaps_total") == 0

    watcher = consumer_of(kafka, group_id=topic, enable_auto_commit=False)
    partitions = [TopicPartition(topic, number) for number in range(4)]
    eventually(lambda: sum(watcher.committed(each) or 0 for each in partitions) == 4000)
    watcher.close()


@pytest.mark.slow
def test_an_outage_shows_holds_the_clock_and_is_survived(
    start, config, history, kafka, healthy, eventually
):
    topic, story, cluster = kafka.topic(2), history(600), kafka.mock
    kafka.send(topic, story.messages(0, 300))
    server = healthy(start("run", config(kafka.source(topic))))
    eventually(lambda: server.accepted == 300)
    cluster.set_up(False)
    try:
        eventually(lambda: server.get("/healthz").status == 503)
        assert server.get("/healthz").json()["sources"]["kafka.test"]["up"] is False
        assert server.metric("source_up", source="kafka.test") == 0
        assert server.get("/page/feed?name=feed/0").json()["failing_source"] == "kafka.test"
        assert len({server.feed("feed/0")["belief"]["time"] for _ in range(2)}) == 1
    finally:
        cluster.set_up(True)
    kafka.send(topic, story.messages(300))
    eventually(lambda: server.accepted == 600)
    story.assert_held_by(healthy(server))
    eventually(lambda: server.metric("clock_lag_seconds") == 0)


@pytest.mark.parametrize("group", ["", 'group = "misspelling"'], ids=["alone", "in a group"])
@pytest.mark.slow
def test_a_misspelt_topic_is_named(start, config, kafka, eventually, group):
    kafka.mock.deny("raedings")
    topics = [kafka.topic(), "raedings"]
    source = f'url = "kafka://{kafka.address}"\napi_version = "2.3"\ntopics = {topics}\n{group}'
    server = start("run", config(f"[kafka.test]\n{source}"))
    eventually(lambda: server.metric("source_failures_total") > 0)
    assert "no topic raedings" in server.stop()


@pytest.mark.slow
def test_a_topic_is_found_though_the_first_question_about_it_was_lost(
    config, kafka, monkeypatch, capfd
):
    def without_asking(cluster, topics):
        """As when an earlier answer arrives just after subscribing, and counts for this one."""
        time.sleep(0.5)
        cluster._topics = set(topics)

    kafka.send(topic := kafka.topic(), [reading("a", 1, 5)])
    monkeypatch.setattr(ClusterMetadata, "set_topics", without_asking)
    path = config(f'[kafka.test]\n{kafka.connection}topics = ["{topic}"]')
    check.run(build_parser().parse_args(["check", str(path), "--messages", "1"]))
    assert "1 usable reading in 1 message" in capfd.readouterr().out


@pytest.mark.slow
def test_an_expired_offset_stops_the_service_unless_it_may_skip(
    start, config, kafka, eventually, tmp_path
):
    topic, cluster, state = kafka.topic(), kafka.mock, ("--state", tmp_path / "state")
    kafka.send(topic, [reading("a", 1e9, 0)])
    server = start("run", config(kafka.source(topic)), *state)
    eventually(lambda: server.accepted == 1)
    server.stop()
    for number in (1, 2, 3):
        kafka.send(topic, [reading("a", 1e9 + number, number)])
    cluster.expire(topic, 0, before=3)
    refusal = start("run", config(kafka.source(topic)), *state).failure()
    assert f"{topic} partition 0 was read up to offset 1" in refusal
    assert "2 records expired unread" in refusal
    server = start("run", config(kafka.source(topic) + 'expired_offset = "skip"'), *state)
    eventually(lambda: server.accepted == 2)
    assert server.metric("source_gaps_total") == 1
    server.stop()

    checkpoint = tmp_path / "state/partitions/kafka.test" / f"{topic}-0.checkpoint"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    assert f"{checkpoint} is damaged" in start("run", config(kafka.source(topic)), *state).failure()


@pytest.mark.slow
def test_a_pattern_a_split_feed_and_warm_history(
    start, stalewise, config, kafka, eventually, tmp_path
):
    stem, state = kafka.topic(), ("--state", tmp_path / "state")
    one, two = kafka.topic(prefix=stem), kafka.topic(prefix=stem)
    stalewise("replay", "-", *state, input="time,feed,value\n1e9,warm,1\n")
    kafka.send(stem, [reading("unmatched", 1e9, 1)])
    kafka.send(one, [reading("split", 1e9, 1), reading("warm", 1e9 + 1, 2)])
    kafka.send(two, [reading("split", 1e9, 2)])
    path = config(f'[kafka.test]\n{kafka.connection}pattern = "{stem}-.*"')
    server = start("run", path, *state)
    eventually(lambda: server.accepted == 4)
    assert (server.metric("split_feeds"), server.get("/feeds/unmatched").status) == (1, 404)
    assert 'The feed "split" arrives on both' in server.stop()
    server = start("run", path, *state)
    eventually(lambda: server.metric("partitions") == 2)
    assert [server.feed(name)["readings"] for name in ("warm", "split")] == [2, 2]


@pytest.mark.slow
def test_forecasts_are_published_even_after_a_kill(start, stalewise, config, kafka, tmp_path):
    topic, state = kafka.topic(), ("--state", tmp_path / "state")
    rows = [{"time": 1e9 + n, "feed": "a", "value": 2.0 + n % 3} for n in range(20)]
    server = start("run", *state)
    server.post(*rows[:10])
    server.kill()  # with these in the journal alone
    server = start("run", config(f'[publish]\n{kafka.connection}forecasts = "{topic}"'), *state)
    server.post(*rows[10:])
    server.stop()
    consumer = consumer_of(kafka, topic, auto_offset_reset="earliest", consumer_timeout_ms=30_000)
    records = [next(consumer) for _ in rows]
    consumer.close()
    history = "".join(json.dumps(row) + "\n" for row in rows)
    stalewise("replay", "-", "--forecasts", tmp_path / "out.jsonl", input=history)
    expected = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [json.loads(record.value) for record in records] == expected
    assert {record.key for record in records} == {b"a"}


@pytest.mark.slow
def test_an_alert_that_falls_due_in_silence_is_published(start, config, kafka):
    topic = kafka.topic()
    server = start("run", config(f'[publish]\n{kafka.connection}alerts = "{topic}"'))
    server.post(*({"time": 1e9 + 60 * n, "feed": "a", "value": 2.0 + n % 3} for n in range(100)))
    consumer = consumer_of(kafka, topic, auto_offset_reset="earliest", consumer_timeout_ms=30_000)
    alert = json.loads(next(consumer).value)
    consumer.close()
    assert (alert["feed"], alert["alert"]) == ("a", "stale")
    assert 1e9 + 6000 < alert["time"] < 1e9 + 7000


def test_check_shows_readings_and_commits_nothing(stalewise, config, kafka):
    topic = kafka.topic()
    kafka.send(topic, [reading("a", 1e9, "21.5"), reading("a", 1e9, "warm")])
    path = config(kafka.source(topic) + f'group = "{topic}"')
    shown = stalewise("check", path, "--messages", 2).stdout
    assert "a = 21.5 at 2001-09-09 01:46:40 UTC" in shown
    assert "a dropped as not_a_number" in shown
    watcher = consumer_of(kafka, group_id=topic, enable_auto_commit=False)
    assert watcher.committed(TopicPartition(topic, 0)) is None
    watcher.close()
