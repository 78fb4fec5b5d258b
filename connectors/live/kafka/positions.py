"""How far a partition was read, and of which log. A topic that is made again reuses its offsets."""

from __future__ import annotations

import zlib
from typing import NamedTuple

from kafka.structs import TopicPartition

from .records import Records


class Position(NamedTuple):
    offset: int  # of the next record to deliver
    topic_id: str = ""
    checksum: str = ""  # of the record before the offset; it tells logs apart where ids cannot

    @classmethod
    def parse(cls, text: str) -> Position:
        offset, *rest = text.split(":")
        return cls(int(offset), *rest)

    def __str__(self) -> str:
        return f"{self.offset}:{self.topic_id}:{self.checksum}"


def checksum(record: Records) -> str:
    [timestamp], [key], [value] = record.timestamps, record.keys, record.values
    content = b"%d %b %b" % (timestamp, key or b"", value or b"")
    return f"{zlib.crc32(content):08x}"


def partition_key(partition: TopicPartition) -> str:
    return f"{partition.topic}-{partition.partition}"


def spelled(partition: TopicPartition) -> str:
    return f"{partition.topic} partition {partition.partition}"
