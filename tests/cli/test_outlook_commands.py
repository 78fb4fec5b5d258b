"""The outlook through the command line and HTTP."""

import json
import math
import time

import pandas as pd

HOUR, DAY = 3600, 86400


def readings(end):
    times = range(end - 10 * DAY, end, 900)
    return [
        {"time": t, "feed": "t", "value": round(math.sin(t * math.tau / DAY), 3)} for t in times
    ]


def test_a_backtest_is_summarised_and_written(stalewise, tmp_path):
    history, written = tmp_path / "history.csv", tmp_path / "outlooks.csv"
    pd.DataFrame(readings(20_000 * DAY)).to_csv(history, index=False)
    printed = stalewise("replay", history, "--horizon", "6h,1d", "--forecasts", written).stdout
    table = pd.read_csv(written)
    assert table.groupby("horizon").size().to_dict() == {6 * HOUR: 38, DAY: 35}
    [line] = (line for line in printed.splitlines() if line.startswith("6 h ahead"))
    assert " 38 " in line and "better than persistence" in line
    assert "1h ahead" in printed
    report = json.loads(stalewise("replay", history, "--horizon", "1d", "--json").stdout)
    assert report["backtest"][0]["scored"] == 8
    assert report["scores"]["by_age"] == report["feeds"]["t"]["scores"]["by_age"] != {}
    assert "1 to 16 horizons" in stalewise("replay", history, "--horizon", "0", status=1).stderr


def test_a_service_answers_for_several_times_and_exports_scores_by_age(start):
    server = start("run", "--no-state")
    server.post(*readings(int(time.time())))
    soon, later = server.get("/feeds/t?at=+6h&at=+18h").json()
    assert later["belief"]["time"] - soon["belief"]["time"] == 12 * HOUR
    for answer in (soon, later):
        expected = math.sin(answer["belief"]["time"] * math.tau / DAY)
        assert abs(answer["outlook"]["q50"] - expected) < 0.15
    scored = soon["scores"]["by_age"]["1h"]["scored"]
    assert server.metric("outlooks_total", age="1h") == scored
    assert server.metric("feed_outlooks_total", feed="t", age="1h") == scored
    assert server.get("/feeds/t?at=" + ",".join(["1h"] * 501)).status == 400
