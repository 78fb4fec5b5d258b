"""The service in this process. Closing it writes nothing, so it leaves what a crash would."""

import json
import tomllib
from dataclasses import dataclass

import pytest

from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.pipeline.readings import Outcome
from stalewise.service import alerting, clock
from stalewise.service.core import Service
from stalewise.service.settings import Config
from stalewise.service.settings_check import checked

T = 1_700_000_000
PACE = 10  # seconds between the readings of a Host's feeds


@dataclass
class Opener:
    folder: object
    service: Service | None = None

    def __call__(self, settings="", folder=None, **options):
        self.crash()
        config = checked(tomllib.loads(settings), Config)
        self.service = Service(config, folder or self.folder, **options)
        return self.service

    def crash(self):
        if self.service:
            self.service.close()


@pytest.fixture
def reopen(tmp_path):
    opener = Opener(tmp_path / "state")
    yield opener
    opener.crash()


@pytest.fixture
def another(tmp_path):
    """A second worker, beside that of `reopen`."""
    opener = Opener(tmp_path / "another")
    yield opener
    opener.crash()


@pytest.fixture
def send():
    def sent(service, *rows, mapping=None, source="push", **transport):
        """Each row is a time after T, a value, and perhaps other fields."""
        records = [{"time": T + t, "feed": "a", "value": v, **dict(*more)} for t, v, *more in rows]
        payloads = [json.dumps(record).encode() for record in records]
        messages = Messages(payloads, lambda index: Envelope("", T, f"row {index}"), **transport)
        _, outcomes = service.take(service.register(source, mapping or MessageMapping()), messages)
        return [Outcome(outcome).label for outcome in outcomes]

    return sent


@pytest.fixture
def feed():
    def described(service, name="a"):
        [(_, found)] = service.view.describe(T + 1000, [service.view.slots[name]])
        return found

    return described


class Host:
    """Its clocks move only when the test moves them."""

    def __init__(self, reopen):
        self.steady, self.offset, self.reopen = 0.0, float(T), reopen

    def time(self):
        return self.steady + self.offset

    def clock_gettime(self, _=None):
        return self.steady

    monotonic = clock_gettime

    def start(self, settings=""):
        self.service = service = self.reopen(settings)
        self.handles = {
            name: service.register(name, MessageMapping()) for name in ("push", "mqtt.a")
        }
        service.downtime.begin()
        self.started = service.alert_log.last_sequence

    def send(self, feed, value=None, source="push", queued=False, **fields):
        value = self.steady if value is None else value
        payload, now = (
            json.dumps({"feed": feed, "value": value, **fields}),
            self.service.clock.wall(),
        )
        sent = Messages([payload.encode()], lambda _: Envelope("", now, ""), queued=queued)
        return Outcome(self.service.take(self.handles[source], sent)[1].item()).label

    def run(self, seconds, *feeds, **options):
        for second in range(1, seconds + 1):
            self.steady += 1
            for feed in feeds if second % PACE == 0 else ():
                assert self.send(feed, **options) == "accepted"
            self.service.tick()

    def feed(self, name):
        view = self.service.view
        [(_, found)] = view.describe(self.service.now(), [view.slots[name]])
        return found

    def row(self, name):
        return self.service.engine.fleet.states[self.service.view.slots[name]].copy()

    @property
    def alerts(self):
        events = self.service.alert_log.events(self.started)
        return sorted((it.episode.feed, it.episode.alert) for it in events if it.kind == "raised")


@pytest.fixture
def host(reopen, monkeypatch):
    host = Host(reopen)
    monkeypatch.setattr(clock, "time", host)
    monkeypatch.setattr(alerting, "time", host)
    host.start()
    host.run(30 * PACE, "live", "dead")
    return host
