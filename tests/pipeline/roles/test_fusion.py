"""Roles with several inputs."""

import numpy as np
import pandas as pd
import pytest

from stalewise.api import RoleInput, RoleSettings, Settings, Tracker, replay

DAY = 86400.0


def tracker_of(feeds, **role):
    return Tracker(Settings(roles={"room": RoleSettings(feeds=feeds, **role)}))


def z(tracker, at):
    return tracker.roles(at)["room"]["z"]


@pytest.mark.parametrize("quiet", [1, 12])
def test_routine_offs_do_not_empty_a_room_in_which_one_detector_fires(quiet):
    others = [f"corner{number}" for number in range(quiet)]
    tracker = tracker_of(dict.fromkeys(["desk", *others], RoleInput()))
    for time in range(0, 7200, 60):
        tracker.update("desk", True, time)
        for name in others:
            tracker.update(name, False, time + 10)
        assert z(tracker, time + 10) > 0.75
    tracker.update("desk", False, 7200)
    assert z(tracker, 7200) == pytest.approx(-0.95)
    assert abs(z(tracker, DAY)) < 1e-6


def test_two_levels_that_disagree_leave_a_role_unsure():
    tracker = tracker_of({"lux": RoleInput(above=300), "co2": RoleInput(above=700)})
    tracker.update("lux", 450, 0)
    tracker.update("co2", 420, 0)
    assert z(tracker, 0) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("lag", "least"), [(3600, 0.8), (None, -0.01)])
def test_with_no_reference_a_level_that_lags_loses_its_say_and_a_stuck_one_gains_none(lag, least):
    tracker = tracker_of({"lux": RoleInput(above=300), "co2": RoleInput(above=700)})
    times = np.arange(0, 10 * DAY + 9.5 * 3600, 600)

    def in_use(times):
        return (times % DAY >= 9 * 3600) & (times % DAY < 17 * 3600)

    co2 = 420 + 500 * in_use(times - lag) if lag else 420
    tracker.update_many(pd.DataFrame({"time": times, "lux": 5 + 500 * in_use(times), "co2": co2}))
    assert z(tracker, times[-1]) > least


def test_of_two_contrary_events_the_later_stands():
    tracker = tracker_of({"arm": RoleInput(), "disarm": RoleInput(polarity=-1)}, kind="unitary")
    for day, (event, side) in enumerate([("arm", 1), ("disarm", -1)] * 3):
        tracker.update(event, True, day * DAY)
        assert z(tracker, (day + 0.5) * DAY) == pytest.approx(0.95 * side)


@pytest.fixture(scope="module")
def office():
    """Ten days of a room, and of sensors that are good, fair, late, useless and miswired."""
    rng, minutes = np.random.default_rng(3), 14_400
    used = np.cumsum(rng.random(minutes) < 0.01) % 2 == 1
    feeds = {"good": used ^ (rng.random(minutes) < 0.02), "late": np.roll(used, 45)}
    feeds |= {f"fair{n}": used ^ (rng.random(minutes) < 0.2) for n in range(3)}
    feeds |= {"useless": rng.random(minutes) < 0.5, "miswired": ~np.roll(used, 10), "truth": used}
    return pd.DataFrame({"time": 60.0 * np.arange(minutes)} | feeds).melt("time", var_name="feed")


def scored(office, *names):
    role = RoleSettings(feeds=dict.fromkeys(names, RoleInput()), reference="truth")
    readings = office[office.feed.isin([*names, "truth"])]
    return replay(readings, settings=Settings(roles={"room": role})).tracker.roles()["room"]


@pytest.mark.parametrize("others", [["late"], ["useless"], ["late", "useless", "miswired"]])
def test_a_poor_input_does_not_spoil_a_good_one(office, others):
    alone, together = scored(office, "good")["scores"]["brier"], scored(office, "good", *others)
    assert together["scores"]["brier"] < 1.03 * alone
    assert together["brier_alone"]["good"] == pytest.approx(alone, rel=0.01)


def test_fair_inputs_are_better_together(office):
    together = scored(office, "fair0", "fair1", "fair2")
    assert together["scores"]["brier"] < 0.5 * min(together["brier_alone"].values())


def test_what_a_reference_taught_outlasts_it_and_still_fades_in_silence(office):
    tracker = tracker_of({"good": RoleInput(), "useless": RoleInput()}, reference="truth")
    tracker.update_many(office[(office.feed != "truth") | (office.time < 2 * DAY)])
    for time in 10 * DAY + 60.0 * np.arange(61):
        tracker.update("good", False, time)
        tracker.update("useless", True, time)
    assert z(tracker, 10 * DAY + 3600) < -0.85
    assert abs(z(tracker, 11 * DAY)) < 0.01


def test_co2_does_not_spoil_the_light_in_a_real_office(data):
    parts = (data / f"feeds/{kind}-occupancy.csv.gz" for kind in ("sensor", "event"))
    history = pd.concat(map(pd.read_csv, parts), ignore_index=True)
    light = {"light": RoleInput(above=300)}
    roles = {
        f"co2 over {limit}": RoleSettings(
            feeds=light | {"co2": RoleInput(above=limit)}, reference="occupancy"
        )
        for limit in (600, 800, 1000)
    }
    roles["alone"] = RoleSettings(feeds=light, reference="occupancy")
    scored = replay(history, settings=Settings(roles=roles)).tracker.roles()
    briers = {name: role["scores"]["brier"] for name, role in scored.items()}
    assert max(briers.values()) == briers["alone"] < 0.03, briers
