"""Silences, acknowledgements and edits of feeds, over HTTP."""

import json
import time
from urllib.parse import quote

import pytest

JSON = {"Content-Type": "application/json"}
TOKEN = "correct-horse-battery"
SETTINGS = 'feeds."tank/*".below = 10'


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "stalewise.toml"
    path.write_text(SETTINGS)
    return path


@pytest.fixture(scope="module")
def server(start, settings):
    return start("run", settings)


def post(server, path, body=None):
    return server.request("POST", path, json.dumps(body or {}), JSON)


def level(server, name, value):
    assert server.post({"feed": name, "value": value}).json()["accepted"] == 1


def alerts(server, query=""):
    return server.get(f"/alerts?{query}").json()["alerts"]


def test_all_that_an_operator_did_outlives_a_kill(start, settings, tmp_path, eventually):
    server = start("run", settings, "--state", tmp_path)
    for name in ("tank/a", "tank/b", "tank/c", "tank/d"):
        level(server, name, 5)
    level(server, "tank/a", 500)
    eventually(lambda: alerts(server, "state=cleared"))
    [first] = alerts(server, "feed=tank/b")
    assert post(server, f"/alerts/{first['id']}/acknowledge", {"comment": "mine"}).status == 200
    made = post(server, "/silences", {"feeds": "tank/?", "for": "2h"})
    assert (made.status, made.json()["matches"]) == (201, 4)
    lifted = post(server, "/silences", {"feeds": "*", "for": 60}).json()["id"]
    assert server.request("DELETE", f"/silences/{lifted}").status == 200
    assert server.request("DELETE", "/feeds/tank/c").status == 200
    assert post(server, "/feeds/tank%2Fd/rename", {"to": "tank/east"}).status == 200
    paths = "/alerts", "/silences", "/feeds"
    before = [server.get(path).json() for path in paths]
    server.kill()

    server = start("run", settings, "--state", tmp_path)
    assert [server.get(path).json() for path in paths] == before
    history, silences, feeds = before
    assert [
        (it["feed"], it["active"], it["silenced"], it["comment"]) for it in history["alerts"]
    ] == [
        ("tank/east", True, False, ""),
        ("tank/b", True, True, "mine"),
        ("tank/a", False, False, ""),
    ]
    assert history["alerts"][0]["message"].startswith("tank/east is")
    [silence] = silences["silences"]
    assert silence["until"] - silence["from"] == pytest.approx(7200)
    assert [(it["name"], it["last_value"], it["alerts"]) for it in feeds["feeds"]] == [
        ("tank/a", 500, []),
        ("tank/b", 5, ["threshold"]),
        ("tank/east", 5, ["threshold"]),
    ]


def test_lists_are_filtered_and_paged(server):
    for name in ("tank/[1]", "tank/[2]", "tank/[3]"):
        level(server, name, 5)
    assert post(server, "/feeds/tank/[3]/reset").json() == {"reset": "tank/[3]", "notes": []}
    page = server.get("/feeds?feeds=tank/[?]&limit=1&offset=2").json()
    assert (page["total"], [it["readings"] for it in page["feeds"]]) == (3, [0])
    active = alerts(server, "feeds=tank/[*&state=active&alert=threshold")
    assert [it["feed"] for it in active] == ["tank/[2]", "tank/[1]"]
    [ended] = alerts(server, "feeds=tank/[*&state=cleared&since=1h")
    assert (ended["feed"], ended["reason"]) == ("tank/[3]", "reset")
    assert alerts(server, f"state=cleared&since={time.time() + 60}") == []
    assert post(server, f"/alerts/{ended['id']}/acknowledge").status == 409


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/silences", {"feeds": "a"}, 400, 'either "for"'),
        ("POST", "/silences", {"for": "2h"}, 400, "missing required field `feeds`"),
        ("POST", "/silences", {"feeds": "a", "for": "soon"}, 400, "for: "),
        ("POST", "/silences", {"feeds": "a", "for": -5}, 400, "must end after"),
        ("POST", "/silences", {"feeds": "a", "for": 1e300}, 400, "ten years"),
        ("POST", "/silences", {"feeds": "a", "until": "2020-01-01"}, 400, "must end after"),
        ("POST", "/silences", {"feeds": "a", "for": "2h", "every": "1h"}, 400, "longer than"),
        ("POST", "/silences", {"feeds": "a", "for": "2h", "zone": "../x"}, 400, "no zone"),
        ("POST", "/silences", {"feeds": "a", "for": 9, "alerts": ["old"]}, 400, "not one of"),
        ("POST", "/silences", {"feeds": "a", "for": 9, "why": ""}, 400, "unknown field"),
        ("POST", "/silences", [1], 400, "a JSON object"),
        ("POST", "/silences", {"feeds": "a" * 70_000}, 413, "64 KiB"),
        ("DELETE", "/silences/none", None, 404, "no silence"),
        ("POST", "/alerts/999/acknowledge", {}, 404, "no alert 999"),
        ("DELETE", "/feeds/nobody", None, 404, "No feed is named"),
        ("GET", "/alerts?state=open", None, 400, "active or cleared"),
        ("GET", "/alerts?limit=-1", None, 400, "number of rows"),
        ("GET", "/feeds?search=a", None, 400, "not one of feeds"),
    ],
)
def test_a_bad_request_is_explained(server, method, path, body, status, words):
    answer = server.request(method, path, None if body is None else json.dumps(body), JSON)
    assert answer.status == status
    assert words in answer.json()["error"]


def test_changes_are_guarded_as_pushes_are(start):
    server, allowed = start("run", token=TOKEN), JSON | {"Authorization": f"Bearer {TOKEN}"}
    server.post({"feed": "a", "value": 1}, headers=allowed)
    for method, path, body in [
        ("POST", "/silences", '{"feeds": "*", "for": "1h"}'),
        ("POST", "/feeds/a/reset", "{}"),
        ("POST", "/feeds/a/rename", '{"to": "b"}'),
        ("POST", "/alerts/1/acknowledge", "{}"),
        ("DELETE", "/feeds/a", None),
    ]:
        assert server.request(method, path, body, JSON).status == 401
        foreign, form = {"Origin": "https://site.example"}, {"Content-Type": "text/plain"}
        assert server.request(method, path, body, allowed | foreign).status == 403
        if body:
            assert server.request(method, path, body, allowed | form).status == 415
    assert [server.get(path).status for path in ("/feeds", "/alerts", "/silences")] == [401] * 3
    assert server.get("/silences", allowed).json() == {"silences": []}
    assert server.get("/feeds/a", allowed).json()["readings"] == 1


def test_prometheus_sees_a_muted_alert_apart_from_those_that_its_rules_read(start, settings):
    def seen(name):
        return [server.metric(metric, feed=name) for metric in ("alert", "alert_muted")]

    server = start("run", settings)
    for name in ("tank/a", "tank/b", "tank/c"):
        level(server, name, 5)
    key = post(server, "/silences", {"feeds": "tank/a", "for": "1h"}).json()["id"]
    post(server, "/silences", {"feeds": "*", "for": "1h", "alerts": ["frozen"]})
    post(server, f"/alerts/{alerts(server, 'feed=tank/b')[0]['id']}/acknowledge")
    assert list(map(seen, ["tank/a", "tank/b", "tank/c"])) == [[0, 1], [0, 1], [1, 0]]
    assert [server.metric(f"alerts{kind}") for kind in ("", "_muted", "_omitted")] == [1, 2, 0]
    server.request("DELETE", f"/silences/{key}")
    assert seen("tank/a") == [1, 0]


def test_a_feed_is_found_by_the_name_that_it_was_sent_with(server):
    level(server, sent := "tank/Ku\u0308che\xa01", 5)
    name = quote(sent, safe="")
    assert server.feed(sent)["last_value"] == 5
    assert [each["feed"] for each in alerts(server, f"feed={name}")] == ["tank/Küche 1"]
    for invisible in ("\0", "\u200b"):
        assert post(server, f"/feeds/{name}/rename", {"to": invisible}).status == 400
    assert server.request("DELETE", f"/feeds/{name}").json()["forgotten"] == "tank/Küche 1"
