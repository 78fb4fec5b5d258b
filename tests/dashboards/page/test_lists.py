"""The lists of feeds, alerts and advice, as a service changes under them."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.pages import fits, home, listed, series, update, walks

pytestmark = pytest.mark.slow

HOUR = 3600
SENSORS = [f"sensor/{number}" for number in range(120)]
TANKS = [f"tank/{number}" for number in range(104)]
SETTINGS = """
feeds."tank/*" = { below = 10, miss_cost = 200, false_alarm_cost = 20 }
roles.porch.feeds.pir = {}
"""


@pytest.fixture(scope="module")
def server(serve):
    server = serve(SETTINGS)
    server.post(*walks(SENSORS), *series("mode", ["heat", "cool"]))
    return server


@pytest.fixture
def fill(server):
    """Sets tanks to a level. They are forgotten after the test."""
    yield lambda names, level: server.post(*({"feed": name, "value": level} for name in names))
    for row in server.get("/feeds?feeds=tank/*").json()["feeds"]:
        server.request("DELETE", f"/feeds/{row['name']}")


def test_feeds_come_worst_first_and_sort_by_each_column(visit, server):
    page = visit(f"{home(server)}#search=sensor")
    scores = {name: server.feed(name)["scores"] for name in SENSORS}
    worst = sorted(SENSORS, key=lambda name: -scores[name]["uncertainty"]["pinball_ratio"])
    expect(listed(page)).to_have_text(worst[:50])
    page.get_by_role("button", name="Next").click()
    expect(listed(page)).to_have_text(worst[50:100])
    page.get_by_role("button", name="Feed").click()
    expect(listed(page)).to_have_text(sorted(SENSORS)[:50])
    page.get_by_role("button", name="Feed").click()
    expect(listed(page)).to_have_text(sorted(SENSORS, reverse=True)[:50])
    page.get_by_role("button", name="Value").click()
    worst.sort(key=lambda name: -scores[name]["value"]["mae_ratio"])
    expect(listed(page)).to_have_text(worst[:50])


def test_a_search_and_the_scroll_position_outlast_a_reload_and_back(visit, server, eventually):
    page = visit(home(server))
    page.get_by_role("searchbox").fill("sensor/1")
    expect(listed(page)).to_have_count(31)
    for back in (page.go_back, page.get_by_role("link", name="All feeds").click):
        listed(page).last.scroll_into_view_if_needed()
        position = page.evaluate("scrollY")
        assert position > 500
        listed(page).last.click()
        expect(page.locator("h1")).to_contain_text("sensor/1")
        page.reload()
        back()
        expect(listed(page)).to_have_count(31)
        expect(page.get_by_role("searchbox")).to_have_value("sensor/1")
        eventually(lambda position=position: page.evaluate("scrollY") == position)


def test_the_focus_stays_on_chips_and_on_the_pager(visit, server):
    page = visit(home(server))
    chip, following = (page.get_by_role("button", name=name) for name in ("no readings", "Next"))
    for count in (3, 50):
        chip.press("Enter")
        expect(listed(page)).to_have_count(count)
        expect(chip).to_be_focused()
    for place in ("51 to 100", "101 to 123"):
        following.press("Enter")
        expect(page.locator(".pager")).to_contain_text(place)
        expect(following).to_be_focused()


def test_names_with_no_reading_have_a_row_and_a_page_that_say_so(visit, server):
    page = visit(f"{home(server)}#alert=unheard")
    expect(page.locator("td.name")).to_have_text(
        [
            "pirno reading yet",
            "porchroleno reading from its inputs",
            "modeno usable reading: 2 text",
        ]
    )
    for name, words in (("mode", "no usable reading: 2 text"), ("porch", "no reading from its")):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator(".lead")).to_contain_text(words)
        page.go_back()


@pytest.mark.parametrize(("width", "columns"), [(1024, 8), (768, 5), (375, 3)])
def test_the_scores_stay_while_they_fit(visit, server, width, columns):
    page = visit(home(server), width)
    expect(page.locator(".fleet th:visible")).to_have_count(columns)
    expect(page.get_by_role("columnheader", name="Belief now")).to_be_visible()
    assert fits(page)


def test_an_alert_that_rises_during_a_search_gets_its_card(visit, server, fill):
    page = visit(f"{home(server)}#search=sensor/7")
    expect(listed(page)).to_have_count(11)
    fill(TANKS[:1], 2)
    expect(page.locator(".spot h2")).to_have_text(["tank/0threshold"])


def test_alerts_that_clear_leave_a_valid_page_and_a_history(visit, server, fill):
    fill(TANKS[:60], 2)
    page = visit(f"{home(server)}#alert=threshold&first=50")
    expect(page.locator(".pager")).to_contain_text("51 to 60 of 60")
    expect(page.locator(".more")).to_have_text("and 54 more")
    for _ in range(5):
        fill(TANKS[:29], 500)
    expect(listed(page)).to_have_count(31)
    expect(page.locator(".pager")).to_be_hidden()
    assert "first" not in page.url
    page.get_by_role("link", name="29 alerts ended").click()
    expect(page.locator(".entry")).to_have_count(29)
    times = page.locator(".entry time").first
    expect(times).to_have_text(re.compile(r"\d+ \w+, \d\d:\d\d to \d+ \w+, \d\d:\d\d \(\d+ s\)"))
    page.get_by_role("searchbox").fill(" TANK/2")
    expect(page.locator(".entry")).to_have_count(10)


def test_advice_lists_all_that_must_be_acted_on(visit, server, fill):
    fill(TANKS, 2.5)
    page = visit(f"{home(server)}#advice", 375)
    expect(page.locator("h1")).to_have_text("104 to act on")
    decisions = page.locator(".list").first.locator("tbody tr")
    expect(decisions).to_have_count(104)
    expect(decisions.last.locator("td:visible")).to_contain_text(
        ["tank/", "act", "2.5", "below 10"]
    )
    expect(page.get_by_role("cell", name="error", include_hidden=True)).to_have_count(0)
    expect(page.locator("main")).to_contain_text(re.compile(r"These are the first 25 of 2\d\d\."))
    assert fits(page)


def test_an_outage_is_told_once_and_in_the_browsers_time(visit, serve):
    server, end = serve(), time.time() // 60 * 60 - 8 * HOUR
    for device in range(10):
        names = [f"gateway/{device}/{field}" for field in ("heat", "damp")]
        server.post(*walks(names, 100, end - 5 * device, gap=300))
    page = visit(home(server), timezone_id="Asia/Tokyo")
    expect(page.locator("h1")).to_have_text("1 outage needs attention")
    expect(page.locator(".alert")).to_contain_text("20 feeds of 10 devices fell silent")
    expect(page.locator(".alert")).to_contain_text(
        time.strftime("%H:%M", time.gmtime(end + 9 * HOUR))
    )
    expect(page.locator(".spot")).to_have_count(0)
    assert "UTC" not in page.locator("main").inner_text()
    page.get_by_role("link", name="Alerts").click()
    expect(page.locator(".entry")).to_have_count(1)
    page.get_by_role("link", name="20 feeds").click()
    expect(page.locator(".entry")).to_have_count(20)
    page.get_by_role("link", name="Feeds", exact=True).click()
    expect(page.locator("h1")).to_have_text("1 outage needs attention")  # the old view has left
    page.get_by_role("button", name="Acknowledge").click()
    page.get_by_role("dialog").get_by_role("button", name="Acknowledge").click()
    expect(page.locator("h1")).to_have_text("Nothing needs attention")
    assert server.metric("alerts_muted", alert="stale") == 20


def test_a_notice_is_shown_but_is_no_alarm(visit, serve):
    server, random = serve(), np.random.default_rng(0)
    used = np.where(np.arange(600) % 12 < 6, 0, random.normal(900, 30, 600))
    server.post(*series("heater", np.r_[used, np.zeros(400)], HOUR))
    assert [each["alert"] for each in server.feed("heater")["alerts"]] == ["idle"]
    page = visit(home(server))
    update(page)
    expect(page.locator("td .badge")).to_have_text(["idle"])
    assert "attention" not in page.locator("h1").inner_text().replace("Nothing needs attention", "")
    assert page.locator(".spot, main .bad").count() == 0
    assert page.title() == "stalewise"
    listed(page).click()
    expect(page.locator(".alert.muted")).to_contain_text("It has rested at 0")
    assert page.locator("main .bad").count() == 0
