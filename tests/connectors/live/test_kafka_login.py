"""The mock cluster has no TLS or SASL, so a proxy before it provides both."""

import os
import socket
import ssl
import struct
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from tests.helpers.brokers import MockKafka, produce

HANDSHAKE, API_VERSIONS, AUTHENTICATE = 17, 18, 36
AUTHENTICATION_FAILED = 58


def receive(stream):
    size = stream.read(4)
    return size + stream.read(int.from_bytes(size))


class Gate(BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, True) as client,
            socket.create_connection(self.server.broker) as broker,
        ):
            asked, answered, admitted = client.makefile("rb"), broker.makefile("rb"), False
            while request := receive(asked):
                kind = int.from_bytes(request[4:6])
                if kind == HANDSHAKE:
                    answer = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
                elif kind == AUTHENTICATE:
                    admitted = request.endswith(b"\0ann\0right-secret")
                    answer = struct.pack(">hhiq", AUTHENTICATION_FAILED * (not admitted), -1, 0, 0)
                elif admitted or kind == API_VERSIONS:
                    broker.sendall(request)
                    answer = receive(answered)[8:]
                else:
                    return
                if kind == API_VERSIONS:
                    count = int.from_bytes(answer[2:6]) + 2
                    offered = struct.pack(">i6h", count, HANDSHAKE, 1, 1, AUTHENTICATE, 1, 1)
                    answer = answer[:2] + offered + answer[6:]
                client.sendall((len(answer) + 4).to_bytes(4) + request[8:12] + answer)


@pytest.mark.slow
def test_tls_and_sasl_are_used_and_checked(stalewise, config, identity):
    cluster = MockKafka()
    cluster.create("guarded", 1)
    produce(cluster.address, "guarded", [("a", b"21.5")])
    with ThreadingTCPServer(("127.0.0.1", 0), Gate) as gate:
        gate.broker, gate.daemon_threads = cluster.address.split(":"), True
        gate.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        gate.tls.load_cert_chain(*identity)
        cluster.advertise(port := gate.server_address[1])
        Thread(target=gate.serve_forever, args=[0.02], daemon=True).start()
        account = f'url = "kafkas://127.0.0.1:{port}"\napi_version = "2.3"\n'
        account += 'topics = ["guarded"]\nusername = "ann"\n'
        trusting = f'{account}tls.ca_file = "{identity[0]}"\n'
        settings = config(
            f'[kafka.right]\n{trusting}password.env = "RIGHT"\n'
            f'[kafka.mistaken]\n{trusting}password.env = "WRONG"\n'
            f'[kafka.doubting]\n{account}password.env = "RIGHT"\n'
        )
        env = os.environ | {"RIGHT": "right-secret", "WRONG": "wrong-secret"}
        checked = stalewise("check", settings, "--messages", 1, status=1, env=env)
        gate.shutdown()
    assert "a = 21.5 at" in checked.stdout
    assert "SaslAuthenticationFailed" in checked.stdout
    assert "certificate verify failed" in checked.stdout
    assert "failed for kafka.mistaken, kafka.doubting." in checked.stderr
    assert "-secret" not in checked.stdout + checked.stderr
