"""Ledgers and their runways, from a file and in a service."""

import json
import time

import pytest

SETTINGS = """
[feeds."*"]
below = 20
within = "24h"
[feeds.ops]
opening_balance = 100
[feeds."reserve*"]
opening_balance = 5000
[push.chain]
feed = "feed"
transfer_in = "amount"
opening_balance = 70
"""
NAMES = ("ops", "reserve", "other")


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "settings.toml").write_text(SETTINGS)
    return tmp_path / "settings.toml"


def transfers(end):
    """Each wallet pays 1 an hour for 60 hours."""
    return [(end - 3600 * hours, name, -1) for hours in range(59, -1, -1) for name in NAMES]


def test_a_replay_opens_each_wallet_with_its_own_balance(stalewise, settings, tmp_path):
    rows = [*transfers(1.8e9), (1.8e9 + 30 * 3600, "late", 1)]
    path = tmp_path / "transfers.csv"
    path.write_text("time,feed,amount\n" + "".join(f"{t:.0f},{f},{a}\n" for t, f, a in rows))
    flags = path, "--config", settings, "--transfer-in", "amount", "--opening-balance", 90
    feeds = json.loads(stalewise("replay", *flags, "--json").stdout)["feeds"]
    assert [feeds[name]["last_value"] for name in NAMES] == [40, 4940, 30]
    # Thirty quiet hours have spent nothing.
    assert feeds["other"]["belief"]["q05"] == 30
    assert "threshold" not in [each["alert"] for each in feeds["other"]["alerts"]]
    assert "Running out, if nobody tops up" in stalewise("advise", *flags).stdout


def test_a_service_gives_the_runway_in_json_and_metrics(start, settings, eventually):
    server = start("run", settings)
    rows = [{"time": t, "feed": f, "amount": a} for t, f, a in transfers(time.time() - 5)]
    headers = {"Content-Type": "application/json"}
    assert server.request("POST", "/readings/chain", json.dumps(rows), headers).status < 300
    eventually(lambda: server.accepted == len(rows))
    assert [server.feed(name)["last_value"] for name in NAMES] == [40, 4940, 10]

    ops = server.get("/feeds/ops?level=30").json()
    assert ops["drain"]["time_to_limit"]["q50"] == pytest.approx(20 * 3600, rel=0.03)
    assert ops["time_to_reach"]["q50"] == pytest.approx(10 * 3600, rel=0.03)
    assert [each["alert"] for each in ops["alerts"]] == ["approaching"]
    assert server.get("/feeds/ops?level=nan").status == 400
    assert server.metric("feed_burn_rate", feed="ops") == pytest.approx(1 / 3600, rel=0.03)
    left = server.metric("feed_time_to_limit_seconds", feed="ops", level="0.5")
    assert left == pytest.approx(20 * 3600, rel=0.03)
    assert server.get("/advice").json()["running_out"][0]["feed"] == "other"
