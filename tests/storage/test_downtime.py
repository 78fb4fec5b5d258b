"""The service in this process, on a host whose clocks the test moves."""

import pytest

from stalewise.service.sources.intake import NotTaken

PACE = 10


def crash(host):
    host.steady += 900
    host.start()


def stop(host):
    host.service.checkpoints.save()
    crash(host)


def suspend(host):
    host.steady += 900


def pause_the_machine(host):
    host.offset += 900


@pytest.mark.parametrize("downtime", [crash, stop, suspend, pause_the_machine])
def test_downtime_ages_beliefs_but_is_no_silence(host, downtime):
    downtime(host)
    host.run(3)
    assert host.feed("live")["belief"]["age"] == pytest.approx(903, abs=0.1)
    host.run(2 * PACE, "live")
    assert host.alerts == []
    row = host.row("live")
    longest = row["cadence"]["longest"], row["health"]["silences"]["longest"][0]
    assert (*longest, row["cadence"]["pace"]) == pytest.approx([PACE] * 3, abs=0.1)
    host.run(8 * PACE, "live")
    assert host.alerts == [("dead", "stale")]
    gaps = {name: source.gaps for name, source in host.service.sources.items()}
    assert gaps == {"push": downtime != pause_the_machine, "mqtt.a": 0}


def test_a_declared_deadline_counts_downtime(host):
    host.start(settings := "feeds.live.stale_after = 600")
    host.steady += 900
    host.start(settings)
    host.run(3)
    assert host.alerts == [("live", "stale")]


def test_silence_adds_up_across_restarts(host):
    for _ in range(5):
        host.run(2 * PACE, "live")
        stop(host)
    assert [each["alert"] for each in host.feed("dead")["alerts"]] == ["stale"]
    assert host.feed("live")["alerts"] == []


def test_one_sources_outage_excuses_only_its_feeds(host):
    host.run(30 * PACE, "live", "dead", "other")
    host.send("other", source="mqtt.a")
    host.service.downtime.missed("mqtt.a", host.time(), host.time() + 200)
    host.run(200, "live")
    assert host.alerts == [("dead", "stale")]


def test_the_time_for_which_readings_are_refused_is_no_silence(host, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(host.service.coordinator.evictions), "has_room", lambda _: False)
        with pytest.raises(NotTaken):
            host.send("live")
        host.run(200)
    host.run(2 * PACE, "live")
    assert (host.alerts, round(host.row("live")["cadence"]["longest"])) == ([], PACE)


def test_downtime_raises_no_threshold_before_the_feed_could_report(host):
    settings = "feeds.tank = { below = 300, probability = 0.5 }"
    host.start(settings)
    for step in range(40):
        host.run(PACE)
        host.send("tank", 900 - 10 * step + step % 3)
    host.steady += 900
    host.start(settings)
    host.run(PACE - 1)
    assert host.feed("tank")["belief"]["q50"] < 300
    assert ("tank", "threshold") not in host.alerts
    host.run(5 * PACE)
    assert ("tank", "threshold") in host.alerts


def test_a_backlog_sets_the_value_and_raises_its_alerts_but_teaches_nothing(host):
    host.start("feeds.live.above = 5000")
    before = host.row("live")
    for value in (310, 6000, 330):
        assert host.send("live", value, queued=True) == "accepted"
    host.run(3)
    host.send("live", 340)  # the gap before this one is unknown too
    after = host.row("live")
    assert (after["last_value"], after["readings"]) == (340, before["readings"] + 4)
    for part in ("model", "tally", "persistence"):
        assert after[part].tobytes() == before[part].tobytes()
    assert after["cadence"]["gaps"] == before["cadence"]["gaps"]
    assert host.alerts == [("live", "threshold")]


@pytest.mark.parametrize("steps", [(3600, -3600), (-3600, 3600), (-86400, 0), (20, -20)])
@pytest.mark.parametrize("restart", [False, True])
def test_the_clock_goes_on_through_steps(host, steps, restart):
    for step in steps:
        host.offset += step
        if restart:
            host.start()
        host.run(2 * PACE, "live", "dead")
        assert host.alerts == []
    host.run(10 * PACE + 4, "live")
    assert host.service.now() == pytest.approx(host.time(), abs=0.1)
    assert host.feed("live")["belief"]["age"] == pytest.approx(4, abs=0.1)
    assert host.row("live")["cadence"]["longest"] == pytest.approx(PACE, abs=0.1)
    assert host.alerts == [("dead", "stale")]


def test_a_clock_that_is_set_back_drops_no_honest_reading(host):
    true_time = host.time()
    host.offset -= 3600
    assert host.send("own", time=true_time) == "accepted"
    assert host.send("own", time=true_time + 3600) == "future"


def test_the_journal_gives_the_same_rows_after_outages_steps_and_backlogs(host):
    for event in (crash, pause_the_machine, suspend):
        event(host)
        host.send("live", queued=True)
        host.run(3 * PACE, "live", "dead")
    host.offset -= 900
    host.run(3 * PACE, "live", "dead")
    before = [host.row(name).tobytes() for name in ("live", "dead")]
    host.service = host.reopen()
    assert [host.row(name).tobytes() for name in ("live", "dead")] == before
