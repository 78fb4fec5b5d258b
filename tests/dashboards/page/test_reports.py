"""The files that `--report` writes."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers.pages import (
    HOSTILE,
    line_named,
    listed,
    open_each,
    plotted,
    series,
    walks,
    written,
)

END = 1_700_000_000  # in a past year, as the page leaves out the present one


@pytest.fixture
def history(tmp_path):
    stuck = series(HOSTILE[1], [7] * 99, end=END + 99 * 60)
    return written(tmp_path / "history.jsonl", walks(HOSTILE, 60, END, gap=60) + stuck)


def test_a_replays_report_works_offline(visit, stalewise, history, tmp_path):
    report = tmp_path / "report.html"
    scores = json.loads(stalewise("replay", history, "--json", "--report", report).stdout)["scores"]
    assert str(tmp_path) not in report.read_text()
    page = visit(report.as_uri(), offline=True)
    expect(page.locator("#status")).to_have_text(
        "Report on history.jsonl, as of 15 Nov 2023, 00:52 CET"
    )
    expect(page.locator(".spot h2").first).to_contain_text(HOSTILE[1])
    assert plotted(page, "PIT histogram")[0]["y"] == pytest.approx(scores["uncertainty"]["pit"])
    open_each(page, {name: name for name in (HOSTILE[1], HOSTILE[4])})
    page.get_by_role("searchbox").fill(" PROTO ")
    expect(listed(page)).to_have_text(["__proto__"])
    page.get_by_role("link", name="Advice").click()
    expect(page.locator("h2")).to_have_text(["Poll next"])
    expect(page.locator("td.name").filter(has_text=HOSTILE[0])).to_have_count(1)


@pytest.mark.slow
def test_a_report_lists_the_alerts_that_the_terminal_counts(visit, stalewise, tmp_path):
    levels = 50 + np.random.default_rng(0).normal(size=60).cumsum()
    levels[[10, 11, 30, 31]] = 2
    history = written(tmp_path / "tank.jsonl", series("tank", levels, 3600, END))
    settings, report = tmp_path / "settings.toml", tmp_path / "report.html"
    settings.write_text("feeds.tank.below = 10")
    printed = stalewise("replay", history, "--config", settings, "--report", report).stdout
    assert "Alerts raised: 2 threshold." in printed
    page = visit(report.as_uri())
    expect(page.locator("h1")).to_have_text("Nothing needed attention at the end")
    expect(page.locator(".lately .entry")).to_have_count(2)
    page.get_by_role("link", name="2 alerts ended").click()
    expect(page.locator(".entry time").last).to_contain_text("12 Nov 2023, 22:13 to 13 Nov")
    expect(page.locator("[data-action]")).to_have_count(0)


@pytest.mark.slow
def test_the_terminals_worst_feeds_lead_their_column_and_every_row_opens(
    visit, stalewise, tmp_path
):
    names = [f"feed-{number:04}" for number in range(2100)]
    silent = walks(names[:200], end=END - 30 * 86400)  # their alerts put them first
    history = written(tmp_path / "many.jsonl", silent + walks(names[200:], end=END))
    printed = stalewise("replay", history, "--report", tmp_path / "report.html").stdout
    worst = re.findall(r"^feed-\d+", printed, re.MULTILINE)[4:8][::-1]
    address = (tmp_path / "report.html").as_uri()
    page = visit(address)
    page.get_by_role("button", name="Uncertainty").click()
    expect(listed(page).first).to_have_text(worst[0])
    assert listed(page).all_text_contents()[:4] == worst
    listed(page).nth(3).click()
    assert len(plotted(page)[2]["x"]) > 10  # the belief
    expect(page.locator("main")).to_contain_text("What is known")

    page.goto(f"{address}#first=1000")
    listed(page).last.click()
    expect(page.locator(".lead")).to_contain_text("only its last few readings")
    assert len(line_named(page, "readings")["y"]) == 32
    held = page.evaluate("JSON.parse(document.getElementById('saved').textContent).fleet.rows")
    page.goto(f"{address}#feed={min(set(names) - {row['name'] for row in held})}")
    expect(page.locator(".lead")).to_contain_text("This report holds 2,000 of 2,100 feeds")


@pytest.mark.slow
def test_a_sweeps_report_plots_what_its_json_says(visit, stalewise, history, tmp_path):
    report = tmp_path / "report.html"
    swept = json.loads(stalewise("sweep", history, "--json", "--report", report).stdout)
    page = visit(report.as_uri(), offline=True)
    expect(page.locator("#status")).to_have_text("Report on history.jsonl")
    for sweep in (swept["pooled"], swept["feeds"][HOSTILE[1]]):
        errors = [rate["value_rmse"] for rate in sweep["rates"]]
        assert plotted(page, "Value RMSE by rate")[0]["y"] == errors
        if sweep is swept["pooled"]:
            page.get_by_role("link", name=HOSTILE[1]).click()
            expect(page.locator("h1")).to_have_text(HOSTILE[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kept", "counsel", "answer", "reason"),
    [
        (0.5, "Let the last reading fade, by half every", "Yes", "more than luck would give"),
        (0.98, "Keep the last reading as it is", "Hardly", "not luck, but too little to matter"),
    ],
)
def test_a_sweeps_verdict_is_plain(visit, stalewise, tmp_path, kept, counsel, answer, reason):
    values = [0.0]
    for step in np.random.default_rng(0).normal(0, 0.03, 20_000):
        values.append(kept * values[-1] + step)
    history = written(tmp_path / "history.jsonl", series("reverting", values, end=END))
    stalewise("sweep", history, "--report", tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    expect(page.locator(".counsel")).to_contain_text(counsel)
    expect(page.locator(".tile .figure")).to_have_text([answer, "Cannot tell"])
    expect(page.locator(".tile").first).to_contain_text(reason)
    assert "standard errors" not in page.locator("main").inner_text()


@pytest.mark.parametrize("verb", ["replay", "sweep"])
def test_a_report_never_overwrites_its_input(stalewise, history, verb):
    before = history.read_bytes()
    assert "is an input" in stalewise(verb, history, "--report", history, status=1).stderr
    assert history.read_bytes() == before
