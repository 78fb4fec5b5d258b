import csv
import json
import time

import pytest

ROLE = '[roles.hall]\nkind = "unitary"\nfeeds = { "hall/motion" = {} }\n'


@pytest.fixture
def history(tmp_path):
    """A probe with one outage, and a detector that goes OFF 90 s after each ON."""
    rows = [(60 * n + 7200 * (n >= 100), "probe", 20 + n * 7 % 11 / 10) for n in range(280)]
    for n in range(60):
        rows += [(400 * n + n * 37 % 200, "hall/motion", "on")]
        rows += [(rows[-1][0] + 90, "hall/motion", "off")]
    path = tmp_path / "history.csv"
    with path.open("w") as file:
        csv.writer(file).writerows([("time", "feed", "value"), *sorted(rows)])
    return path


def test_findings_give_their_own_exit_status(stalewise, history):
    printed = " ".join(stalewise("audit", history, status=3).stdout.split())
    assert "1 finding, 0 still active, in 2 feeds" in printed
    assert "probe is stale: nothing has come for" in printed
    assert "hall/motion nearly always sends OFF 1.5 min after its last ON" in printed
    stalewise("audit", history, "--active")


def test_a_unitary_role_that_loses_its_offs_is_found_saturated(stalewise, history, tmp_path):
    config = tmp_path / "stalewise.toml"
    config.write_text(ROLE + '[feeds."hall/motion"]\nrearm = true\n')
    done = stalewise("audit", history, "--config", config, "--json", "--active", status=3)
    report = json.loads(done.stdout)
    assert report["readings"]["dropped"] == {"rearm": 60}
    assert report["roles"]["hall"]["z"] == 0.95
    found = {(each["feed"], each["alert"]): each for each in report["findings"]}
    assert found["hall", "saturated"]["active"]
    assert "on 60 readings of ON" in found["hall", "saturated"]["message"]


def test_replay_writes_a_row_for_each_alert(stalewise, history, tmp_path):
    summary = stalewise("replay", history, "--alerts", tmp_path / "alerts.csv").stdout
    assert "Alerts raised: 1 stale" in summary
    [row] = csv.DictReader((tmp_path / "alerts.csv").read_text().splitlines())
    assert list(row) == ["time", "feed", "alert"]
    assert (row["feed"], row["alert"]) == ("probe", "stale")
    assert 99 * 60 < float(row["time"]) < 110 * 60


def test_the_service_alerts_in_mid_silence_and_still_does_after_a_kill(start, eventually, tmp_path):
    config, now = tmp_path / "stalewise.toml", time.time()
    config.write_text(ROLE)
    server = start("run", config, "--state", tmp_path / "state")
    ons = [{"time": now - 9000 + n * n, "feed": "hall/motion", "value": True} for n in range(60)]
    assert server.post(*ons).status == 200
    expected = {
        'stalewise_alert{alert="saturated",feed="hall"} 1.0',
        'stalewise_alert{alert="stale",feed="hall/motion"} 1.0',
    }
    eventually(lambda: expected <= set(server.get("/metrics").text.splitlines()))
    server.process.kill()
    assert "hall is saturated" in server.process.communicate()[1]

    server = start("run", config, "--state", tmp_path / "state")
    eventually(lambda: expected <= set(server.get("/metrics").text.splitlines()))
    assert server.feed("hall")["alerts"][0]["alert"] == "saturated"
    server.post({"feed": "hall/motion", "value": False})
    assert server.feed("hall")["z"] == -0.95
    assert "stalewise_alert{" not in server.get("/metrics").text


def test_history_that_is_pushed_in_pieces_is_stale_only_once_it_ends(start, eventually):
    server, sent = start("run"), []
    for piece in range(20):
        sent.append(time.monotonic())
        steps = range(50 * piece, 50 * piece + 50)
        server.post(*({"time": 1e9 + 60 * n, "feed": "a", "value": n % 7} for n in steps))
        time.sleep(0.1)
    sent.append(time.monotonic())
    # On a busy machine the pushes may stall for 2 s, which does look like their end.
    stalls = sum(later - earlier >= 2 for earlier, later in zip(sent, sent[2:], strict=False))
    eventually(lambda: server.feed("a")["alerts"])
    assert 1 <= server.stop().count("a is stale") <= 1 + stalls
