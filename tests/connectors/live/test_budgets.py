"""Budgeted pollers and `advise`, against a server on loopback."""

import json
import math
import time
from importlib import import_module
from urllib.parse import quote

import numpy as np
import pytest

from stalewise.cli.arguments import build_parser
from stalewise.pipeline.readings import InputError
from stalewise.service.settings import load_config

STILL = [f"still {number}" for number in range(6)]
TOKEN = "correct-horse-battery"


class Stations:
    def do_GET(self):
        self.server.visits[self.path].append(time.monotonic())
        level = math.sin(time.time()) if self.path == "/tide" else 5.0
        status = {"/gone": 404, "/busy": 429}.get(self.path[:5], 200)
        self.answer({"level": level}, status, {"Retry-After": "600" if status == 429 else "0"})

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "station" in call:
            return self.answer({"level": len(call["station"])})
        self.server.visits[call["params"][0]].append(time.monotonic())
        block = {"number": "0x10", "timestamp": hex(int(time.time()))}
        return self.answer({"result": hex(10**18) if call["method"] == "eth_getBalance" else block})


@pytest.fixture
def site(website):
    return website(Stations)


@pytest.fixture
def command_here(capfd):
    """Runs a command in this process, which spares its start, and returns what it printed."""

    def run(*words):
        args = build_parser().parse_args(list(map(str, words)))
        import_module(f"stalewise.cli.commands.{args.command}").run(args)
        return capfd.readouterr().out

    return run


@pytest.mark.slow
def test_budgets_are_spent_by_rank_reported_and_kept(
    start, command_here, config, site, eventually, tmp_path, monkeypatch
):
    wallets = {f"w{number}": f"0x{number:040x}" for number in range(4)}
    settings = f"""
        [poll.sea]
        url = "{site.url}/{{target}}"
        targets = {json.dumps(["tide", "gone", *STILL])}
        value = "level"
        every = 0.1
        budget = 72_000
        longest_wait = "1s"
        target_error = 0.5
        [poll.busy]
        url = "{site.url}/busy/{{target}}"
        targets = {json.dumps([*"abcdefghij"])}
        every = 0.1
        [poll.trial]
        url = "{site.url}"
        body = '{{"station": "{{target}}"}}'
        targets = {json.dumps(['a"b', *"cdefghi"])}
        value = "level"
        prefix = "trial/"
        every = 0.2
        budget = 72_000
        holdout = 0.5
        [ethereum.chain]
        url = "{site.url}"
        every = 0.1
        budget = 7200
        wallets = {{ {", ".join(f'{name} = "{address}"' for name, address in wallets.items())} }}
    """
    command = "run", config(settings), "--state", tmp_path / "state"
    # With a past, the beliefs need not first grow up on round robin.
    past = time.time() - np.arange(30, 0, -1) * 0.4
    rows = [f"{at},{name},5" for at in (past[0] - 3600, *past) for name in STILL]
    rows += [f"{at},{name},{math.sin(at)}" for at in past for name in ("tide", "pushed")]
    history = config("\n".join(["time,feed,value", *rows]), "past.csv")
    command_here("replay", history, *command[2:])
    began = time.monotonic()
    server = start(*command, token=TOKEN)

    def polls(*paths):
        return sum(len(site.visits[path]) for path in paths)

    eventually(lambda: polls("/tide") >= 20 and polls(*wallets.values()) >= 4)
    eventually(lambda: all(polls("/tide") > 2 * polls(it) >= 4 for it in ("/still%200", "/gone")))
    secret = {"Authorization": f"Bearer {TOKEN}"}
    advice, metrics = (
        server.get("/advice?top=50", secret).json(),
        server.get("/metrics", secret).text,
    )
    assert server.get("/advice").status == 401
    assert server.get("/advice?top=0", secret).status == 400
    assert server.get("/advice?at=1000", secret).status == 400
    assert server.get('/feeds/trial/a"b', secret).json()["last_value"] == 3
    asking = "advise", f"http://{server.address}", "--deadline", "+10s", "--spacing", "1s"
    monkeypatch.setenv("STALEWISE_TOKEN", TOKEN)
    printed = command_here(*asking)
    assert "for gone" in server.stop()

    span = time.monotonic() - began
    assert 0 < polls(*(f"/busy/{name}" for name in "abcdefghij")) <= 4
    assert polls("/tide", "/gone", *(f"/{quote(name)}" for name in STILL)) <= 20 * span + 8
    assert polls(*wallets.values()) <= 2 * span + 4
    assert [row["feed"] for row in advice["unpollable"]] == ["pushed"]
    assert {"tide", "w0"} <= {row["feed"] for row in advice["ranked"]}
    assert advice["pollers"]["poll.sea"]["shadow_price"] >= 0
    assert 'stalewise_poll_smallest_budget_per_hour{source="poll.sea"}' in metrics
    assert all(words in printed for words in ("one more poll an hour", "stalest first", "baseline"))

    before, after = advice["pollers"], start(*command).get("/advice").json()["pollers"]
    assert after["poll.trial"]["holdout"] == before["poll.trial"]["holdout"]
    assert after["poll.sea"]["polls"]["advised"] >= before["poll.sea"]["polls"]["advised"]

    asked = "--json", "--at", past[19], "--config", command[1]
    then = json.loads(command_here("advise", history, *asked))
    assert (then["time"], then["pollable"], then["feeds"]) == (past[19], 7, 8)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('budget = 6\nlongest_wait = "10m"', "take 1200 s to get round 2 targets"),
        ("budget = 6\nholdout = 0.2", "needs 20 in all"),
        ("holdout = 0.2", "needs a budget"),
        ('budget = 6\ntransfer_in = "amount"', "could lose transfers"),
        ('url = "http://127.0.0.1:9/"', "in the url or the body"),
        ('url = "http://{target}/"', "part of the host"),
    ],
)
def test_a_budget_that_cannot_work_is_refused(config, keys, message):
    url = "" if "url" in keys else 'url = "http://127.0.0.1:9/{target}"'
    with pytest.raises(InputError, match=message):
        load_config(str(config(f'[poll.x]\ntargets = ["a", "b"]\n{url}\n{keys}'))).open_sources()
