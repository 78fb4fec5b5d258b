"""Small Protobuf schemas written as tables, so that no generated code is kept."""

from __future__ import annotations

from collections.abc import Mapping

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

Fields = Mapping[str, tuple[int, str]]  # each one's number and type; "*" ends a repeated type


def described(path: str, package: str, messages: Mapping[str, Fields]) -> FileDescriptorProto:
    file = FileDescriptorProto(name=path, package=package)
    for message, fields in messages.items():
        added = file.message_type.add(name=message)
        for name, (number, written) in fields.items():
            kind = written.removesuffix("*")
            label = "LABEL_OPTIONAL" if kind == written else "LABEL_REPEATED"
            field = added.field.add(name=name, number=number, label=label)
            if kind in messages:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(FieldDescriptorProto, f"TYPE_{kind.upper()}")
    return file
