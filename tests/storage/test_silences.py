"""When a silence holds, and where it is kept."""

from datetime import datetime

import pytest

from stalewise.pipeline.readings import InputError
from stalewise.service.operations.silencing import SilenceRequest
from stalewise.storage import silences


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-03-20T12:00Z")


def add(service, feeds, now=NOW, **asked):
    service.silences.add(silence := SilenceRequest(feeds, **asked).silence(now), now)
    return silence


def test_a_silence_covers_its_pattern_its_alerts_and_its_time(reopen):
    add(reopen(), "hall/* [W]", length="2h", start="+1h", alerts=("stale",))
    covers = reopen().silences.covers
    hours = [covers("hall/a [W]", "stale", NOW + 3600 * hour) for hour in (0.99, 1, 2.99, 3)]
    assert hours == [False, True, True, False]
    assert not covers("hall/a [W]", "frozen", NOW + 3600)
    assert not covers("hall/a W", "stale", NOW + 3600)


def test_a_maintenance_window_keeps_its_local_time_through_the_year(reopen):
    add(reopen(), "*", start="2026-03-22T04:00", length="1h", every="7d", zone="Europe/Berlin")
    covers = reopen().silences.covers
    inside = "2026-03-22T03:00Z", "2026-03-29T02:00Z", "2026-07-05T02:59Z", "2027-01-03T03:59Z"
    outside = "2026-03-29T03:00Z", "2026-07-06T02:30Z", "2027-01-03T02:59Z", "2026-03-15T03:30Z"
    assert [covers("a", "stale", at(time)) for time in inside + outside] == [True] * 4 + [False] * 4


def test_silences_that_are_over_make_room(reopen, monkeypatch):
    monkeypatch.setattr(silences, "MOST_SILENCES", 2)
    service = reopen()
    add(service, "a", length=60), add(service, "b", length=600)
    with pytest.raises(InputError, match="Lift some"):
        add(service, "c", length=60)
    add(service, "c", now=NOW + 60, length=60)
    assert len(list(reopen.folder.glob("silences/*"))) == 2


def test_workers_that_share_their_state_share_their_silences(reopen, another, tmp_path):
    settings = f"service.shared_state = '{tmp_path / 'shared'}'"
    first, second = reopen(settings), another(settings)
    silence = add(first, "a", length="1h")
    second.checkpoints.survey()
    assert second.silences.covers("a", "stale", NOW)
    second.silences.remove(silence.id)
    first.checkpoints.survey()
    assert not first.silences.covers("a", "stale", NOW)


def test_a_damaged_silence_is_reported_and_the_others_hold(reopen, caplog):
    spoiled, _ = add(reopen(), "a", length="1h"), add(reopen.service, "b", length="1h")
    (reopen.folder / f"silences/{spoiled.id}.silence").write_bytes(b"?")
    assert [each.feeds for each in reopen().silences.current(NOW)] == ["b"]
    assert f"{spoiled.id}.silence is damaged" in caplog.text
