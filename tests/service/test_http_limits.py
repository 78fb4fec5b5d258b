"""Many connections, and compressed bodies that break off."""

import json
import resource
import socket
import zlib
from contextlib import ExitStack
from functools import partial

import pyarrow as pa
import pytest

HALF_SENT = (
    b"POST /readings HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: 50\r\n\r\n{"
)
PACKERS = [
    ("gzip", partial(pa.compress, codec="gzip", asbytes=True)),
    ("br", partial(pa.compress, codec="brotli", asbytes=True)),
    ("zstd", partial(pa.compress, codec="zstd", asbytes=True)),
    ("deflate", zlib.compress),
    ("Deflate", partial(zlib.compress, wbits=-15)),
]


@pytest.fixture(scope="module")
def server(start):
    return start("run")


def lines(feed, times):
    return b"".join(b'{"feed":"%b","time":%d,"value":1}\n' % (feed.encode(), t) for t in times)


@pytest.mark.parametrize("sent", [b"", HALF_SENT], ids=["idle", "stalled"])
def test_more_connections_than_files_stop_nothing(start, eventually, tmp_path, sent):
    (tmp_path / "often.toml").write_text("service.checkpoint_every = 0.1")
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, 128))
    server = start("run", tmp_path / "often.toml", preexec_fn=few_files)
    host, port = server.address.split(":")
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection((host, int(port)))).sendall(sent)
        assert server.post({"feed": "a", "value": 1}).json()["accepted"] == 1
        before = server.metric("checkpoint_timestamp_seconds")
        eventually(lambda: server.metric("checkpoint_timestamp_seconds") > before)
        assert server.get("/healthz").status == 200
    assert [line for line in server.stop().splitlines() if "stood still" not in line] == []


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_a_compressed_body_counts_whole_or_not_at_all(server, encoding, pack):
    body, headers = pack(lines(encoding, range(1, 9))), {"Content-Encoding": encoding}
    for broken in [*(body[:end] for end in range(1, len(body))), body + b"and more"]:
        assert server.post(broken, headers=headers).status == 400
    assert server.get(f"/feeds/{encoding}").status == 404
    assert server.post(body, headers=headers).json()["accepted"] == 8
    assert server.post(pack(bytes(33 * 2**20)), headers=headers).status == 413


def test_every_member_of_a_gzip_body_is_read(server):
    body = b"".join(zlib.compress(lines("members", [time]), wbits=31) for time in (1, 2, 3))
    assert server.post(body[:-9], headers={"Content-Encoding": "gzip"}).status == 400
    assert server.post(body, headers={"Content-Encoding": "gzip"}).json()["accepted"] == 3


def test_an_unknown_encoding_is_refused(server):
    answer = server.post(json.dumps({"feed": "a"}).encode(), headers={"Content-Encoding": "lzma"})
    assert (answer.status, "gzip" in answer.text) == (415, True)
