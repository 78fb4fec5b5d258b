import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

NAME = "küche\x1b]0;title\x07\x9b2J\x7f"
SPELLED = "küche\\u001b]0;title\\u0007\\u009b2J\\u007f"


@pytest.fixture
def history(tmp_path):
    rows = ({"time": 1e9 + 60 * n, "feed": NAME + "end", "value": n + 2} for n in range(3))
    (tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "history.jsonl"


@pytest.mark.parametrize("flags", ["--forecasts -", "--forecasts /dev/stdout", "--json"])
def test_a_terminal_gets_control_characters_spelled_out(command, history, flags):
    ours, theirs = pty.openpty()
    replay = [command, "replay", history, *flags.split()]
    with subprocess.Popen(replay, stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
            while part := terminal.read(4096):
                shown += part
    assert SPELLED in shown.decode()
    assert not {"\x07", "\x9b", "\x7f"} & set(shown.decode())


def test_a_pipe_gets_the_exact_name(stalewise, history):
    assert stalewise("replay", history, "--forecasts", "-").stdout.count(NAME) == 3
