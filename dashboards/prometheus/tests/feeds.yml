rule_files:
  - ../rules/recording.yml
  - ../rules/feeds.yml
group_eval_order: [stalewise-recording, stalewise-feeds]
tests:
  - name: each alert fires at once, for its own feed
    interval: 1m
    input_series:
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="threshold/1", alert="threshold"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="saturated/1", alert="saturated"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="inverted/1", alert="inverted"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="frozen/1", alert="frozen"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="stale/1", alert="stale"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="miscalibrated/1", alert="miscalibrated"}'
        values: 1x2 stale
      - series: 'stalewise_alert{job="stalewise", instance="a", feed="unskilled/1", alert="unskilled"}'
        values: 1x2 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: StalewiseThreshold
        exp_alerts:
          - exp_labels: {job: stalewise, feed: threshold/1, alert: threshold, severity: critical}
            exp_annotations:
              summary: threshold/1 is probably past its declared limit
              description: Take a fresh reading, or act on it.
              runbook: docs/how-to/runbook.md#stalewisethreshold
      - eval_time: 1m
        alertname: StalewiseSaturated
        exp_alerts:
          - exp_labels: {job: stalewise, feed: saturated/1, alert: saturated, severity: warning}
            exp_annotations:
              summary: saturated/1 is pinned at a pole
              description: Check its detectors. If they only ever say one thing, make the role dissipative.
              runbook: docs/how-to/runbook.md#stalewisesaturated
      - eval_time: 1m
        alertname: StalewiseInverted
        exp_alerts:
          - exp_labels: {job: stalewise, feed: inverted/1, alert: inverted, severity: warning}
            exp_annotations:
              summary: inverted/1 runs against its reference, or its score rests on ripples
              description: Check the polarity of its feeds, and distrust its score.
              runbook: docs/how-to/runbook.md#stalewiseinverted
      - eval_time: 1m
        alertname: StalewiseFrozen
        exp_alerts:
          - exp_labels: {job: stalewise, feed: frozen/1, alert: frozen, severity: warning}
            exp_annotations:
              summary: frozen/1 keeps sending one value
              description: Check the sensor, and whether something on the way serves a cached value.
              runbook: docs/how-to/runbook.md#stalewisefrozen
      - eval_time: 1m
        alertname: StalewiseStale
        exp_alerts:
          - exp_labels: {job: stalewise, feed: stale/1, alert: stale, severity: warning}
            exp_annotations:
              summary: stale/1 has been silent for longer than its history allows
              description: Check its power, link and source.
              runbook: docs/how-to/runbook.md#stalewisestale
      - eval_time: 1m
        alertname: StalewiseMiscalibrated
        exp_alerts:
          - exp_labels: {job: stalewise, feed: miscalibrated/1, alert: miscalibrated, severity: info}
            exp_annotations:
              summary: The intervals of miscalibrated/1 have stopped keeping their promise
              description: Look for a change in the feed, or a wrong declaration.
              runbook: docs/how-to/runbook.md#stalewisemiscalibrated
      - eval_time: 1m
        alertname: StalewiseUnskilled
        exp_alerts:
          - exp_labels: {job: stalewise, feed: unskilled/1, alert: unskilled, severity: info}
            exp_annotations:
              summary: The belief about unskilled/1 is losing to persistence
              description: Prefer the last value, and look for a change in the feed or a wrong declaration.
              runbook: docs/how-to/runbook.md#stalewiseunskilled
      - eval_time: 4m
        alertname: StalewiseSaturated
        exp_alerts: []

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
