"""The history of alerts, through crashes, restarts and faults."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from stalewise.pipeline.alerts.findings import Finding
from stalewise.pipeline.alerts.kinds import starved
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play
from stalewise.pipeline.readings import Batch, InputError
from stalewise.pipeline.settings import FeedSettings, Settings
from stalewise.storage import alert_log
from stalewise.storage.alert_recorder import replayed_alerts
from stalewise.storage.database import Database
from stalewise.storage.journal.segments import Edit

T = 1_700_000_000
PACE = 10
LIMIT = 'feeds."*".below = 10'
KAFKA = {"source": "kafka.main", "partition": "t-0"}


def events(service):
    found = service.alert_log.events(0)
    return [(it.kind, it.episode.feed, it.episode.alert) for it in found]


def reconcile(service, time):
    service.alerting.recorder.reconcile(T + time)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_an_alert_is_logged_once_however_often_the_service_dies(host, checkpoint):
    host.run(600)
    raised = events(host.service)
    assert sorted(raised) == [("raised", "dead", "stale"), ("raised", "live", "stale")]
    for _ in range(3):
        assert not checkpoint or host.service.checkpoints.save()
        host.steady += 900
        host.start()
        host.run(3)
        assert events(host.service) == raised
    host.send("dead")
    heard = host.feed("dead")["last_time"]
    host.start()
    host.run(3)
    assert events(host.service) == [*raised, ("cleared", "dead", "stale")]
    [episode] = host.service.alert_log.find(feed="dead")[1]
    assert (episode.ended, episode.reason) == (heard, "cleared")
    assert heard - 3400 < episode.began < heard - 2700


def test_starved_outlives_a_crash_and_ends_with_the_first_reading(host):
    def told():
        return [each.message for each in host.service.view.alerts(host.time()) if each.feed == "x"]

    host.start(settings := "feeds.x.hold = 60")
    host.run(120)
    before = told()
    host.start(settings)
    assert told() == before != []
    host.run(2)
    host.send("x")
    host.run(2)
    assert [kind for kind, feed, _ in events(host.service) if feed == "x"] == ["raised", "cleared"]
    assert host.service.alert_log.find(feed="x")[1][0].ended == host.feed("x")["last_time"]
    host.service.feeds.edit(Edit("forget", ["x"]))
    host.run(30)
    assert told() == []
    host.run(40)
    assert len(told()) == host.service.alert_log.find(feed="x")[0] == 1


def test_a_partition_that_is_read_again_logs_nothing_twice(reopen, send):
    for _ in range(2):
        service = reopen(LIMIT)
        service.checkpoints.claim("kafka.main", ["kafka.main/t-0"])
        for step, value in enumerate([5, 500, 500, 5]):
            send(service, (60 * step, value), **KAFKA)
            reconcile(service, 60 * step)
        assert [kind for kind, *_ in events(service)] == ["raised", "cleared", "raised"]


def test_the_alerts_of_a_partition_that_does_not_return_have_moved(reopen, send, monkeypatch):
    monkeypatch.setattr("stalewise.service.core.MOVED_AFTER", 1e-9)
    settings = LIMIT + "\nkafka.main = { url = 'kafka://localhost:9092', topics = ['t'] }"
    reopen(settings).checkpoints.claim("kafka.main", ["kafka.main/t-0"])
    send(reopen.service, (0, 5), **KAFKA)
    service, reasons = reopen(settings), []
    for _ in range(2):
        reconcile(service, 1)
        reasons.append(service.alert_log.find()[1][0].reason)
    assert reasons == [None, "moved"]


def test_new_settings_end_an_alert_and_one_that_the_log_lacks_is_added(reopen, send):
    send(reopen(LIMIT), (0, 5))
    assert reopen.service.checkpoints.save()
    reopen.crash()
    (reopen.folder / "history.sqlite").unlink()  # as in the state of an earlier release
    reconcile(service := reopen(LIMIT), 10)
    assert events(service) == [("raised", "a", "threshold")]
    reconcile(service := reopen(), 20)
    assert [(it.began, it.ended) for it in service.alert_log.find()[1]] == [(T + 10, T + 20)]


def test_a_log_that_cannot_be_written_stops_no_reading_and_catches_up(reopen, send, caplog):
    service = reopen(LIMIT)
    with service.database.transaction() as sql:
        sql.execute("PRAGMA query_only = 1")
    assert send(service, (0, 5)) == ["accepted"]
    reconcile(service, 1)
    assert caplog.text.count("Cannot write the history of alerts") == 1
    with service.database.transaction() as sql:
        sql.execute("PRAGMA query_only = 0")
    reconcile(service, 2)
    assert events(service) == [("raised", "a", "threshold")]


def test_the_oldest_ended_alerts_make_room_and_active_ones_stay(reopen, send, monkeypatch):
    monkeypatch.setattr(alert_log, "MOST_ENDED", 3)
    monkeypatch.setattr(alert_log, "_PRUNE_EVERY", 1)
    service = reopen(LIMIT)
    send(service, (0, 5))
    for name in "pqrst":
        send(service, (1, 5, {"feed": name}))
        service.feeds.edit(Edit("reset", [name]))
    last = service.alert_log.last_sequence
    service = reopen(LIMIT)
    assert [each.feed for each in service.alert_log.find()[1]] == ["a", "t", "s", "r"]
    send(service, (2, 5, {"feed": "u"}))
    assert [each.episode.feed for each in service.alert_log.events(last)] == ["u"]


def test_an_acknowledgement_lasts_until_the_alert_clears(reopen, send):
    service = reopen(LIMIT)
    send(service, (0, 5))
    service.alert_log.acknowledge(service.alert_log.last_sequence, T)
    service = reopen(LIMIT)
    assert service.is_muted(service.alert_log.find()[1][0])
    for step, value in enumerate([500, 500, 5], 1):
        send(service, (60 * step, value))
        reconcile(service, 60 * step)
    [again] = service.alert_log.find(active=True)[1]
    assert not service.is_muted(again)


def test_a_damaged_history_is_refused_by_name(reopen, send):
    send(reopen(LIMIT), (0, 5))
    reopen.crash()
    (reopen.folder / "history.sqlite").write_bytes(b"x" * 8192)
    with pytest.raises(InputError, match=r"history\.sqlite is damaged.*delete it"):
        reopen(LIMIT)


def troubled_history():
    """A sensor that freezes twice and falls silent once, and a tank that runs low twice."""
    times = np.r_[0:3000, 4000:6000] * 60.0 + T
    sensor, tank = np.sin(np.arange(5000) ** 2.0), np.full(5000, 500.0) + np.arange(5000) % 3
    sensor[1000:1100], sensor[4000:4900], tank[500:520], tank[4990:] = 0.5, 0.25, 2, 2
    return Batch.of(["sensor", "tank"], [0, 1] * 5000, times.repeat(2), np.c_[sensor, tank].ravel())


def test_a_replay_gives_each_alerts_end_whatever_the_size_of_its_batches():
    def episodes(size):
        engine, whole = Engine(Settings(feeds={"tank": FeedSettings(below=10)})), troubled_history()
        batches = (whole[first : first + size] for first in range(0, len(whole), size))
        with replayed_alerts(engine, play(engine, batches)) as alerts:
            found = [each.json() for each in alerts.find(100)[1]]
        ends = {}
        for each in reversed(found):
            minute = each["ended"] and (each["ended"] - T) / 60
            ends.setdefault((each["feed"], each["alert"]), []).append(minute)
        return ends

    ends = episodes(10_000)
    assert ends == episodes(334)
    assert ends["sensor", "stale"] == ends["tank", "stale"] == [4000]
    assert ends["sensor", "frozen"] == [1100, 5900]
    first, second = ends["tank", "threshold"]
    assert (520 <= first < 530, second) == (True, None)


def test_a_request_that_raises_and_clears_an_alert_twice_logs_both(reopen, send):
    send(service := reopen(LIMIT), *enumerate([5, 500, 500, 500, 5, 500, 500, 500]))
    assert [kind for kind, *_ in events(service)] == ["raised", "cleared"] * 2


def test_a_listing_under_way_holds_up_no_reading(reopen, send, monkeypatch):
    def stalled(row):
        begun.set()
        assert taken.wait(60)
        return episode(row)

    send(service := reopen(LIMIT), (0, 5))
    begun, taken, episode = Event(), Event(), alert_log._episode
    with monkeypatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(alert_log, "_episode", stalled)
        listing = pool.submit(service.alert_log.by_cause, 10)
        assert begun.wait(60)
        send(service, (0, 5, {"feed": "b"}))
        reconcile(service, 1)
        taken.set()
        assert listing.result()[0] == 1
    assert service.alert_log.find()[0] == 2


def test_acknowledging_an_outage_covers_its_later_members_too(monkeypatch):
    monkeypatch.setattr(alert_log, "_ACKNOWLEDGED_AT_ONCE", 1)

    def finding(feed, cause):
        return Finding(T, feed, starved.ALERT, starved.Wait(1), cause, cause and "Two are silent.")

    alerts = alert_log.AlertLog(Database())
    alerts.record([finding("a", "k"), finding("b", "k"), finding("alone", "")], T)
    alerts.acknowledge(2, T)
    alerts.record([finding("c", "k"), finding("other", "")], T)
    assert {feed for feed, _ in alerts.acknowledged()} == {"a", "b", "c"}
    summary = {"cause": "k", "feeds": 3, "active": 3, "began": T, "message": "Two are silent."}
    assert alerts.causes() == [summary]
    alerts.acknowledge(1, None)
    assert not alerts.acknowledged()


@pytest.mark.parametrize("text", ["küche", "[w]", "^", "*", "?", "straße", "a-z", "]"])
def test_a_search_takes_its_text_literally_and_in_any_case(text):
    names = ["KÜCHE/Licht", "power [W]", "x^2", "a*b", "why?", "Straße", "A-Z", "plain"]
    alerts = alert_log.AlertLog(Database())
    alerts.record([Finding(T, name, starved.ALERT, starved.Wait(1)) for name in names], T)
    found = [each.episode.feed for each in alerts.by_cause(10, text=text)[1]]
    assert found == [name for name in names if text in name.lower()]


def test_an_outage_is_one_row_from_its_first_alert_until_its_last_ends():
    alerts, wait = alert_log.AlertLog(Database()), starved.Wait(1)
    members = [
        Finding(T + n, f"m{n}", starved.ALERT, wait, "key", f"{n + 1} feeds") for n in range(3)
    ]
    alerts.record([*members, Finding(T + 9, "alone", starved.ALERT, wait)], T)

    def outage():
        total, groups = alerts.by_cause(10)
        assert total == 2
        [(episode, feeds, active)] = (each for each in groups if each.episode.cause)
        return episode.began - T, episode.ended, episode.cause_message, feeds, active

    alerts.end_all(["m2"], T + 20, "cleared")
    assert outage() == (0, None, "3 feeds", 3, 2)
    alerts.end_all(["m0", "m1"], T + 30, "cleared")
    assert outage() == (0, T + 30, "3 feeds", 3, 0)
    assert alerts.by_cause(10, cause="key")[0] == 3


def test_a_restart_does_not_tell_the_services_log_of_old_alerts(host, caplog):
    host.start(settings := "feeds.tank.below = 10")
    host.send("tank", 5)
    host.run(600)
    assert "tank is" in caplog.text and "fell silent" in caplog.text
    caplog.clear()
    host.start(settings)
    host.run(3)
    assert host.feed("dead")["alerts"] and not caplog.text
    host.send("tank", 500), host.run(PACE), host.send("tank", 500), host.run(PACE)
    host.send("tank", 5)
    assert "tank is" in caplog.text
