"""A schema registry on loopback, and confluent-kafka's own serialisers writing through it."""

import json
import re
import subprocess
import sys
import tempfile
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote

from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


def record(name="Reading", /, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def compile_protos(**texts):
    """A function from a message type's name to its class, given the text of each NAME.proto."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, f"{name}.proto").write_text(text)
        libraries = Path(sys.modules["confluent_kafka"].__file__).parents[1]
        flags = ["-I.", f"-I{libraries}", "--include_imports", "--descriptor_set_out=out"]
        protos = [f"{name}.proto" for name in texts]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, *flags, *protos], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


class SchemaRegistry:
    def __init__(self):
        self.schemas = []  # each one's id is its place counted from 1
        self.failure = None  # the status of every answer to a reader
        self.login = None  # the Authorization header that a reader must send
        self.reads = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._client = SchemaRegistryClient({"url": self.url})
        Thread(target=self._server.serve_forever, args=[0.02]).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, schema):
        """Registers it, and gives it with its id."""
        number = len(self.schemas) + 1
        version = 1 + sum(each["subject"] == subject for each in self.schemas)
        guid = str(uuid.UUID(int=number))
        self.schemas.append({"subject": subject, "version": version, "id": number, "guid": guid})
        self.schemas[-1] |= schema
        return self.schemas[-1]

    def avro(self, schema, **settings):
        text = json.dumps(schema)
        return self._writer(AvroSerializer(self._client, text, conf=_NAMING | settings))

    def json(self, schema):
        return self._writer(JSONSerializer(json.dumps(schema), self._client, conf=_NAMING))

    def protobuf(self, kind):
        return self._writer(ProtobufSerializer(kind, self._client, _NAMING))

    def _writer(self, serialise):
        def write(value, headers=None):
            return serialise(value, SerializationContext("readings", MessageField.VALUE, headers))

        return write


_NAMING = {"subject.name.strategy": topic_subject_name_strategy}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        registry = self.server.registry
        subject = unquote(self.path.partition("?")[0].split("/")[2])
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        same = (it for it in registry.schemas if it["schema"] == sent["schema"])
        self._answer(200, next(same, None) or registry.add(subject, sent))

    def do_GET(self):
        registry = self.server.registry
        registry.reads += 1
        if registry.failure or self.headers["Authorization"] != registry.login:
            status = registry.failure or 401
            return self._answer(status, {"error_code": status, "message": "refused"})
        path = unquote(self.path.partition("?")[0])
        if not re.match("/(schemas|subjects)/", path):
            return self._answer(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        for each in registry.schemas:
            places = (
                "/schemas/ids/{id} /schemas/guids/{guid} /subjects/{subject}/versions/{version}"
            )
            if path in places.format(**each).split():
                return self._answer(200, each)
        return self._answer(404, {"error_code": 40403, "message": "Schema not found"})

    def _answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
