"""The commands that call a running service."""

import json
import re
from datetime import date

import pytest

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands.operate import run
from stalewise.pipeline.readings import InputError


@pytest.fixture(scope="module")
def server(start, tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "stalewise.toml"
    path.write_text('feeds."tank/*".below = 10')
    return start("run", path)


@pytest.fixture
def operate(server, capfd, monkeypatch):
    def printed(*words):
        run(build_parser().parse_args(words))
        return capfd.readouterr().out

    monkeypatch.setenv("STALEWISE_URL", server.address)
    monkeypatch.delenv("STALEWISE_TOKEN", raising=False)
    return printed


@pytest.mark.parametrize("name", ["a/b", "..", "a//b/", "50% ?#&+", "küche/reset", "[b]x\x1b[2J"])
def test_any_name_can_be_renamed_reset_and_forgotten(server, operate, name):
    server.post({"feed": name, "value": 1})
    assert operate("rename", name, f"{name}2").startswith("Renamed ")
    [listed] = json.loads(operate("feeds", "*2", "--json"))["feeds"]
    assert (listed["name"], listed["readings"]) == (f"{name}2", 1)
    assert operate("reset", f"{name}2").startswith("Reset ")
    shown = operate("feeds", "*2")
    assert "never" in shown and "\x1b" not in shown
    assert operate("forget", f"{name}2").startswith("Forgot ")
    assert operate("feeds", "*2") == "No feeds.\n"
    with pytest.raises(InputError, match="No feed is named"):
        operate("forget", name)


def test_an_alert_is_listed_acknowledged_and_silenced(server, operate):
    def state():
        return re.search(
            r"(\d+) +tank/a +threshold +\S+ \S+ UTC +(\w+)", operate("alerts")
        ).groups()

    server.post({"feed": "tank/a", "value": 5})
    number, first = state()
    assert first == "active"
    assert operate("acknowledge", number) == 'threshold on "tank/a" is acknowledged.\n'
    assert state()[1] == "acknowledged"
    operate("acknowledge", number, "--withdraw")
    made = operate("silence", "tank/*", "--for", "2h", "--comment", "refilling")
    assert "(1 feed)" in made and state()[1] == "silenced"
    assert "refilling" in operate("silences")
    operate("unsilence", made.split()[1])
    assert (state()[1], operate("silences")) == ("active", "No silences.\n")


def test_a_maintenance_window_is_given_in_local_time(operate):
    year = date.today().year + 1
    when = "--from", f"{year}-01-05T02:00", "--for", "90m", "--every", "7d", "--zone", "Asia/Tokyo"
    made = operate("silence", "boiler/*", *when)
    assert made.endswith(
        f"(no feed so far) from {year}-01-04 17:00 UTC until {year}-01-04 18:30 UTC, "
        "and again every 7 d.\n"
    )
    operate("unsilence", made.split()[1])
