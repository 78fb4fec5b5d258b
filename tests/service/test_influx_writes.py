"""What Telegraf's two InfluxDB outputs send."""

import gzip
import time
from base64 import b64encode

import pytest

TOKEN = "a-long-enough-token"
PLAIN = {"Content-Type": "text/plain; charset=utf-8"}
V1 = PLAIN | {"Authorization": f"Basic {b64encode(f'telegraf:{TOKEN}'.encode()).decode()}"}
V2 = PLAIN | {"Authorization": f"Token {TOKEN}", "Content-Encoding": "gzip"}
NOW = int(time.time())


@pytest.fixture(scope="module")
def server(start, tmp_path_factory):
    settings = tmp_path_factory.mktemp("influx") / "stalewise.toml"
    settings.write_text('[push.plant]\nprefix = "plant/"\nexclude = ["*/debug"]')
    return start("run", settings, token=TOKEN)


def last(server, feed):
    found = server.get(f"/feeds/{feed}", V1).json()
    return found.get("last_value"), found.get("last_time"), found.get("readings")


def test_version_1_makes_its_database_and_writes(server):
    form = V1 | {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.get("/ping").status == 204
    assert server.request("POST", "/query", "q=CREATE+DATABASE+%22t%22", form).status == 200
    assert server.request("POST", "/query", "q=SHOW+DATABASES", form).status == 400
    assert server.request("POST", "/query", b"q=\xff", form).status == 400
    for kind in ("multipart/form-data", f"{form['Content-Type']}; charset=none"):
        assert server.request("POST", "/query", "q=", V1 | {"Content-Type": kind}).status == 400
    body = f'cpu,host=a idle=91.5,state="up" {NOW}000000000\n'
    for _ in range(2):
        assert server.request("POST", "/write?db=t", body, V1).status == 204
    assert last(server, "cpu/idle/a") == (91.5, NOW, 1)


def test_version_2_writes_under_the_mapping_that_is_named_as_its_bucket(server):
    body = gzip.compress(b"kiln heat=900i,debug=1 %d000" % NOW)
    path = "/api/v2/write?org=o&bucket=plant&precision=ms"
    assert server.request("POST", path, body, V2).status == 204
    assert last(server, "plant/kiln/heat") == (900, NOW, 1)
    assert last(server, "plant/kiln/debug") == (None, None, None)


def test_a_broken_line_is_named_and_the_others_are_taken(server):
    answer = server.request("POST", "/write", b"# c\nfan rpm=\xff\nfan rpm=30\n", V1)
    assert answer.status == 400
    assert "partial write: unable to parse line 2" in answer.json()["error"]
    assert last(server, "fan/rpm")[0] == 30


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (PLAIN, 401),
        ({"Authorization": "Token another-long-token"}, 401),
        ({"Authorization": "Basic ?"}, 401),
        (V1 | {"Origin": "http://other.test"}, 403),
    ],
)
def test_a_write_needs_the_token_and_no_other_sites_page_may_send_one(server, headers, status):
    assert server.request("POST", "/write", "refused v=1", headers).status == status
    assert last(server, "refused/v") == (None, None, None)
