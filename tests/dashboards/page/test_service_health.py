"""The page of a service that is empty, guarded, suspended, restarted or cut off from a source."""

import signal
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.helpers.pages import (
    HOSTILE,
    SIGNED,
    TOKEN,
    fits,
    home,
    line_named,
    listed,
    open_each,
    series,
    walks,
)

pytestmark = pytest.mark.slow

DISGUISED = {"safe\u202eg\nnp": r"safe\u{202e}g\u{a}np", "pay\u200dpal": r"pay\u{200d}pal"}
JOINED = ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f469\u200d\U0001f52c"]  # Persian, an emoji


def test_a_suspended_service_is_noticed_and_what_it_last_said_stays(visit, serve):
    server = serve()
    page = visit(home(server))
    expect(page.locator("h1")).to_have_text("No readings yet")
    server.post(*walks(["hall", "attic"]))
    expect(listed(page)).to_have_count(2)
    expect(page.locator("#status")).to_have_text("Live")
    server.process.send_signal(signal.SIGSTOP)
    try:
        # It takes 6 s. A request for the fleet would give up only after 30.
        expect(page.locator("#troubles")).to_contain_text("does not answer", timeout=25_000)
        expect(page.locator("#status")).to_have_text("No answer")
        page.get_by_role("link", name="attic").click()
        expect(page.locator(".tile").first).to_contain_text("Belief now")
        assert len(line_named(page, "readings")["y"]) == 32
        page.go_back()
        expect(listed(page)).to_have_count(2)
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("#troubles")).to_be_hidden()


def test_plots_and_alerts_outlive_a_restart(visit, serve, tmp_path, eventually):
    settings = "feeds.tank.below = 10\nfeeds.missing.stale_after = 0.5"
    server = serve(settings, "--state", tmp_path)
    levels = [50, 51, 52, 2, 1, *range(50, 70)]
    server.post(*series("tank", levels, 3600))
    eventually(lambda: server.get("/alerts?alert=starved").json()["total"])
    page = visit(home(server))
    expect(page.locator(".spot h2")).to_have_text(["missingstarved"])
    server.stop()
    expect(page.locator("#status")).to_have_text("No answer")
    serve(settings.replace("0.5", "900"), "--state", tmp_path, listen=server.address)
    expect(page.locator("#status")).to_have_text("Live")
    page.reload()
    expect(page.locator(".spot h2")).to_have_text(["missingstarved"])
    page.locator("td").get_by_role("link", name="tank").click()
    assert line_named(page, "readings")["y"] == levels
    expect(page.locator(".entry.ended").filter(has_text="threshold")).to_have_count(1)


class Thermometer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.server.works else 503)
        self.end_headers()
        self.wfile.write(b'{"feed": "polled", "value": 21.5}')

    def log_message(self, *_):
        pass


def test_a_sources_outage_is_shown_on_its_own_feeds(visit, serve):
    with ThreadingHTTPServer(("127.0.0.1", 0), Thermometer) as endpoint:
        endpoint.works = True
        Thread(target=endpoint.serve_forever, daemon=True).start()
        server = serve(f'[poll.away]\nurl = "http://127.0.0.1:{endpoint.server_port}"\nevery = 0.5')
        server.post(*walks(["pushed"]))
        page = visit(home(server))
        expect(listed(page)).to_have_count(2)
        endpoint.works = False
        expect(page.locator("#troubles")).to_contain_text("poll.away is failing")
        affected = page.locator("td.name").filter(has_text="source down")
        expect(affected).to_contain_text(["polled"])
        expect(affected).to_have_count(1)
        affected.get_by_role("link").click()
        expect(page.locator("main .alert").first).to_contain_text("Its source, poll.away, is down")
        server.stop()
        endpoint.shutdown()


def test_it_tells_of_evictions_and_of_a_source_that_never_connected(visit, serve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        server = serve(f'max_feeds = 2\n[poll.away]\nurl = "{url}"')
        server.post(*walks(["hall/a", "hall/b"], gap=60))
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


def test_with_a_token_the_page_asks_for_it_and_names_stay_text(visit, serve):
    server = serve(token=TOKEN)
    server.post(*walks([*HOSTILE, *DISGUISED, *JOINED]), headers=SIGNED)
    for part in ("fleet", "feed?name=a", "alerts", "status"):
        assert server.get(f"/page/{part}").status == 401
    assert "unsafe" not in server.get("/").headers["Content-Security-Policy"]
    page = visit(home(server), 375)
    for token, answer in (("a-wrong-guess", "was refused"), (TOKEN, "11 feeds")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(answer)
    assert fits(page)
    open_each(page, {name: name for name in (*HOSTILE, *JOINED)} | DISGUISED)
    assert set(JOINED) < set(listed(page).all_text_contents())

    server.stop()
    expect(page.locator("#status")).to_have_text("No answer")
    serve(token=f"new-{TOKEN}", listen=server.address)
    expect(page.locator("main")).to_contain_text("That token was refused")
    expect(page.locator("main")).to_have_css("opacity", "1")
    expect(page.locator("#troubles")).to_be_hidden()
