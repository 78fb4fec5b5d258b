"""Messages as a source hands them over: bytes, and what the transport knows of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

from ....storage.shards.backlog import CAUGHT_UP, Backlog

LONGEST_MESSAGE = 2**20  # bytes
UNREADABLE = object()  # in the place of a document that cannot be decoded


class Envelope(NamedTuple):
    origin: str  # the topic, key or file: it names the feed if the message does not
    time: float  # stands in if the message has none
    place: str  # where a person would find the message again
    keyed: bool = False  # the origin is a key, by which the sender has told its feeds apart


class Documents(NamedTuple):
    """Payloads that their source has decoded, since that takes a schema or an earlier message."""

    documents: Sequence[Any]  # None for a payload that is left to the decoder
    formats: Sequence[str]  # the name of each one's format, or nothing
    notes: Sequence[str] = ()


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
    decoded: Documents | None = None


class TextState(NamedTuple):
    """A field such as `"mode": "heat"`. It is no reading, but shows that its device is alive."""

    feed: str  # the name that it would have as a feed
    text: str
    message: int


class UnusedLabel(NamedTuple):
    """A field such as `id` that may tell sensors apart, but is not in their feeds' names."""

    path: str
    named_by: tuple[str, ...]  # the paths that are
    feeds: Sequence[str]
    cells: Sequence[Any]


@dataclass(slots=True)
class Findings:
    """What some messages showed beside their readings."""

    systems: dict[int, str] = field(default_factory=dict)  # by message
    availability: list[int] = field(default_factory=list)  # the messages that tell of it
    text_states: list[TextState] = field(default_factory=list)
    unused_labels: list[UnusedLabel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def receipt(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())
