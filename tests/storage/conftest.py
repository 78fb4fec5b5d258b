"""The service in this process. Closing it writes nothing, so it leaves what a crash would."""

import json
import tomllib
from dataclasses import dataclass

import pytest

from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.pipeline.readings import Outcome
from stalewise.service.core import Service
from stalewise.service.settings import Config
from stalewise.service.settings_check import checked

T = 1_700_000_000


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
