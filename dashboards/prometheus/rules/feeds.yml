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
      - alert: StalewiseOutflow
        expr: job_feed_alert:stalewise_alert:active{alert="outflow"}
        for: 0s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.feed }} had an outflow that is out of character"
          description: "Check who made the transfer, and secure the keys if nobody knows."
          runbook: docs/how-to/runbook.md#stalewiseoutflow
      - alert: StalewiseThreshold
        expr: job_feed_alert:stalewise_alert:active{alert="threshold"}
        for: 0s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.feed }} is probably past its declared limit"
          description: "Take a fresh reading, or act on it."
          runbook: docs/how-to/runbook.md#stalewisethreshold
      - alert: StalewiseOffline
        expr: max by (job, feed, alert) (stalewise_alert{alert="offline"} unless ignoring (cause) stalewise_alert_cause_info)
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} says that its device is offline"
          description: "Check the device's power, battery and link."
          runbook: docs/how-to/runbook.md#stalewiseoffline
      - alert: StalewiseShortfall
        expr: job_feed_alert:stalewise_alert:active{alert="shortfall"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} holds far less than usual after a top-up"
          description: "Check whether the top-up fell short, or money left between two readings."
          runbook: docs/how-to/runbook.md#stalewiseshortfall
      - alert: StalewiseBurn
        expr: job_feed_alert:stalewise_alert:active{alert="burn"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} is spending far faster than usual"
          description: "Look for a runaway job, a leak or a rise in fees."
          runbook: docs/how-to/runbook.md#stalewiseburn
      - alert: StalewiseApproaching
        expr: job_feed_alert:stalewise_alert:active{alert="approaching"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} will probably reach its limit soon"
          description: "Top it up, or slow what moves it."
          runbook: docs/how-to/runbook.md#stalewiseapproaching
      - alert: StalewiseSaturated
        expr: job_feed_alert:stalewise_alert:active{alert="saturated"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} is pinned at a pole"
          description: "Check its detectors. If they only ever say one thing, make the role dissipative."
          runbook: docs/how-to/runbook.md#stalewisesaturated
      - alert: StalewiseInverted
        expr: job_feed_alert:stalewise_alert:active{alert="inverted"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} runs against its reference, or its score rests on ripples"
          description: "Check the polarity of its feeds, and distrust its score."
          runbook: docs/how-to/runbook.md#stalewiseinverted
      - alert: StalewiseFrozen
        expr: job_feed_alert:stalewise_alert:active{alert="frozen"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} keeps sending one value"
          description: "Check the sensor, and whether something on the way is serving a cached value."
          runbook: docs/how-to/runbook.md#stalewisefrozen
      - alert: StalewiseJumped
        expr: job_feed_alert:stalewise_alert:active{alert="jumped"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} has jumped outside all that it has shown"
          description: "If nothing happened there, check its wiring, its unit and its calibration."
          runbook: docs/how-to/runbook.md#stalewisejumped
      - alert: StalewiseStale
        expr: max by (job, feed, alert) (stalewise_alert{alert="stale"} unless ignoring (cause) stalewise_alert_cause_info)
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} has been silent for longer than its history allows"
          description: "Check its power, link and source."
          runbook: docs/how-to/runbook.md#stalewisestale
      - alert: StalewiseStarved
        expr: job_feed_alert:stalewise_alert:active{alert="starved"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} is declared, and no worker has heard it"
          description: "Check the spelling of the name, and the source that should carry it."
          runbook: docs/how-to/runbook.md#stalewisestarved
      - alert: StalewiseUnavailable
        expr: job_feed_alert:stalewise_alert:active{alert="unavailable"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} reports, but has never had a usable value"
          description: "Check that the sensor is connected, and any min or max that is declared for it."
          runbook: docs/how-to/runbook.md#stalewiseunavailable
      - alert: StalewiseParted
        expr: job_feed_alert:stalewise_alert:active{alert="parted"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} no longer agrees with its group"
          description: "Check its calibration and its placing. The group has stopped leaning on it."
          runbook: docs/how-to/runbook.md#stalewiseparted
      - alert: StalewiseDrifted
        expr: job_feed_alert:stalewise_alert:active{alert="drifted"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} has drifted from its usual level"
          description: "Compare it with another instrument, and recalibrate it if they differ."
          runbook: docs/how-to/runbook.md#stalewisedrifted
      - alert: StalewiseNoisy
        expr: job_feed_alert:stalewise_alert:active{alert="noisy"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} is far noisier than it used to be"
          description: "Look for a loose contact, a weak supply or interference."
          runbook: docs/how-to/runbook.md#stalewisenoisy
      - alert: StalewiseLossy
        expr: job_feed_alert:stalewise_alert:active{alert="lossy"}
        for: 0s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feed }} sends far fewer readings than it used to"
          description: "Check its signal and battery, and whether its reporting interval was changed."
          runbook: docs/how-to/runbook.md#stalewiselossy
      - alert: StalewiseMiscalibrated
        expr: job_feed_alert:stalewise_alert:active{alert="miscalibrated"}
        for: 0s
        labels:
          severity: info
        annotations:
          summary: "The intervals of {{ $labels.feed }} have stopped keeping their promise"
          description: "Look for a change in the feed, or a wrong declaration."
          runbook: docs/how-to/runbook.md#stalewisemiscalibrated
      - alert: StalewiseUnskilled
        expr: job_feed_alert:stalewise_alert:active{alert="unskilled"}
        for: 0s
        labels:
          severity: info
        annotations:
          summary: "The belief about {{ $labels.feed }} is losing to persistence"
          description: "Prefer the last value, and look for a change in the feed or a wrong declaration."
          runbook: docs/how-to/runbook.md#stalewiseunskilled
      - alert: StalewiseIdle
        expr: job_feed_alert:stalewise_alert:active{alert="idle"}
        for: 0s
        labels:
          severity: notice
        annotations:
          summary: "{{ $labels.feed }} has rested for longer than it usually does"
          description: "That is no fault, unless it should have been in use."
          runbook: docs/how-to/runbook.md#stalewiseidle
