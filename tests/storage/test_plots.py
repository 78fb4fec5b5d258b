"""The readings that plots show, across restarts."""

import pytest

from stalewise.storage import plots

T = 1_700_000_000


def steps(name, *span):
    return [(step, step % 7, {"feed": name}) for step in range(*span)]


def shown(service, name):
    return service.engine.history.recent(name).tobytes()


def test_plots_come_back_from_checkpoints_and_the_journal(reopen, send):
    service = reopen()
    for first in (0, 700, 1400):
        assert service.checkpoints.save()
        send(service, *steps("a", first, first + 700), *steps("b", first, first + 3))
    before = shown(service, "a"), shown(service, "b")
    assert len(service.engine.history.recent("a")) == 1024
    service = reopen()
    assert (shown(service, "a"), shown(service, "b")) == before


def test_a_feed_that_was_looked_at_keeps_its_long_plot(reopen, send):
    service = reopen()
    send(service, *((0, 1, {"feed": f"f{number}"}) for number in range(1001)))
    assert service.checkpoints.save()
    service.engine.history.follow("f1000")
    send(service, *steps("f1000", 1, 100))
    assert service.checkpoints.save()
    assert len(reopen().engine.history.recent("f1000")) == 100


def test_the_file_stays_within_its_bound(reopen, send, monkeypatch):
    monkeypatch.setattr(plots, "SLACK", 1000)
    service, sizes = reopen(), []
    for first in range(0, 6000, 500):
        send(service, *steps("a", first, first + 500))
        assert service.checkpoints.save()
        sizes.append((reopen.folder / "plots").stat().st_size)
    assert 28 * 1024 < max(sizes) <= 2 * 28 * 1024 + 1500
    before = shown(service, "a")
    assert shown(reopen(), "a") == before


@pytest.mark.parametrize("spoil", [lambda old: old[:-5], lambda old: old[:-1] + b"?"])
def test_a_spoiled_file_costs_only_its_last_readings(reopen, send, feed, spoil):
    service, path = reopen(), reopen.folder / "plots"
    for first in (0, 10):
        send(service, *steps("a", first, first + 10))
        assert service.checkpoints.save()
    path.write_bytes(spoil(path.read_bytes()))
    service = reopen()
    send(service, *steps("a", 20, 25))
    assert service.checkpoints.save()
    service = reopen()
    times = service.engine.history.recent("a")["time"] - T
    assert (times.tolist(), feed(service)["readings"]) == ([*range(10), *range(20, 25)], 25)
