import os
import resource
from contextlib import ExitStack

import pytest


@pytest.mark.slow
def test_a_broker_is_read_though_over_a_thousand_files_are_open(start, mqtt, healthy, eventually):
    """As after a reconnection while many HTTP clients are connected."""
    with ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, limits[1]))
        files = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
        for file in files:
            stack.callback(os.close, file)
        server = healthy(start("run", mqtt.url, pass_fds=range(3, max(files) + 1)))
    mqtt.send(("level", 4))
    eventually(lambda: server.accepted == 1)
