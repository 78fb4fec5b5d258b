"""Records in Confluent's framing: a schema's id, then Avro, Protobuf or JSON."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

from ....pipeline.readings import InputError
from ....pipeline.wording import quote
from ...extras import needing_extra
from ...parsing.messages.documents import json_document
from ...parsing.messages.envelopes import LONGEST_MESSAGE, UNREADABLE, Documents
from ...parsing.wire.schemas import RegistrySchema
from .records import Records
from .registry import Registry, UnknownSchema

MOST_SCHEMAS = 10_000  # that are kept
FORGET_UNKNOWN = 10.0  # seconds; a replica of the registry may be behind

_ID_BYTES = {b"\0": 5, b"\1": 17}  # by the first byte: a number, or a GUID


class _Reader(NamedTuple):
    read: Callable[[bytes], Any]
    format: str = ""
    problem: str = ""
    until: float = float("inf")


class Framing:
    """Schemas never change under their id, so each is fetched once."""

    def __init__(self, registry: Registry, declared: Collection[str]) -> None:
        self._registry, self._declared = registry, declared
        self._readers: dict[bytes, _Reader] = {}
        self._awaited: bytes | None = None

    def await_registry(self) -> None:
        """Raises SourceDown while the schema that stopped the last attempt still cannot be had."""
        if self._awaited:
            self._reader(self._awaited)

    def values(self, records: Records) -> Documents:
        """Raises SourceDown if the registry does not answer."""
        documents: list[Any] = []
        formats: list[str] = []
        readers: dict[bytes, _Reader] = {}
        for value, schema_id in zip(records.values, records.schema_ids, strict=True):
            payload = schema_id + value if schema_id and value else value or b""
            size = _ID_BYTES.get(payload[:1])
            if not size or len(payload) < size:
                documents.append(None)
                formats.append("")
                continue
            reader = readers.get(frame := payload[:size])
            reader = reader or readers.setdefault(frame, self._reader(frame))
            try:
                document = reader.read(payload[size:]) if len(payload) <= LONGEST_MESSAGE else None
            except Exception:  # the libraries raise many kinds at bytes that do not fit the schema
                document = None
            documents.append(UNREADABLE if document is None else document)
            formats.append(reader.format)
        return Documents(documents, formats, [it.problem for it in readers.values() if it.problem])

    def keys(self, records: Records) -> Callable[[bytes], str | None]:
        """A function that names these records' framed keys, without asking the registry."""
        frames = {key[:5] for key in records.keys if key and not key[0]}
        readers = {it: self._reader(it) for it in frames if len(it) == 5 and any(it)}

        def name(key: bytes) -> str | None:
            with suppress(Exception):  # a key such as a 64-bit number may begin like a frame
                found = readers[key[:5]].read(key[5:])
                parts = found.values() if isinstance(found, dict) else [found]
                return None if found in (None, UNREADABLE) else "/".join(map(str, parts))
            return None

        return name

    def _reader(self, frame: bytes) -> _Reader:
        known = self._readers.get(frame)
        if known and time.monotonic() < known.until:
            return known
        number = int.from_bytes(frame[1:]) if len(frame) == 5 else UUID(bytes=frame[1:])
        self._awaited = frame
        try:
            schema = self._registry.schema(f"schemas/{'guids' if frame[0] else 'ids'}/{number}")
            reader = self._reader_of(schema, f"schema {number}")
        except UnknownSchema:
            problem = f"{self._registry.url} has no schema {number}. Is it the producers' registry?"
            reader = _Reader(lambda _: None, "", problem, time.monotonic() + FORGET_UNKNOWN)
        self._awaited = None
        if len(self._readers) >= MOST_SCHEMAS:
            self._readers.clear()
        self._readers[frame] = reader
        return reader

    def _reader_of(self, schema: RegistrySchema, name: str) -> _Reader:
        try:
            if schema.kind == "JSON":
                return _Reader(json_document, f"JSON, {name}")
            if schema.kind == "PROTOBUF":
                with needing_extra("protobuf", "Reading Protobuf"):
                    from ...parsing.wire.protobuf import ProtobufReader

                    return _Reader(ProtobufReader(schema).read, f"Protobuf, {name}")
            with needing_extra("avro", "Reading Avro"):
                from ...parsing.wire.avro import AvroReader
            return _Reader(AvroReader(schema, self._declared).read, f"Avro, {name}")
        except (InputError, OSError):
            raise
        except Exception as error:
            return _Reader(
                lambda _: None, "", f"The {name} cannot be used: {quote(str(error), 200)}."
            )
