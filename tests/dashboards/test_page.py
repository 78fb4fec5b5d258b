"""The page and the reports, in Chromium."""

import json
import socket
import time

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

TOKEN = "correct-horse-battery"
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script><!--",
    '"><a href="javascript:alert(3)">',
    "../metrics?a=b&c#d+e %41",
    "__proto__",
    "$script ${policy} %{x}",
    "W" * 256,
]
DISGUISED, SPELLED = "safe\u202eg\nnp", r"safe\u{202e}g\u{a}np"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def _harmless(said):
    return said.type not in ("error", "warning") or "Failed to load" in said.text


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error or dialog, break no policy, and call nobody else."""
    faults, contexts = [], []

    def opened(url, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda said: _harmless(said) or faults.append(said))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def demo(start):
    return start("demo")


def home(server):
    return f"http://{server.address}/"


def walks(names, size=40, end=None):
    random, end = np.random.default_rng(0), end or time.time()
    return [
        {"feed": name, "time": end - 60 * (size - row), "value": value}
        for name in names
        for row, value in enumerate((100 + random.normal(size=size).cumsum()).tolist())
    ]


def plotted(page, label):
    plot = page.get_by_role("img", name=label, exact=True)
    expect(plot.locator(".trace").first).to_be_attached()
    return plot.evaluate("plot => plot.data")


def update(page):
    """As on a return to the tab, which spares the wait for the next one."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def open_each(page, names):
    for name, shown in names.items():
        page.locator("td").get_by_role("link", name=shown, exact=True).click()
        expect(page.locator("h1")).to_have_text(shown)
        expect(page.locator(".plot .trace").first, name).to_be_attached()
        assert fits(page)
        assert page.locator("main img, main script, main a:not([href^='#'])").count() == 0
        page.go_back()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_the_demo_shows_its_three_faults_first(visit, demo, width, scheme):
    page = visit(home(demo), width, color_scheme=scheme)
    expect(page.locator("h1")).to_have_text("3 need attention")
    expect(page.locator(".spot h2")).to_have_text(
        ["wallet/relayerthreshold", "study/occupiedsaturated", "greenhouse/temperaturefrozen"]
    )
    expect(page.locator(".spot .js-plotly-plot")).to_have_count(3)
    assert fits(page)
    page.get_by_role("button", name="saturated 1").click()
    expect(page.locator("td a")).to_have_text(["study/occupied"])
    page.locator("td a").click()
    expect(page.locator(".alert")).to_contain_text("make the role dissipative")
    assert set(plotted(page, "Readings and belief")[0]["y"]) == {0.95}


def test_a_feed_shows_its_readings_its_widening_band_and_its_scores(visit, demo):
    page = visit(home(demo))
    page.get_by_role("searchbox").fill("GARDEN")
    expect(page.locator("td a")).to_have_text(["garden/temperature"])
    page.locator("td a").click()
    *_, low, high, _, readings = plotted(page, "Readings and belief")
    feed = demo.feed("garden/temperature")
    assert feed["last_value"] in readings["y"][-2:]
    widths = np.subtract(high["y"], low["y"])
    assert widths[-1] > widths[len(widths) // 3] > widths[0]
    uncertainty = feed["scores"]["uncertainty"]
    assert plotted(page, "PIT histogram")[0]["y"] == pytest.approx(uncertainty["pit"], abs=0.01)
    assert len(plotted(page, "Coverage by gap")[0]["y"]) == len(uncertainty["coverage_by_gap"])
    expect(page.locator(".lead")).to_contain_text(feed["explanation"]["hypothesis"][1:5])
    expect(page.locator(".tile").nth(2)).to_contain_text("pinball loss is")


@pytest.mark.slow
def test_the_advice_shows_the_draining_wallet_and_what_cannot_be_polled(visit, demo):
    page = visit(home(demo), 375)
    page.get_by_role("link", name="Advice").click()
    expect(page.locator("h1")).to_have_text("1 to act on")
    decisions, running_out, ranked, apart = page.locator(".list").all()
    expect(running_out.locator("td a").first).to_have_text("wallet/relayer")
    expect(decisions.locator("tbody tr")).to_contain_text(["wallet/relayeract"])
    expect(ranked.locator("td a")).to_contain_text(["wallet/"] * 3)
    expect(apart).to_contain_text("garden/temperature")
    assert fits(page)


@pytest.mark.slow
def test_an_update_keeps_the_readers_zoom(visit, demo):
    page = visit(home(demo))
    page.get_by_role("link", name="market/price").click()
    plotted(page, "Readings and belief")
    plot = page.locator(".plot.large")

    def span():
        return plot.evaluate("plot => plot.layout.xaxis.range")

    whole, box = span(), plot.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 100, steps=4)
    page.mouse.up()
    expect(plot).to_have_attribute("data-zoomed", "yes")
    zoomed = span()
    for _ in range(2):
        with page.expect_event("requestfinished"):
            update(page)
    assert span() == zoomed != whole


@pytest.mark.slow
def test_it_follows_a_service_from_empty_to_alerting_to_gone(visit, start, tmp_path):
    (tmp_path / "settings.toml").write_text('[feeds."wallet*"]\nbelow = 5')
    server = start("run", tmp_path / "settings.toml")
    page = visit(home(server))
    expect(page.locator("h1")).to_have_text("No readings yet")
    server.post(*walks([f"sensor/{number}" for number in range(120)]))
    server.post({"feed": "wallet", "value": 2})
    expect(page.locator("h1")).to_have_text("1 needs attention")
    expect(page.locator("td a").first).to_have_text("wallet")
    rows = [
        row
        for first in (0, 50, 100)
        for row in server.get(f"/page/fleet?first={first}").json()["rows"]
    ]
    ratios = [row["pinball_ratio"] for row in rows[1:]]
    assert len(set(ratios)) == 120 and ratios == sorted(ratios, reverse=True)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("td a")).to_have_text([row["name"] for row in rows[50:100]])
    server.stop()
    update(page)
    expect(page.locator("#status")).to_contain_text("No answer")


@pytest.mark.slow
def test_it_tells_of_evictions_and_of_a_source_that_is_down(visit, start, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        (tmp_path / "settings.toml").write_text(f'max_feeds = 2\n[poll.away]\nurl = "{url}"')
        server = start("run", tmp_path / "settings.toml")
        server.post(*walks(["hall/a", "hall/b"]))
        server.post({"feed": "hall", "value": 1})
        page = visit(home(server), 375)
        expect(page.locator(".alert")).to_contain_text(
            ["poll.away is failing", "The budget of 2 feeds was reached: 1 eviction"]
        )
        assert fits(page)
        assert "within max_feeds (2)" in server.feed("hall")["error"]
        page.goto(f"{home(server)}#feed=hall")
        expect(page.locator(".lead").first).to_contain_text("within max_feeds (2)")
        page.get_by_role("link", name="hall/b").click()
        expect(page.locator("h1")).to_have_text("hall/b")
        server.stop()


@pytest.mark.slow
def test_with_a_token_the_page_asks_for_it_and_names_stay_text(visit, start):
    server = start("run", token=TOKEN)
    server.post(*walks([*HOSTILE, DISGUISED]), headers={"Authorization": f"Bearer {TOKEN}"})
    assert [server.get(f"/page/{part}").status for part in ("fleet", "feed?name=a")] == [401] * 2
    assert "unsafe" not in server.get("/").headers["Content-Security-Policy"]
    page = visit(home(server), 375)
    for token, answer in (("a-wrong-guess", "was refused"), (TOKEN, "8 feeds")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(answer)
    assert fits(page)
    open_each(page, {name: name for name in HOSTILE} | {DISGUISED: SPELLED})


def test_the_policy_stops_a_script_that_did_get_in(browser, demo):
    page = browser.new_page()
    page.goto(home(demo))
    with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
        page.evaluate("document.body.innerHTML = '<img src=x onerror=window.ran=1>'")
    assert page.evaluate("window.ran") is None
    page.close()


@pytest.mark.parametrize("query", ["alert=nonsense", "first=-1", f"first={10**30}"])
def test_a_bad_query_is_refused(demo, query):
    assert demo.get(f"/page/fleet?{query}").status == 400


@pytest.fixture
def history(tmp_path):
    readings = walks(HOSTILE, 60, end=1_790_000_000)
    readings += [
        {"feed": HOSTILE[1], "time": 1_790_000_000 + 60 * n, "value": 7} for n in range(99)
    ]
    path = tmp_path / "history.jsonl"
    path.write_text("\n".join(map(json.dumps, readings)))
    return path


def test_a_replays_report_works_offline(visit, stalewise, history, tmp_path):
    report = tmp_path / "report.html"
    scores = json.loads(stalewise("replay", history, "--json", "--report", report).stdout)["scores"]
    page = visit(report.as_uri(), offline=True)
    expect(page.locator("#status")).to_contain_text("Report as of 21 Sept 2026")
    expect(page.locator(".spot h2").first).to_contain_text(f"{HOSTILE[1]}frozen")
    assert plotted(page, "PIT histogram")[0]["y"] == pytest.approx(scores["uncertainty"]["pit"])
    open_each(page, {name: name for name in (HOSTILE[1], HOSTILE[4])})
    page.get_by_role("searchbox").fill("PROTO")
    expect(page.locator("td a")).to_have_text(["__proto__"])
    page.get_by_role("link", name="Advice").click()
    expect(page.locator("h2")).to_have_text(["Poll next"])
    expect(page.locator("td.name").filter(has_text=HOSTILE[0])).to_have_count(1)


@pytest.mark.slow
def test_a_sweeps_report_plots_what_its_json_says(visit, stalewise, history, tmp_path):
    report = tmp_path / "report.html"
    swept = json.loads(stalewise("sweep", history, "--json", "--report", report).stdout)
    page = visit(report.as_uri(), offline=True)
    for sweep in (swept["pooled"], swept["feeds"][HOSTILE[1]]):
        expect(page.locator(".lead")).to_contain_text(sweep["verdict"][1:])
        errors = [rate["value_rmse"] for rate in sweep["rates"]]
        assert plotted(page, "Value RMSE by rate")[0]["y"] == errors
        if sweep is swept["pooled"]:
            page.get_by_role("link", name=HOSTILE[1]).click()
            expect(page.locator("h1")).to_have_text(HOSTILE[1])


@pytest.mark.parametrize("verb", ["replay", "sweep"])
def test_a_report_never_overwrites_its_input(stalewise, history, verb):
    before = history.read_bytes()
    assert "is an input" in stalewise(verb, history, "--report", history, status=1).stderr
    assert history.read_bytes() == before
