"""Brokers on loopback, for tests and benchmarks: librdkafka's mock cluster, and Mosquitto."""

from __future__ import annotations

import ctypes
import getpass
import signal
import socket
import subprocess
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from pathlib import Path

import confluent_kafka
from confluent_kafka import cimpl

_POINTER = ctypes.c_void_p


class MockKafka:
    """It speaks Kafka's wire protocol, and keeps the last 5 MiB of each partition."""

    def __init__(self) -> None:
        self._library = library = ctypes.CDLL(cimpl.__file__)
        for made in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{made}").restype = _POINTER
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings, error = _POINTER(library.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        library.rd_kafka_conf_set(settings, b"log_level", b"0", error, len(error))
        client = _POINTER(library.rd_kafka_new(0, settings, error, len(error)))
        self._cluster = _POINTER(library.rd_kafka_mock_cluster_new(client, 1))
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, 100)
        self.address: str = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()

    def create(self, topic: str, partitions: int) -> None:
        self._library.rd_kafka_mock_topic_create(self._cluster, topic.encode(), partitions, 1)

    def delete(self, topic: str) -> None:
        self._library.rd_kafka_mock_topic_delete(self._cluster, topic.encode())

    def refuse_once(self, request: int, error: int) -> None:
        """Answer the next request of this kind with this error code."""
        errors = (ctypes.c_int * 1)(error)
        push = self._library.rd_kafka_mock_push_request_errors_array
        push(self._cluster, request, ctypes.c_size_t(1), errors)

    def deny(self, topic: str) -> None:
        """Answer that there is no such topic, where the mock would make one up."""
        self._library.rd_kafka_mock_topic_set_error(self._cluster, topic.encode(), 3)

    def set_up(self, up: bool) -> None:
        getattr(self._library, f"rd_kafka_mock_broker_set_{'up' if up else 'down'}")(
            self._cluster, 1
        )

    def advertise(self, port: int) -> None:
        """Send clients to a proxy on this port."""
        self._library.rd_kafka_mock_broker_set_host_port(self._cluster, 1, b"127.0.0.1", port)

    def expire(self, topic: str, partition: int, before: int) -> None:
        delete = self._library.rd_kafka_mock_partition_delete_records
        delete(self._cluster, topic.encode(), partition, ctypes.c_int64(before))


def produce(
    address: str,
    topic: str,
    records: Iterable[tuple[str | bytes, bytes]],
    stamps: Sequence[int] = (),
    **settings: str,
) -> None:
    """Send keyed records, and return once the broker has them all. `stamps` are in ms."""
    producer = confluent_kafka.Producer({"bootstrap.servers": address, "log_level": 0, **settings})
    for count, (key, value) in enumerate(records, 1):
        producer.produce(topic, value, key, timestamp=stamps[count - 1] if stamps else 0)
        if not count % 50_000:
            producer.flush(60)
    if producer.flush(60):
        raise TimeoutError(f"{address} did not take the records")


class Mosquitto:
    """With the queue and the window that docs/reference/mqtt.md tells users to set."""

    def __init__(self, program: str, folder: Path, settings: str = "allow_anonymous true") -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        path = folder / "mosquitto.conf"
        path.write_text(
            f"user {getpass.getuser()}\nmax_queued_messages 0\nmax_inflight_messages 1000\n"
            "set_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        self._command = [program, "-c", str(path)]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        for _ in range(500):
            try:
                return socket.create_connection(("127.0.0.1", self.port)).close()
            except ConnectionRefusedError:
                time.sleep(0.02)
        raise TimeoutError("Mosquitto did not start")

    @contextmanager
    def frozen(self) -> Generator[None]:
        """Its connections stay open, and nothing answers on them."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(30)
