"""State that a release stored must open in this build. `make golden-state` adds a release's."""

import json
import runpy
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import asdict

from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.pipeline.readings import InputError, Outcome
from stalewise.service.core import Service
from stalewise.service.settings import Config
from stalewise.storage.checkpoints.format import read_head
from stalewise.storage.filesystem import FileSystem
from stalewise.storage.migrations import format1
from stalewise.storage.migrations.rows import Migration

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/feeds.json"))


def opened(folder):
    service = Service(Config(), folder / "state")
    assert service.checkpoints.claim("kafka.main", ["kafka.main/topic-0"]) == ["200"]
    return service


def transfer(service, feed, time, amount):
    handle = service.register("push.bank", MessageMapping(transfer_in="value", transfer_id="time"))
    message = json.dumps({"time": time, "feed": feed, "value": amount}).encode()
    [outcome] = service.take(handle, Messages([message], lambda _: Envelope("", 0, "")))[1]
    return Outcome(outcome).label, service.view.last_values[service.view.slots[feed]]


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("release", [*RELEASES, "this build"])
def test_stored_state_opens(release, saved_again, tmp_path):
    folder = tmp_path / "copy"
    if release in RELEASES:
        shutil.copytree(HERE / release, folder)
    else:
        runpy.run_path(HERE / "write_state.py")["write_state"](folder)
    if saved_again:
        with closing(opened(folder)) as service:
            assert service.checkpoints.save()
        assert len(list(folder.rglob("*.index"))) == 2
    expected = json.loads((folder / "feeds.json").read_text())
    with closing(opened(folder)) as service:
        found = dict(service.view.describe(expected["meter"]["belief"]["time"]))
        assert found.keys() == expected.keys()
        for name, feed in expected.items():
            for fact in ("readings", "dropped", "last_time", "last_value"):
                assert found[name][fact] == feed[fact]
            assert found[name]["scores"]["scored"] == feed["scores"]["scored"]
            # The model may improve from release to release, but a misread row would be far off.
            slack = 0.1 * (feed["belief"]["q95"] - feed["belief"]["q05"])
            if name == "wallet":  # a ledger stays where its last transfer left it
                assert found[name]["belief"]["q05"] == found[name]["belief"]["q95"]
                assert found[name]["belief"]["q50"] == feed["last_value"]
                continue
            for level in ("q05", "q50", "q95"):
                assert abs(found[name]["belief"][level] - feed["belief"][level]) <= slack
        # The meter has no readings in the journal, so its scores are the stored ones.
        for score, value in expected["meter"]["scores"].items():
            assert found["meter"]["scores"][score] == value

        first_id, balance = 1_700_000_000, expected["wallet"]["last_value"]
        assert transfer(service, "wallet", first_id, 1) == ("duplicate", balance)
        assert transfer(service, "wallet", first_id + 20_000, 1) == ("accepted", balance + 1)
        if release == "0.1.0":
            assert service.view.counts.accepted == 801
        else:
            retention = json.loads((folder / "retention.json").read_text())
            assert asdict(service.view.evictions) == retention["counts"]
            assert min(service.view.evictions.evicted, service.view.evictions.returns) > 0
            for name, balance in retention["balances"].items():
                assert name not in found
                assert transfer(service, name, first_id + 20_000, 1) == ("accepted", balance + 1)


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_a_release_learned_carries_over(release):
    """A change that makes a component start afresh costs users its history, so it is named here."""
    with (HERE / release / "state/local.checkpoint").open("rb") as file:
        head = read_head(file, release)
    assert Migration(head, release).restarted == set()


def test_format_1_is_read_in_parts_and_stands_until_its_successor_is_whole(tmp_path, monkeypatch):
    def rows():
        with closing(opened(folder)) as service:
            fleet = service.engine.fleet
            return fleet.names, fleet.table[: len(fleet)].tobytes()

    def fail_at_the_end(store, name, parts):
        if name == "local.checkpoint":
            raise OSError("no room")
        write(store, name, parts)

    folder, write = shutil.copytree(HERE / "0.1.0", tmp_path / "copy"), FileSystem.write
    old, expected = (folder / "state/local.checkpoint").read_bytes(), rows()
    monkeypatch.setattr(format1, "ROWS_AT_ONCE", 2)
    monkeypatch.setattr(FileSystem, "write", fail_at_the_end)
    with closing(opened(folder)) as service:
        assert not service.checkpoints.save()
    assert rows() == expected
    (folder / "state/local.checkpoint").write_bytes(old[:-1] + bytes([old[-1] ^ 1]))
    with pytest.raises(InputError, match=r"local\.checkpoint is damaged"):
        rows()
