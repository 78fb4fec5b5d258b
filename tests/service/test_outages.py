"""A running service tells an outage once."""

import json
import time

import pytest

pytestmark = pytest.mark.slow

DEVICES, FIELDS = 8, ("power", "voltage")


def test_a_gateways_outage_is_one_line_one_cause_and_one_series_also_after_a_kill(
    start, tmp_path, eventually
):
    (settings := tmp_path / "stalewise.toml").write_text("")
    server, now = start("run", settings, "--state", tmp_path / "state"), time.time()
    sent = server.post(
        *[
            {"feed": f"hub/plug{plug}/{field}", "time": at + 3 * plug, "value": 200 + at % 7}
            for at in range(int(now) - 10_000, int(now) - 4000, 30)
            for plug in range(DEVICES)
            for field in FIELDS
        ]
    )
    assert not sent.json()["dropped"]

    def causes():
        return server.get("/alerts?alert=stale").json()["causes"]

    eventually(lambda: [each["active"] for each in causes()] == [16])
    [cause] = causes()
    assert cause["message"].startswith("16 feeds of 8 devices fell silent at")
    series = f'stalewise_outage_feeds{{cause="{cause["cause"]}"}} 16.0'
    eventually(lambda: series in server.get("/metrics").text)
    logged = server.kill()
    assert (logged.count("fell silent"), logged.count("is stale")) == (1, 0)

    server = start("run", settings, "--state", tmp_path / "state")
    eventually(lambda: series in server.get("/metrics").text)
    assert causes() == [cause]


def test_a_text_state_in_a_message_keeps_its_on_off_feed_alive(start, tmp_path, eventually):
    (settings := tmp_path / "stalewise.toml").write_text("[push.shed]")
    server, now = start("run", settings), int(time.time())
    messages = [
        {
            "time": at,
            "door": ("OPEN", "CLOSE")[at // 60 % 2],
            "awning": ("OPEN", "CLOSE")[at % 7 > 3],
        }
        for at in range(now - 20_000, now - 10_000, 60)
    ]
    messages += [
        {"time": at, "awning": "STOP", "volts": at % 7} for at in range(now - 10_000, now, 60)
    ]
    lines, kind = "\n".join(map(json.dumps, messages)).encode(), "application/x-ndjson"
    sent = server.request("POST", "/readings/shed", lines, {"Content-Type": kind})
    assert not sent.json()["dropped"]

    def stale():
        return [each["feed"] for each in server.get("/alerts?alert=stale").json()["alerts"]]

    assert eventually(stale) == ["shed/door"]
