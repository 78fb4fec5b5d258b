"""A feed's plot: its times, its scale, its silence and its way to a limit."""

import re
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.pages import home, line_named, plot_of, plotted, series, update

pytestmark = pytest.mark.slow

HOUR, DAY = 3600, 86400
CLOCKS_GO_BACK = datetime(2025, 10, 26, 1, tzinfo=UTC).timestamp()  # in Berlin


@pytest.fixture(scope="module")
def server(serve):
    server, now = serve('feeds."wallet/*".below = 10'), time.time()
    noise = np.random.default_rng(0).normal(size=200)
    walk = noise.cumsum()
    server.post(
        *series("autumn", 20 + walk[:40], 600, CLOCKS_GO_BACK + 3 * HOUR),
        *series("old", 20 + walk[:100], 60, now - 40 * DAY),
        *series("wallet/rich", 5000 + noise, HOUR),
        *series("wallet/draining", np.linspace(400, 100, 200) + 0.3 * noise, HOUR),
        *series("glitch", np.where(np.arange(200) == 120, 9999, 20 + noise), HOUR),
        *series("leap", np.where(np.arange(200) >= 198, 9999, 20) + noise, HOUR),
        *series("climb", np.arange(200) + noise, HOUR),
        *series("quiet", 20 + walk, 600, now - 12 * HOUR),
    )
    return server


def axis(page, name):
    return plot_of(page).evaluate(f"plot => plot.layout.{name}axis")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Asia/Kathmandu"])
def test_times_are_the_browsers_also_as_its_clocks_change(visit, server, zone):
    page = visit(f"{home(server)}#feed=autumn", timezone_id=zone)
    readings, ticks = line_named(page, "readings"), axis(page, "x")

    def local(time):
        return datetime.fromtimestamp(time, ZoneInfo(zone))

    assert readings["x"] == [CLOCKS_GO_BACK + 3 * HOUR - 600 * n for n in range(39, -1, -1)]
    for time_, text in zip(readings["x"], readings["hovertext"], strict=True):
        assert text.startswith(f"{local(time_):%-d %b %Y, %H:%M:%S}")
    assert len(ticks["tickvals"]) > 5
    for time_, text in zip(ticks["tickvals"], ticks["ticktext"], strict=True):
        assert text[:5] == f"{local(time_):%H}:00" == f"{local(time_):%H:%M}"


def test_a_feed_last_heard_long_ago_has_its_date_on_the_axis(visit, server):
    page = visit(f"{home(server)}#feed=old", 375)
    first = datetime.fromtimestamp(axis(page, "x")["tickvals"][0], ZoneInfo("Europe/Berlin"))
    expect(plot_of(page).locator(".xtick").first).to_contain_text(f"{first:%-d %b}")
    expect(plot_of(page)).to_contain_text("silent for 40 d →")


def test_a_far_limit_and_a_glitch_are_left_off_the_scale_but_a_leap_is_not(visit, server):
    page = visit(f"{home(server)}#feed=wallet/rich")
    low, high = axis(page, "y")["range"]
    assert 4990 < low < high < 5010
    expect(plot_of(page)).to_contain_text("↓ limit 10")

    page = visit(f"{home(server)}#feed=glitch")
    assert axis(page, "y")["range"][1] < 30
    [hover] = line_named(page, "off the scale")["hovertext"]
    assert "9,999, off the scale" in hover

    page = visit(f"{home(server)}#feed=leap")
    assert axis(page, "y")["range"][1] > 9999


def test_a_zoom_rescales_the_plot_and_outlasts_updates(visit, server, eventually):
    page = visit(f"{home(server)}#feed=climb")
    plot = plot_of(page)
    plot.scroll_into_view_if_needed()
    whole, box = np.ptp(axis(page, "y")["range"]), plot.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 450, box["y"] + 100, steps=4)
    page.mouse.up()
    eventually(lambda: np.ptp(axis(page, "y")["range"]) < whole / 4)
    zoomed = axis(page, "x")["range"]
    for _ in range(2):
        with page.expect_event("requestfinished", lambda sent: "page/feed" in sent.url):
            update(page)
    assert axis(page, "x")["range"] == zoomed
    page.mouse.dblclick(box["x"] + 300, box["y"] + 100)
    eventually(lambda: np.ptp(axis(page, "y")["range"]) > 0.9 * whole)


def test_a_silent_feed_shows_its_best_guess_and_its_interval(visit, server):
    page = visit(f"{home(server)}#feed=quiet")
    expect(plot_of(page)).to_contain_text("silent for 12 h")
    belief, tile = server.feed("quiet")["belief"], page.locator(".tile").first
    shown = re.fullmatch(
        r"Belief now(.+)best guess; 90% interval (.+) to (.+)",
        tile.text_content().replace("\N{MINUS SIGN}", "-"),
    )
    expected = [belief[key] for key in ("q50", "q05", "q95")]
    tolerance = 0.1 * (belief["q95"] - belief["q05"])
    assert [*map(float, shown.groups())] == pytest.approx(expected, abs=tolerance)
    _, _, low, *_ = plotted(page)
    assert low["x"][0] < time.time() - 12 * HOUR < time.time() < low["x"][-1]


def test_a_wallets_plot_runs_on_to_its_limit(visit, server):
    page = visit(f"{home(server)}#feed=wallet/draining")
    runway = line_named(page, "runway")
    assert runway["y"][-1] == 10
    assert (runway["x"][-1] - time.time()) / HOUR == pytest.approx(60, rel=0.1)  # at 1.5 an hour
    assert axis(page, "x")["range"][1] > runway["x"][-1]
    assert axis(page, "y")["range"][0] < 10
    expect(plot_of(page)).to_contain_text("at its limit in")
