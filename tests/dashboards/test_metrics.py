import re

import msgspec
import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stalewise.dashboards.metrics import BeliefCollector
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.settings import Settings
from stalewise.pipeline.steps import take_step
from stalewise.pipeline.views.view import View


class Exporter:
    def __init__(self, max_feeds=10, patterns=("*",), budget=1000, **settings):
        self.engine = Engine(msgspec.convert(settings | {"max_feeds": budget}, Settings))
        self.now, self.registry = 0.0, CollectorRegistry()
        self.random = np.random.default_rng(0)
        self.view, self.muted = View(self.engine), None
        self.collector = BeliefCollector(self.view, lambda: self.now, max_feeds, patterns)
        self.registry.register(self)

    def collect(self):
        return self.collector.collect(self.muted)

    def walk(self, name, size=50, unit=1.0):
        gaps = self.random.exponential(60, size)
        times, values = (
            self.now + gaps.cumsum(),
            (gaps**0.5 * self.random.normal(size=size)).cumsum(),
        )
        self.engine.ingest(Batch.of([name], [0] * size, times, unit * values))
        self.now = times[-1]
        return unit * values

    def say(self, name, *values, every=60.0):
        times = self.now + every * np.arange(1, len(values) + 1)
        self.engine.ingest(Batch.of([name], [0] * len(values), times, values))
        self.now = times[-1]

    def wait(self, seconds):
        self.engine.watch(self.now)
        self.now += seconds
        self.engine.watch(self.now)

    def alerts(self):
        [family] = [each for each in self.families() if each.name == "stalewise_alert"]
        return {(sample.labels["feed"], sample.labels["alert"]) for sample in family.samples}

    def value(self, name, **labels):
        return self.registry.get_sample_value(f"stalewise_{name}", labels)

    def families(self):
        return list(text_string_to_metric_families(generate_latest(self.registry).decode()))

    def feeds(self):
        samples = (sample for family in self.families() for sample in family.samples)
        return {sample.labels["feed"] for sample in samples if "feed" in sample.labels}


def test_every_outcome_is_there_from_the_start():
    exporter = Exporter()
    assert exporter.value("readings_total", outcome="missing") == 0
    exporter.engine.ingest(Batch.of(["a"], [0, 0, 0], [1, 2, 3], [1, np.nan, 2]))
    assert exporter.value("readings_total", outcome="missing") == 1
    assert exporter.value("readings_total", outcome="accepted") == 2


def test_beliefs_age_between_scrapes():
    exporter = Exporter()
    last = exporter.walk("a", 500)[-1]

    def width():
        low, high = (
            exporter.value("feed_belief_quantile", feed="a", level=p) for p in ("0.05", "0.95")
        )
        return high - low

    exporter.now += 1
    fresh = width()
    assert exporter.value("feed_held_value", feed="a") == last
    exporter.now += 86399
    assert exporter.value("feed_age_seconds", feed="a") == pytest.approx(86400)
    assert exporter.value("feed_held_value", feed="a") is None
    assert width() >= fresh > 0


def test_persistence_losses_are_the_changes_between_readings():
    exporter = Exporter()
    changes = np.diff(exporter.walk("a"))
    labels = {"feed": "a", "forecaster": "persistence"}
    assert exporter.value("feed_absolute_error_total", **labels) == pytest.approx(sum(abs(changes)))
    assert exporter.value("feed_squared_error_total", **labels) == pytest.approx(sum(changes**2))
    assert exporter.value("pit_bucket", le="+Inf") == pytest.approx(len(changes))


def test_fleet_losses_do_not_depend_on_a_feeds_unit():
    losses = []
    for unit in (1, 1024):
        exporter = Exporter()
        exporter.walk("a"), exporter.walk("b", unit=unit)
        losses.append(exporter.value("scaled_absolute_error_total", forecaster="model"))
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


def test_the_cap_is_stable_and_visible_and_totals_stay_complete():
    exporter = Exporter(max_feeds=2, patterns=["home/*"])
    for name in ("other", "home/m"):
        exporter.walk(name)
    assert exporter.feeds() == {"home/m"}
    for name in ("home/z", "home/a", "home/a"):
        exporter.walk(name)
        assert exporter.feeds() == {"home/m", "home/z"}
    assert (exporter.value("feeds"), exporter.value("feeds_omitted")) == (4, 2)
    assert exporter.value("forecasts_total") == 5 * 50 - 4


def test_evictions_lower_no_total_even_by_rounding_and_free_their_places():
    exporter, before = Exporter(max_feeds=2, patterns=["home/*"], budget=12), {}
    for turn in range(40):
        exporter.walk(f"f{turn % 30}" if turn % 3 else f"home/{turn}", 30 if turn < 12 else 1)
        if turn == 20:
            exporter.engine.retention.budget = 5
        for family in exporter.families():
            for name, labels, value, *_ in family.samples if family.type != "gauge" else ():
                assert value >= before.get((name, str(labels)), 0) or "feed" in labels, name
                before[name, str(labels)] = value
        at_home = {name for name in exporter.view.names if name.startswith("home/")}
        assert len(exporter.feeds() & at_home) == min(len(at_home), 2)
    evicted = [exporter.value("evictions_total", reason=why) for why in ("newcomer", "least_worth")]
    assert (sum(evicted) + exporter.value("feeds"), min(evicted) > 0) == (40, True)


def test_no_counter_ever_falls():
    exporter, before = Exporter(), {}
    for turn in range(60):
        exporter.walk(f"f{turn % 7}", 2)
        for family in exporter.families():
            for name, labels, value, *_ in family.samples if family.type != "gauge" else ():
                assert value >= before.get((name, str(labels)), 0), name
                before[name, str(labels)] = value
    assert before["stalewise_forecasts_total", "{}"] == 120 - 7


def test_an_alert_is_a_series_while_it_lasts_and_takes_a_quiet_feeds_place():
    exporter = Exporter(2, ["home/*"], feeds={"wallet*": {"below": 5}})
    for name in ("home/a", "home/b", "wallet"):
        exporter.say(name, 50)
    exporter.say("wallet", 1)
    assert exporter.value("alert", feed="wallet", alert="threshold") == 1
    assert exporter.feeds() == {"wallet", "home/a"}
    exporter.say("wallet", *range(500, 540))
    assert (exporter.alerts(), exporter.feeds()) == (set(), {"home/a", "home/b"})
    assert exporter.value("alerts", alert="threshold") == 0


def test_an_overflow_is_counted_and_only_a_graver_alert_takes_an_alerts_place():
    exporter = Exporter(2, feeds={"wallet*": {"below": 5}, "s*": {"hold": 60}})
    exporter.say("s0", 7), exporter.say("s1", 7, every=0), exporter.say("s2", 7, every=0)
    exporter.say("s0", 8, every=100)
    exporter.wait(50)
    assert exporter.alerts() == {("s1", "stale"), ("s2", "stale")}
    exporter.wait(5000)
    assert exporter.alerts() == {("s1", "stale"), ("s2", "stale")}
    assert [exporter.value(name, alert="stale") for name in ("alerts", "alerts_omitted")] == [3, 1]
    exporter.say("wallet", 1)
    assert exporter.alerts() == {("wallet", "threshold"), ("s1", "stale")}
    assert exporter.value("alerts_omitted", alert="stale") == 2
    assert exporter.value("alerts_omitted", alert="threshold") == 0


def test_roles_and_starved_names_alert_but_are_no_feeds():
    roles = {
        "stuck": {"feeds": {"pir": {}}, "kind": "unitary"},
        "deaf": {"feeds": {"typo": {}}},
    }
    exporter = Exporter(roles=roles, feeds={"only-off": {"rearm": True}})
    exporter.say("only-off", 0)
    exporter.wait(1000)
    exporter.say("pir", *[1] * 60)
    assert exporter.alerts() == {
        ("stuck", "saturated"),
        ("pir", "saturated"),
        *((name, "starved") for name in ("deaf", "typo", "only-off")),
    }
    z = [exporter.value("role_z", role=name) for name in ("stuck", "pir", "deaf")]
    assert z == pytest.approx([0.95, 0.95, 0])
    assert (exporter.value("feeds"), exporter.value("feeds_omitted")) == (2, 0)
    assert exporter.value("feed_last_value", feed="only-off") is None


def test_series_follow_their_feeds_when_slots_move():
    exporter = Exporter(max_feeds=2)
    for value, name in enumerate("abc", 5):
        exporter.say(name, value)
    assert exporter.feeds() == {"a", "b"}
    exporter.engine.fleet.remove({"a"})
    assert [exporter.value("feed_last_value", feed=name) for name in "abc"] == [None, 6, 7]


@pytest.fixture(scope="module")
def furnished():
    """An exporter with a sample of every metric."""
    holt = {"model": "time_series.HoltWinters", "parameters": {"alpha": 0.5}, "feeds": "jumps"}
    exporter = Exporter(
        feeds={"jumps": {"above": 50}},
        roles={"room": {"feeds": {"pir": {}}, "reference": "mat"}},
        challengers={"holt": holt},
    )
    gone = Batch.of(["hub/a/LWT", "hub/b/LWT"], [0, 1], [0, 0], [0, 0], [True, True])
    exporter.engine.causes.explain(exporter.engine.ingest(gone).alerts)
    exporter.engine.ingest(Batch.of(["shed/LWT"], [0], [0], [0], [True]))
    exporter.muted = lambda feed, _: feed == "shed/LWT"
    noise = exporter.random.normal(size=200)
    exporter.say("jumps", *(noise + np.repeat([0, 100], 100)))
    exporter.say("ramp", *(np.arange(200) + noise / 10))
    exporter.say("tank", *(500 - exporter.random.uniform(1, 2, 200).cumsum()))
    for state in [1, 0] * 10:
        exporter.say("pir", state), exporter.say("mat", state, state, every=1)
    return exporter


def test_explanations_tell_a_ramp_from_a_jump(furnished):
    assert furnished.value("feed_hypothesis_info", feed="ramp", hypothesis="rises") == 1
    assert furnished.value("feed_class_probability", feed="ramp", **{"class": "accumulator"}) > 0.9
    changed = furnished.value("feed_last_change_timestamp_seconds", feed="jumps")
    assert changed == pytest.approx(101 * 60, abs=180)


def test_a_challenger_is_scored_beside_both_forecasters_on_its_own_feeds(furnished):
    def errors(feed):
        return [
            furnished.value(
                "feed_challenger_absolute_error_total", feed=feed, challenger="holt", forecaster=who
            )
            for who in ("challenger", "model", "persistence")
        ]

    challenger, model, persistence = errors("jumps")
    standing = furnished.view.standings("jumps")["holt"]
    assert challenger / persistence == pytest.approx(standing["mae_ratio"])
    assert model / persistence == pytest.approx(standing["model_mae_ratio"])
    assert errors("ramp") == [None] * 3


def test_a_role_is_scored_beside_persistence(furnished):
    assert furnished.value("role_auc", role="room", forecaster="model") == 1
    assert furnished.value("role_brier", role="room", forecaster="model") < 0.01
    assert furnished.value("role_brier", role="room", forecaster="persistence") == 19 / 39


def test_the_reference_lists_every_metric_with_its_type_and_labels(checkout, furnished):
    exported = {
        (family.name + "_total" * (family.type == "counter"), family.type): set(
            family.samples[0].labels
        )
        for family in furnished.families()
    }
    page = (checkout / "docs/reference/metrics.md").read_text()
    rows = re.findall(r"^\| `(\w+)(?:\{(.*?)\})?` \| (\w+) \|", page, re.MULTILINE)
    assert {
        (name, kind): set(re.findall(r"\w+", labels)) for name, labels, kind in rows
    } == exported


def test_an_outage_stands_for_its_feeds_alerts_even_past_the_cap():
    exporter, names = Exporter(max_feeds=2), [f"boiler/probe{n}" for n in range(5)]
    times, values = np.repeat(60.0 * np.arange(100), 5), exporter.random.normal(size=500)
    engine, exporter.now = exporter.engine, 86400.0
    engine.ingest(Batch.of(names, np.tile(np.arange(5), 100), times, values))
    (cause,) = {each.cause for each in engine.causes.explain(engine.watch(exporter.now))}
    assert exporter.value("outage_feeds", cause=cause) == 5
    assert exporter.value("alerts_omitted", alert="stale") == 0
    assert len(exporter.alerts()) == 2
    for feed, alert in exporter.alerts():
        assert exporter.value("alert_cause_info", feed=feed, alert=alert, cause=cause) == 1


def test_an_outage_counts_only_the_feeds_that_are_not_muted():
    def silent():
        [family] = [each for each in exporter.families() if each.name == "stalewise_outage_feeds"]
        return [sample.value for sample in family.samples]

    exporter, names = Exporter(), [f"boiler/probe{n}" for n in range(5)]
    for step in range(40):
        exporter.engine.ingest(Batch.of(names, range(5), [60 * step] * 5, [step] * 5))
    exporter.now = 60_000
    exporter.engine.causes.explain(exporter.engine.watch(exporter.now))
    assert silent() == [5]
    exporter.muted = lambda feed, _: feed < "boiler/probe2"
    assert silent() == [3]
    exporter.muted = lambda *_: True
    assert (silent(), exporter.alerts()) == ([], set())


def test_alerts_are_muted_a_few_at_a_step_while_feeds_come_and_go(monkeypatch):
    def is_muted(feed, _):
        asked[-1] += 1
        return feed.startswith("quiet")

    monkeypatch.setattr("stalewise.dashboards.alert_index._ALERTS_IN_A_STEP", 5)
    exporter, asked = Exporter(100, feeds={"*": {"below": 5}}), [0]
    for name in [*(f"quiet{n}" for n in range(10)), *(f"loud{n}" for n in range(10))]:
        exporter.say(name, 1)
    steps = exporter.collector.collect_in_steps(is_muted)
    while not (result := take_step(steps)):
        asked.append(0)
        if len(asked) == 4:
            exporter.engine.fleet.remove({"quiet0"})  # another feed takes its slot
            exporter.say("quiet10", 1)
    feeds = {it.name: {each.labels.get("feed") for each in it.samples} for it in result[0]}
    assert feeds["stalewise_alert_muted"] == {f"quiet{n}" for n in range(1, 11)}
    assert feeds["stalewise_alert"] == {f"loud{n}" for n in range(10)}
    assert max(asked) <= 5 + 2
