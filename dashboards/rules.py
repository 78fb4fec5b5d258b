"""Print Prometheus's rule for each alert in the table. `make dashboards` runs this."""

from __future__ import annotations

import json

from ..pipeline.alerts.alert import Alert
from ..pipeline.alerts.table import ALERTS, SILENCES

_HEAD = """\
# Made by `make dashboards` from pipeline/alerts/table.py. Do not edit.
groups:
  - name: stalewise-feeds
    rules:
      - alert: StalewiseAlertsOverflow
        expr: |
          sum by (job, alert) (stalewise_alerts_omitted{alert!="starved"}) > 0
            or min by (job, alert) (stalewise_alerts_omitted{alert="starved"}) > 0
        labels:
          severity: critical
        annotations:
          summary: '{{ $value }} more {{ $labels.alert }} alerts do not fit under the cap on series'
          description: They notify nobody. See them on the built-in page, or raise max_metric_feeds.
          runbook: docs/how-to/runbook.md#stalewisealertsoverflow
      - alert: StalewiseOutage
        expr: sum by (job, cause) (stalewise_outage_feeds) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with printf "stalewise_outage_info{cause='%s'}" $labels.cause | query }}
            {{- . | first | label "summary" }}{{ end }}
          description: '{{ $value }} of its feeds are still silent. The built-in page lists them.'
          runbook: docs/how-to/runbook.md#stalewiseoutage
"""


def rule_name(alert: Alert) -> str:
    return f"Stalewise{alert.label.title().replace('_', '')}"


def _condition(alert: Alert) -> str:
    which = f'{{alert="{alert.label}"}}'
    if not alert.mask & SILENCES:
        return f"job_feed_alert:stalewise_alert:active{which}"
    # A recorded series would outlast its cause's by one evaluation, and fire.
    alone = f"stalewise_alert{which} unless ignoring (cause) stalewise_alert_cause_info"
    return f"max by (job, feed, alert) ({alone})"


def _rule(alert: Alert) -> str:
    return f"""\
      - alert: {rule_name(alert)}
        expr: {_condition(alert)}
        for: {alert.wait}
        labels:
          severity: {alert.severity}
        annotations:
          summary: {json.dumps(alert.summary.format(feed="{{ $labels.feed }}"))}
          description: {json.dumps(alert.remedy)}
          runbook: docs/how-to/runbook.md#{rule_name(alert).lower()}
"""


def feed_rules() -> str:
    return _HEAD + "".join(map(_rule, ALERTS))


if __name__ == "__main__":
    print(feed_rules(), end="")
