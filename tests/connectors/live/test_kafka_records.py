"""Fetched batches, read as columns, against kafka-python's own reader."""

import random
import struct
from contextlib import suppress
from types import SimpleNamespace

import pytest
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.protocol.consumer import IsolationLevel
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.util import calc_crc32c
from kafka.structs import TopicPartition

from stalewise.connectors.live.kafka.client import _PartitionBatches, records_in
from stalewise.connectors.live.kafka.records import Records, joined

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
STAMPED_BY_BROKER, CONTROL = 0x08, 0x20
ABORT, COMMIT = 0, 1
ID = "__value_schema_id"
BASE = 2**33  # offsets outgrow 32 bits


def sealed(batch):
    batch[17:21] = calc_crc32c(bytes(batch[21:])).to_bytes(4)
    return bytes(batch)


def batch(base, records, codec=0, producer=-1, flags=0):
    """A record is its offset past the base, its timestamp, key, value and headers."""
    builder = DefaultRecordBatchBuilder(2, codec, producer >= 0, producer, 0, 0, 2**30)
    for record in records:
        builder.append(*record)
    built = bytearray(builder.build())
    assert built[22] & 7 == codec
    built[:8] = base.to_bytes(8)
    built[22] |= flags
    return sealed(built)


def marker(offset, producer, kind):
    return batch(offset, [(0, 5, struct.pack(">hh", 0, kind), bytes(6), [])], 0, producer, CONTROL)


def arbitrary(chance, count):
    """With gaps between offsets, as compaction leaves, and times out of order."""

    def content():
        return chance.choice([None, b"", chance.randbytes(chance.randint(1, 40)), b"ab" * 9000])

    names = [ID, ID[:-1] + "x", ID + "x", "", "größe"]
    return [
        (
            offset,
            chance.choice([-1, 0, 1_700_000_000_000 + chance.randint(-(10**9), 10**9)]),
            content(),
            b"to be compressed" * 20 if not place else content(),
            [(chance.choice(names), content()) for _ in range(chance.choice([0, 0, 1, 4]))],
        )
        for place, offset in enumerate(sorted(chance.sample(range(3 * count), count)))
    ]


def reader(kind, log, since, aborted):
    return kind(
        since,
        TopicPartition("meters", 0),
        MemoryRecords(log),
        isolation_level=IsolationLevel.READ_COMMITTED,
        aborted_transactions=[SimpleNamespace(producer_id=p, first_offset=o) for p, o in aborted],
    )


def listed(it):
    return list(zip(it.offsets, it.timestamps, it.keys, it.values, it.schema_ids, strict=True))


def ours(log, since=0, aborted=()):
    part = reader(_PartitionBatches, log, since, aborted)
    fetched = part.take()
    return listed(records_in(fetched) if fetched else Records()), part.next_fetch_offset


def theirs(log, since=0, aborted=()):
    part = reader(Fetcher.PartitionRecords, log, since, aborted)
    rows = [
        (it.offset, -1 if it.timestamp is None else it.timestamp, it.key, it.value, it.headers)
        for it in part.take()
    ]
    return [(*row[:4], dict(row[4]).get(ID)) for row in rows], part.next_fetch_offset


@pytest.mark.parametrize("flags", [0, STAMPED_BY_BROKER])
@pytest.mark.parametrize("codec", CODECS)
def test_every_compression_gives_the_librarys_records(codec, flags):
    chance, counts = random.Random(codec), [1, 40, 2, 200]
    log = b"".join(
        batch(BASE + 1000 * place, arbitrary(chance, count), CODECS[codec], flags=flags)
        for place, count in enumerate(counts)
    )
    assert len(ours(log)[0]) == sum(counts)
    for since in (0, BASE + 1050, BASE + 3300):
        assert ours(log, since) == theirs(log, since)
    assert ours(log[:-9]) == theirs(log[:-9])  # a broker cuts its answer anywhere


def test_several_fetches_join_into_the_librarys_records():
    chance = random.Random(0)
    logs = [batch(BASE + 1000 * place, arbitrary(chance, 30)) for place in range(3)]
    parts = [records_in(reader(_PartitionBatches, log, 0, ()).take()) for log in logs]
    expected, position = theirs(b"".join(logs))
    whole = joined([parts[0][1:], *parts[1:]])
    assert (listed(whole), whole.next_offset) == (expected[1:], position)


def test_only_committed_records_are_read():
    chance, log, aborted, begun, kept = random.Random(0), b"", [], {}, 0
    for offset in range(0, 3000, 10):
        producer = chance.choice([-1, 1, 2, 3])
        if producer in begun and chance.random() < 0.4:
            log += marker(offset, producer, begun.pop(producer))
            continue
        if producer >= 0 and producer not in begun:
            begun[producer] = chance.choice([ABORT, COMMIT])
            aborted += [(producer, offset)] * (begun[producer] == ABORT)
        log += batch(offset, arbitrary(chance, 3), chance.randrange(5), producer)
        kept += 3 * (begun.get(producer) != ABORT)
    log += marker(3000, 1, begun.get(1, COMMIT))
    records, position = ours(log, 0, aborted)
    assert (records, position) == theirs(log, 0, aborted)
    assert (len(records), position) == (kept, 3001)
    assert len(ours(log)[0]) > kept


@pytest.mark.parametrize(("magic", "codec"), [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3)])
def test_batches_from_before_format_2_are_read(magic, codec):
    builder = LegacyRecordBatchBuilder(magic, codec, 2**20)
    for offset, (key, value) in enumerate([(b"a", b"1"), (None, b"2"), (b"c", None)]):
        builder.append(offset, 1000 + offset, key, value)
    old = bytearray(builder.build())
    if codec:
        old[:8] = (2).to_bytes(8)  # a broker gives the wrapper the last offset within it
    log = bytes(old) + batch(3, [(0, 7, b"d", b"4", [])])
    assert ours(log, 1) == theirs(log, 1)
    assert [row[3] for row in ours(log, 1)[0]] == [b"2", None, b"4"]


def test_a_wrong_checksum_is_refused():
    log = batch(0, [(0, 7, b"a", b"1", [])])
    with pytest.raises(CorruptRecordError, match="checksum"):
        ours(log[:-2] + b"2" + log[-1:])


@pytest.mark.parametrize("codec", CODECS)
def test_damage_under_a_right_checksum_is_refused_or_read_as_the_library_does(codec):
    chance, refused = random.Random(codec), 0
    records = [(n, 7 + n, b"key", b"value" * 4, [(ID, b"12345")]) for n in range(6)]
    for _ in range(300):
        damaged = bytearray(batch(0, records, CODECS[codec]))
        damaged[chance.randrange(57, len(damaged))] = chance.choice([0, 1, 0x7F, 0xFE, 0xFF])
        try:
            read, _ = ours(log := sealed(damaged))
        except CorruptRecordError:
            refused += 1
            continue
        # It stops early at a header's name that is no UTF-8, which we have no need to decode.
        with suppress(CorruptRecordError):
            expected, _ = theirs(log)
            assert read[: len(expected)] == expected
    assert refused > 30
