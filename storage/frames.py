"""Checksummed frames, of which checkpoints and journals are made."""

from __future__ import annotations

import struct
import zlib
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from ..pipeline.readings import InputError

Record = TypeVar("Record")
Parts = list[bytes | memoryview]  # of a file, in order

# The head has a checksum of its own, so that a damaged length is never taken for a cut-off file.
_HEAD = struct.Struct("<QI")  # the content's length and CRC-32
_CHECK = struct.Struct("<I")
_STRETCH = 2**24  # bytes


class StateError(InputError):
    """Stored state that cannot be used as it is."""


class Damaged(Exception):
    """Bytes that are not the ones that were written."""


class CutShort(Damaged):
    """The file ends within a frame."""


def framed(content: bytes | memoryview) -> Parts:
    head = _HEAD.pack(len(content), zlib.crc32(content))
    return [head + _CHECK.pack(zlib.crc32(head)), content]


def framed_record(record: object) -> Parts:
    """MessagePack, in which an array is its element type and its bytes."""
    encode = msgspec.msgpack.encode
    return framed(encode(record, enc_hook=lambda array: (array.dtype.str, array.tobytes())))


def read_record(file: IO[bytes], kind: type[Record]) -> Record:
    return unpacked(read_frame(file), kind)


def read_frame(file: IO[bytes]) -> bytes:
    length, checksum = _head(file)
    content = _exactly(file, length)
    _compare(zlib.crc32(content), checksum)
    return content


def check_frame(file: IO[bytes]) -> int:
    """Pass a frame that is too large to hold, and give the position of its content."""
    length, checksum = _head(file)
    start, found = file.tell(), 0
    for done in range(0, length, _STRETCH):
        found = zlib.crc32(_exactly(file, min(_STRETCH, length - done)), found)
    _compare(found, checksum)
    return start


def unpacked(content: bytes, kind: type[Record]) -> Record:
    try:
        return msgspec.msgpack.decode(content, type=kind, dec_hook=_array)
    except msgspec.DecodeError as error:
        raise Damaged(str(error)) from error


def _array(_: type, stored: Any) -> Any:
    element, content = stored
    return np.frombuffer(content, element).copy()


def _head(file: IO[bytes]) -> tuple[int, int]:
    head = _exactly(file, _HEAD.size)
    _compare(zlib.crc32(head), *_CHECK.unpack(_exactly(file, _CHECK.size)))
    return _HEAD.unpack(head)


def _compare(found: int, stored: int) -> None:
    if found != stored:
        raise Damaged("a checksum does not match")


def _exactly(file: IO[bytes], length: int) -> bytes:
    content = file.read(length)
    if len(content) < length:
        raise CutShort("it is cut short")
    return content
