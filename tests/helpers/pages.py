"""Readings for the page to show, and ways to look at it."""

import json
import time

import numpy as np
from playwright.sync_api import expect

TOKEN = "correct-horse-battery"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(2)</script><!--",
    '"><a href="javascript:alert(3)">',
    "../metrics?a=b&c#d+e %41",
    "__proto__",
    "$script ${policy} %{x}",
    "W" * 256,
]

expect.set_options(timeout=60_000)


def home(server):
    return f"http://{server.address}/"


def series(name, values, gap=60, end=None):
    end = time.time() if end is None else end
    return [
        {"feed": name, "time": end - gap * (len(values) - 1 - row), "value": value}
        for row, value in enumerate(np.asarray(values).tolist())
    ]


def walks(names, size=40, end=None, gap=3600):
    """By default so sparse that they do not go stale during a test."""
    random, end = np.random.default_rng(0), end or time.time()
    walked = {name: 100 + random.normal(size=size).cumsum() for name in names}
    return [each for name, values in walked.items() for each in series(name, values, gap, end)]


def written(path, readings):
    path.write_text("\n".join(map(json.dumps, readings)))
    return path


def plot_of(page, label="Readings and belief"):
    plot = page.get_by_role("img", name=label, exact=True)
    expect(plot.locator(".trace").first).to_be_attached()
    return plot


def plotted(page, label="Readings and belief"):
    return plot_of(page, label).evaluate("plot => plot.data")


def line_named(page, name):
    return next(trace for trace in plotted(page) if trace.get("name") == name)


def listed(page):
    return page.locator("td.name a")


def update(page):
    """As on a return to the tab, which spares the wait for the next one."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def fits(page):
    """Neither the page nor a table scrolls sideways."""
    boxes = "[document.documentElement, ...document.querySelectorAll('.list')]"
    return page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)")


def open_each(page, names):
    for name, shown in names.items():
        page.locator("td").get_by_role("link", name=shown, exact=True).click()
        expect(page.locator("h1")).to_have_text(shown)
        expect(page.locator(".plot .trace").first, name).to_be_attached()
        assert fits(page)
        assert page.locator("main img, main script, main a:not([href^='#'])").count() == 0
        page.go_back()
