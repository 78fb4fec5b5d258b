"""Protobuf messages, read by a schema that is known only at run time."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterable
from datetime import UTC
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc_tools  # noqa: F401 (run as a program, but its absence should show at once)
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from .descriptors import described
from .numbers import scaled_decimal, shortest
from .schemas import RegistrySchema, time_by_type

_TIMESTAMP = "google.protobuf.Timestamp"
_WELL_KNOWN = {
    "google.protobuf": "descriptor any source_context type api duration empty field_mask struct "
    "timestamp wrappers",
    "google.type": "calendar_period color date datetime dayofweek decimal expr fraction interval "
    "latlng money month phone_number postal_address quaternion timeofday",
}
_SCALARS: dict[str, Callable[[Any], Any]] = {
    _TIMESTAMP: lambda it: it.ToDatetime(UTC),
    "google.protobuf.Duration": lambda it: it.seconds + it.nanos / 1e9,
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.protobuf.Value": json_format.MessageToDict,
    "google.protobuf.FloatValue": lambda it: shortest(it.value),
    "google.type.Decimal": lambda it: it.value,
    "google.type.Money": lambda it: f"{it.units * 10**9 + it.nanos}e-9",
    "confluent.type.Decimal": lambda it: scaled_decimal(it.value, it.scale),
    "io.debezium.data.VariableScaleDecimal": lambda it: scaled_decimal(it.value, it.scale),
}
_SCALARS |= {
    f"google.protobuf.{kind}Value": lambda it: it.value
    for kind in ("Double", "Int32", "Int64", "UInt32", "UInt64", "Bool", "String", "Bytes")
}


class ProtobufReader:
    def __init__(self, schema: RegistrySchema) -> None:
        pool, files = descriptor_pool.DescriptorPool(), list(_built_in())
        for each in (*schema.references, schema):
            if not any(file.name == each.name for file in files):
                files.append(_file(each, files))
        for file in files:
            pool.Add(file)
        self._pool: Any = pool
        self._file = files[-1]
        self._readers: dict[Any, Callable[[Any], Any]] = {}
        self._types: dict[tuple[int, ...], Any] = {}

    def read(self, body: bytes) -> Any:
        """The body begins with the place of its message type in the schema."""
        count, start = _varint(body, 0)
        places = []
        for _ in range(count):
            place, start = _varint(body, start)
            places.append(place)
        message = self._type_at(tuple(places) or (0,)).FromString(body[start:])
        return self._object(message)

    def _type_at(self, places: tuple[int, ...]) -> Any:
        if places not in self._types:
            names, within = [self._file.package], self._file.message_type
            for place in places:
                names.append(within[place].name)
                within = within[place].nested_type
            found = self._pool.FindMessageTypeByName(".".join(filter(None, names)))
            self._types[places] = message_factory.GetMessageClass(found)
        return self._types[places]

    def _object(self, message: Any) -> Any:
        kind = message.DESCRIPTOR
        if kind not in self._readers:
            self._readers[kind] = _SCALARS.get(kind.full_name) or self._reader_of(kind)
        return self._readers[kind](message)

    def _reader_of(self, kind: Any) -> Callable[[Any], Any]:
        """A zero is left out on the wire, and is a reading. An optional field may be absent."""
        fields = [
            (it.name, it.has_presence, _in_oneof(it), self._converter(it)) for it in kind.fields
        ]
        typed = (it for it in kind.fields if it.message_type)
        stamps = [it.name for it in typed if it.message_type.full_name == _TIMESTAMP]
        time = time_by_type(kind.fields_by_name, stamps)

        def read(message: Any) -> dict[str, Any]:
            record = {}
            for name, optional, alternative, convert in fields:
                if not optional or message.HasField(name):
                    record[name] = convert(getattr(message, name))
                elif not alternative:
                    record[name] = None
            return record | {"time": record.get(time)} if time else record

        return read

    def _converter(self, field: Any) -> Callable[[Any], Any]:
        if field.message_type and field.message_type.GetOptions().map_entry:
            each = self._converter(field.message_type.fields_by_name["value"])
            return lambda cells: {str(key): each(cells[key]) for key in sorted(cells)}
        one: Callable[[Any], Any] = lambda cell: cell  # noqa: E731
        if field.message_type:
            one = self._object
        elif field.enum_type:
            one = partial(_enum_name, {it.number: it.name for it in field.enum_type.values})
        elif field.type == FieldDescriptor.TYPE_FLOAT:
            one = shortest
        return (lambda cells: list(map(one, cells))) if field.is_repeated else one


def _in_oneof(field: Any) -> bool:
    return bool(field.containing_oneof) and len(field.containing_oneof.fields) > 1


def _enum_name(names: dict[int, str], number: int) -> str:
    return names.get(number, "unknown")


def _varint(body: bytes, start: int) -> tuple[int, int]:
    """A number in zigzag encoding that is not negative, and where it ends."""
    number = 0
    for place, byte in enumerate(body[start : start + 3]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80 and not number % 2:
            return number // 2, start + place + 1
        if byte < 0x80:
            break
    raise ValueError("no place of a message type")


def _file(schema: RegistrySchema, earlier: Iterable[FileDescriptorProto]) -> FileDescriptorProto:
    """A registry gives a compiled schema in base64 if it can, and else the text."""
    if " " in schema.text:
        file = _compiled(schema.text, earlier)
    else:
        file = FileDescriptorProto.FromString(b64decode(schema.text))
    file.name = schema.name or "(schema)"
    return file


def _compiled(text: str, imports: Iterable[FileDescriptorProto]) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(FileDescriptorSet(file=imports).SerializeToString())
        Path(folder, "(schema)").write_text(text, "utf-8")
        flags = ["--descriptor_set_in=in", "--descriptor_set_out=out", "--proto_path=."]
        command = [sys.executable, "-m", "grpc_tools.protoc", *flags, "(schema)"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ValueError(done.stderr.strip().partition("\n")[0])
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


@cache
def _built_in() -> tuple[FileDescriptorProto, ...]:
    """The files that a schema may import without the registry holding them."""
    modules = [f"{at}.{name}_pb2" for at, names in _WELL_KNOWN.items() for name in names.split()]
    compiled = (import_module(name).DESCRIPTOR.serialized_pb for name in modules)
    decimal = {
        "Decimal": {"value": (1, "bytes"), "precision": (2, "uint32"), "scale": (3, "int32")}
    }
    meta = described(
        "confluent/meta.proto",
        "confluent",
        {
            "Meta": {"doc": (1, "string"), "params": (2, "Pair*"), "tags": (3, "string*")},
            "Pair": {"key": (1, "string"), "value": (2, "string")},
        },
    )
    meta.dependency.append("google/protobuf/descriptor.proto")
    for target in ("File", "Message", "Field", "Enum", "EnumValue"):
        meta.extension.add(
            name=f"{target.lower().replace('value', '_value')}_meta",
            number=1088,
            label="LABEL_OPTIONAL",
            type="TYPE_MESSAGE",
            type_name=".confluent.Meta",
            extendee=f".google.protobuf.{target}Options",
        )
    path = "confluent/type/decimal.proto"
    return (
        *map(FileDescriptorProto.FromString, compiled),
        meta,
        described(path, "confluent.type", decimal),
        FileDescriptorProto(  # where older clients had it
            name="confluent/types/decimal.proto", dependency=[path], public_dependency=[0]
        ),
    )
