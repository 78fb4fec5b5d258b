"""docs/start/quickstart.md, command by command. Only the addresses are changed."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from paho.mqtt.publish import single

from stalewise.cli.arguments import build_parser

ADDRESS = "127.0.0.1:8471"


def steps(page):
    """Each command, with the excerpts of its output."""
    sessions = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    for step in re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:]:
        command, *shown = step.replace("\n> ", "\0").splitlines()
        yield command.replace("\0", "\n"), shown


@contextmanager
def running(script, port, output, eventually):
    with output.open("w") as file:
        process = subprocess.Popen(["sh", "-c", f"exec {script}"], stdout=file, stderr=file)
    try:
        eventually(lambda: answers(port))
        yield
    finally:
        process.kill()
        process.wait()


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_the_quick_start_does_what_it_shows(
    checkout, tmp_path, monkeypatch, capfd, start, healthy, eventually, program, own_mosquitto
):
    program("curl")
    broker, _ = own_mosquitto()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    page = (checkout / "docs/start/quickstart.md").read_text("utf-8")
    page = re.sub(
        r"\b(9000|1883)\b", lambda it: str(port if it[0] == "9000" else broker.port), page
    )
    page = page.replace("localhost", "127.0.0.1")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "stalewise.toml").write_text(blocks["toml"])
    rows = [f"sensor.hall,{20 + n % 3},2026-01-05T00:{n:02}:00.000Z" for n in range(40)]
    (tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *rows]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    sensors = re.findall(r"^\| `(.*?)` \| `(.*?)` \| (.*) \|$", page, re.MULTILINE)
    feeds = [name for *_, names in sensors for name in re.findall("`(.*?)`", names)]
    single("zigbee2mqtt/cellar", "OFF", retain=True, port=broker.port, hostname="127.0.0.1")

    def webhook_gets(*excerpts):
        eventually(lambda: all(each in Path("webhook").read_text() for each in excerpts))

    server, ran = None, []
    with running(blocks["sh"], port, Path("webhook"), eventually):
        for command, shown in steps(page):
            address = server.address if server else ADDRESS
            words = shlex.split(script := command.replace(ADDRESS, address))
            if words[:2] == ["stalewise", "run"]:
                if again := server is not None:
                    server.kill()
                server = healthy(
                    start(*words[1:], env={"STALEWISE_STATE": str(tmp_path / "state")})
                )
                for sensor, message, _ in [] if again else sensors:
                    single(sensor, message, 1, port=broker.port, hostname="127.0.0.1")
                eventually(lambda at=server: all(at.feed(it).get("readings") == 1 for it in feeds))
                printed = server.printed.replace(server.address, ADDRESS)
            elif words[0] == "stalewise":
                args = build_parser().parse_args(words[1:])
                module = import_module(f"stalewise.cli.commands.{args.command}")
                assert not module.run(args), command
                printed = capfd.readouterr().out
            else:
                printed = subprocess.check_output(["sh", "-c", script], text=True, timeout=60)
            if "paho" in command:
                webhook_gets(*blocks["text"].replace(ADDRESS, address).splitlines())
                subprocess.check_call(["sh", "-c", script.replace('"-2"', '"-18"')], timeout=60)
                webhook_gets("Cleared: trial/freezer: threshold")
            assert [line for line in shown if line not in printed] == [], printed
            ran.append(command)
        webhook_gets("stalewise: a trial", "cellar/motion: saturated")
    assert (len(ran), len(feeds)) == (page.count("\n$ "), 3)
    server.stop()
