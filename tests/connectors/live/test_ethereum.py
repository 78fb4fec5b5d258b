"""Wallets on a real node, anvil, and on endpoints that limit what reaches it."""

import json
import subprocess
import time
from threading import Lock
from urllib.request import Request, urlopen

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.service.settings import load_config

# The read side of an ERC-20. An address's balance is in the storage slot of that number.
# Slot 0 holds the decimals. With none, decimals() reverts, as does a balance of all ones.
TOKEN_CODE = "".join(
    [
        "600435",  # 00 PUSH1 4, CALLDATALOAD: the address, or 0 for decimals()
        "8054",  # 03 DUP1, SLOAD
        "808217",  # 05 DUP1, DUP3, OR
        "15601d57",  # 08 ISZERO, PUSH1 1d, JUMPI: no decimals
        "801915601d57",  # 0c DUP1, NOT, ISZERO, PUSH1 1d, JUMPI: a frozen address
        "600052",  # 12 PUSH1 0, MSTORE
        "60606000f3",  # 15 PUSH1 96, PUSH1 0, RETURN: three words, as some proxies give
        "000000",  # 1a STOP, STOP, STOP
        "5b600080fd",  # 1d JUMPDEST, PUSH1 0, DUP1, REVERT
    ]
)
DOLLAR, BARE, NOTHING = ("0x" + digits * 20 for digits in ("d1", "d2", "d3"))
WALLETS = {f"w{number}": f"0x{0xABC000 + number:040x}" for number in range(1, 41)}


def post(url, content):
    request = Request(url, json.dumps(content).encode(), {"Content-Type": "application/json"})
    with urlopen(request, timeout=60) as answer:
        return json.load(answer)


@pytest.fixture(scope="module")
def node(program):
    """Wallet N has N ether, N.5 of DOLLAR and N of BARE. DOLLAR has frozen the second."""
    command = [program("anvil"), "--host", "127.0.0.1", "--port", "0", "--accounts", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as anvil:
        try:
            line = next(line for line in anvil.stdout if line.startswith("Listening on"))
            url = f"http://{line.split()[-1]}"
            calls = [("anvil_setLoggingEnabled", False)]
            calls += [("anvil_setCode", token, "0x" + TOKEN_CODE) for token in (DOLLAR, BARE)]
            slots = [(DOLLAR, "0x0", 6)]
            for number, address in enumerate(WALLETS.values(), 1):
                calls.append(("anvil_setBalance", address, hex(number * 10**18)))
                dollars = 2**256 - 1 if number == 2 else number * 10**6 + 500_000
                slots += [(DOLLAR, address, dollars), (BARE, address, number * 100)]
            calls += [("anvil_setStorageAt", *place, f"0x{word:064x}") for *place, word in slots]
            for method, *params in [*calls, ("evm_mine",)]:
                call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                assert "error" not in post(url, call)
            yield url
        finally:
            anvil.terminate()


def source(name, url, count, keys=""):
    wallets = "".join(f'wallets.{w} = "{address}"\n' for w, address in [*WALLETS.items()][:count])
    return f'[ethereum.{name}]\nurl = "{url}"\n{wallets}{keys}\n'


def test_tokens_are_read_beside_ether_and_what_fails_is_named(
    node, start, stalewise, config, eventually, healthy
):
    tokens = f"""
        tokens.usd = "{DOLLAR}"
        tokens.bare = {{ contract = "{BARE}", decimals = 2 }}
        tokens.undeclared = "{BARE}"
        tokens.misdeclared = {{ contract = "{DOLLAR}", decimals = 18 }}
        tokens.absent = {{ contract = "{NOTHING}", decimals = 6 }}
    """
    older = f'contract = "{DOLLAR}"\ndecimals = 6\nprefix = "old/"'
    path = config(source("all", node, 3, tokens) + source("old", node, 1, older))
    server = start("run", path)
    eventually(lambda: server.accepted == 9)
    expected = {"w2": 2, "w1/usd": 1.5, "w3/usd": 3.5, "w2/bare": 2, "old/w1": 1.5}
    assert {name: server.feed(name)["last_value"] for name in expected} == expected
    assert healthy(server).metric("source_failing_targets", source="ethereum.all") == 10
    for told in server.stop(), stalewise("check", path, status=1).stdout:
        assert "eth_call failed for w2/usd: execution reverted" in told
        assert "w3/undeclared: declare decimals" in told
        assert "w3/misdeclared: it needs decimals = 6" in told
        assert "w3/absent: the contract or the chain is wrong, as chain 31337" in told


def error(number, code, message):
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}


class Gateway:
    """Passes calls on to the node, with the habit that the path names."""

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        habit, batch = self.path[1:], isinstance(sent, list)
        calls = sent if batch else [sent]
        with self.server.lock:
            now, taken = time.monotonic(), self.server.visits[f"{habit} calls"]
            self.server.visits[habit].append(now)
            room = 25 - sum(now - each < 1 for each in taken)
            if batch and habit == "unbatched":
                return self.answer(error(None, -32600, "invalid request"))
            taken += [now] * min(room, len(calls))
        if habit == "spent" or (len(calls) > room and habit in ("counted", "unbatched")):
            self.server.visits[f"{habit} refusals"].append(now)
            return self.answer("slow down", 429)
        if habit == "capped" and len(calls) > 10:
            return self.answer([error(calls[0]["id"], -32600, "batch too large")])
        if habit == "choking" and WALLETS["w7"] in json.dumps(sent):
            return self.answer("", 500)
        answers = post(self.server.node, calls)
        if habit == "inside":
            answers[room:] = [error(call["id"], -32005, "try later") for call in calls[room:]]
        if habit == "lagging" and len(self.server.visits[habit]) == 2:
            answers = [error(call["id"], -32000, "header not found") for call in calls]
        return self.answer(answers[::-1] if batch else answers[0])


@pytest.fixture
def gateway(website, node):
    site = website(Gateway)
    site.node, site.lock = node, Lock()
    return site


@pytest.mark.slow
def test_forty_wallets_are_read_in_one_round_whatever_the_endpoint_limits(
    gateway, start, config, eventually, healthy
):
    habits = ["plain", "counted", "unbatched", "inside", "capped", "choking", "lagging", "told"]
    settings = "".join(
        source(habit, f"{gateway.url}/{habit}", 40, f'every = "1h"\nprefix = "{habit}/"')
        + "rate_limit = 20\n" * (habit == "told")
        for habit in habits
    )
    server = start("run", config(settings))
    eventually(lambda: server.accepted == 40 * len(habits) - 1)
    for habit in habits:
        values = [server.feed(f"{habit}/{name}").get("last_value") for name in WALLETS]
        assert values == [None if (habit, n) == ("choking", 7) else n for n in range(1, 41)]
    assert len(gateway.visits["plain"]) == 2
    assert gateway.visits["counted refusals"]
    block, _, second_batch = gateway.visits["told"]
    assert second_batch - block > 1
    assert "status 500 for w7" in healthy(server).stop()


@pytest.mark.slow
def test_an_endpoint_that_refuses_all_is_down_and_asked_once_a_round(
    gateway, start, config, eventually
):
    server = start("run", config(source("spent", f"{gateway.url}/spent", 40, "every = 2")))
    visits = gateway.visits["spent"]
    eventually(lambda: len(visits) >= 7)
    assert visits[6] - visits[4] >= 2  # a whole round lies between, however late they arrive
    assert server.get("/healthz").status == 503
    assert server.stop().count("status 429") == 1


def test_the_mapping_of_a_stored_source_is_unchanged(config):
    settings = load_config(str(config(source("a", "http://127.0.0.1:9", 1))))
    assert settings.ethereum["a"].digest == MessageMapping(decimals=18).digest


class Stations:
    def do_GET(self):
        visits = self.server.visits["all"]
        visits.append(time.monotonic())
        self.answer(1, 404 if self.path == "/gone" else 429 if len(visits) == 5 else 200)


@pytest.mark.slow
def test_other_pollers_outlast_a_failing_target_and_a_rate_limit(
    website, start, config, eventually, healthy
):
    url, targets = website(Stations).url, json.dumps(["gone", *"abcdefghij"])
    settings = f'poll.sea = {{ url = "{url}/{{target}}", targets = {targets}, every = "1h" }}'
    server = start("run", config(settings))
    eventually(lambda: server.accepted == 10)
    assert healthy(server).metric("source_failing_targets", source="poll.sea") == 1
    assert "status 404 for gone" in server.stop()
