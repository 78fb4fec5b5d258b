"""A tour of the page and a report in Firefox, in New York. Playwright cannot drive Debian's."""

import os
import socket
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.helpers.pages import HOSTILE, SIGNED, TOKEN, home, series, walks, written

pytestmark = pytest.mark.slow

ZONE = "America/New_York"
_NO_CALLING_HOME = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    # Whatever is left goes to a proxy that is not there. Loopback is never proxied.
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
}
_NOTE_FAULTS = """
    window.faults = [];
    for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
        addEventListener(kind, (it) => faults.push(`${it.message ?? it.reason ?? it.blockedURI}`));
"""


class Tab:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script
        self.until = WebDriverWait(driver, 60, 0.1, [StaleElementReferenceException]).until

    def open(self, url):
        self.driver.get(url)
        self.run(_NOTE_FAULTS)

    def find(self, selector, text=""):
        def found(driver):
            elements = driver.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in elements if text in each.text), None)

        return self.until(found, f"no {selector} with {text!r}")

    def click(self, selector, text=""):
        self.until(lambda _: self.find(selector, text).click() or True)

    def readings(self):
        self.find(".plot.large .trace")
        plot = "document.querySelector('.plot.large')"
        return self.run(f"return {plot}.data.find((each) => each.name === 'readings')")


@pytest.fixture(scope="module")
def tab(program):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program("firefox-esr"), True
    options.add_argument("--headless")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ports = {f"network.proxy.{kind}_port": deaf.getsockname()[1] for kind in ("http", "ssl")}
        for name, value in (_NO_CALLING_HOME | ports).items():
            options.set_preference(name, value)
        # Given the driver's path, Selenium downloads nothing.
        service = webdriver.FirefoxService(program("geckodriver"), env=os.environ | {"TZ": ZONE})
        with webdriver.Firefox(options, service) as driver:
            driver.set_window_size(1280, 800)
            yield Tab(driver)


@pytest.mark.parametrize("way", ["direct", "behind TLS"])
def test_an_operator_finds_a_feed_and_deals_with_its_alert(tab, serve, behind_tls, way):
    server, end = serve("feeds.tank.below = 10", token=TOKEN), time.time()
    sensors = [f"sensor/{number}" for number in range(30)]
    server.post(*walks(sensors), *series("tank", [50, 30, 2], 3600, end), headers=SIGNED)
    tab.open(home(server) if way == "direct" else behind_tls(server))
    tab.find("[type=password]").send_keys(TOKEN, Keys.ENTER)
    tab.find("h1", "1 needs attention")
    tab.find(".spot .trace")

    tab.find("[type=search]").send_keys("sensor ")
    tab.until(lambda driver: len(driver.find_elements(By.CSS_SELECTOR, "td.name")) == 30)
    tab.run("document.querySelector('.fleet tbody tr:last-child').scrollIntoView()")
    position = tab.run("return scrollY")
    tab.click(".fleet tbody tr:last-child a")
    tab.find("h1", "sensor/")
    assert tab.run("return faults") == []
    tab.driver.refresh()
    tab.run(_NOTE_FAULTS)
    tab.driver.back()
    tab.until(lambda _: tab.run("return scrollY") == pytest.approx(position, abs=2))
    assert position > 500 and tab.find("[type=search]").get_property("value") == "sensor "

    tab.click(".spot a", "tank")
    local = datetime.fromtimestamp(end, ZoneInfo(ZONE))
    assert f"{local:%H:%M:%S}" in tab.readings()["hovertext"][-1]
    for verb, outcome in (("Acknowledge", "Acknowledged"), ("Silence", "tank is silenced")):
        tab.click("main button", verb)
        tab.click("dialog button", verb)
        tab.find("#outcome", outcome)
    [alert] = server.get("/alerts?alert=threshold", SIGNED).json()["alerts"]
    assert alert["acknowledged"] and alert["silenced"]
    tab.click("nav a", "Alerts")
    tab.find(".silences .entry", "tank")
    tab.click(".history a", "tank")
    tab.click("main button", "Forget")
    tab.click("dialog button", "Forget")
    tab.find("#outcome", "tank is forgotten")
    assert server.get("/feeds/tank", SIGNED).status == 404
    tab.click("nav a", "Advice")
    tab.find("h2", "Poll next")
    server.stop()
    tab.find("#troubles", "does not answer")
    assert tab.run("return faults") == []


def test_reports_open_from_a_file(tab, stalewise, tmp_path):
    history = written(tmp_path / "history.jsonl", walks(HOSTILE, end=1_700_000_000))
    for verb in ("replay", "sweep"):
        stalewise(verb, history, "--report", tmp_path / f"{verb}.html")
    tab.open((tmp_path / "replay.html").as_uri())
    tab.find("#status", "Report on history.jsonl, as of 14 Nov 2023, 17:13")
    tab.click("td a", HOSTILE[0])
    assert len(tab.readings()["y"]) == 40
    assert tab.run("return faults") == []
    tab.open((tmp_path / "sweep.html").as_uri())
    tab.find(".counsel", "last reading")
    tab.find(".plot .trace")
