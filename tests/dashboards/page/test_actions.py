"""Silencing, acknowledging and editing feeds from the page, directly and behind a TLS proxy."""

from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.helpers.pages import SIGNED, TOKEN, fits, home, walks

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["direct", "behind TLS"])
def site(request, serve, behind_tls):
    server = serve('feeds."tank/*".below = 10', token=TOKEN)
    return server, home(server) if request.param == "direct" else behind_tls(server)


@pytest.fixture
def server(site):
    return site[0]


@pytest.fixture
def enter(site, visit):
    def entered(place, width=1280):
        page = visit(f"{site[1]}#{place}", width)
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        return page

    return entered


def act(page, button, verb=None, **fields):
    page.locator("main").get_by_role("button", name=button, exact=True).click()
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        control = dialog.locator(f"[name={name}]")
        (control.select_option if name in ("every", "alert") else control.fill)(value)
    dialog.get_by_role("button", name=verb or button, exact=True).click()


def ask(server, path):
    return server.get(path, SIGNED).json()


def readings(server):
    return {row["name"]: row["readings"] for row in ask(server, "/feeds")["feeds"]}


def test_an_alert_is_acknowledged_and_that_is_withdrawn(enter, server):
    server.post({"feed": "tank/a", "value": 2}, headers=SIGNED)
    page = enter("feed=tank/a")
    act(page, "Acknowledge", comment="<b>ordered</b>")
    expect(page.locator(".alert.muted")).to_contain_text("<b>ordered</b>")
    assert ask(server, "/alerts?feed=tank/a")["alerts"][0]["comment"] == "<b>ordered</b>"
    page.get_by_role("link", name="All feeds").click()
    expect(page.locator("tr").filter(has_text="tank/a")).to_contain_text("threshold, muted")
    expect(page.locator(".spot").filter(has_text="tank/a")).to_have_count(0)
    page.get_by_role("link", name="Alerts", exact=True).click()
    act(page, "Withdraw")
    expect(page.locator("#outcome")).to_contain_text("withdrawn")
    assert ask(server, "/alerts?feed=tank/a")["alerts"][0]["acknowledged"] is None


def test_a_feed_is_silenced_and_the_silence_is_lifted(enter, server):
    server.post({"feed": "tank/b", "value": 2}, headers=SIGNED)
    page = enter("feed=tank/b", 375)
    act(page, "Silence", length="soon")
    expect(page.get_by_role("dialog")).to_contain_text('"soon" is not a duration')
    assert fits(page)
    page.locator("[name=length]").fill("3h")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("It matches 1 feed")
    expect(page.locator(".alert.muted")).to_contain_text("A silence covers it")
    [silence] = ask(server, "/silences")["silences"]
    assert (silence["feeds"], silence["until"] - silence["from"]) == (
        "tank/b",
        pytest.approx(10800),
    )
    page.get_by_role("link", name="Alerts", exact=True).click()
    act(page, "Lift")
    expect(page.locator(".silences .entry")).to_have_count(0)
    assert ask(server, "/silences")["silences"] == []


def test_a_maintenance_window_keeps_the_browsers_time_of_day(enter, server):
    page = enter("alerts")
    fields = {"feeds": "boiler/*", "from": "2026-07-05T02:00", "every": "7d", "alert": "stale"}
    act(page, "New silence", "Silence", **fields)
    expect(page.locator("#outcome")).to_contain_text("No feed matches it so far")
    expect(page.locator(".silences .entry")).to_contain_text("every week")
    [window] = ask(server, "/silences")["silences"]
    start = datetime.fromtimestamp(window["from"], ZoneInfo("Europe/Berlin"))
    assert (f"{start:%a %H:%M}", window["alerts"]) == ("Sun 02:00", ["stale"])
    server.request("DELETE", f"/silences/{window['id']}", headers=SIGNED)


def test_a_feed_is_renamed_merged_and_reset(enter, server):
    server.post(*walks(["old"]), {"feed": "new", "value": 100}, headers=SIGNED)
    page = enter("feed=old")
    act(page, "Rename", to="new")
    expect(page.get_by_role("dialog")).to_contain_text('"new" exists')
    page.get_by_label("Merge").check()
    page.get_by_role("dialog").get_by_role("button", name="Rename").click()
    expect(page.locator("h1")).to_have_text("new")
    assert "old" not in readings(server) and readings(server)["new"] >= 40
    act(page, "Reset")
    expect(page.locator("#outcome")).to_contain_text("starts afresh")
    assert not readings(server).get("new")


@pytest.mark.parametrize("name", ["a//b", "a/c/../b", ".."])
def test_forgetting_removes_that_feed_though_a_path_would_name_another(enter, server, name):
    server.post(*walks([name, "a/b"]), headers=SIGNED)
    page = enter(f"feed={quote(name, safe='')}")
    act(page, "Forget", "Cancel")
    assert name in readings(server)
    act(page, "Forget")
    expect(page.get_by_role("searchbox")).to_be_visible()
    assert name not in readings(server) and "a/b" in readings(server)


def test_a_name_that_only_sent_text_can_be_forgotten(enter, server):
    server.post({"feed": "mode", "value": "heat"}, headers=SIGNED)
    page = enter("feed=mode")
    act(page, "Forget")
    expect(page.locator("#outcome")).to_contain_text("mode is forgotten")
    assert ask(server, "/page/fleet?search=mode")["rows"] == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content-Type": "application/json"}, 401),
        (SIGNED | {"Content-Type": "text/plain"}, 415),
        (SIGNED | {"Content-Type": "application/json", "Origin": "https://site.example"}, 403),
    ],
)
def test_the_pages_edits_are_guarded_as_pushes_are(server, headers, status):
    server.post({"feed": "kept", "value": 1}, headers=SIGNED)
    assert server.request("POST", "/page/feed/reset?name=kept", b"{}", headers).status == status
    assert readings(server)["kept"]
