import numpy as np

from stalewise.api import FeedSettings, Settings, Tracker
from stalewise.dashboards.alert_index import alerts_in, count_alerts, ranks
from stalewise.pipeline.alerts.table import ALERTS
from stalewise.pipeline.detectors.state import FIGURES, AlertState

STORED_BITS = {
    "saturated": 0,
    "inverted": 1,
    "frozen": 2,
    "stale": 3,
    "starved": 4,
    "miscalibrated": 5,
    "unskilled": 6,
    "threshold": 7,
    "offline": 16,
    "outflow": 20,
    "burn": 21,
    "approaching": 22,
    "shortfall": 23,
    "jumped": 8,
    "drifted": 9,
    "noisy": 10,
    "lossy": 11,
    "idle": 12,
    "unavailable": 13,
    "parted": 25,
}


def test_stored_bits_keep_their_meaning():
    assert STORED_BITS.items() <= {alert.label: alert.bit for alert in ALERTS}.items()


def test_each_alert_has_a_label_and_a_bit_of_its_own_that_a_row_can_hold():
    room = 8 * AlertState.dtype["active"].itemsize
    assert len({alert.label for alert in ALERTS}) == len(ALERTS)
    assert len({alert.bit for alert in ALERTS} & set(range(room))) == len(ALERTS)


def test_the_evidence_that_kernels_give_fits_the_log():
    assert all(len(alert.evidence._fields) <= FIGURES for alert in ALERTS if alert.gather)


def test_rows_are_ranked_and_counted_by_every_alert():
    bits = np.array([*(alert.mask for alert in ALERTS), 0], np.uint32)
    assert ranks(bits).tolist() == list(range(len(ALERTS) + 1))
    assert set(count_alerts(bits).values()) == {1}
    assert alerts_in(int(bits.sum())) == list(ALERTS)


def test_an_alert_has_named_evidence_and_is_known_to_have_cleared():
    tracker = Tracker(Settings(feeds={"typo": FeedSettings(hold=600)}))
    for minute in range(100):
        tracker.update("hall", 20 + minute % 7, 60.0 * minute)
    tracker.watch(5940.0)
    stale, starved = tracker.watch(86400.0)
    assert (stale.alert.label, stale.evidence.usual_gap) == ("stale", 60)
    assert (starved.alert.label, starved.evidence.seconds) == ("starved", 600)
    assert tracker._view.cleared([starved, stale], 86400.0) == []
    tracker.update("hall", 21, 86401.0)
    assert tracker._view.cleared([starved, stale], 86401.0) == [stale]
    tracker.update("typo", 21, 86402.0)
    assert tracker._view.cleared([starved, stale], 86402.0) == [starved, stale]
