"""Messages as a source hands them over: bytes, and what the transport knows of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from ....storage.shards.backlog import CAUGHT_UP, Backlog

LONGEST_MESSAGE = 2**20  # bytes


class Envelope(NamedTuple):
    origin: str  # the topic, key or file: it names the feed if the message does not
    time: float  # stands in if the message has none
    place: str  # where a person would find the message again


@dataclass(frozen=True, slots=True)
class Messages:
    payloads: Sequence[bytes]
    envelope: Callable[[int], Envelope]  # asked only for the messages that need it
    position: str | None = None  # from where the source would go on after these
    partition: str | None = None  # set if the source keeps the messages, and can send them again
    receipts: Sequence[int] = ()  # to know a repeat by: one for each message, or one for all
    retained: Sequence[bool] = ()
    topical: bool = False  # an origin names one device, as an MQTT topic does
    together: bool = False  # they came as one, so their readings may be put in time order
    longest: int = LONGEST_MESSAGE
    logged: bool = False  # they are rows of a history, whose times count as they do in a replay
    queued: bool = False  # they have waited, so their arrival says little of when they were sent
    backlog: Backlog = CAUGHT_UP
    listing: bool = False  # they show what a server holds, as the next ones will again
    key: str = ""  # the sender's name for the request, which a retry has too


def receipt(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())
