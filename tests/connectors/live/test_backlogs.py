import signal
import time

import pytest


def scored(server, name):
    return server.feed(name)["scores"]["scored"]


@pytest.mark.parametrize("suspended", [False, True])
def test_what_a_broker_has_queued_is_taken_but_not_scored(
    start, mqtt, healthy, eventually, tmp_path, suspended
):
    arguments, name = ("run", mqtt.url, "--state", tmp_path), f"{mqtt.root}/meter"
    server = healthy(start(*arguments))
    mqtt.send(("meter", 2))
    eventually(lambda: server.accepted == 1)
    if suspended:
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)  # the length of the fault
    else:
        server.stop()
    mqtt.send(*[("meter", n) for n in range(3, 203)])
    if suspended:
        server.process.send_signal(signal.SIGCONT)
    else:
        server = start(*arguments)
    eventually(lambda: server.accepted == 201)
    assert (server.feed(name)["last_value"], scored(server, name)) == (202, 0)
    assert server.metric("source_gaps_total", source="mqtt.main") >= 1
    eventually(lambda: mqtt.send(("meter", time.time())) or scored(server, name))


def test_the_lines_that_a_file_already_has_are_taken_but_not_scored(
    start, config, eventually, tmp_path
):
    def append():
        with log.open("a") as file:
            file.write(f"{time.time()}\n")

    log = tmp_path / "level.txt"
    log.write_text("".join(f"{n}.5\n" for n in range(100)))
    server = start("run", config(f'follow.log.path = "{log}"'))
    eventually(lambda: server.accepted == 100)
    assert (server.feed("level")["last_value"], scored(server, "level")) == (99.5, 0)
    eventually(lambda: append() or scored(server, "level"))


@pytest.mark.slow
def test_a_broker_that_stops_answering_holds_the_clock(start, own_mosquitto, healthy, eventually):
    broker, mqtt = own_mosquitto()
    server = healthy(start("run", mqtt.url))
    with broker.frozen():
        eventually(lambda: server.metric("clock_lag_seconds") > 2.2)
    eventually(lambda: server.metric("clock_lag_seconds") < 1)
    assert server.metric("source_gaps_total", source="mqtt.main") == 1
