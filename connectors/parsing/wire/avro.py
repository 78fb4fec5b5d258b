"""Avro records, each read by the schema that it was written with."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from io import BytesIO
from typing import Any

import msgspec
from fastavro import parse_schema, schemaless_reader

from .numbers import scaled_decimal, shortest
from .schemas import RegistrySchema, time_by_type

_DEEPEST = 64
_LONGEST_RECURSIVE = 4096  # bytes; each may nest one level, and fastavro recurses on the C stack


class AvroReader:
    def __init__(self, schema: RegistrySchema, declared: Collection[str]) -> None:
        """A renamed field goes by its old name, if that is among the `declared` paths."""
        self._named: dict[str, Any] = {}
        for each in (*schema.references, schema):
            parsed = parse_schema(msgspec.json.decode(each.text), self._named)
        self._schema: Any = parsed  # pyright: ignore[reportPossiblyUnboundVariable]
        self._recursive = any(name in self._reached(named) for name, named in self._named.items())
        parts = [part for one in (self._schema, *self._named.values()) for part in _parts(one)]
        arrays = [part for part in parts if isinstance(part, dict) and part["type"] == "array"]
        if not self._recursive and any(self._takes_no_bytes(array["items"]) for array in arrays):
            raise ValueError("an array's items take no bytes, so its length has no bound")
        self._walked = self._recursive or any(n.endswith("ScaleDecimal") for n in self._named)
        fields = self._schema.get("fields", []) if isinstance(self._schema, dict) else []
        kinds = {field["name"]: _kinds(field["type"]) for field in fields}
        self._singles = [name for name in kinds if "float" in kinds[name] - {"double"}]
        stamps = [name for name in kinds if any("timestamp" in kind for kind in kinds[name])]
        self._time = time_by_type(kinds, stamps)
        self._renamed = {
            alias: field["name"]
            for field in fields
            for alias in field.get("aliases", ())
            if alias in declared and alias not in kinds
        }

    def read(self, body: bytes) -> Any:
        if self._recursive and len(body) > _LONGEST_RECURSIVE:
            raise ValueError("too long for a recursive schema")
        stream = BytesIO(body)
        record: Any = schemaless_reader(stream, self._schema)
        if stream.tell() != len(body):
            raise ValueError("bytes are left over")
        if self._walked:
            record = _with_decimals(record, _DEEPEST)
        for name in self._singles:
            if type(record[name]) is float:
                record[name] = shortest(record[name])
        if self._time:
            record["time"] = record[self._time]
        for alias, name in self._renamed.items():
            record[alias] = record[name]
        return record

    def _reached(self, schema: Any) -> set[str]:
        """The named types that a value of this one may hold."""
        found, waiting = set[str](), [schema]
        while waiting:
            for part in list(_parts(waiting.pop()))[1:]:
                name = part.get("name") if isinstance(part, dict) else part
                if name in self._named and name not in found:
                    found.add(name)
                    waiting.append(self._named[name])
        return found

    def _takes_no_bytes(self, schema: Any) -> bool:
        schema = self._named.get(schema, schema) if isinstance(schema, str) else schema
        if isinstance(schema, dict) and schema["type"] == "record":
            return all(self._takes_no_bytes(field["type"]) for field in schema["fields"])
        if isinstance(schema, dict):
            return schema["type"] == "null" or schema.get("size") == 0
        return schema == "null"


def _parts(schema: Any) -> Iterator[Any]:
    """The type, and all that are written within it."""
    if isinstance(schema, list):
        inner = schema
    elif isinstance(schema, dict):
        yield schema
        inner = [field["type"] for field in schema.get("fields", ())]
        inner += [schema[key] for key in ("items", "values") if key in schema]
    else:
        yield schema
        return
    for each in inner:
        yield from _parts(each)


def _kinds(schema: Any) -> set[str]:
    """The names of the types in a union, the logical ones where it has them."""
    options = schema if isinstance(schema, list) else [schema]
    return {it.get("logicalType", it["type"]) if isinstance(it, dict) else it for it in options}


def _with_decimals(cell: Any, depth: int) -> Any:
    """Debezium writes a decimal of no fixed scale as a record of its scale and its digits."""
    if not depth:
        raise ValueError("nested too deeply")
    if type(cell) is list:
        return [_with_decimals(item, depth - 1) for item in cell]
    if type(cell) is not dict:
        return cell
    if cell.keys() == {"scale", "value"} and type(cell["value"]) is bytes:
        return scaled_decimal(cell["value"], cell["scale"])
    return {name: _with_decimals(inner, depth - 1) for name, inner in cell.items()}
