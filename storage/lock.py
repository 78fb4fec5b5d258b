"""One process at a time in a state folder."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path

from .frames import StateError


def lock_folder(folder: Path) -> ExitStack:
    """Closing the result releases it.

    The lock on a file also holds over NFS and on Windows, but anyone may delete a file that looks
    left over. So the folder itself is locked too.
    """
    from filelock import FileLock, Timeout  # here, as a replay without state can do without

    with ExitStack() as held:
        try:
            if sys.platform != "win32":
                import fcntl

                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held.enter_context(FileLock(folder / "lock", thread_local=False, blocking=False))
        except (BlockingIOError, Timeout) as error:
            raise StateError(
                f"another stalewise is using {folder}. Stop it, or give this one its own --state."
            ) from error
        return held.pop_all()
