"""A service under measurement, and the readings that it is sent."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.csv

from .synthetic import write_history

Message = tuple[str, bytes]  # its feed, and its JSON

_LONGEST_RUN = 100  # seconds


def messages(folder: Path, readings: int, feeds: int) -> list[Message]:
    """The synthetic history, which is also left in `folder` as history.csv."""
    write_history(folder / "history.csv", readings, feeds)
    rows = pyarrow.csv.read_csv(folder / "history.csv").to_pylist()
    return [(row["feed"], msgspec.json.encode(row)) for row in rows]


class Running:
    """`stalewise run` with default settings, and so with durability on."""

    def __init__(self, target: str | None, state: Path) -> None:
        command = [Path(sys.executable).with_name("stalewise"), "run", *filter(None, [target])]
        command += ["--listen", "127.0.0.1:0", "--state", state]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        self.address = self._process.stdout.readline().split("//")[1].strip()
        self._connection = HTTPConnection(self.address, timeout=60)

    def __enter__(self) -> Running:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait(60)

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

    def wait_until_healthy(self) -> None:
        self._wait(lambda health: health["status"] == "ok", 0.03)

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
