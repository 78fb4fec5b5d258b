import csv
import json
from contextlib import closing

from stalewise.service.core import Service
from stalewise.service.settings import load_config


def test_a_budget_is_visible_and_every_eviction_is_listed(stalewise, tmp_path):
    path, evictions = tmp_path / "history.csv", tmp_path / "evictions.csv"
    regular = [f"{60 * step},{feed},{step % 4}.5" for step in range(9) for feed in "ab"]
    once = [f"{600 + number},=once{number},1" for number in range(5)]
    path.write_text("\n".join(["time,feed,value", *regular, *once]))
    done = stalewise("replay", path, "--max-feeds", "2", "--evictions", evictions, "--json")
    report = json.loads(done.stdout)
    assert (list(report["feeds"]), report["readings"]["accepted"]) == (["a", "b"], 23)
    assert report["retention"]["evictions"]["newcomer"] == 5
    rows = csv.DictReader(evictions.read_text().splitlines())
    listed = [(row["feed"], row["reason"]) for row in rows]
    assert listed == [(f"'=once{number}", "newcomer") for number in range(5)]
    summary = stalewise("replay", path, "--max-feeds", "2").stdout
    assert "The budget of 2 feeds was reached: 5 evictions" in summary


def test_a_flood_in_a_file_keeps_its_regular_feeds_and_every_row(stalewise, tmp_path):
    path, evictions, forecasts = (tmp_path / f"{name}.csv" for name in ("in", "gone", "made"))
    names = ["ü" if n % 9000 == 0 else f"0x{n:x}" for n in range(90_000)]
    path.write_text("time,feed,value\n" + "".join(f"{n},{f},{n}\n" for n, f in enumerate(names)))
    flags = ("--max-feeds", "10", "--evictions", evictions, "--forecasts", forecasts, "--json")
    kept = json.loads(stalewise("replay", path, *flags).stdout)["feeds"]

    def feeds_in(table):
        return [row["feed"] for row in csv.DictReader(table.read_text().splitlines())]

    assert (len(kept), kept["ü"]["readings"]) == (10, 10)
    assert sorted([*feeds_in(evictions), *kept]) == sorted(set(names))
    assert feeds_in(forecasts) == names


def test_warming_keeps_an_evicted_balance_if_the_service_takes_transfers(stalewise, tmp_path):
    config, state = tmp_path / "stalewise.toml", tmp_path / "state"
    config.write_text('max_feeds = 1\n[push.chain]\ntransfer_in = "amount"\n')
    history = "time,feed,value\n1790000000,a,520\n1790000001,b,7\n"
    stalewise("replay", "-", "--config", config, "--state", state, input=history)
    with closing(Service(load_config(str(config)), state)) as service:
        assert (service.view.names, service.health().wallets) == (["b"], 1)
