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
