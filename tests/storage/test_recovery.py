"""Restarts: what is kept, and what is refused."""

import json
import random
import resource

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.pipeline.readings import InputError
from stalewise.service.clock import Watermark
from stalewise.service.core import Service
from stalewise.service.settings import Config
from stalewise.storage import dead_letters
from stalewise.storage.checkpoints import format

T = 1_700_000_000
TRANSFERS = MessageMapping(transfer_in="value", transfer_id="id", opening_balance=100)


@pytest.fixture
def stored(reopen, send):
    """A checkpoint with two readings, and a journal with two entries after it."""
    service = reopen()
    send(service, (0, 1), (1, 2), (1, 2))
    service.checkpoints.save()
    send(service, (2, 3))
    send(service, (3, 4))
    reopen.crash()
    patterns = "*.checkpoint", "*/*.index", "*/*.rows", "*/*.page", "*.journal"
    return [path for pattern in patterns for path in reopen.folder.glob(pattern)]


def test_any_damaged_byte_or_missing_file_is_refused_by_name(reopen, stored, feed):
    chance = random.Random(0)
    assert len(stored) == 5
    for path in stored:
        whole = path.read_bytes()
        for place in [0, 7, 17, len(whole) - 1, *chance.sample(range(len(whole)), 8)]:
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
            with pytest.raises(InputError, match=f"{path.name} is damaged.*move it away"):
                reopen()
        path.unlink()
        with pytest.raises(InputError, match=f"{path.suffix} is missing"):
            reopen()
        path.write_bytes(whole)
    assert feed(reopen())["readings"] == 4


@pytest.mark.parametrize(("begun", "padding"), [(40, b""), (0, b"\0" * 99)])
def test_a_write_that_a_crash_cut_short_is_left_out(reopen, begun, padding, stored, send, feed):
    whole = stored[-1].read_bytes()
    stored[-1].write_bytes(whole + whole[:begun] + padding)
    send(reopen(), (9, 9))
    assert feed(reopen())["readings"] == 5


def test_a_later_format_is_refused(reopen, stored, monkeypatch, feed):
    with monkeypatch.context() as earlier:
        earlier.setattr(format, "VERSION", format.VERSION - 1)
        with pytest.raises(InputError, match="Upgrade stalewise"):
            reopen()
    assert feed(reopen())["readings"] == 4


def test_changed_settings_apply_or_are_refused(reopen, caplog, send, feed):
    service = reopen()
    send(service, (0, 1.5), (1, 2), (1, 5, {"feed": "b"}))
    service.checkpoints.save()
    assert feed(service)["belief"]["held"] is None
    assert feed(reopen("feeds.a.hold = 5000"))["belief"]["held"] == 2
    with pytest.raises(InputError, match=r'change on_off for "a".*--relearn'):
        reopen("feeds.a.on_off = true")
    service = reopen("feeds.a.on_off = true", relearn=True)
    assert (feed(service)["readings"], feed(service, "b")["readings"]) == (0, 1)
    send(service, (2, 1), mapping=MessageMapping(scale=2))
    assert "push: its mapping has changed" in caplog.text


def test_transfers_count_once_across_crashes_and_a_late_one_still_moves_money(reopen, send, feed):
    service = reopen()
    send(service, (0, 0.1, {"id": "x"}), (0, 0.1), (0, 0.1), mapping=TRANSFERS)
    service.checkpoints.save()
    send(service, (10, -50, {"id": "y"}), (5, 1, {"id": "late"}), mapping=TRANSFERS)
    again = [(20, 7, {"id": "x"}), (20, 7, {"id": "y"}), (30, -51.3, {"id": "z"})]
    assert send(reopen(), *again, mapping=TRANSFERS) == ["duplicate", "duplicate", "accepted"]
    assert feed(reopen())["last_value"] == 0


def test_transfers_go_on_from_history_without_counting_it_again(reopen, stalewise, send, feed):
    history = f"time,feed,value\n{T},a,500\n{T + 10},a,520\n"
    stalewise("replay", "-", "--state", reopen.folder, input=history)
    assert send(reopen(), (10, 20), (20, 5), mapping=TRANSFERS) == ["late", "accepted"]
    assert (feed(reopen())["last_value"], reopen.service.view.counts.accepted) == (525, 3)


def test_a_feed_keeps_its_unit_across_crashes(reopen, send, feed):
    send(reopen(), (0, "950 W"))
    send(reopen(), (1, "1.2 kW"))
    reopen.service.checkpoints.save()
    send(reopen(), (2, "1.5 kW"))
    assert feed(reopen.service)["last_value"] == 1500


def test_readings_are_reordered_within_the_allowance_and_wait_out_a_crash(
    reopen, tmp_path, send, feed
):
    service = reopen(folder=tmp_path / "ordered")
    send(service, (10, 1), (20, 2), (30, 3))
    expected = feed(service)
    patient = 'service.reorder_allowance = "1h"'
    service = reopen(patient)
    send(service, (10, 1), (30, 3))
    service.checkpoints.save()
    send(service, (20, 2))
    service = reopen(patient)
    service.tick()
    assert (service.health().waiting_readings, len(service.view.names)) == (3, 0)
    service.shards.release_due(service.clock.wall() + 3600)
    assert feed(service) == expected
    send(service, (25, 9))
    service.shards.release_due(service.clock.wall() + 3600)
    assert (feed(service)["readings"], feed(service)["last_value"]) == (4, 3)


def test_a_partition_moves_through_an_object_store(reopen, tmp_path, send, feed):
    shared = f'service.shared_state = "memory://{tmp_path.name}"\n'
    shared += 'kafka.k = { url = "kafka://localhost", topics = ["t"] }'
    first = reopen(shared)
    first.checkpoints.claim("kafka.k", ["kafka.k/t-0", "kafka.k/t-1"])
    send(first, (0, 1), (5, 3), (5, 3), source="kafka.k", partition="t-0", position="3")
    send(first, (0, 7, {"feed": "b"}), source="kafka.k", partition="t-1", position="1")
    moving, staying = feed(first), feed(first, "b")
    first.checkpoints.save()
    first.checkpoints.claim("kafka.k", ["kafka.k/t-1"])
    assert (first.view.names, feed(first, "b"), first.view.counts.dropped) == (["b"], staying, {})

    second = reopen(shared, tmp_path / "second")
    assert send(second, (9, 9)) == ["other_source"]
    assert second.checkpoints.claim("kafka.k", ["kafka.k/t-0"]) == ["3"]
    assert feed(second) == moving | {"dropped": {"duplicate": 1, "other_source": 1}}
    send(second, (1, 8, {"feed": "b"}), source="kafka.k", partition="t-0", position="4")
    second.checkpoints.survey()
    assert second.health().split_feeds == 1


def test_a_role_moves_with_its_inputs_and_is_refused_if_they_are_apart(reopen, send):
    def claimed(*partitions):
        service = reopen("roles.home.feeds = { a = {}, b = {} }")
        service.checkpoints.claim("kafka.k", [f"kafka.k/{name}" for name in partitions])
        return service

    service = claimed("t-0")
    send(service, (0, 1), (60, 1), source="kafka.k", partition="t-0", position="2")
    role = service.view.roles(T + 90)["home"]
    service.checkpoints.save()
    assert claimed().view.names == []
    service = claimed("t-0", "t-1")
    assert repr(service.view.roles(T + 90)["home"]) == repr(role)
    with pytest.raises(InputError, match='role "home" has inputs on several partitions: "a" on'):
        send(service, (70, 1, {"feed": "b"}), source="kafka.k", partition="t-1", position="1")


def test_a_backlog_holds_the_clock_but_a_long_outage_does_not(reopen):
    service = reopen()
    service.clock.sources.append(watermark := Watermark(T, down_since=None))
    assert service.now() == T
    watermark.down_since = service.clock.wall() - 10
    assert service.now() == T
    watermark.down_since -= service.settings.outage_allowance
    assert service.clock.wall() < service.now()


def test_dead_letters_stay_within_their_bound(reopen, monkeypatch, send):
    monkeypatch.setattr(dead_letters, "LARGEST_FILE", 20_000)
    service = reopen()
    for number in range(30):
        send(service, (0, f"{number} " + "x" * 9000))
    files = sorted(reopen.folder.glob("dead-letters*"))
    assert [path.stat().st_size <= 20_000 for path in files] == [True, True]
    assert '"29 xxx' in json.loads(files[-1].read_text().splitlines()[-1])["message"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process")
def test_a_full_disk_refuses_readings_and_a_second_process_is_kept_out(start, stalewise, tmp_path):
    def limit(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    readings = [{"time": T + n, "feed": "a", "value": n} for n in range(200)]
    server = start("run", env={"STALEWISE_STATE": str(tmp_path)})
    folder = tmp_path / "default"
    assert f"another stalewise is using {folder}" in (
        stalewise("run", "--state", folder, "--listen", "127.0.0.1:0", status=1).stderr
    )
    limit(1000)
    assert server.post(readings[0]).status == 200
    refused = server.post(*readings[1:])
    assert (refused.status, "cannot be written" in refused.text) == (503, True)
    assert (server.get("/healthz").json()["state_writable"], server.accepted) == (False, 1)
    limit(resource.RLIM_INFINITY)
    assert server.post(*readings[1:]).json()["accepted"] == 199
    assert server.get("/healthz").status == 200
    limit(1000)
    server.process.terminate()
    assert "the last checkpoint failed" in server.failure()
    service = Service(Config(), folder)
    assert service.view.counts.accepted == 200
    service.close()


def test_settings_that_split_a_role_over_partitions_leave_the_folder_free(reopen, send):
    kafka = 'kafka.k = { url = "kafka://localhost", topics = ["t"] }\n'
    service = reopen(kafka)
    service.checkpoints.claim("kafka.k", ["kafka.k/t-0", "kafka.k/t-1"])
    for name, partition in (("a", "t-0"), ("b", "t-1")):
        send(service, (0, 1, {"feed": name}), source="kafka.k", partition=partition, position="1")
    service.checkpoints.save()
    with pytest.raises(InputError) as refusal:  # it keeps the refused service alive, as in a reload
        reopen(kafka + "roles.home.feeds = { a = {}, b = {} }")
    assert reopen(kafka).checkpoints.claim("kafka.k", ["kafka.k/t-0"]) == ["1"]
    assert "several partitions" in str(refusal.value)
