"""`at` in the service's queries."""

import time

import pytest

from stalewise.api import Tracker

HOUR = 3600
LAST = int(time.time()) - 50 * HOUR
READINGS = [{"feed": "tank", "time": LAST - HOUR * n, "value": 400 + 2.5 * n} for n in range(40)]


@pytest.fixture(scope="module")
def server(start):
    server = start("run")
    server.post(*reversed(READINGS))
    return server


@pytest.mark.parametrize(
    "at", [LAST, LAST + 2 * HOUR, LAST + 100 * HOUR], ids=["last", "ago", "on"]
)
def test_a_feed_is_described_as_of_the_time_asked_for(server, at):
    tracker = Tracker()
    for reading in reversed(READINGS):
        tracker.update(**reading)
    assert (
        server.get(f"/feeds/tank?at={at}").json()["belief"]
        == tracker.describe("tank", at)["belief"]
    )
    assert server.get(f"/advice?at={at}").json()["time"] == at


def test_a_duration_counts_from_now(server):
    belief = server.get("/feeds/tank?at=+2h").json()["belief"]
    assert belief["age"] == pytest.approx(time.time() + 2 * HOUR - LAST, abs=60)


@pytest.mark.parametrize("path", ["/feeds/tank", "/advice"])
def test_a_time_before_the_last_reading_or_no_time_at_all_is_refused(server, path):
    early, wrong = server.get(f"{path}?at={LAST - 30}"), server.get(f"{path}?at=soon")
    assert (early.status, wrong.status) == (400, 400)
    assert "30 s before the last reading" in early.json()["error"]
    assert "is no time" in wrong.json()["error"]


def test_an_alert_is_left_out_for_a_time_before_it_was_raised(start, eventually):
    server, now = start("run"), time.time()
    server.post(*({"feed": "fast", "time": now + (n - 60) / 100, "value": n} for n in range(60)))
    eventually(lambda: server.feed("fast")["alerts"])
    assert server.get(f"/feeds/fast?at={now}").json()["alerts"] == []
