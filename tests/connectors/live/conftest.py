import json
import os
import random
import subprocess
import uuid
from collections import defaultdict
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from confluent_kafka.admin import AdminClient, NewTopic
from paho.mqtt.publish import multiple

from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.views.view import View
from tests.helpers.brokers import MockKafka, Mosquitto, produce
from tests.helpers.registry import SchemaRegistry


@pytest.fixture
def config(tmp_path):
    def written(text, name="stalewise.toml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


class Answering(BaseHTTPRequestHandler):
    def answer(self, content, status=200, headers=None):
        self.send_response(status)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def website():
    """Serves on loopback a class whose `do_GET` and `do_POST` may call `self.answer`."""

    def serve(pages):
        handler = type("Handler", (pages, Answering), {})
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        server.visits, server.url = defaultdict(list), f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.02]).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def registry():
    with closing(SchemaRegistry()) as running:
        yield running


@pytest.fixture(scope="session")
def kills():
    return int(os.environ.get("STALEWISE_KILLS", 2))


class History:
    """Stamped readings, a third of them at their feed's previous time, and what they must give."""

    def __init__(self, count, feeds=12):
        chance, self.readings = random.Random(count), []
        self.names = [f"feed/{number}" for number in range(feeds)]
        last = dict.fromkeys(self.names, (1_700_000_000, 20.0))
        for _ in range(count):
            name = chance.choice(self.names)
            time, value = last[name]
            time += chance.choice([0, 7, 60])
            last[name] = time, round(value + chance.choice([-0.3, -0.1, 0.1, 0.2]), 1)
            self.readings.append({"time": time, "feed": name, "value": last[name][1]})

    def messages(self, first=0, end=None):
        return [(row["feed"], json.dumps(row).encode()) for row in self.readings[first:end]]

    def assert_held_by(self, *servers):
        """Each feed is at one server, just as in an engine that never stopped."""
        feeds = [self.names.index(row["feed"]) for row in self.readings]
        times, values = ([row[key] for row in self.readings] for key in ("time", "value"))
        engine = Engine()
        engine.ingest(Batch.of(self.names, feeds, times, values))
        view = View(engine)
        assert sum(server.accepted for server in servers) == len(self.readings)
        for name in self.names:
            [found] = [feed for server in servers if "error" not in (feed := server.feed(name))]
            [(_, expected)] = view.describe(found["belief"]["time"], [view.slots[name]])
            found["dropped"] = {}  # repeats are counted there
            # This old history goes stale once the service finds that no more of it is coming.
            found["alerts"] = [each for each in found["alerts"] if each["alert"] != "stale"]
            assert found == json.loads(json.dumps(expected))


@pytest.fixture(scope="session")
def history():
    return History


class Kafka:
    """The broker in STALEWISE_TEST_KAFKA, or else the mock cluster."""

    def __init__(self):
        named = os.environ.get("STALEWISE_TEST_KAFKA")
        self._mock = None if named else MockKafka()
        self.address = named or self._mock.address
        self.env = {} if named else {"PYTHONPATH": str(Path(__file__).with_name("slow_assignor"))}
        self.session_timeout = 6 if named else 2  # a real broker's least
        self.connection = f'url = "kafka://{self.address}"\napi_version = "2.3"\n'

    @property
    def mock(self):
        return self._mock or pytest.skip("only the mock cluster can be made to fail")

    def topic(self, partitions=1, prefix=None):
        name = f"{prefix or 'stalewise-test'}-{uuid.uuid4().hex[:8]}"
        if self._mock:
            self._mock.create(name, partitions)
        else:
            admin = AdminClient({"bootstrap.servers": self.address})
            admin.create_topics([NewTopic(name, partitions)])[name].result(30)
        return name

    def source(self, topic):
        return f'[kafka.test]\n{self.connection}topics = ["{topic}"]\n'

    def send(self, topic, records, **settings):
        produce(self.address, topic, records, **settings)


@pytest.fixture(scope="session")
def kafka():
    return Kafka()


class Mqtt:
    """A topic of one test's own, on a broker."""

    def __init__(self, address):
        self.address, self.root = address, f"test{uuid.uuid4().hex[:8]}"
        self.url = f"mqtt://{address}/{self.root}/#"

    def send(self, *messages, retain=False, **options):
        host, port = self.address.rsplit(":", 1)
        sent = [(f"{self.root}/{topic}", payload, 1, retain) for topic, payload in messages]
        multiple(sent, host, int(port), **options)


@pytest.fixture(scope="session")
def mqtt_address(program, tmp_path_factory):
    if named := os.environ.get("STALEWISE_TEST_MQTT"):
        yield named
        return
    broker = Mosquitto(program("mosquitto"), tmp_path_factory.mktemp("mosquitto"))
    yield broker.address
    broker.stop()


@pytest.fixture
def mqtt(mqtt_address):
    return Mqtt(mqtt_address)


@pytest.fixture
def own_mosquitto(program, tmp_path):
    """Starts a broker that a test may configure and stop."""
    brokers = []

    def started(*settings):
        brokers.append(Mosquitto(program("mosquitto"), tmp_path, *settings))
        return brokers[-1], Mqtt(brokers[-1].address)

    yield started
    for broker in brokers:
        broker.stop()


@pytest.fixture(scope="session")
def healthy(eventually):
    def wait(server):
        eventually(lambda: server.get("/healthz").status == 200)
        return server

    return wait


@pytest.fixture(scope="session")
def identity(program, tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, and its key."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "cert.pem", folder / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    made = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    command = [program("openssl"), "req", "-x509", *subject, *made, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
