import compileall
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """Compiles once, where each worker and each command that it starts would do so for itself."""
    for folder in ("api", "cli", "connectors", "dashboards", "pipeline", "scoring"):
        compileall.compile_dir(config.rootpath / folder, quiet=1)
    replay = [Path(sys.executable).with_name("stalewise"), "replay", "-"]
    subprocess.run(replay, input=b"time,feed,value\n0,a,1\n", capture_output=True, check=False)


@pytest.fixture(scope="session")
def data():
    """The folder that holds feeds/, exports/ and reference/."""
    folder = os.environ.get("STALEWISE_DATA")
    if not folder:
        pytest.skip("STALEWISE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _no_real_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STALEWISE_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def program():
    """Finds a server that a test needs. Where CI has installed them all, a lack is a failure."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if path is None:
            give_up = pytest.fail if os.environ.get("STALEWISE_REQUIRE_SERVICES") else pytest.skip
            give_up(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def command():
    """The path of the installed `stalewise` command."""
    return str(Path(sys.executable).with_name("stalewise"))


@pytest.fixture(scope="session")
def stalewise(command):
    """Runs the command to its end, and checks its exit status."""

    def run(*args, status=0, **options):
        done = subprocess.run(
            [command, *map(str, args)], capture_output=True, text=True, timeout=600, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@dataclass
class Answer:
    status: int
    headers: dict
    text: str

    def json(self):
        return json.loads(self.text, parse_constant=pytest.fail)


@dataclass
class Server:
    """A running `stalewise run` or `stalewise demo`."""

    process: subprocess.Popen
    address: str
    printed: str  # up to the line with the address

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, dict(response.headers), response.read().decode())

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, *readings, headers=None):
        """Each reading is a dictionary, or a line's bytes."""
        lines = (
            line if isinstance(line, bytes) else json.dumps(line).encode() for line in readings
        )
        headers = {"Content-Type": "application/x-ndjson", **(headers or {})}
        return self.request("POST", "/readings", b"\n".join(lines), headers)

    def feed(self, name):
        return self.get(f"/feeds/{quote(name, safe='')}").json()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"stalewise_{name}" and labels.items() <= sample.labels.items()
        )

    @property
    def accepted(self):
        return self.metric("readings_total", outcome="accepted")

    def kill(self):
        self.process.kill()
        return self._ended(-signal.SIGKILL)

    def stop(self):
        """Returns what it logged."""
        self.process.terminate()
        return self._ended(0)

    def failure(self):
        return self._ended(1)

    def _ended(self, status):
        logged = self.process.communicate(timeout=60)[1]
        assert "Traceback" not in logged, logged
        assert self.process.returncode == status, logged
        return logged


@pytest.fixture(scope="module")
def start(command, tmp_path_factory):
    """Starts a serving command, by default on a free port and with state of its own."""
    processes = []

    def started(*args, listen="127.0.0.1:0", token="", env=None, **options):
        own = {"STALEWISE_TOKEN": token, "STALEWISE_STATE": str(tmp_path_factory.mktemp("state"))}
        own["TMPDIR"] = str(tmp_path_factory.mktemp("tmp"))  # a demo that is killed leaves files
        process = subprocess.Popen(
            [command, *map(str, args), *(["--listen", listen] if listen else [])],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | own | (env or {}),
            **options,
        )
        processes.append(process)
        printed = ""
        for line in process.stdout:
            printed += line
            if line.startswith("Listening on http://"):
                return Server(process, line.split("//")[1].strip(), printed)
        pytest.fail(process.stderr.read())

    yield started
    running = [process for process in processes if process.returncode is None]
    for process in running:
        process.kill()
    for process in running:
        logged = process.communicate(timeout=60)[1]
        assert "Traceback" not in logged, logged


@pytest.fixture(scope="session")
def eventually():
    """Waits for a function to return something true, and returns that."""

    def wait(attempt):
        deadline = time.monotonic() + 90
        while not (result := attempt()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return result

    return wait
