"""A device's or a gateway's outage is one alert, and what devices say of themselves counts."""

import json

import numpy as np
import pandas as pd
import pytest

from stalewise.api import Tracker
from stalewise.cli.main import main
from stalewise.connectors.parsing.frames import frame_batch
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.engine.playback import play

START, HOUR, DAY = 1_700_006_400.0, 3600.0, 86400.0  # 2023-11-15 00:00 UTC
FAILURE, END = START + 8 * HOUR, START + 20 * HOUR
FIELDS = ("temperature", "humidity", "voltage")


def device(name, phase, *, silent=(np.inf, np.inf), gap=300.0, joint="/"):
    times = np.arange(START + phase, END, gap)
    times = times[(times < silent[0]) | (times > silent[1])]
    noise = np.random.default_rng(int(phase)).normal(20, 1, (len(FIELDS), len(times)))
    return [
        (time, f"{name}{joint}{field}", value)
        for field, values in zip(FIELDS, noise.tolist(), strict=True)
        for time, value in zip(times.tolist(), values, strict=True)
    ]


def gateway(devices=12, silent=(FAILURE, np.inf), name="hub"):
    phases = np.linspace(0, 290, devices)
    return [row for at, p in enumerate(phases) for row in device(f"{name}/n{at}", p, silent=silent)]


def frame(rows):
    rows = sorted([*rows, *device("mains", 7)], key=lambda row: row[0])
    return pd.DataFrame(rows, columns=["time", "feed", "value"])


def silences(rows):
    raised = play(Engine(), [frame_batch(frame(rows))[0]]).alerts
    told = [each.cause_message for each in raised if each.alert.label in ("stale", "offline")]
    return pd.DataFrame({"cause": told})


def live(rows):
    """The silences that a tracker raises if it is asked every half minute."""
    tracker, raised, readings = Tracker(), [], frame(rows)
    tracker.update_many(readings[readings.time < FAILURE - 600])
    rest = list(readings[readings.time >= FAILURE - 600].itertuples())[::-1]
    for now in np.arange(FAILURE - 600, END, 30.0):
        while rest and rest[-1].time <= now:
            row = rest.pop()
            raised += tracker.update(row.feed, row.value, row.time).alerts
        raised += tracker.watch(now)
    return [each for each in raised if each.alert.label in ("stale", "offline")]


@pytest.mark.parametrize(("name", "joint"), [("attic", "/"), ("sensor.attic", "_")])
def test_the_feeds_of_a_dead_device_share_one_cause(name, joint):
    found = silences(device(name, 0, silent=(FAILURE, np.inf), joint=joint))
    assert len(found) == 3
    (cause,) = set(found.cause)
    assert cause.startswith(f"3 feeds of {name} fell silent at 2023-11-15 07:55 UTC.")


def test_a_gateway_is_one_cause_and_a_device_that_died_before_it_another():
    found = silences(gateway() + device("hub/early", 3, silent=(FAILURE - 2 * HOUR, np.inf)))
    told = found.cause.str.partition(" fell silent")[0].value_counts()
    assert told.to_dict() == {"36 feeds of 12 devices": 36, "3 feeds of hub/early": 3}


def test_the_first_live_alert_tells_the_whole_outage_and_the_rest_keep_its_key():
    raised = live(gateway())
    assert len(raised) == 36
    assert raised[-1].time - raised[0].time > 200
    assert len({each.cause for each in raised}) == 1
    assert raised[0].cause_message.startswith("36 feeds of 12 devices fell silent at")


def test_a_slow_device_joins_its_gateway_only_while_that_is_out():
    slow = device("hub/meter", 40, gap=1200.0, silent=(FAILURE, np.inf))
    assert len({each.cause for each in live(gateway() + slow)}) == 1
    later = device("hub/meter", 40, silent=(FAILURE + 7 * HOUR, np.inf))
    assert silences(gateway(silent=(FAILURE, FAILURE + 6 * HOUR)) + later).cause.nunique() == 2


def test_feeds_that_die_apart_stand_alone():
    rows = [
        row
        for at in range(3)
        for row in device(f"hub/n{at}", 9 * at, silent=(FAILURE + at * HOUR, np.inf))
        if row[1].endswith("voltage")
    ]
    assert silences(rows).cause.tolist() == ["", "", ""]


def test_numbered_feeds_that_end_on_the_same_date_by_chance_are_no_outage():
    random = np.random.default_rng(0)
    rows = [
        (START - DAY * day, f"account_{number}", random.normal(500, 50))
        for number in range(300)
        for day in range(20 + number // 2, 260)
    ]
    assert silences(rows).cause.tolist() == [""] * 300


def test_numbered_feeds_that_fail_together_are_one_outage():
    times = np.arange(START, FAILURE, 300.0).tolist()
    rows = [(time, f"meter_{n}", time % 7 + n) for n in range(3) for time in times]
    (cause,) = set(silences(rows).cause)
    assert cause.startswith("3 feeds of 3 devices fell silent")


@pytest.mark.parametrize("topic", ["attic/availability", "attic/availability/state", "attic/LWT"])
def test_offline_alerts_at_once_and_clears_when_the_device_is_back(topic):
    tracker = Tracker()
    assert [it.alert.label for it in tracker.update(topic, "Offline", START).alerts] == ["offline"]
    assert tracker.update(topic, "offline", START + 60).alerts == []
    for hour in range(1, 300):
        assert tracker.update(topic, "online", START + hour * HOUR).alerts == []
    assert tracker.watch(START + 400 * DAY) == []
    assert tracker.alerts(START + 400 * DAY).empty


def test_a_machines_availability_in_percent_is_an_ordinary_feed():
    tracker = Tracker()
    for minute, share in enumerate([0.0, 97.5, 0.0, 88.0]):
        assert tracker.update("press/availability", share, START + 60 * minute).alerts == []


def test_feeds_that_go_stale_behind_an_offline_gateway_are_no_news():
    said = [(START, "hub/availability", "online"), (FAILURE + 45, "hub/availability", "offline")]
    raised = live(gateway() + said)
    assert (raised[0].alert.label, raised[0].time, len(raised)) == ("offline", FAILURE + 45, 37)
    assert len({each.cause for each in raised}) == 1
    (cause,) = set(silences(gateway() + said).cause)
    assert cause.startswith("hub went offline at 2023-11-15 08:00 UTC, and with it 36 feeds.")


def thermostat(until):
    """It is off for the first hours, and heats from then on."""
    times = np.arange(START, until, 300.0).tolist()
    return [(time, "climate.hall", "off" if time < START + 4 * HOUR else "heat") for time in times]


def run(capsys, tmp_path, rows, *arguments):
    frame(rows).to_csv(tmp_path / "history.csv", index=False)
    status = main([arguments[0], str(tmp_path / "history.csv"), *arguments[1:]])
    return status, capsys.readouterr().out


def test_a_text_state_is_a_sign_of_life_until_it_stops(capsys, tmp_path):
    def stale(rows):
        found = json.loads(run(capsys, tmp_path, rows, "audit", "--json")[1])["findings"]
        return [each["time"] for each in found if each["alert"] == "stale"]

    assert stale(thermostat(END)) == []
    (raised,) = stale(thermostat(FAILURE))
    assert raised > FAILURE
    alerts = [it for it in live(thermostat(FAILURE)) if it.feed == "climate.hall"]
    assert [each.time for each in alerts] == [raised]


def test_a_thermometer_that_only_says_error_is_stale():
    rows = device("attic", 0)
    found = silences([(t, feed, value if t < FAILURE else "error") for t, feed, value in rows])
    assert len(found) == 3


def test_home_assistants_entities_with_many_states_do_not_stop_a_replay(capsys, tmp_path):
    states = {"person.kim": ("home", "Work"), "media_player.tv": ("off", "playing")}
    rows = [(START + at, name, two[at % 2]) for name, two in states.items() for at in range(6)]
    status, out = run(capsys, tmp_path, rows, "replay", "--json")
    assert not status
    assert json.loads(out)["readings"]["dropped"] == {"not_a_number": 12}


def test_audit_tells_each_cause_and_each_tip_once_and_counts_the_young(capsys, tmp_path):
    dead = [
        row
        for at in (1, 2)
        for row in device(f"shed{at}", at, silent=(FAILURE + at * HOUR, np.inf))
    ]
    rows = [*gateway(), *dead, (START, "new/probe", 4.0)]
    status, out = run(capsys, tmp_path, rows, "audit")
    text = " ".join(out.split())
    assert status == 3
    assert "3 findings, 3 still active" in text
    assert text.count("fell silent") == 3
    assert text.count("Check the device's power") == 1
    assert '1 feed was too young to judge: "new/probe"' in text
    report = json.loads(run(capsys, tmp_path, rows, "audit", "--json")[1])
    assert [len(cause["feeds"]) for cause in report["causes"]] == [36, 3, 3]
    assert (len(report["findings"]), report["too_young"]) == (42, 1)


def test_replay_counts_an_outage_once_and_lists_each_of_its_feeds(capsys, tmp_path):
    _, out = run(capsys, tmp_path, gateway(), "replay", "--alerts", str(tmp_path / "alerts.csv"))
    assert "Alerts raised: 1 outage." in out
    assert len(pd.read_csv(tmp_path / "alerts.csv")) == 36
