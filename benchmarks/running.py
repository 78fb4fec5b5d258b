"""A service under measurement, and the readings that it is sent."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from subprocess import PIPE
from typing import Any

import msgspec
import pyarrow.csv

from tests.helpers.brokers import Mosquitto

from .synthetic import write_history

Message = tuple[str, bytes]  # its feed, and its JSON

_LONGEST_RUN = 100  # seconds


def messages(folder: Path, readings: int, feeds: int) -> list[Message]:
    """The synthetic history, which is also left in `folder` as history.csv."""
    write_history(folder / "history.csv", readings, feeds)
    rows = pyarrow.csv.read_csv(folder / "history.csv").to_pylist()
    return [(row["feed"], msgspec.json.encode(row)) for row in rows]


@contextmanager
def mosquitto(folder: Path) -> Generator[Mosquitto]:
    broker = Mosquitto(shutil.which("mosquitto") or "/usr/sbin/mosquitto", folder)
    try:
        yield broker
    finally:
        broker.stop()


class Running:
    """`stalewise run` with default settings, and so with durability on if it has a `state`."""

    def __init__(self, target: str | None, state: Path | None) -> None:
        command = [Path(sys.executable).with_name("stalewise"), "run", *filter(None, [target])]
        command += ["--listen", "127.0.0.1:0", *(["--state", state] if state else ["--no-state"])]
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(command, stdout=PIPE, stderr=self._log, text=True)
        assert self._process.stdout
        self.address = self._process.stdout.readline().partition("//")[2].strip()
        self._connection = HTTPConnection(self.address, timeout=60)

    def __enter__(self) -> Running:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._process.terminate()
        with self._log as log:
            if self._process.wait(60) or failure:
                log.seek(0)
                sys.stderr.writelines(log.readlines()[-30:])

    def request(self, path: str, body: bytes | None = None) -> bytes:
        headers = {"Content-Type": "application/x-ndjson"}
        self._connection.request("POST" if body else "GET", path, body, headers)
        return self._connection.getresponse().read()

    def metric(self, sample: str) -> float:
        page = self.request("/metrics").decode()
        return float(re.findall(rf"^{re.escape(sample)} (\S+)$", page, re.MULTILINE)[0])

    @property
    def accepted(self) -> int:
        return int(self.metric('stalewise_readings_total{outcome="accepted"}'))

    def require_accepted(self, readings: int) -> None:
        """Two of the synthetic readings may have one time."""
        if self.accepted < 0.999 * readings:
            sys.exit(f"Only {self.accepted:,} of {readings:,} readings were accepted.")

    @property
    def processor_seconds(self) -> float:
        """Of all its threads. NaN except on Linux."""
        stat = Path(f"/proc/{self._process.pid}/stat")
        ticks = stat.read_text().rpartition(")")[2].split()[11:13] if stat.exists() else [math.nan]
        return sum(map(float, ticks)) / os.sysconf("SC_CLK_TCK")

    def slowest_push(self, enough: Callable[[], bool]) -> float:
        """The seconds that it took, of pushes of one reading each until there are `enough`."""
        slowest, deadline = 0.0, time.monotonic() + _LONGEST_RUN
        while not slowest or not enough():
            if (began := time.monotonic()) > deadline:
                raise TimeoutError("what the pushes ran beside did not end")
            answer = self.request("/readings", b'{"feed":"probe","value":1}')
            if not json.loads(answer).get("accepted"):
                sys.exit(f"A push was answered with {answer}.")
            slowest = max(slowest, time.monotonic() - began)
            time.sleep(0.005)
        return slowest

    def wait_until_healthy(self) -> int:
        """The number of messages by then."""
        return _messages(self._wait(lambda health: health["status"] == "ok", 0.01))

    def wait_for_messages(self, count: int, pause: float = 0.03) -> int:
        """How many there are by then. A scrape would cost the service more than this asking."""
        return _messages(self._wait(lambda health: _messages(health) >= count, pause))

    def _wait(self, enough: Callable[[dict[str, Any]], bool], pause: float) -> dict[str, Any]:
        deadline = time.monotonic() + _LONGEST_RUN
        while not enough(health := json.loads(self.request("/healthz"))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the service stayed at {health}")
            time.sleep(pause)
        return health


def _messages(health: dict[str, Any]) -> int:
    return sum(source["messages"] for source in health["sources"].values())
