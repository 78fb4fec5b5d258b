rule_files:
  - ../rules/recording.yml
  - ../rules/feeds.yml
group_eval_order: [stalewise-recording, stalewise-feeds]
tests:
  - name: a feed that moves to another worker stays one alert
    interval: 1m
    input_series:
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="hall", alert="stale"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="b", feed="hall", alert="stale"}'
        values: _ _ 1x5
    alert_rule_test:
      - eval_time: 2m
        alertname: StalewiseStale
        exp_alerts:
          - exp_labels: {job: stalewise, feed: hall, alert: stale, severity: warning}
            exp_annotations:
              summary: hall has been silent for longer than its history allows
              description: Check its power, link and source.
              runbook: docs/how-to/runbook.md#stalewisestale

  - name: a gateway's outage is one alert, and its feeds raise none of their own
    interval: 1m
    input_series:
      - series: 'stalewise_outage_feeds{job="stalewise", instance="a", cause="0badcafe"}'
        values: 5 200x3
      - series: 'stalewise_outage_info{job="stalewise", instance="a", cause="0badcafe", summary="200 feeds of 40 devices fell silent"}'
        values: 1x4
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="hall", alert="stale"}'
        values: 1x4
      - series: 'stalewise_alert_cause_info{job="stalewise", instance="a", feed="hall", alert="stale", cause="0badcafe"}'
        values: 1x4
    alert_rule_test:
      - eval_time: 2m
        alertname: StalewiseStale
        exp_alerts: []
      - eval_time: 2m
        alertname: StalewiseOutage
        exp_alerts:
          - exp_labels: {job: stalewise, cause: 0badcafe, severity: warning}
            exp_annotations:
              summary: 200 feeds of 40 devices fell silent
              description: 200 of its feeds are still silent. The built-in page lists them.
              runbook: docs/how-to/runbook.md#stalewiseoutage

  - name: a feed is starved only if no worker has heard it
    interval: 1m
    input_series:
      - series: 'stalewise_feeds{job="stalewise", instance="a"}'
        values: 3x10
      - series: 'stalewise_feeds{job="stalewise", instance="b"}'
        values: 4x10
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="heard-at-b", alert="starved"}'
        values: 1x10
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="typo", alert="starved"}'
        values: 1x10
      - series: 'stalewise_alert{job="stalewise", instance="b", feed="typo", alert="starved"}'
        values: 1x10
    alert_rule_test:
      - eval_time: 2m
        alertname: StalewiseStarved
        exp_alerts: []
      - eval_time: 8m
        alertname: StalewiseStarved
        exp_alerts:
          - exp_labels: {job: stalewise, feed: typo, alert: starved, severity: warning}
            exp_annotations:
              summary: typo is declared, and no worker has heard it
              description: Check the spelling of the name, and the source that should carry it.
              runbook: docs/how-to/runbook.md#stalewisestarved

  - name: the overflow adds up over workers, but for what another worker may have heard
    interval: 1m
    input_series:
      - series: 'stalewise_alerts_omitted{job="stalewise", instance="a", alert="stale"}'
        values: 0 0 30
      - series: 'stalewise_alerts_omitted{job="stalewise", instance="b", alert="stale"}'
        values: 0 0 12
      - series: 'stalewise_alerts_omitted{job="stalewise", instance="a", alert="starved"}'
        values: 9 9 9
      - series: 'stalewise_alerts_omitted{job="stalewise", instance="b", alert="starved"}'
        values: 0 0 0
    alert_rule_test:
      - eval_time: 1m
        alertname: StalewiseAlertsOverflow
        exp_alerts: []
      - eval_time: 2m
        alertname: StalewiseAlertsOverflow
        exp_alerts:
          - exp_labels: {job: stalewise, alert: stale, severity: critical}
            exp_annotations:
              summary: 42 more stale alerts do not fit under the cap on series
              description: They notify nobody. See them on the built-in page, or raise max_metric_feeds.
              runbook: docs/how-to/runbook.md#stalewisealertsoverflow
