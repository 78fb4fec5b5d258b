"""Stored state against deleted files, changed settings, full disks and failing stores."""

import errno
import fcntl
import json
import os
import resource
import shutil
import sys

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands.replay import run
from stalewise.pipeline.readings import InputError
from stalewise.storage import evictions
from stalewise.storage.checkpoints.coordinator import CheckpointCoordinator
from stalewise.storage.durability import sync
from stalewise.storage.filesystem import FileSystem

T = 1_700_000_000
ROLE = "roles.a.feeds = { b = {} }"
LOSSES = {
    "deleted": lambda path, _: path.unlink(),
    "emptied": lambda path, _: path.write_bytes(b""),
    "without its last entry": lambda path, first: os.truncate(path, first),
    "cut within an entry": lambda path, first: os.truncate(path, first + 9),
    "zeroed": lambda path, _: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("restarts", [0, 1])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_journal_that_lacks_acknowledged_readings_is_refused(reopen, send, feed, loss, restarts):
    send(reopen(), (0, 1))
    send(service := reopen(), (1, 2))
    path, first = max(reopen.folder.glob("*.journal")), service.coordinator.journal.size
    send(service, (2, 3))
    for _ in range(restarts):
        reopen()
    whole = path.read_bytes()
    LOSSES[loss](path, first)
    for _ in range(2):
        with pytest.raises(InputError, match=f"{path.name} .* Restore"):
            reopen()
    path.write_bytes(whole)
    assert feed(reopen())["readings"] == 3


def test_the_loss_of_the_newest_journal_can_be_accepted(reopen, send, feed):
    for time in range(2):
        send(reopen(), (time, time))
    max(reopen.folder.glob("*.journal")).unlink()
    with pytest.raises(InputError, match=r"without the lost readings, delete .*acknowledged"):
        reopen()
    (reopen.folder / "acknowledged").unlink()
    assert feed(reopen())["readings"] == 1


def test_a_second_service_is_kept_out_when_the_lock_is_deleted(reopen, another, send):
    first = reopen()
    (reopen.folder / "lock").unlink()
    with pytest.raises(InputError, match="another stalewise is using"):
        another(folder=reopen.folder)
    shutil.rmtree(reopen.folder)
    send(another(folder=reopen.folder), (0, 1))
    assert not first.checkpoints.save()
    assert another(folder=reopen.folder).view.names == ["a"]


def test_a_role_named_after_its_own_feed_fails_the_check(stalewise, tmp_path):
    (path := tmp_path / "roles.toml").write_text("roles.hall.feeds = { hall = {} }")
    assert '"hall" names both a role and a feed' in stalewise("check", path, status=1).stderr


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (ROLE, 'role the name of a stored feed, among "a"'),
        ("feeds.a.on_off = true", 'change on_off for "a"'),
        ('feeds."a*".class = "event"', 'change class for "a"'),
        ('feeds.a.without = ["trend"]', 'change without for "a"'),
    ],
)
def test_settings_that_would_undo_a_feed_are_refused(
    reopen, send, feed, settings, complaint, saved
):
    send(reopen(), (0, 1), (1, 2.5), (1, 1, {"feed": "c"}))
    if saved:
        reopen.service.checkpoints.save()
    with pytest.raises(InputError, match=f"{complaint}.*--relearn"):
        reopen(settings)
    assert feed(reopen("feeds.other.on_off = true\nfeeds.a.hold = 5"))["readings"] == 2
    send(reopen(settings, relearn=True), (5, 1))
    service = reopen(settings, relearn=True)
    readings = dict(zip(service.view.names, service.engine.fleet.states["readings"], strict=True))
    assert (readings.get("a", 0), readings["c"]) == (settings != ROLE, 1)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process")
def test_health_returns_with_the_room_though_no_reading_comes(start, eventually):
    def limit(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    server = start("run")
    limit(100)
    assert server.post({"feed": "a", "value": 1}).status == server.get("/healthz").status == 503
    limit(resource.RLIM_INFINITY)
    eventually(lambda: server.get("/healthz").status == 200)
    server.stop()


def test_the_log_of_evictions_keeps_its_latest_lines_once_and_within_a_bound(
    reopen, send, monkeypatch
):
    monkeypatch.setattr(evictions, "LARGEST_FILE", 2000)
    for time in range(50):
        service = reopen("max_feeds = 1") if time % 5 == 0 else reopen.service
        if time % 5 == 1:
            service.checkpoints.save()
        send(service, (time, 1, {"feed": f"f{time}"}))
    reopen("max_feeds = 1")
    files = sorted(reopen.folder.glob("evictions*"))
    assert [path.stat().st_size <= 2000 for path in files] == [True, True]
    names = [json.loads(line)["feed"] for path in files for line in path.read_text().splitlines()]
    assert names == [f"f{time}" for time in range(49 - len(names), 49)]


def test_replay_keeps_its_old_outputs_if_the_state_cannot_be_saved(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(CheckpointCoordinator, "save", fail)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(f"time,feed,value\n{T},a,1\n{T + 1},a,2\n")
    outputs = {"--forecasts": "f.csv", "--alerts": "a.parquet", "--report": "r.html"}
    for name in outputs.values():
        (tmp_path / name).write_text("old")
    flags = [f"{flag}={name}" for flag, name in outputs.items()]
    with pytest.raises(OSError, match="No space"):
        run(build_parser().parse_args(["replay", "in.csv", "--state", "state", *flags]))
    assert [(tmp_path / name).read_text() for name in outputs.values()] == ["old"] * 3
    assert len(list(tmp_path.iterdir())) == 5


class Remote(LocalFileSystem):
    """Like SFTP: it logs in at once, takes no unknown option, and its connection can end."""

    protocol, logins = "remote", 0

    def __init__(self, host):
        if host == "locked":
            raise RuntimeError("Authentication failed.")
        super().__init__()
        self.login = Remote.logins = Remote.logins + 1

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {"host": url.split("/")[2]}

    @classmethod
    def _strip_protocol(cls, path):
        return fsspec.utils.infer_storage_options(path)["path"]

    def ls(self, path, **options):
        if self.login != Remote.logins:
            raise EOFError
        return super().ls(path, **options)


def test_a_file_server_is_written_to_and_connected_again_or_refused_in_words(tmp_path):
    fsspec.register_implementation("remote", Remote, clobber=True)
    for url, cause in [("remote://locked/x", "Authentication failed"), ("nope://x", "not known")]:
        with pytest.raises(InputError, match=f"cannot keep state in {url}: .*{cause}"):
            FileSystem(url)
    store = FileSystem(f"remote://open{tmp_path}")
    store.write("new/folder/file", [b"a", b"b"])
    Remote.logins += 1
    with pytest.raises(OSError, match="EOFError"):
        store.names("new/folder")
    assert store.names("new/folder") == ["file"]
    assert (tmp_path / "new/folder/file").read_bytes() == b"ab"


@pytest.mark.parametrize(("failure", "calls"), [(0, [51]), (errno.ENOTSUP, [51, "fsync"])])
def test_a_sync_on_macos_reaches_the_disk_where_the_volume_can(monkeypatch, failure, calls):
    def control(_, command):
        made.append(command)
        if failure:
            raise OSError(failure, "not supported")

    made = []
    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        macos.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        macos.setattr(fcntl, "fcntl", control)
        macos.setattr(os, "fsync", lambda _: made.append("fsync"))
        sync(0)
    assert made == calls
