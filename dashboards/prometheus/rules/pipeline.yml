groups:
  - name: stalewise-pipeline
    rules:
      - alert: StalewiseDown
        expr: up{job=~"stalewise.*"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped'
          description: Its feeds raise no alerts meanwhile. Check the process, its address and the token.
          runbook: docs/how-to/runbook.md#stalewisedown
      - alert: StalewiseSourceDown
        expr: stalewise_source_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.source }} is down at {{ $labels.instance }}'
          description: The log of the service names the cause.
          runbook: docs/how-to/runbook.md#stalewisesourcedown
      - alert: StalewiseTargetsFailing
        expr: stalewise_source_failing_targets > 0 and stalewise_source_up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} targets of {{ $labels.source }} fail at {{ $labels.instance }}'
          description: The log of the service names them, and the cause.
          runbook: docs/how-to/runbook.md#stalewisetargetsfailing
      - alert: StalewiseNotificationsFailing
        expr: stalewise_receiver_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} cannot deliver to {{ $labels.receiver }}'
          description: Its messages wait. The log of the service names the cause.
          runbook: docs/how-to/runbook.md#stalewisenotificationsfailing
      - alert: StalewiseSettingsRefused
        expr: stalewise_settings_refused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} refused its new settings'
          description: The old ones are in force. The log of the service names the mistake.
          runbook: docs/how-to/runbook.md#stalewisesettingsrefused
      - alert: StalewiseLagging
        expr: stalewise_clock_lag_seconds > 300 and deriv(stalewise_clock_lag_seconds[10m]) >= 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is {{ $value | humanizeDuration }} behind, and is not catching up'
          description: Beliefs and alerts are late by that much. Add workers and partitions.
          runbook: docs/how-to/runbook.md#stalewiselagging
      - alert: StalewiseDroppingReadings
        expr: |
          sum by (job, outcome) (rate(stalewise_readings_total{outcome!~"accepted|duplicate|missing|rearm|retained"}[15m]))
            / on (job) group_left sum by (job) (rate(stalewise_readings_total[15m])) > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of readings are dropped as {{ $labels.outcome }}'
          description: Check the mapping and the clocks of the senders.
          runbook: docs/how-to/runbook.md#stalewisedroppingreadings
      - alert: StalewiseBudgetReached
        expr: sum without (reason) (increase(stalewise_evictions_total[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.instance }} has reached max_feeds, and evicts feeds'
          description: The log of evictions in its state folder names each. Look for ids or times in feed names.
          runbook: docs/how-to/runbook.md#stalewisebudgetreached
      - alert: StalewiseBudgetTooSmall
        expr: |
          rate(stalewise_eviction_loss_total[1h])
            / ignoring (outcome) rate(stalewise_readings_total{outcome="accepted"}[1h]) > 0.05
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: 'Evictions at {{ $labels.instance }} cost {{ $value | humanizePercentage }} of the loss of persistence'
          description: Evicted feeds keep coming back, and have to be learned again. Raise max_feeds, or add workers.
          runbook: docs/how-to/runbook.md#stalewisebudgettoosmall
      - alert: StalewiseFeedLimit
        expr: increase(stalewise_readings_total{outcome="feed_limit"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} refuses new feeds'
          description: Pinned feeds fill max_feeds, or there are too many wallets. Pin fewer, or raise it.
          runbook: docs/how-to/runbook.md#stalewisefeedlimit
      - alert: StalewiseMessagesLost
        # A gap that is found at the start is in the first scrape, so it shows no increase.
        expr: |
          increase(stalewise_source_gaps_total[15m]) > 0
            or stalewise_source_gaps_total > 0
              and ignoring (source) time() - stalewise_start_timestamp_seconds < 900
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.source }} may have lost messages before {{ $labels.instance }} read them'
          description: The log of the service says where. Keep messages for longer at the source.
          runbook: docs/how-to/runbook.md#stalewisemessageslost
      - alert: StalewiseSplitFeeds
        expr: stalewise_split_feeds > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} feeds arrive on several partitions at {{ $labels.instance }}'
          description: Only one worker can serve them. Key the messages by feed.
          runbook: docs/how-to/runbook.md#stalewisesplitfeeds
      - alert: StalewiseStateUnwritable
        expr: stalewise_state_writable == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} cannot write its state'
          description: Check the space and permissions of its state folder.
          runbook: docs/how-to/runbook.md#stalewisestateunwritable
      - alert: StalewiseCheckpointOld
        expr: time() - stalewise_checkpoint_timestamp_seconds > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The last checkpoint of {{ $labels.instance }} is {{ $value | humanizeDuration }} old'
          description: Recovery would be slow, or would need records that Kafka has dropped.
          runbook: docs/how-to/runbook.md#stalewisecheckpointold
