"""Checkpoints in segments, with readings, crashes and other workers between any two files."""

import errno
import io
import random
import shutil
import tempfile
from itertools import count

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.pipeline.fleet.row import Feed
from stalewise.storage.checkpoints import manifest, segments, snapshot
from stalewise.storage.filesystem import FileSystem
from stalewise.storage.shards import keyed_state

TRANSFERS = MessageMapping(transfer_in="value", transfer_id="id")
PARTITION = "kafka.k/t-0"
ROW = Feed.dtype.itemsize  # bytes


@pytest.fixture(autouse=True)
def _small_segments(monkeypatch):
    for module in (snapshot, manifest):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 8)
    monkeypatch.setattr(keyed_state, "PAGE", 16)
    monkeypatch.setattr(manifest, "_RUN", 25)
    monkeypatch.setattr("os.fsync", lambda _: None)  # no power is cut here


@pytest.fixture
def between_files(monkeypatch):
    """Sets what happens before each write or deletion in a store, but for its own."""
    hooks = []

    def interposed(method):
        def call(*args):
            if hooks:
                hook = hooks.pop()
                try:
                    hook()
                finally:
                    hooks.append(hook)
            return method(*args)

        return call

    for name in ("write", "delete"):
        monkeypatch.setattr(FileSystem, name, interposed(getattr(FileSystem, name)))
    return lambda *hook: hooks.__setitem__(slice(None), hook)


def everything(service):
    fleet, retention, shards = service.engine.fleet, service.engine.retention, service.shards
    return {
        "names": list(fleet.names),
        "rows": fleet.table[: len(fleet)].tobytes(),
        "uses": retention.uses.values.tobytes(),
        "policy": (retention.counts, retention.snapshot().usage),
        "scored": service.view.fleet_tally()["scored"],
        "outcomes": (service.view.counts.totals.tolist(), service.view.counts.drops),
        "balances": [shard.keyed.balances for shard in shards.held.values()],
        "units": shards.units,
    }


def rows_of(service):
    fleet = service.engine.fleet
    return {name: fleet.table[slot].tobytes() for name, slot in fleet.slots.items()}


def each(feeds, time):
    return [(time, time + feed / 7, {"feed": f"f{feed}"}) for feed in feeds]


def sizes(folder):
    """The rows in each file."""
    files = {path: io.BytesIO(path.read_bytes()) for path in folder.rglob("*.rows")}
    return {path: len(segments.read_rows(file).names) for path, file in files.items()}


def test_feeds_heard_a_few_times_take_a_third_of_their_rows_on_disk(reopen, send):
    service = reopen()
    for time in range(3):
        send(service, *each(range(64), time))
    service.checkpoints.save()
    assert sum(path.stat().st_size for path in reopen.folder.rglob("*.rows")) < 64 * ROW / 3
    assert everything(service) == everything(reopen())


def test_a_crash_anywhere_in_a_checkpoint_under_a_flood_loses_nothing(
    reopen, another, send, between_files, tmp_path
):
    budget, chance, times, crashes = "max_feeds = 30", random.Random(1), count(), count()
    service = reopen(budget)

    def traffic():
        feeds, time = {int(chance.paretovariate(0.3)) % 200 for _ in range(25)}, next(times)
        if time % 3:
            send(service, *[(time - f % 2 * 2, f"{time} W", {"feed": f"f{f}"}) for f in feeds])
        else:
            rows = [(time, 0.1, {"feed": f"w{f}", "id": chance.randrange(9)}) for f in feeds]
            send(service, *rows, mapping=TRANSFERS, source="bank")

    def crash_a_copy():
        traffic()
        copy = shutil.copytree(reopen.folder, tmp_path / f"crash {next(crashes)}")
        assert everything(another(budget, copy)) == everything(service)
        assert (
            copy / "evictions.jsonl"
        ).read_text() == service.coordinator.evictions.path.read_text()

    for _ in range(9):
        traffic()
    between_files(crash_a_copy)
    for _ in range(3):
        assert service.checkpoints.save()
    counts = service.view.evictions
    assert min(next(crashes), counts.returns, counts.evictions["least_worth"]) > 10


def test_only_what_changed_is_written_and_the_files_stay_few_and_small(reopen, send):
    service, chance = reopen(), random.Random(0)
    send(service, *each(range(200), 0))
    service.checkpoints.save()
    service, before = reopen(), sizes(reopen.folder)
    send(service, *each([5, 50, 150], 1))
    service.checkpoints.save()
    [added] = sizes(reopen.folder).items() - before.items()
    assert added[1] == 3
    files = set(reopen.folder.rglob("*"))
    service.checkpoints.save()
    assert set(reopen.folder.rglob("*")) == files

    written = {}
    for time in range(2, 102):
        send(service, *each(chance.sample(range(200), 3), time), (0, 0, {"feed": "f5"}))
        service.checkpoints.save()
        written |= (stored := sizes(reopen.folder))
        assert sum(stored.values()) < 2 * 200
    assert sum(written.values()) < 200 + 3 * 300
    assert len(stored) < 200 / 4 + manifest.MOST_SMALL
    assert len(list(reopen.folder.rglob("*.page"))) <= manifest.MOST_SPARE_PAGES + 1
    assert everything(service) == everything(reopen())


@pytest.mark.parametrize("failing", [0, 2, 4, 5, "spool"])
def test_the_checkpoint_after_a_failed_one_is_whole(
    reopen, send, between_files, monkeypatch, failing
):
    service, steps = reopen(), count()
    send(service, *each(range(20), 0), mapping=TRANSFERS)
    service.checkpoints.save()
    send(service, *each(range(20), 1), mapping=TRANSFERS)

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def step():
        if (number := next(steps)) == failing:
            full()
        assert send(service, *each([19], 2 + number), mapping=TRANSFERS) == ["accepted"]

    between_files(step)
    with monkeypatch.context() as patch:
        if failing == "spool":
            patch.setattr(tempfile, "TemporaryFile", full)
        assert not service.checkpoints.save()
    between_files()
    assert service.checkpoints.save()
    assert everything(service) == everything(reopen())


@pytest.mark.parametrize("store", ["{}/shared", "memory://{}"])
def test_two_workers_that_both_think_a_partition_theirs_always_leave_it_whole(
    reopen, another, send, between_files, tmp_path, store
):
    settings, chance = f'service.shared_state = "{store.format(tmp_path)}"', random.Random(3)
    first, second = reopen(settings), another(settings)
    reader = type(reopen)(tmp_path / "reader")(settings)
    rows_at, positions = {None: {}}, {}

    def claim(worker):
        worker.checkpoints.claim("kafka.k", [])
        [positions[worker]] = worker.checkpoints.claim("kafka.k", [PARTITION])
        assert rows_of(worker) == rows_at[positions[worker]]

    def consume(worker):
        time = int(positions[worker] or 0) + 1
        feeds, positions[worker] = random.Random(time).sample(range(24), 9), str(time)
        send(worker, *each(feeds, time), source="kafka.k", partition="t-0", position=str(time))
        assert rows_at.setdefault(str(time), rows_of(worker)) == rows_of(worker)

    def meddle(saving, other):
        consume(saving)
        if chance.random() < 0.1:
            claim(other)
        if chance.random() < 0.2:
            consume(other)
            assert other.checkpoints.save()
        if chance.random() < 0.1:
            claim(reader)

    claim(first)
    claim(second)
    for _ in range(12):
        saving, other = chance.sample([first, second], 2)
        consume(saving)
        between_files(lambda saving=saving, other=other: meddle(saving, other))
        assert saving.checkpoints.save()
        between_files()
    claim(reader)
    consume(first)
    assert first.checkpoints.save()
    claim(reader)
    reader.close()
    assert positions[reader] == positions[first]


def test_a_partition_that_is_taken_while_it_loads_leaves_nothing_and_loads_again(
    reopen, another, send, tmp_path, monkeypatch
):
    settings = f'service.shared_state = "{tmp_path}/shared"'
    owner, late = reopen(settings), another(settings)

    def save(time):
        send(owner, *each(range(20), time), source="kafka.k", partition="t-0", position=str(time))
        owner.checkpoints.save()

    owner.checkpoints.claim("kafka.k", [PARTITION])
    save(1)
    with monkeypatch.context() as patch:
        patch.setattr(late.engine.retention, "enforce", lambda: save(2))  # after each segment
        with pytest.raises(OSError, match="another worker took"):
            late.checkpoints.claim("kafka.k", [PARTITION])
    assert (late.view.names, late.view.counts.accepted) == ([], 0)
    assert late.checkpoints.claim("kafka.k", [PARTITION]) == ["2"]
    assert rows_of(late) == rows_of(owner)


def test_an_alert_raised_in_silence_is_saved_and_a_large_fleet_is_watched_in_turns(
    reopen, send, monkeypatch, caplog
):
    monkeypatch.setattr("stalewise.service.alerting._FEEDS_AT_ONCE", 4)
    monkeypatch.setattr("stalewise.service.alerting._REST", 0)
    service = reopen('feeds."*".hold = 1')
    send(service, *each(range(10), 0))
    service.checkpoints.save()
    service = reopen('feeds."*".hold = 1')
    service.checkpoints.save()
    for stale in (4, 8, 10):
        service.tick()
        assert service.alert_log.find(alert="stale")[0] == stale
    service.checkpoints.save()
    assert "fell silent" in caplog.text
    caplog.clear()
    service = reopen('feeds."*".hold = 1')
    assert service.view.alert_bits.all()
    service.tick()
    assert not caplog.text
