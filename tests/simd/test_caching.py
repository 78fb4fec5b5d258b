"""Where compiled code is kept, and which copies of it are trusted."""

import ctypes
import os
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from stalewise.simd import caching
from stalewise.simd.compiling import entry

MONTH_AGO = (time.time() - 31 * 86400,) * 2


def twice(number):
    return 2 * number


def compiles():
    """Whether a fresh copy of the function, as in a new process, has to be compiled."""
    function = entry(twice)
    assert function(21) == 42
    return bool(function.stats.cache_misses)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STALEWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert compiles()
    return tmp_path / "cache" / "kernels"


def stored(folder):
    (path,) = folder.glob("*/*.nbc")
    return path


def test_a_cache_that_can_only_be_read_is_used(folder, monkeypatch):
    # Read the sources now: the checkout may be closed to the user that root acts as below.
    monkeypatch.setattr(caching, "fingerprint", cache(caching.fingerprint))
    assert not compiles()
    stored(folder).chmod(0o444)
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("STALEWISE_CACHE", ".")
    with ExitStack() as stack:
        folder.chmod(0o555)
        stack.callback(folder.chmod, 0o755)
        if os.getuid() == 0:  # who could write all the same, so act as a user who cannot
            monkeypatch.setattr(caching, "_USER", 10001)
            # `os.seteuid` would signal every thread, and a signal ends the mock Kafka cluster.
            act_as = ctypes.CDLL(None).setfsuid
            act_as(10001)
            stack.callback(act_as, 0)
        with pytest.raises(PermissionError):
            Path("kernels/new").touch()
        assert not compiles()


def test_a_user_with_no_home_compiles_once(folder, monkeypatch):
    monkeypatch.setenv("STALEWISE_CACHE", os.devnull)
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("mode", [0o775, 0o757])
@pytest.mark.parametrize("opened", [lambda folder: folder, stored], ids=["folder", "file"])
def test_what_others_could_have_written_is_not_loaded(folder, opened, mode):
    opened(folder).chmod(mode)
    assert [compiles(), compiles()] == [True, False]


def test_what_another_user_owns_is_not_loaded(folder, monkeypatch):
    if os.getuid() == 0:
        os.chown(stored(folder), 10001, 10001)
    else:
        monkeypatch.setattr(caching, "_USER", os.getuid() + 1)
    assert compiles()


def test_a_link_is_not_followed(folder):
    path = stored(folder)
    path.symlink_to(path.rename(folder.parent / "elsewhere"))
    assert compiles()


def test_a_damaged_file_is_replaced(folder):
    stored(folder).write_bytes(stored(folder).read_bytes()[:-100])
    assert [compiles(), compiles()] == [True, False]


def test_code_that_went_unused_for_a_month_is_removed_and_nothing_else(folder):
    in_use, old, foreign = stored(folder).parent, folder / "old.kernel", folder / "notes"
    for path in (in_use, old, foreign):
        path.mkdir(exist_ok=True)
        os.utime(path, MONTH_AGO)
    assert not compiles()
    assert entry(twice)(0.5) == 1.0  # another signature, so something is saved
    assert [path.exists() for path in (in_use, old, foreign)] == [True, False, True]
