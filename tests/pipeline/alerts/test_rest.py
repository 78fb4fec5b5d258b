import numpy as np
import pandas as pd
import pytest

from stalewise.api import RoleInput, RoleSettings, Settings, replay
from stalewise.cli.main import main
from tests.helpers.messages import readings

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
TIMES = 10 * MINUTE * np.arange(36 * 144)
IN_USE, BY_DAY = TIMES < 28 * DAY, TIMES % DAY < 10 * HOUR
NOISE = np.random.default_rng(0).random(len(TIMES))

RESTING = {
    "heater": np.where(IN_USE & (TIMES % HOUR < 1800), 900 + 50 * NOISE, 0).round(1),
    "standby": np.where(IN_USE & BY_DAY, 80 + 20 * NOISE, 2.5).round(1),
    "setpoint": np.where(IN_USE & BY_DAY, 21.5, 16.5),
    "rain": (0.2 * (IN_USE & (NOISE < 0.02))).cumsum().round(1),
    "wallet": (1e4 - (IN_USE * NOISE).cumsum()).round(2),
    "hall/contact": (~(IN_USE & (NOISE < 0.05))).astype(int),
    "polled": (IN_USE & BY_DAY & (NOISE < 0.3)).astype(int),
}


@pytest.mark.parametrize("name", RESTING)
def test_a_long_rest_is_only_a_notice(told, name):
    alerts = [each for each in told(TIMES, RESTING[name], name) if each[1] > 2 * DAY]
    assert [alert for alert, _ in alerts] == ["idle"]
    assert alerts[0][1] > 28 * DAY


def test_a_known_detector_that_stays_off_is_frozen(told):
    assert [alert for alert, _ in told(TIMES, RESTING["polled"], "hall/motion")] == ["frozen"]


def test_nights_and_weekends_at_zero_raise_nothing_from_the_first(told):
    at_work = BY_DAY & (TIMES % (7 * DAY) < 5 * DAY)
    assert told(TIMES, np.where(at_work, 60 + 30 * NOISE, 0)) == []


def test_a_television_that_wavers_on_standby_is_not_frozen(told):
    watts = np.where(IN_USE & BY_DAY, 80 + 20 * NOISE, 0.4 + 0.1 * (NOISE < 0.5)).round(1)
    assert "frozen" not in dict(told(TIMES, watts))


def test_a_plug_that_reports_only_changes_is_not_stale_when_it_is_first_off_for_a_day(told):
    watts = np.where(TIMES % HOUR, 60 + 30 * NOISE, 0)
    on = (TIMES <= 5 * DAY) | (TIMES > 6 * DAY)
    assert told(TIMES[on], watts[on]) == []
    assert list(dict(told(TIMES[on], watts[on] + 1))) == ["stale"]


def test_an_appliances_first_use_is_no_outflow(told):
    watts = np.zeros(1500)
    watts[1400:1403] = 2000, 150, 300
    assert "outflow" not in dict(told(TIMES[:1500], watts))


def test_a_battery_that_loses_a_percent_at_a_time_raises_nothing(told):
    assert told(TIMES, (100 - 0.4 * TIMES / DAY + 1.5 * NOISE).round()) == []


def test_weeks_of_a_plugs_unchanging_state_raise_nothing():
    state = {"POWER": "ON", "Heap": 24, "SleepMode": "Dynamic", "Wifi": {"AP": 1, "Channel": 1}}
    feeds = readings("kettle", state)
    frame = pd.DataFrame({"time": TIMES} | feeds)
    assert len(feeds) == 4
    assert replay(frame).alerts.empty


def test_a_notice_does_not_fail_an_audit(tmp_path, capsys):
    path = tmp_path / "heater.csv"
    pd.DataFrame({"time": 1.7e9 + TIMES, "heater": RESTING["heater"]}).to_csv(path, index=False)
    assert main(["audit", str(path)]) == 0
    assert "heater is idle" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["tele/plug/POWER", "wifi/ap", "window/contact", "promotion"])
def test_a_feed_that_was_always_on_is_a_constant(told, name):
    assert told(TIMES[:500], True, name) == []


@pytest.mark.parametrize("name", ["hall/motion", "z/Office/Occupancy", "binary_sensor.presence_2"])
def test_a_detector_that_was_always_on_is_saturated(told, name):
    assert told(TIMES[:500], True, name) == [("saturated", TIMES[49])]


def test_so_is_the_input_of_a_role():
    settings = Settings(roles={"room": RoleSettings(feeds={"f": RoleInput()})})
    frame = pd.DataFrame({"time": TIMES[:100], "feed": "f", "value": True})
    alerts = replay(frame, settings=settings).alerts
    assert list(alerts.alert[alerts.feed == "f"]) == ["saturated"]


def test_a_battery_that_is_full_or_empty_for_some_hours_is_not_frozen(told):
    swing = np.minimum(20 + 8 * TIMES / DAY, 60) * np.sin(2 * np.pi * TIMES / DAY)
    assert "frozen" not in dict(told(TIMES, (55 + swing + NOISE).clip(10, 100).round(2)))


def test_a_sensor_that_stays_at_the_end_of_its_range_is_frozen_after_a_day(told):
    humidity = (70 + 10 * np.sin(2 * np.pi * TIMES / DAY) + NOISE).round(2)
    humidity = np.minimum(humidity + np.maximum(TIMES - 20 * DAY, 0) / 600, 100)
    stuck_since = TIMES[humidity.argmax()]
    assert dict(told(TIMES, humidity))["frozen"] == pytest.approx(stuck_since + DAY, abs=HOUR)
