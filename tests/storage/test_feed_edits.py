"""Forgetting, resetting, renaming and expiring feeds, with a crash after each."""

import contextlib
import itertools
import math
import shutil

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.pipeline.readings import InputError
from stalewise.storage.filesystem import FileSystem
from stalewise.storage.journal.segments import Edit

T = 1_700_000_000
DAY = 86_400
BANK = {"mapping": MessageMapping(transfer_in="value", transfer_id="ref", opening_balance=100)}
KAFKA = {"source": "kafka.main", "partition": "t-0"}
PARTITIONS = ["kafka.main/t-0", "kafka.main/t-1"]


def readings(name="a", steps=range(40)):
    return [(60 * step, 20 + math.sin(step), {"feed": name}) for step in steps]


def transfer(time, amount, name="w"):
    return time, amount, {"feed": name, "ref": f"r{time}"}


def edit(service, action, name, to="", merge=False):
    return service.feeds.edit(Edit(action, [name], to), merge)


def row(service, name):
    return service.engine.fleet.states[service.engine.fleet.slots[name]].tobytes()


def plotted(service, name):
    return service.engine.history.recent(name)["time"].tolist()


@pytest.fixture(params=["journal", "checkpoint", "half of each"])
def restart(request, reopen):
    """Call it with `before` an edit, and without after it."""

    def restarted(settings="", before=False):
        if request.param == ("half of each" if before else "checkpoint"):
            assert reopen.service.checkpoints.save()
        return reopen.service if before else reopen(settings)

    return restarted


def test_a_forgotten_feed_stays_gone_and_may_start_again(reopen, restart, send, feed):
    service = reopen()
    send(service, *readings(), *readings("b"), (9999, "word"), receipts=[7])
    send(service, transfer(0, 5), transfer(1, -2), **BANK, source="bank")
    other, scored = row(service, "b"), service.view.fleet_tally()["scored"]
    restart(before=True)
    assert edit(service, "forget", "a") == []
    assert edit(service, "forget", "w") == ["Its balance was 103."]
    service = restart()
    assert (service.view.names, row(service, "b"), plotted(service, "a")) == (["b"], other, [])
    assert service.view.fleet_tally()["scored"] == scored  # a counter must never fall
    assert send(service, *readings()[:2], receipts=[7]) == ["accepted"] * 2
    assert send(service, transfer(0, 5), **BANK, source="bank") == ["accepted"]
    assert (feed(service)["readings"], feed(service)["dropped"]) == (2, {})
    assert feed(service, "w")["last_value"] == 105


def test_a_reset_feed_learns_as_a_new_one_and_keeps_its_balance(reopen, restart, send, feed):
    settings = 'feeds."?".below = -5'
    service = reopen(settings)
    send(service, *((time, 1000 * value) for time, value, _ in readings()))
    send(service, transfer(0, 5), **BANK, source="bank")
    restart(before=True)
    edit(service, "reset", "a"), edit(service, "reset", "w")
    service = restart(settings)
    assert (feed(service)["readings"], plotted(service, "a")) == (0, [])
    send(service, *readings(), *readings("b"))
    assert row(service, "a") == row(service, "b")
    assert plotted(service, "a") == plotted(service, "b")
    outcomes = send(service, transfer(0, 5), transfer(1, 2), **BANK, source="bank")
    assert (outcomes, feed(service, "w")["last_value"]) == (["duplicate", "accepted"], 107)


def test_a_renamed_feed_goes_on_as_if_it_always_had_that_name(reopen, restart, send, feed):
    service = reopen()
    send(service, *readings(steps=range(600)), *readings("twin", range(600)), (1, "word"))
    send(service, transfer(0, 5), **BANK, source="bank")
    restart(before=True)
    edit(service, "rename", "a", "hall/a")
    assert edit(service, "rename", "w", "v") == ["Its balance is 105."]
    service = restart()
    for name in ("hall/a", "twin"):  # a late reading needs the reorder buffer
        assert send(service, *readings(name, [590.5, 600])) == ["accepted"] * 2
    assert sorted(service.view.names) == ["hall/a", "twin", "v"]
    assert row(service, "hall/a") == row(service, "twin")
    assert plotted(service, "hall/a") == plotted(service, "twin")
    assert feed(service, "hall/a")["dropped"] == {"not_a_number": 1}
    outcomes = send(service, transfer(0, 5, "v"), transfer(1, 2, "v"), **BANK, source="bank")
    assert (outcomes, feed(service, "v")["last_value"]) == (["duplicate", "accepted"], 107)


def test_a_sensor_that_already_sends_under_its_new_name_is_merged(reopen, restart, send, feed):
    service = reopen()
    send(service, *readings(), *readings("b", [40, 41]))
    send(service, transfer(0, 5), transfer(1, 1), transfer(2, -2, "v"), **BANK, source="bank")
    with pytest.raises(InputError, match='"b" exists'):
        edit(service, "rename", "a", "b")
    restart(before=True)
    edit(service, "rename", "a", "b", merge=True)
    assert edit(service, "rename", "w", "v", merge=True) == ["Its balance is 104."]
    service = restart()
    assert (sorted(service.view.names), service.view.counts.accepted) == (["b", "v"], 45)
    assert (feed(service, "b")["readings"], feed(service, "b")["last_time"]) == (41, T + 60 * 41)
    assert (len(plotted(service, "b")), feed(service, "v")["last_value"]) == (42, 104)


@pytest.mark.parametrize(
    ("action", "name", "to", "message"),
    [
        ("forget", "nobody", "", 'No feed is named "nobody"'),
        ("forget", "ghost", "", "only declared"),
        ("rename", "a", "a", "its name already"),
        ("rename", "a", "x" * 257, "from 1 to 256"),
        ("rename", "a", "room", "a name that the settings give"),
        ("rename", "a", "door/a", "another on_off"),
    ],
)
def test_an_edit_that_cannot_be_made_changes_nothing(reopen, send, action, name, to, message):
    service = reopen('feeds."door/*".on_off = true\nroles.room.feeds.ghost = {}')
    send(service, *readings())
    before = row(service, "a"), service.coordinator.journal.size
    with pytest.raises(InputError, match=message):
        edit(service, action, name, to)
    assert (row(service, "a"), service.coordinator.journal.size) == before


def test_a_role_can_be_reset_and_its_feed_is_left_alone(reopen, restart, send, feed):
    settings = "roles.room.feeds.a = {}"
    send(reopen(settings), *((step, step % 2) for step in range(9)))
    restart(before=True)
    edit(reopen.service, "reset", "room")
    service = restart(settings)
    send(service, (10, 1))
    assert (service.view.roles(T + 10)["room"]["readings"], feed(service)["readings"]) == (1, 10)


def test_readings_in_waiting_follow_an_edit(reopen, send):
    service = reopen(settings := "service.reorder_allowance = 3600")
    send(service, *readings(), *readings("b"))
    edit(service, "rename", "a", "c"), edit(service, "forget", "b")
    service = reopen(settings)
    service.shards.release_due(math.inf)
    assert (service.view.names, service.view.counts.accepted) == (["c"], 80)


def claimed(service):
    return service, service.checkpoints.claim("kafka.main", PARTITIONS)


def test_edits_on_a_partition_outlive_a_crash_and_a_new_key_may_move_the_feed(reopen, send, feed):
    service, _ = claimed(reopen())
    send(service, *readings(), *readings("b"), **KAFKA, position="1")
    send(service, transfer(0, 5), **BANK, **KAFKA, position="2")
    edit(service, "forget", "a"), edit(service, "reset", "b"), edit(service, "rename", "w", "v")
    service, positions = claimed(reopen())
    assert (sorted(service.view.names), positions) == (["b", "v"], ["2", None])
    assert feed(service, "b")["readings"] == 0
    other = KAFKA | {"partition": "t-1"}
    outcomes = send(service, transfer(0, 5, "v"), transfer(1, 2, "v"), **BANK, **other)
    assert (outcomes, feed(service, "v")["last_value"]) == (["duplicate", "accepted"], 107)
    assert (service.shards.owner("v"), service.shards.placement.split) == (PARTITIONS[1], set())


def test_a_kill_at_any_step_of_a_rename_on_a_partition_loses_no_balance(reopen, send, monkeypatch):
    class Killed(BaseException):
        """No handler of a failed write tidies up after this."""

    def write_or_die(*args):
        if next(steps) == fatal:
            raise Killed
        write(*args)

    service, _ = claimed(reopen())
    send(service, transfer(0, 5), **BANK, **KAFKA, position="1")
    assert service.checkpoints.save()
    reopen.crash()
    write, found = FileSystem.write, []
    while found[-1:] != [(None, 105)]:
        fatal, steps = len(found), itertools.count()
        folder = shutil.copytree(reopen.folder, reopen.folder.with_name(f"copy{fatal}"))
        service, _ = claimed(reopen(folder=folder))
        with monkeypatch.context() as dying:
            dying.setattr(FileSystem, "write", write_or_die)
            with contextlib.suppress(Killed):
                edit(service, "rename", "w", "v")
        service, _ = claimed(reopen(folder=folder))
        found.append((service.shards.balance("w"), service.shards.balance("v")))
        assert 105 in found[-1]
    assert found[0] == (105, None)


def test_another_workers_feed_is_refused(reopen, another, send, tmp_path):
    settings = f"service.shared_state = '{tmp_path / 'shared'}'\n"
    settings += "kafka.main = { url = 'kafka://localhost:9092', topics = ['t'] }"
    service, _ = claimed(reopen(settings))
    send(service, *readings(), **KAFKA, position="1")
    assert service.checkpoints.save()
    with pytest.raises(InputError, match="another worker holds"):
        edit(another(settings), "forget", "a")


def test_a_long_dead_feed_expires_unless_it_is_declared_slow_or_a_wallet(reopen, send):
    settings = 'feeds = { kept = {}, "hall/*".above = 99, "*".below = -99 }'

    def names_on_day(day):
        service = reopen(settings)
        service.expiry.tick(T + day * DAY)
        return sorted(service.view.names)

    service = reopen(settings)
    monthly = [(30 * DAY * month, month, {"feed": "slow"}) for month in range(-5, 1)]
    send(service, *readings(), *readings("kept"), *readings("back"), (0, 1, {"feed": "typo"}))
    send(service, *monthly, *readings("hall/a"))
    send(service, transfer(0, 5), **BANK, source="bank")
    everyone = ["a", "back", "hall/a", "kept", "slow", "typo", "w"]
    assert names_on_day(100) == everyone  # its readings may have only just been sent
    send(reopen.service, (101 * DAY, 20, {"feed": "back"}))
    assert names_on_day(114) == everyone
    assert names_on_day(116) == ["back", "hall/a", "kept", "slow", "w"]
    assert sorted(reopen().view.names) == ["back", "hall/a", "kept", "slow", "w"]


def test_the_time_that_the_service_was_down_counts_toward_no_expiry(reopen, send):
    service = reopen()
    send(service, *readings())
    service.downtime.missed("", T + 10 * DAY, T + 100 * DAY)
    for day in (100, 106, 119):
        service.expiry.tick(T + day * DAY)
    assert service.view.names == ["a"]
    service.expiry.tick(T + 122 * DAY)
    assert service.view.names == []


@pytest.fixture
def earlier_release(monkeypatch):
    """Within it, names are taken and stored as they are spelled."""

    @contextlib.contextmanager
    def spelling_kept():
        with monkeypatch.context() as patch:
            patch.setattr("stalewise.connectors.parsing.cells.feeds.as_seen", str)
            patch.setattr("stalewise.service.settings.plain_name", str)
            yield

    return spelling_kept


@pytest.mark.parametrize("transport", [{}, KAFKA])
def test_a_stored_name_with_an_invisible_mark_goes_on_under_the_plain_one(
    reopen, send, feed, earlier_release, transport
):
    settings, odd = 'feeds."hall\\u00a01".class = "regime"', "hall\xa01"
    with earlier_release():
        service, _ = claimed(reopen(settings))
        send(service, *readings(odd), **transport)
        names = "\u200ew", "w\u200b", "w"
        send(service, *(transfer(n, 5, name) for n, name in enumerate(names)), **BANK, **transport)
        assert service.checkpoints.save()
        assert odd in service.view.names
        if not transport:  # these are in the journal
            send(service, *readings(odd, [40]))
            send(service, transfer(3, 1, names[0]), **BANK)
    for _ in range(2):
        service, _ = claimed(reopen(settings))
        assert sorted(service.view.names) == ["hall 1", "w"]
        assert feed(service, "hall 1")["readings"] == (40 if transport else 41)
        assert service.shards.balance("w") == (115 if transport else 116)
        assert service.checkpoints.save()
    outcomes = send(service, transfer(0, 5, names[0]), transfer(9, 2), **BANK, **transport)
    assert outcomes == ["duplicate", "accepted"]
    assert feed(service, "w")["last_value"] == (117 if transport else 118)


def test_a_merge_counts_a_wallets_own_opening_balance_once(reopen, send):
    service = reopen('feeds."?".opening_balance = 5000')
    send(service, transfer(0, 5), transfer(1, -2, "v"), **BANK, source="bank")
    assert edit(service, "rename", "w", "v", merge=True) == ["Its balance is 5003."]


def test_a_rename_says_which_settings_no_longer_apply(reopen, send):
    send(service := reopen('feeds."?".below = 10'), *readings())
    assert edit(service, "rename", "a", "b") == []
    assert edit(service, "rename", "b", "tank") == [
        "Its settings differ under the new name: below."
    ]
