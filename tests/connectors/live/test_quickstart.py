"""docs/start/quickstart.md, command by command. Only the addresses are changed."""

import re
import shlex
import subprocess
from importlib import import_module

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


@pytest.mark.slow
def test_the_quick_start_does_what_it_shows(
    checkout,
    tmp_path,
    monkeypatch,
    capfd,
    start,
    healthy,
    eventually,
    program,
    kafka,
    own_mosquitto,
):
    program("curl")
    page = (checkout / "docs/start/quickstart.md").read_text("utf-8")
    (broker, _), topic = own_mosquitto(), kafka.topic()
    [settings] = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    settings = settings.replace("localhost:1883", broker.address)
    settings = settings.replace('url = "kafka://localhost:9092"\n', kafka.connection)
    (tmp_path / "stalewise.toml").write_text(settings.replace('"wallets"', f'"{topic}"'))
    rows = [f"sensor.hall,{20 + n % 3},2026-01-05T00:{n:02}:00.000Z" for n in range(40)]
    (tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *rows]))
    monkeypatch.chdir(tmp_path)

    *sensors, wallet = re.findall(r"^\| `(.*?)` \| `(.*?)` \| (.*) \|$", page, re.MULTILINE)
    feeds = [name for *_, names in (*sensors, wallet) for name in re.findall("`(.*?)`", names)]
    kafka.send(topic, [("key", wallet[1].encode())])
    single("zigbee2mqtt/cellar", "OFF", retain=True, port=broker.port, hostname="127.0.0.1")

    server, ran = None, []
    for command, shown in steps(page):
        address = server.address if server else ADDRESS
        words = shlex.split(command.replace(ADDRESS, address))
        if words[:2] == ["stalewise", "run"]:
            if server:
                server.kill()
            again = server is not None
            server = healthy(start(*words[1:], env={"STALEWISE_STATE": str(tmp_path / "state")}))
            for sensor, message, _ in [] if again else sensors:
                single(sensor, message, 1, port=broker.port, hostname="127.0.0.1")
            eventually(lambda at=server: all(at.feed(name).get("readings") == 1 for name in feeds))
            printed = server.printed.replace(server.address, ADDRESS)
        elif words[0] == "stalewise":
            args = build_parser().parse_args(words[1:])
            assert not import_module(f"stalewise.cli.commands.{args.command}").run(args), command
            printed = capfd.readouterr().out
        else:
            script = command.replace(ADDRESS, address)
            printed = subprocess.check_output(["sh", "-c", script], text=True, timeout=60)
        assert [line for line in shown if line not in printed] == [], printed
        ran.append(command)
    assert (len(ran), len(feeds)) == (page.count("\n$ "), 4)
    server.stop()
