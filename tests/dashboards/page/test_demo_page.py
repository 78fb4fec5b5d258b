"""The page of `stalewise demo`."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.pages import fits, home, line_named, listed, plotted


@pytest.fixture(scope="module")
def demo(start):
    return start("demo")


@pytest.mark.slow
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_the_demo_shows_its_faults_first(visit, demo, width, scheme):
    page = visit(home(demo), width, color_scheme=scheme)
    cards = {
        "greenhouse/temperature": "jumped",
        "wallet/relayer": " h until it reaches its limit",
        "study/occupied": "saturated",
        "garden/temperature": "silent for",
    }
    for name, words in cards.items():
        card = page.locator(".spot").filter(has_text=name)
        expect(card).to_contain_text(words)
        expect(card.locator(".trace").first).to_be_attached()
    assert fits(page)
    page.get_by_role("button", name="saturated 1").click()
    expect(listed(page)).to_have_text(["study/occupied"])
    listed(page).click()
    expect(page.locator(".alert")).to_contain_text("make the role dissipative")
    assert set(plotted(page)[0]["y"]) == {0.95}


@pytest.mark.slow
def test_a_member_of_a_group_says_whom_it_leans_on(visit, demo):
    first, *_ = demo.feed("upstairs/nursery")["group"]["leans_on"]
    page = visit(f"{home(demo)}#feed=upstairs/nursery")
    expect(page.locator("dl")).to_contain_text(f"{first['feed']} explains")
    page.locator(".tile").filter(has_text="Leans on").get_by_role("link").first.click()
    expect(page.locator("h1")).to_have_text(first["feed"])


@pytest.mark.slow
def test_a_feed_shows_its_readings_its_widening_band_and_its_scores(visit, demo, eventually):
    page = visit(home(demo))
    page.get_by_role("searchbox").fill(" CELLAR ")
    expect(listed(page)).to_have_text(["cellar/humidity"])
    listed(page).click()
    _, _, low, high, *_ = plotted(page)
    feed = demo.feed("cellar/humidity")  # it may have a reading that the page has yet to show
    eventually(lambda: feed["last_time"] in line_named(page, "readings")["x"])
    assert feed["last_value"] in line_named(page, "readings")["y"][-2:]
    widths = np.subtract(high["y"], low["y"])
    assert widths[-1] > widths[0]
    uncertainty = feed["scores"]["uncertainty"]
    assert plotted(page, "PIT histogram")[0]["y"] == pytest.approx(uncertainty["pit"], abs=0.01)
    assert len(plotted(page, "Coverage by gap")[0]["y"]) == len(uncertainty["coverage_by_gap"])
    expect(page.locator(".lead")).to_contain_text(feed["explanation"]["hypothesis"][1:5])
    expect(page.locator(".tile").filter(has_text="Uncertainty")).to_contain_text("pinball loss is")


@pytest.mark.slow
def test_the_advice_shows_the_draining_wallet_and_what_cannot_be_polled(visit, demo):
    page = visit(home(demo), 375)
    page.get_by_role("link", name="Advice").click()
    expect(page.locator(".list")).to_have_count(4)
    decisions, running_out, ranked, apart = page.locator(".list").all()
    expect(running_out).to_contain_text("wallet/relayer")
    expect(decisions.locator("tbody tr")).to_contain_text(["wallet/relayer"])
    expect(ranked.locator("td a")).to_contain_text(["wallet/"] * 3)
    expect(apart).to_contain_text("garden/temperature")
    assert fits(page)


def test_the_policy_stops_a_script_that_did_get_in(browser, demo):
    page = browser.new_page()
    page.goto(home(demo))
    with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
        page.evaluate("document.body.innerHTML = '<img src=x onerror=window.ran=1>'")
    assert page.evaluate("window.ran") is None
    page.close()


@pytest.mark.parametrize(
    "query",
    ["fleet?alert=x", "fleet?first=-1", f"fleet?first={10**30}", "fleet?sort=x", "alerts?state=x"],
)
def test_a_bad_query_is_refused(demo, query):
    assert demo.get(f"/page/{query}").status == 400
