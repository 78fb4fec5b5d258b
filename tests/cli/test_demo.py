import re
import socket
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from stalewise.connectors.simulator import DAY, HOUR, SETTINGS, TURNS_AFTER, Simulator
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import joined
from stalewise.service.settings import ServiceSettings

NOW = 1_790_000_000


def test_it_finds_a_free_port_and_readings_keep_coming(start, eventually):
    host, port = ServiceSettings().listen.split(":")
    with ExitStack() as stack:
        with suppress(OSError):  # taken already, which serves as well
            stack.enter_context(socket.create_server((host, int(port))))
        demo = start("demo", listen=None)
    assert not demo.address.endswith(f":{port}")
    assert ", 0 dropped." in demo.printed
    assert demo.feed("wallet/relayer")["readings"] > 0
    loaded = demo.feed("market/price")["readings"]
    assert loaded > 1000
    eventually(lambda: demo.feed("market/price")["readings"] > loaded)


@pytest.mark.slow
def test_it_ends_by_itself(stalewise):
    printed = stalewise("demo", "--for", "0.1", "--listen", "127.0.0.1:0").stdout
    assert "/metrics" in printed
    assert re.findall(r"^(\w+) +(\S+) is \1", printed, re.MULTILINE) == [
        ("stale", "garden/temperature"),
        ("saturated", "study/occupied"),
        ("stale", "upstairs/nursery"),
        ("approaching", "wallet/relayer"),
    ]
    assert re.search(r"^parted +upstairs/attic has parted", printed, re.MULTILINE)
    assert re.search(r"garden/temperature said .* The belief is now", printed)
    assert printed.splitlines()[-1].startswith("Stopped after")


@pytest.mark.parametrize("target", ["demo.toml", "mqtt://127.0.0.1/a", "kafka://127.0.0.1/a,b"])
def test_it_is_sent_only_to_one_kafka_topic(stalewise, target):
    assert "one Kafka topic" in stalewise("demo", "--to", target, status=1).stderr


def test_the_gardens_belief_follows_the_day_and_the_greenhouse_is_caught_at_once():
    engine, simulator = Engine(SETTINGS), Simulator(NOW)
    engine.ingest(simulator.until(NOW))
    midnight = NOW - NOW % DAY + DAY
    times, garden = (
        [midnight + 2 * HOUR, midnight + 14 * HOUR],
        engine.fleet.slots["garden/temperature"],
    )
    for (low, *_, high), usual in zip(
        engine.beliefs(times, [garden]).quantiles[0], (6, 16), strict=True
    ):
        assert usual - 4 < low < usual < high < usual + 4
    raised = engine.ingest(simulator.until(NOW + TURNS_AFTER)).alerts
    assert ("greenhouse/temperature", "jumped") in [(it.feed, it.alert.label) for it in raised]


def test_the_simulation_depends_on_its_seed_and_not_on_how_it_is_asked():
    whole, stepped = Simulator(NOW).until(NOW + 100), Simulator(NOW)
    pieces = joined(stepped.until(NOW + step) for step in range(101))
    np.testing.assert_array_equal([pieces.times, pieces.values], [whole.times, whole.values])
    assert (np.diff(whole.times) >= 0).all()
    assert Simulator(NOW, seed=1).until(NOW).times[0] != whole.times[0]
