import asyncio
import gzip
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from aiohttp.test_utils import TestClient, TestServer

from stalewise.connectors.parsing.messages.bodies import LONGEST_LINE, MOST_READINGS
from stalewise.connectors.parsing.messages.documents import DEEPEST_NESTING
from stalewise.service.core import Service
from stalewise.service.http import push
from stalewise.service.http.push import LARGEST_BODY
from stalewise.service.http.routes import build_app
from stalewise.service.settings import Config

T = 1_700_000_000
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(start):
    return start("run")


def reading(feed, time, value):
    return {"time": time, "feed": feed, "value": value}


def refusals(answer):
    return [(line["line"], line["reason"]) for line in answer.json()["refused"]]


def test_each_refused_line_gets_its_reason(server):
    answer = server.post(
        reading("mixed", T, 1.5),
        b"",
        b"{not json",
        reading("mixed", T + 1, None),
        reading("mixed", T + 2, "unavailable"),
        reading("mixed", T + 3, "warm"),
        reading("mixed", "03/04/2026", 1),
        {"time": T, "value": 1},
        reading("x" * 257, T, 1),
        reading("mixed", T, 1.5),
        reading("mixed", T + 4, 1e200),
        b'{"feed": "\xff", "value": 1}',
        reading("mixed", "2023-11-14T22:13:25Z", "2.5"),
    )
    reasons = "malformed missing missing not_a_number bad_time bad_feed bad_feed duplicate"
    assert refusals(answer) == list(enumerate(f"{reasons} out_of_range malformed".split(), 3))
    assert (answer.json()["accepted"], answer.json()["dropped"]["missing"]) == (2, 2)
    assert server.feed("mixed")["last_value"] == 2.5


def test_times_and_values_may_be_spelled_in_several_ways(server):
    spellings = [
        (T, "21.5", 21.5),
        (T * 1000, "ON", 1),
        (str(T), False, 0),
        ("2023-11-14T23:13:20+01:00", "0x10", 16),
        ("2023-11-14T22:13:20Z", 5 * 10**24, 5e24),
    ]
    server.post(*(reading(f"spelled{n}", *row[:2]) for n, row in enumerate(spellings)))
    for n, (_, _, value) in enumerate(spellings):
        feed = server.feed(f"spelled{n}")
        assert (feed["last_time"], feed["last_value"]) == (T, value)


def test_a_request_is_put_in_time_order_and_a_later_request_cannot_go_back(server):
    assert not refusals(server.post(*(reading("order", T + n, n) for n in (1, 3, 2))))
    assert server.feed("order")["last_value"] == 3
    assert refusals(server.post(reading("order", T + 2, 9))) == [(1, "late")]


def test_a_reading_from_the_future_moves_no_clock(server):
    now = time.time()
    answer = server.post(reading("ahead", now, 1), reading("ahead", now + 3e8, 2))
    assert refusals(answer) == [(2, "future")]
    assert not refusals(server.post(reading("ahead", now + 5, 3)))


def test_a_reading_with_no_time_is_stamped_on_arrival_and_then_ages(server):
    before = time.time()
    server.request("POST", "/readings", '{"feed": "fresh",\n "value": 1}', JSON)
    first, second = server.feed("fresh"), server.feed("fresh")
    assert before <= first["last_time"] <= time.time()
    assert 0 < first["belief"]["age"] < second["belief"]["age"]


def test_a_json_array_and_gzip(server):
    body = gzip.compress(json.dumps([reading("array", T, 1), 7]).encode())
    answer = server.request("POST", "/readings", body, JSON | {"Content-Encoding": "gzip"})
    assert (answer.json()["accepted"], refusals(answer)) == (1, [(2, "malformed")])
    assert server.request("POST", "/readings", "[{", JSON).status == 400
    assert server.post(b"plain", headers={"Content-Encoding": "gzip"}).status == 400


@pytest.mark.parametrize(
    "name", ["a/b/c", "/a//b/", "50% [W] ?#&+", "Küche 🌡", "a\nb", "%2F", "{x}", "../up", "<b>"]
)
def test_any_name_can_be_looked_up(server, name):
    server.post(reading(name, T, len(name)))
    assert server.feed(name)["last_value"] == len(name)


def test_slashes_need_no_escape_and_an_unknown_feed_is_not_found(server):
    server.post(reading("hall/motion", T, 1))
    assert server.get("/feeds/hall/motion").json()["readings"] == 1
    unknown = server.get("/feeds/Hall")
    assert unknown.status == 404
    assert 'Did you mean "hall/motion"?' in unknown.json()["error"]
    assert "evicted" not in unknown.text
    assert "<title>stalewise" in server.get("/").text


def test_a_wrong_path_or_method_is_told_the_right_one(server):
    path, method = server.get("/nothing"), server.get("/readings")
    assert (path.status, method.status, method.headers["Allow"]) == (404, 405, "POST")
    assert "GET /, /feeds, /alerts" in path.json()["error"]
    assert "POST" in method.json()["error"]


def test_lines_past_the_limits_are_refused_alone(server):
    def nested(depth):
        return b'{"feed":"deep","value":%d,"x":%b}' % (depth, b"[" * depth + b"]" * depth)

    answer = server.post(
        nested(DEEPEST_NESTING - 1),
        nested(DEEPEST_NESTING),
        nested(20_000),
        reading("long", T, 1) | {"note": "x" * LONGEST_LINE},
        reading("long", T, 1) | {"note": '"[' * 1000},
    )
    assert refusals(answer) == [(2, "malformed"), (3, "malformed"), (4, "malformed")]
    assert server.request("POST", "/readings", "[" * 10**6, JSON).status == 400


def test_bodies_past_the_limits_are_refused_whole(server):
    assert server.post(b"", headers={"Content-Length": str(LARGEST_BODY + 1)}).status == 413
    packed = gzip.compress(b" " * (LARGEST_BODY + 1), 1)
    assert server.post(packed, headers={"Content-Encoding": "gzip"}).status == 413
    assert server.post(reading("many", T, 1), b"1\n" * MOST_READINGS).status == 413
    assert server.get("/feeds/many").status == 404


def test_concurrent_clients_get_what_replay_gets(server, stalewise):
    feeds = {f"c{n}": [reading(f"c{n}", T + i * i, i * n % 7) for i in range(60)] for n in range(4)}

    def send(readings):
        for first in range(0, len(readings), 7):
            server.post(*readings[first : first + 7])
            server.get("/metrics")

    with ThreadPoolExecutor() as clients:
        list(clients.map(send, feeds.values()))
    rows = ("{time},{feed},{value}\n".format(**row) for feed in feeds.values() for row in feed)
    replayed = stalewise("replay", "-", "--json", input="time,feed,value\n" + "".join(rows))
    for name, feed in json.loads(replayed.stdout)["feeds"].items():
        assert server.feed(name)["scores"] == feed["scores"]


def test_health_answers_while_the_engine_is_busy():
    async def check():
        service, release = Service(Config()), Event()
        async with TestClient(TestServer(build_app(service, None))) as client:
            busy = asyncio.create_task(service.call(lambda: release.wait(60)))
            scrape = asyncio.ensure_future(client.get("/metrics"))
            assert (await client.get("/healthz")).status == 200
            assert not scrape.done()
            release.set()
            assert await busy
            assert (await scrape).status == 200
        service.close()

    asyncio.run(check())


def test_a_slow_body_gets_408_and_one_too_many_gets_503(monkeypatch):
    monkeypatch.setattr(push, "MOST_WAITING", 60)
    line = json.dumps(reading("slow", T, 1)).encode()

    async def check():
        service = Service(Config())
        async with TestClient(TestServer(build_app(service, None))) as client:

            async def stall():
                reader, writer = await asyncio.open_connection(client.host, client.port)
                head = b"POST /readings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n"
                writer.write(head + b"Content-Type: application/json\r\n\r\n" + line)
                return reader, writer

            async def answered(wanted):
                async with asyncio.timeout(60):
                    while True:
                        answer = await client.post("/readings", data=b"[%20b]" % b"", headers=JSON)
                        if answer.status == wanted:
                            return answer

            with monkeypatch.context() as hurried:
                hurried.setattr(push, "SLOWEST_BODY", 0.05)
                reader, writer = await stall()
                assert b" 408 " in await reader.readline()
            writer.close()
            _, writer = await stall()
            await client.get("/healthz")
            assert (await answered(503)).headers["Retry-After"] == "1"
            writer.close()
            await answered(200)
            assert (await client.get("/feeds/slow")).status == 404
            assert (await client.post("/readings", data=line, headers=JSON)).status == 200
        service.close()

    asyncio.run(check())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(start, stop):
    process = start("run").process
    process.send_signal(stop)
    assert process.communicate(timeout=60)[1] == ""
    assert process.returncode == 0
