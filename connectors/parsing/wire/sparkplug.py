"""The metrics in a Sparkplug B payload."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from .descriptors import described
from .numbers import shortest

# The fields of Eclipse Sparkplug 3.0's schema that are read.
_SCHEMA = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, "Metric*"),
        "uuid": (4, "string"),
        "body": (5, "bytes"),
    },
    "Metric": {
        "name": (1, "string"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "string"),
        "bytes_value": (16, "bytes"),
        "template_value": (18, "Template"),
    },
    "Template": {"metrics": (2, "Metric*"), "is_definition": (5, "bool")},
    "Properties": {"keys": (1, "string*"), "values": (2, "Property*")},
    "Property": {"int_value": (3, "uint32")},
}
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype; such numbers travel as unsigned
_NO_MEASUREMENTS = {13, 15, 16, 17, 18}  # DateTime, UUID, DataSet, Bytes, File
_ARRAYS = dict(
    enumerate(("<i1", "<i2", "<i4", "<i8", "<u1", "<u2", "<u4", "<u8", "<f4", "<f8"), 22)
)
_BOOLEAN = 11
_GOOD_QUALITY = 192
_COMPRESSED = "SPBV1.0_COMPRESSED"

_pool: Any = descriptor_pool.DescriptorPool()
_pool.Add(described("sparkplug.proto", "sparkplug", _SCHEMA))
_Payload: Any = message_factory.GetMessageClass(_pool.FindMessageTypeByName("sparkplug.Payload"))


def parse_payload(sent: bytes, longest: int) -> Any:
    """Raises ValueError. A compressed payload may unpack to `longest` bytes."""
    try:
        payload = _Payload.FromString(sent)
        if payload.uuid == _COMPRESSED:
            unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)  # gzip or deflate
            payload = _Payload.FromString(unpacker.decompress(payload.body, longest))
            if not unpacker.eof:
                raise ValueError("too long, or cut short")
    except (DecodeError, zlib.error) as error:
        raise ValueError(str(error)) from error
    return payload


def members(metric: Any) -> Iterator[Any]:
    """The metrics within an instance of a template."""
    yield from () if metric.template_value.is_definition else metric.template_value.metrics


def value_of(metric: Any, datatype: int) -> Any:
    """None if it is no measurement, and NaN if it is null or of bad quality."""
    if datatype in _NO_MEASUREMENTS:
        return None
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    bad = any(key == "Quality" and it.int_value != _GOOD_QUALITY for key, it in properties)
    if bad or metric.is_null:
        return math.nan
    field, cell = next((it for it in metric.ListFields() if it[0].number >= 10), (None, None))
    if field and field.name == "float_value":
        return shortest(metric.float_value)
    if type(cell) is int and (bits := _SIGNED_BITS.get(datatype)):
        return (cell + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
    if type(cell) is bytes and datatype in _ARRAYS:
        return [float(str(item)) for item in np.frombuffer(cell, _ARRAYS[datatype])[:1000]]
    return cell if type(cell) in (int, float, bool, str) else None


def rebirth_request(now: float) -> bytes:
    payload = _Payload(timestamp=round(1000 * now))
    payload.metrics.add(name="Node Control/Rebirth", datatype=_BOOLEAN, boolean_value=True)
    return payload.SerializeToString()
