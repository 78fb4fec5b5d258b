"""SIGHUP."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers.webhook import Webhook

pytestmark = pytest.mark.slow


def reload(server, path, text):
    """Returns the line of the log that says how it went."""
    path.write_text(text)
    server.process.send_signal(signal.SIGHUP)
    return next(line for line in server.process.stderr if "settings were" in line)


@pytest.mark.parametrize("keeping", [[], ["--no-state"]])
def test_new_settings_take_effect_and_no_reading_is_lost(start, tmp_path, eventually, keeping):
    (path := tmp_path / "stalewise.toml").write_text("")
    server = start("run", path, *keeping)
    silence = '{"feeds": "pump", "for": "1h"}'
    server.request("POST", "/silences", silence, {"Content-Type": "application/json"})
    with Webhook() as hook, ThreadPoolExecutor(1) as pool:
        text = f'[feeds.tank]\nbelow = 10\n[notify.a]\nurl = "{hook.url}"\ngroup_wait = 0\n'
        sent, reloads = 0, pool.submit(lambda: [reload(server, path, text) for _ in range(2)])
        while not reloads.done() or sent < 3:
            reading = {"feed": "tank", "value": 4 + sent % 7 / 100}
            sent += server.post(reading).json()["accepted"]
        assert all("were reloaded" in line for line in reloads.result())
        eventually(lambda: "tank: threshold" in hook.titles)
    assert server.feed("tank")["readings"] == sent
    assert [each["feeds"] for each in server.get("/silences").json()["silences"]] == ["pump"]
    server.stop()


def test_bad_settings_leave_the_old_ones_in_force(start, tmp_path):
    (path := tmp_path / "stalewise.toml").write_text('[push.a]\nprefix = "old/"\n')
    server = start("run", path)
    server.post({"feed": "tank", "value": 4.5})
    bad = {
        "[push.a": "not valid TOML",
        "[feeds.tank]\nbelwo = 1": 'Did you mean "below"',
        '[notify.a]\nurl = "nosuch://hunter2hunter2"': "notify.a: url",
        '[notify.a]\nurl = { file = "/no/such/file" }': "/no/such/file",
        '[challengers.a]\nmodel = "no.Such"': "no.Such",
        "[feeds.tank]\non_off = true": "--relearn",
    }
    for count, (text, cause) in enumerate(bad.items(), 1):
        line = reload(server, path, text)
        assert "old ones stay in force" in line and cause in line and "hunter2" not in line
        body, headers = f'{{"feed": "x", "value": {count}}}', {"Content-Type": "application/json"}
        server.request("POST", "/readings/a", body, headers)
        assert server.feed("old/x")["readings"] == count
        assert server.metric("settings_refused") == 1
    assert "were reloaded" in reload(server, path, "")
    assert (server.metric("settings_refused"), server.feed("tank")["readings"]) == (0, 1)
    server.stop()


def test_standard_input_keeps_its_header_and_its_half_line(start, tmp_path, eventually):
    (path := tmp_path / "stalewise.toml").write_text(text := '[follow.a]\npath = "-"\n')
    server = start("run", path, stdin=subprocess.PIPE)
    print("time,hall,porch\n1700000000,1,2\n17000", end="", file=server.process.stdin, flush=True)
    eventually(lambda: server.accepted == 2)
    assert "were reloaded" in reload(server, path, text)
    print("00060,3,4", file=server.process.stdin, flush=True)
    eventually(lambda: server.accepted == 4)
    [porch] = server.get("/feeds?feeds=*porch").json()["feeds"]
    assert (porch["last_time"], porch["last_value"]) == (1700000060, 4)
    server.stop()
