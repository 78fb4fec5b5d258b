rule_files:
  - ../rules/pipeline.yml
tests:
  - name: a restart wakes nobody, and an outage does
    interval: 1m
    input_series:
      - series: 'up{job="stalewise", instance="a"}'
        values: 1 0 1 0x5
    alert_rule_test:
      - eval_time: 1m
        alertname: StalewiseDown
        exp_alerts: []
      - eval_time: 6m
        alertname: StalewiseDown
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: critical}
            exp_annotations:
              summary: a cannot be scraped
              description: Its feeds raise no alerts meanwhile. Check the process, its address and the token.
              runbook: docs/how-to/runbook.md#stalewisedown

  - name: a source that stays down
    interval: 1m
    input_series:
      - series: 'stalewise_source_up{job="stalewise", instance="a", source="kafka.main"}'
        values: 1 0 1 0x5
    alert_rule_test:
      - eval_time: 1m
        alertname: StalewiseSourceDown
        exp_alerts: []
      - eval_time: 6m
        alertname: StalewiseSourceDown
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, source: kafka.main, severity: critical}
            exp_annotations:
              summary: kafka.main is down at a
              description: The log of the service names the cause.
              runbook: docs/how-to/runbook.md#stalewisesourcedown

  - name: targets that keep failing, unless their whole source is down
    interval: 1m
    input_series:
      - series: 'stalewise_source_failing_targets{job="stalewise", instance="a", source="poll.a"}'
        values: 1 0 2x20
      - series: 'stalewise_source_up{job="stalewise", instance="a", source="poll.a"}'
        values: 1x22
      - series: 'stalewise_source_failing_targets{job="stalewise", instance="a", source="poll.b"}'
        values: 9x22
      - series: 'stalewise_source_up{job="stalewise", instance="a", source="poll.b"}'
        values: 0x22
    alert_rule_test:
      - eval_time: 16m
        alertname: StalewiseTargetsFailing
        exp_alerts: []
      - eval_time: 18m
        alertname: StalewiseTargetsFailing
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, source: poll.a, severity: warning}
            exp_annotations:
              summary: 2 targets of poll.a fail at a
              description: The log of the service names them, and the cause.
              runbook: docs/how-to/runbook.md#stalewisetargetsfailing

  - name: a receiver that keeps failing
    interval: 1m
    input_series:
      - series: 'stalewise_receiver_up{job="stalewise", instance="a", receiver="notify.ops"}'
        values: 1 0 1 0x8
    alert_rule_test:
      - eval_time: 6m
        alertname: StalewiseNotificationsFailing
        exp_alerts: []
      - eval_time: 9m
        alertname: StalewiseNotificationsFailing
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, receiver: notify.ops, severity: critical}
            exp_annotations:
              summary: a cannot deliver to notify.ops
              description: Its messages wait. The log of the service names the cause.
              runbook: docs/how-to/runbook.md#stalewisenotificationsfailing

  - name: settings that stay refused
    interval: 1m
    input_series:
      - series: 'stalewise_settings_refused{job="stalewise", instance="a"}'
        values: 0 1 0 1x8
    alert_rule_test:
      - eval_time: 6m
        alertname: StalewiseSettingsRefused
        exp_alerts: []
      - eval_time: 9m
        alertname: StalewiseSettingsRefused
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: warning}
            exp_annotations:
              summary: a refused its new settings
              description: The old ones are in force. The log of the service names the mistake.
              runbook: docs/how-to/runbook.md#stalewisesettingsrefused

  - name: a lag alerts unless it is shrinking
    interval: 1m
    input_series:
      - series: 'stalewise_clock_lag_seconds{job="stalewise", instance="a"}'
        values: 0+60x20
      - series: 'stalewise_clock_lag_seconds{job="stalewise", instance="catching-up"}'
        values: 90000-600x20
      - series: 'stalewise_clock_lag_seconds{job="stalewise", instance="on-time"}'
        values: 2x20
    alert_rule_test:
      - eval_time: 10m
        alertname: StalewiseLagging
        exp_alerts: []
      - eval_time: 20m
        alertname: StalewiseLagging
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: warning}
            exp_annotations:
              summary: a is 20m 0s behind, and is not catching up
              description: Beliefs and alerts are late by that much. Add workers and partitions.
              runbook: docs/how-to/runbook.md#stalewiselagging

  - name: drops alert unless they are rare or routine
    interval: 1m
    input_series:
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="accepted"}'
        values: 0+59x40
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="rearm"}'
        values: 0+30x40
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="late"}'
        values: 0+10x40
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="malformed"}'
        values: 0+1x40
    alert_rule_test:
      - eval_time: 10m
        alertname: StalewiseDroppingReadings
        exp_alerts: []
      - eval_time: 40m
        alertname: StalewiseDroppingReadings
        exp_alerts:
          - exp_labels: {job: stalewise, outcome: late, severity: warning}
            exp_annotations:
              summary: 10% of readings are dropped as late
              description: Check the mapping and the clocks of the senders.
              runbook: docs/how-to/runbook.md#stalewisedroppingreadings

  - name: evictions for any reason show for an hour
    interval: 1m
    input_series:
      - series: 'stalewise_evictions_total{job="stalewise", instance="a", reason="newcomer"}'
        values: 0 0 0 9x80
      - series: 'stalewise_evictions_total{job="stalewise", instance="a", reason="least_worth"}'
        values: 0 0 0 1x80
    alert_rule_test:
      - eval_time: 2m
        alertname: StalewiseBudgetReached
        exp_alerts: []
      - eval_time: 5m
        alertname: StalewiseBudgetReached
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: info}
            exp_annotations:
              summary: a has reached max_feeds, and evicts feeds
              description: The log of evictions in its state folder names each. Look for ids or times in feed names.
              runbook: docs/how-to/runbook.md#stalewisebudgetreached
      - eval_time: 70m
        alertname: StalewiseBudgetReached
        exp_alerts: []

  - name: returns matter only if they are dear against the readings
    interval: 1m
    input_series:
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="accepted"}'
        values: 0+100x60
      - series: 'stalewise_eviction_loss_total{job="stalewise", instance="a"}'
        values: 0+10x60
      - series: 'stalewise_readings_total{job="stalewise", instance="b", outcome="accepted"}'
        values: 0+1000x60
      - series: 'stalewise_eviction_loss_total{job="stalewise", instance="b"}'
        values: 0+10x60
    alert_rule_test:
      - eval_time: 20m
        alertname: StalewiseBudgetTooSmall
        exp_alerts: []
      - eval_time: 50m
        alertname: StalewiseBudgetTooSmall
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: warning}
            exp_annotations:
              summary: Evictions at a cost 10% of the loss of persistence
              description: Evicted feeds keep coming back, and have to be learned again. Raise max_feeds, or add workers.
              runbook: docs/how-to/runbook.md#stalewisebudgettoosmall

  - name: one refused feed is enough
    interval: 1m
    input_series:
      - series: 'stalewise_readings_total{job="stalewise", instance="a", outcome="feed_limit"}'
        values: 0 0 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: StalewiseFeedLimit
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, outcome: feed_limit, severity: warning}
            exp_annotations:
              summary: a refuses new feeds
              description: Pinned feeds fill max_feeds, or there are too many wallets. Pin fewer, or raise it.
              runbook: docs/how-to/runbook.md#stalewisefeedlimit
      - eval_time: 25m
        alertname: StalewiseFeedLimit
        exp_alerts: []

  - name: a gap at a source
    interval: 1m
    input_series:
      - series: 'stalewise_source_gaps_total{job="stalewise", instance="a", source="kafka.main"}'
        values: 0 0 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: StalewiseMessagesLost
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, source: kafka.main, severity: warning}
            exp_annotations:
              summary: kafka.main may have lost messages before a read them
              description: The log of the service says where. Keep messages for longer at the source.
              runbook: docs/how-to/runbook.md#stalewisemessageslost
      - eval_time: 25m
        alertname: StalewiseMessagesLost
        exp_alerts: []

  - name: a gap that is found at the start, after a long outage or a short one
    interval: 1m
    input_series:
      - series: 'stalewise_source_gaps_total{job="stalewise", instance="a", source="long"}'
        values: _x30 1x30
      - series: 'stalewise_source_gaps_total{job="stalewise", instance="a", source="short"}'
        values: 1x28 _ 1x30
      - series: 'stalewise_source_gaps_total{job="stalewise", instance="a", source="sound"}'
        values: _x30 0x30
      - series: 'stalewise_start_timestamp_seconds{job="stalewise", instance="a"}'
        values: 0x28 _ 1790x30
    alert_rule_test:
      - eval_time: 32m
        alertname: StalewiseMessagesLost
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, source: long, severity: warning}
            exp_annotations:
              summary: long may have lost messages before a read them
              description: The log of the service says where. Keep messages for longer at the source.
              runbook: docs/how-to/runbook.md#stalewisemessageslost
          - exp_labels: {job: stalewise, instance: a, source: short, severity: warning}
            exp_annotations:
              summary: short may have lost messages before a read them
              description: The log of the service says where. Keep messages for longer at the source.
              runbook: docs/how-to/runbook.md#stalewisemessageslost
      - eval_time: 50m
        alertname: StalewiseMessagesLost
        exp_alerts: []

  - name: feeds on several partitions
    interval: 1m
    input_series:
      - series: 'stalewise_split_feeds{job="stalewise", instance="a"}'
        values: 0x9 2x9
    alert_rule_test:
      - eval_time: 9m
        alertname: StalewiseSplitFeeds
        exp_alerts: []
      - eval_time: 18m
        alertname: StalewiseSplitFeeds
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: warning}
            exp_annotations:
              summary: 2 feeds arrive on several partitions at a
              description: Only one worker can serve them. Key the messages by feed.
              runbook: docs/how-to/runbook.md#stalewisesplitfeeds

  - name: a full disk
    interval: 1m
    input_series:
      - series: 'stalewise_state_writable{job="stalewise", instance="a"}'
        values: 1x4 0x4
    alert_rule_test:
      - eval_time: 4m
        alertname: StalewiseStateUnwritable
        exp_alerts: []
      - eval_time: 8m
        alertname: StalewiseStateUnwritable
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: critical}
            exp_annotations:
              summary: a cannot write its state
              description: Check the space and permissions of its state folder.
              runbook: docs/how-to/runbook.md#stalewisestateunwritable

  - name: checkpoints that stop
    interval: 1m
    input_series:
      - series: 'stalewise_checkpoint_timestamp_seconds{job="stalewise", instance="a"}'
        values: 0+60x10 600x30
      - series: 'stalewise_checkpoint_timestamp_seconds{job="stalewise", instance="b"}'
        values: 0+60x40
    alert_rule_test:
      - eval_time: 25m
        alertname: StalewiseCheckpointOld
        exp_alerts: []
      - eval_time: 35m
        alertname: StalewiseCheckpointOld
        exp_alerts:
          - exp_labels: {job: stalewise, instance: a, severity: warning}
            exp_annotations:
              summary: The last checkpoint of a is 25m 0s old
              description: Recovery would be slow, or would need records that Kafka has dropped.
              runbook: docs/how-to/runbook.md#stalewisecheckpointold
