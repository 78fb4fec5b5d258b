import json
import socket
import subprocess
import time

import pytest

WALLET, TOKEN = "0x" + "ab" * 20, "0x" + "cd" * 20
KEY = "key-in-the-path"
BALANCE_OF = {"to": TOKEN, "data": "0x70a08231" + "0" * 24 + "ab" * 20}
CALLS = [
    (
        "eth_getBlockByNumber",
        ["latest", False],
        {"number": "0x10", "timestamp": hex(1_700_000_000)},
    ),
    ("eth_getBalance", [WALLET, "0x10"], hex(5 * 10**24)),
    ("eth_call", [{"to": TOKEN, "data": "0x313ce567"}, "latest"], f"0x{6:064x}"),
    ("eth_call", [BALANCE_OF, "0x10"], f"0x{2_500_000:064x}"),
]


class Endpoints:
    def do_GET(self):
        visits = self.server.visits[self.path]
        visits.append(time.monotonic())
        if self.path == "/stations" and self.headers["Authorization"] == f"Bearer {KEY}":
            self.answer({"data": [{"id": 7, "now": {"c": 215}}, {"id": 8, "now": {"c": None}}]})
        elif self.path == "/busy":
            self.answer(1) if len(visits) > 1 else self.answer("", 429, {"Retry-After": "2"})
        elif self.path == "/slow":
            time.sleep(1)
        elif self.path == "/moved":
            self.answer("", 302, {"Location": "/elsewhere"})
        else:
            self.answer({"unknown": [self.path]}, 200 if "echo" in self.path else 404)

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        [result] = [result for *asked, result in CALLS if asked == [call["method"], call["params"]]]
        self.answer({"jsonrpc": "2.0", "id": call["id"], "result": result})


@pytest.fixture
def site(website):
    return website(Endpoints)


def test_several_endpoints_at_once_and_the_ones_that_fail(
    start, config, site, eventually, tmp_path
):
    (tmp_path / "key").write_text(KEY + "\n")
    settings = f"""
        [poll.stations]
        url = "{site.url}/stations"
        token.file = "{tmp_path / "key"}"
        records = "data"
        feed = "id"
        value = "now.c"
        scale = 0.1
        prefix = "station/"
        [poll]
        busy.url = "{site.url}/busy"
        slow = {{ url = "{site.url}/slow", timeout = "100ms" }}
        moved.url = "{site.url}/moved"
        gone.url.env = "GONE"
        echo.url = "{site.url}/echo/{KEY}"
        [ethereum.ether]
        url = "{site.url}"
        every = 0.1
        wallets.treasury = "{WALLET}"
        [ethereum.token]
        url = "{site.url}"
        contract = "{TOKEN}"
        decimals = 6
        wallets.dollars = "{WALLET}"
    """
    env = {"GONE": f"{site.url}/{KEY}"}
    server = start("run", config(settings), "--state", tmp_path / "state", env=env)
    eventually(lambda: server.accepted == 4)
    values = [server.feed(name)["last_value"] for name in ("station/7", "treasury", "dollars")]
    assert values == [21.5, 5_000_000, 2.5]
    treasury = server.feed("treasury")
    assert (treasury["readings"], treasury["last_time"]) == (1, 1_700_000_000)
    assert site.visits["/busy"][1] - site.visits["/busy"][0] >= 2
    first, second, third, *_ = eventually(
        lambda: site.visits[f"/{KEY}"][2:] and site.visits[f"/{KEY}"]
    )
    assert (second - first >= 0.5, third - second >= 1) == (True, True)
    assert "/elsewhere" not in site.visits

    health = server.get("/healthz")
    down = {name for name, source in health.json()["sources"].items() if not source["up"]}
    assert down == {"poll.slow", "poll.moved", "poll.gone"}
    assert server.metric("clock_lag_seconds") == 0
    told = health.text + server.get("/metrics").text + server.stop()
    told += (tmp_path / "state/dead-letters.jsonl").read_text()
    assert "did not answer within 0.1 s" in told
    assert "/echo/[secret]" in told
    assert KEY not in told


def test_check_reads_a_real_prometheus_and_catches_wrong_decimals(
    stalewise, config, site, program, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"--config.file={config('', 'prometheus.yml')}", f"--web.listen-address={address}"]
    settings = f"""
        [prometheus.vector]
        url = "http://{address}"
        query = 'label_replace(vector(3), "room", "a&b", "", "")'
        [prometheus.scalar]
        url = "http://{address}/"
        query = "1 + 1"
        [ethereum.token]
        url = "{site.url}"
        contract = "{TOKEN}"
        decimals = 18
        wallets.dollars = "{WALLET}"
    """
    command = [program("prometheus"), *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as prometheus:
        try:
            assert any("ready to receive" in line for line in prometheus.stderr)
            checked = stalewise("check", config(settings), status=1)
        finally:
            prometheus.kill()
    assert '{room="a&b"} = 3 at' in checked.stdout
    assert "1 + 1 = 2 at" in checked.stdout
    assert "needs decimals = 6" in checked.stdout
    assert "failed for ethereum.token." in checked.stderr
