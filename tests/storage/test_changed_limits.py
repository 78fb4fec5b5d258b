"""A start with other limits judges the stored feeds by them, with no new reading."""

import pytest

T = 1_700_000_000


def watched(service):
    """The history's alerts after a round of the fleet, two hours into the silence."""
    service.alerting.watch(T + 7200)
    assert service.checkpoints.save()
    return [(each.id, each.alert) for each in service.alert_log.find(active=True)[1]]


@pytest.mark.parametrize(
    ("before", "after", "then", "now"),
    [
        ("below = 30", "below = -1e6", ["threshold"], []),
        ("below = -1e6", "below = 30", [], ["threshold"]),
        ("below = 30", "below = 40", ["threshold"], ["threshold"]),
        ('stale_after = "10m"', 'stale_after = "1d"', ["stale"], []),
        ('stale_after = "10m"', 'stale_after = "20m"', ["stale"], ["stale"]),
    ],
)
def test_alerts_follow_the_new_limits(reopen, send, monkeypatch, before, after, then, now):
    monkeypatch.setattr("stalewise.service.alerting._PAUSE", 0.0)  # no more history is coming

    def settings(line):
        return f'feeds."*".stale_after = "1d"\n[feeds.a]\n{line}'

    service = reopen(settings(before))
    send(service, *((60 * step, 20 + step % 3) for step in range(40)))
    earlier = watched(service)
    assert [alert for _, alert in earlier] == then
    for _ in range(2):
        later = watched(reopen(settings(after)))
        assert [alert for _, alert in later] == now
        assert (later == earlier) == (then == now)  # one that still holds is not told again
