import os
import shutil
import subprocess
import time

import pytest


@pytest.mark.slow
def test_a_file_is_followed_across_rotations_and_a_kill(
    start, config, history, eventually, tmp_path
):
    story, log = history(700), tmp_path / "feeds.jsonl"
    arguments = "run", config(f'follow.log.path = "{log}"'), "--state", tmp_path / "state"
    text = [
        b"".join(line + b"\n" for _, line in story.messages(n, n + 100)) for n in range(0, 700, 100)
    ]

    def append(path, content):
        with path.open("ab") as file:
            file.write(content)

    def reaches(count):
        eventually(lambda: server.accepted == count)

    append(log, text[0][:-9])  # its last line is not whole
    server = start(*arguments)
    reaches(99)
    log.rename(f"{log}.4")
    log.touch()
    append(tmp_path / "feeds.jsonl.4", text[0][-9:] + text[1])  # the writer has not reopened yet
    append(log, text[2])
    reaches(300)
    append(log, text[3])
    shutil.copy(log, f"{log}.3")
    log.write_bytes(text[4][:-9])
    reaches(499)

    server.kill()
    append(log, text[4][-9:])
    for age, (number, content) in enumerate([(2, text[5]), (1, text[6])]):  # twice while it is down
        os.utime(log, (time.time() + age,) * 2)
        log.rename(f"{log}.{number}")
        log.write_bytes(content)
    server = start(*arguments)
    reaches(700)
    story.assert_held_by(server)
    assert (server.metric("readings_total"), server.metric("source_gaps_total")) == (700, 0)


def test_standard_input_may_be_csv_and_its_end_stops_nothing(start, eventually):
    server = start("run", "-", stdin=subprocess.PIPE)
    server.process.stdin.write(
        '\ufefftime;sensor;value\r\n1e9;"a;b";1.5\r\nragged\r\n2026-01-01;a;on'
    )
    server.process.stdin.close()
    server.process.stdin = None
    eventually(lambda: server.accepted == 2)
    assert (server.feed("a;b")["last_value"], server.feed("a")["last_time"]) == (1.5, 1767225600)
    assert server.get("/healthz").status == 200
    assert "follow.stdin, byte 37: malformed" in server.stop()
