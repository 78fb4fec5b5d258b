"""The three dashboards: the fleet, one feed, and the pipeline."""

from __future__ import annotations

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue, Panel

from ...pipeline.alerts.alert import Severity
from ...pipeline.alerts.table import ALERTS
from ...scoring.scores import GAP_LABELS
from ...scoring.tally import PIT_BINS
from .panels import board, choice, feed_list, figure, lines, shares, words

_JOB = 'job="$job"'
# Grafana's own escaping leaves double quotes as they are. A raw string needs none but a pattern's.
_FEED = _JOB + ", feed=~`${feed:regex}`"
_FITS_A_RAW_STRING = "/^[^`]*$/"
_ACTIVE = "job_feed_alert:stalewise_alert:active"
_FORECASTERS = ("model", "persistence")
_RATIO = "Against persistence (below 1 is better)"


def fleet() -> Dashboard:
    value = f"job:stalewise_absolute_error:ratio_rate1h{{{_JOB}}}"
    uncertainty = f"job:stalewise_pinball_loss:ratio_rate1h{{{_JOB}}}"
    covered = "job_forecaster:stalewise_covered:ratio_rate1h"

    def gained(metric: str, labels: str) -> str:
        return f"sum(increase(stalewise_{metric}{{{_JOB}, {labels}}}[$__range]))"

    def below(tenth: int) -> str:
        return gained("pit_bucket", f'le="{tenth / PIT_BINS}"') if tenth else "0"

    everything = gained("pit_bucket", 'le="+Inf"')
    pit = {
        str(tenth): f"({below(tenth)} - {below(tenth - 1)}) / {everything}"
        for tenth in range(1, PIT_BINS + 1)
    }

    def coverage(gap: str) -> str:
        held, made = (
            gained(f"gap_{name}_total", f'gap="{gap}"') for name in ("covered", "forecasts")
        )
        return f'label_replace({held} / ({made} > 0), "gap", "{gap}", "", "")'

    by_gap = " or ".join(map(coverage, GAP_LABELS))  # in order of length, not of name
    aucs = f"max by (role, forecaster) (stalewise_role_auc{{{_JOB}}})"
    worst = f"sort_desc(topk(10, {_skill('pinball_loss', _JOB, '$__range')}))"
    notices = "|".join(alert.label for alert in ALERTS if alert.severity == Severity.NOTICE)
    faults = f'{_ACTIVE}{{{_JOB}, alert!~"{notices}"}}'
    return _with(
        board("fleet", "fleet"),
        figure("Alerts", f"count({faults}) or vector(0)", bad_from=1),
        figure("Feeds", f"sum(stalewise_feeds{{{_JOB}}})"),
        figure("Feeds with no series", f"sum(stalewise_feeds_omitted{{{_JOB}}})"),
        figure("Value: MAE ratio", value, bad_from=1),
        figure("Uncertainty: pinball ratio", uncertainty, bad_from=1),
        figure("90% interval holds", f'{covered}{{{_JOB}, forecaster="model"}}', "percentunit"),
        feed_list("Active alerts", f"max by (feed, alert) ({_ACTIVE}{{{_JOB}}})"),
        feed_list("Worst against persistence", worst, "pinball ratio"),
        lines("Alerts", {"{{alert}}": f"count by (alert) ({_ACTIVE}{{{_JOB}}})"}),
        lines(_RATIO, {"value": value, "uncertainty": uncertainty}),
        lines("90% interval holds", {"{{forecaster}}": f"{covered}{{{_JOB}}}"}, "percentunit"),
        shares("PIT histogram, by tenth (flat is right)", pit),
        shares("90% interval holds, by gaps of up to", {"{{gap}}": by_gap}),
        *_outlook_scores("", _JOB),
        lines("Roles: z", {"{{role}}": f"max by (role) (stalewise_role_z{{{_JOB}}})"}, span=12),
        lines("Roles: AUC", {"{{role}}, {{forecaster}}": aucs}, span=12),
    )


def feed() -> Dashboard:
    def now(metric: str, by: str = "feed", labels: str = "") -> str:
        return f"max by ({by}) (stalewise_feed_{metric}{{{_FEED}{labels}}})"

    def each_forecast(metric: str) -> dict[str, str]:
        forecasts = f"sum(rate(stalewise_feed_forecasts_total{{{_FEED}}}[1h]))"
        summed = f"sum by (forecaster) (rate(stalewise_feed_{metric}_total{{{_FEED}}}[1h]))"
        return {"{{forecaster}}": f"{summed} / on () group_left () ({forecasts} > 0)"}

    levels = {"95%": 0.95, "median": 0.5, "5%": 0.05}
    band = {name: now("belief_quantile", labels=f', level="{p}"') for name, p in levels.items()}
    belief = lines("Last reading and belief", band | {"last reading": now("last_value")}, span=24)
    edge = [DynamicConfigValue("custom.lineWidth", 0), _colour("blue")]
    filled = [
        DynamicConfigValue("custom.fillBelowTo", "5%"),
        DynamicConfigValue("custom.fillOpacity", 25),
    ]
    stepped = [DynamicConfigValue("custom.lineInterpolation", "stepAfter"), _colour("orange")]
    belief.height(11).override_by_name("95%", edge + filled).override_by_name("5%", edge)
    belief.override_by_name("median", [_colour("blue")]).override_by_name("last reading", stepped)
    skill = {
        "value": _skill("absolute_error", _FEED, "1h"),
        "uncertainty": _skill("pinball_loss", _FEED, "1h"),
    }
    # A healthy feed has no series of alerts, and gets a line at zero.
    alerts = (
        f"max by (alert) ({_ACTIVE}{{{_FEED}}})"
        ' or on () label_replace(vector(0), "alert", "none", "", "")'
    )
    feeds = choice("feed", f"stalewise_feed_readings_total{{{_JOB}}}").regex(_FITS_A_RAW_STRING)
    return _with(
        board("feed", "one feed").with_variable(feeds),
        words("Alerts", "alert", alerts),
        figure("Last reading", now("last_value"), "none"),
        figure("Age", now("age_seconds"), "s"),
        figure("Readings", now("readings_total")),
        words("Leading hypothesis", "hypothesis", now("hypothesis_info", "hypothesis")),
        figure("Confidence half-life", now("confidence_half_life_seconds"), "s"),
        belief,
        lines(_RATIO, skill),
        lines("90% interval holds", each_forecast("covered"), "percentunit"),
        lines("Width of the 90% interval", each_forecast("interval_width")),
        *_outlook_scores("feed_", _FEED),
        lines("Class", {"{{class}}": now("class_probability", "class")}, "percentunit"),
        lines("Surprise, in bits", {"last reading": now("surprise")}),
        lines("Alerts", {"{{alert}}": alerts}),
    )


def pipeline() -> Dashboard:
    def of(metric: str) -> str:
        return f"{metric}{{{_JOB}}}"

    def rate(metric: str) -> str:
        return f"rate({of(metric)}[$__rate_interval])"

    outcomes, source = "job_outcome:stalewise_readings:rate5m", "{{source}} at {{instance}}"
    dropped = f'{outcomes}{{{_JOB}, outcome!="accepted"}}'
    checkpoint_age = f"time() - {of('stalewise_checkpoint_timestamp_seconds')}"
    lag, worker = of("stalewise_clock_lag_seconds"), "{{instance}}"
    used = f"{of('stalewise_feeds')} / {of('stalewise_max_feeds')}"
    evictions = {
        "{{reason}}": f"sum by (reason) ({rate('stalewise_evictions_total')})",
        "returns": f"sum({rate('stalewise_eviction_returns_total')})",
    }
    return _with(
        board("pipeline", "pipeline"),
        figure("Workers down", f"sum(1 - {of('up')})", bad_from=1),
        figure("Sources down", f"sum(1 - {of('stalewise_source_up')})", bad_from=1),
        figure("Accepted a second", f'{outcomes}{{{_JOB}, outcome="accepted"}}'),
        figure("Dropped a second", f"sum({dropped})"),
        figure("Behind by", f"max({lag})", "s", bad_from=300),
        figure("Oldest checkpoint", f"max({checkpoint_age})", "s", bad_from=900),
        lines("Messages a second", {source: rate("stalewise_source_messages_total")}),
        lines("Drops a second", {"{{outcome}}": dropped}),
        lines("Dead letters a second", {source: rate("stalewise_source_dead_letters_total")}),
        lines("Sources up", {source: of("stalewise_source_up")}),
        lines("Kafka records to read", {source: of("stalewise_source_lag_records")}),
        lines("Behind the wall clock", {worker: lag}, "s"),
        lines("Checkpoint age", {worker: checkpoint_age}, "s"),
        lines("Journal", {worker: of("stalewise_journal_bytes")}, "bytes"),
        lines("Kafka partitions", {worker: of("stalewise_partitions")}),
        lines("Budget of feeds in use", {worker: used}, "percentunit"),
        lines("Evictions a second", evictions),
        lines("Loss from returns a second", {worker: rate("stalewise_eviction_loss_total")}),
        lines("Processor", {worker: rate("process_cpu_seconds_total")}, "percentunit", 12),
        lines("Memory", {worker: of("process_resident_memory_bytes")}, "bytes", 12),
    )


def _skill(loss: str, labels: str, window: str) -> str:
    losses = f"stalewise_feed_{loss}_total"
    ours, theirs = (
        f'sum by (feed) (rate({losses}{{{labels}, forecaster="{who}"}}[{window}]))'
        for who in _FORECASTERS
    )
    return f"{ours} / ({theirs} > 0)"


def _outlook_scores(prefix: str, labels: str) -> list[Builder[Panel]]:
    """Over all time, since a range may hold no outlook of a week."""

    def summed(metric: str, more: str = "") -> str:
        return f"sum by (age) (stalewise_{prefix}{metric}_total{{{labels}{more}}})"

    ours, theirs = (summed("outlook_loss", f', forecaster="{who}"') for who in _FORECASTERS)
    covered = f"{summed('outlook_covered')} / ({summed('outlooks')} > 0)"
    return [
        lines(f"Outlook: {_RATIO.lower()}", {"{{age}}": f"{ours} / ({theirs} > 0)"}, span=12),
        lines("Outlook: 90% interval holds", {"{{age}}": covered}, "percentunit", 12),
    ]


def _colour(name: str) -> DynamicConfigValue:
    return DynamicConfigValue("color", {"mode": "fixed", "fixedColor": name})


def _with(dashboard: Dashboard, *panels: Builder[Panel]) -> Dashboard:
    for panel in panels:
        dashboard.with_panel(panel)
    return dashboard
