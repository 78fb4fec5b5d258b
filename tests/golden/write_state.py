"""Write a folder of state as this build stores it, for every later build to open."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import asdict

from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.service.core import Service
from stalewise.service.settings import Config

START = 1_700_000_000


def write_state(folder):
    """Local checkpoints that build on each other, a journal after them and a partition.

    A flood has left evictions, and a balance with no belief. Beside them goes what they must give.
    """
    folder.mkdir()
    service = Service(Config(max_feeds=8), folder / "state")

    def send(handle, rows, **transport):
        payloads = [json.dumps(row).encode() for row in rows]
        service.take(handle, Messages(payloads, lambda _: Envelope("", START, ""), **transport))

    def readings(feed, steps, value):
        return [{"time": START + 60 * n + n % 7, "feed": feed, "value": value(n)} for n in steps]

    push, kafka = (service.register(name, MessageMapping()) for name in ("push", "kafka.main"))
    bank = service.register("push.bank", MessageMapping(transfer_in="value", transfer_id="time"))
    service.checkpoints.claim("kafka.main", ["kafka.main/topic-0"])
    send(kafka, readings("meter", range(200), lambda n: n * n), position="200", partition="topic-0")
    for name in ("quiet/1", "quiet/2", "quiet/3", "quiet/4"):
        send(push, readings(name, range(5), lambda n: f"{n + 2} kW"))
    for steps in (range(100), range(100, 150), range(150, 200)):
        if steps[0] == 100:
            send(bank, readings("dormant", [100], lambda _: 12.5))
            for name in ("flood/1", "flood/2", "flood/1"):
                send(push, readings(name, [101], lambda _: 7))
        service.checkpoints.save()
        send(push, readings("sensor", steps, lambda n: 20 + n % 11 / 10), receipts=[steps[0]])
        send(push, readings("door", steps, lambda n: n % 3 == 0))
        send(bank, readings("wallet", steps, lambda n: 0.1 * (n % 5 - 1)))
    feeds = dict(service.view.describe(START + 20_000))
    (folder / "feeds.json").write_text(json.dumps(feeds, indent=1) + "\n")
    retention = {"counts": asdict(service.view.evictions), "balances": {"dormant": 12.5}}
    (folder / "retention.json").write_text(json.dumps(retention, indent=1) + "\n")
    service.close()
    (folder / "state" / "lock").unlink(missing_ok=True)


if __name__ == "__main__":
    write_state(Path(sys.argv[1]) / version("stalewise"))
