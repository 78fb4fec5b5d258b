route:
  receiver: people
  # A power cut that silences a hundred feeds is one message.
  group_by: [job, alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity=~"info|notice"]
      receiver: nobody

inhibit_rules:
  # Silence says nothing about a feed while its source is down.
  - source_matchers: [alertname="StalewiseSourceDown", 'source!~"publish|home_assistant.*"']
    target_matchers: [alertname=~"StalewiseStale|StalewiseOutage|StalewiseStarved|StalewiseLossy"]
    equal: [job]
  - source_matchers: [alertname="StalewiseStateUnwritable"]
    target_matchers: [alertname="StalewiseCheckpointOld"]
    equal: [job, instance]

receivers:
  # Until this has a destination, alerts show only on Alertmanager's own page.
  - name: people
    # webhook_configs:
    #   - url: https://example.org/hook
  - name: nobody
