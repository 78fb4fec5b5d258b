"""The kinds of entry in the table of known systems."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Shape:
    """One kind of message. It fits if the topic matches, and the message has all of `needs`."""

    topic: str | None = None  # a regular expression; its group, if any, is the device's name
    needs: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()  # fields that show a message to be another's


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class NoReading(Shape):
    """A command, a setting or a log."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Availability(Shape):
    """Says that a device is online or offline, and fits only if it does."""

    state: tuple[str, ...] = ("value", "state")  # paths; a bare payload is at `value`
    words: tuple[str, str] = ("offline", "online")
    feed: str | None = None  # the path to the device's name, if the topic does not have it
    ending: str = "availability"


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Readings(Shape):
    """Each field is a feed, named DEVICE/FIELD. The patterns are as in `include`."""

    fields: str | None = None  # the path to the object that holds them, if not the message
    value: str | None = None  # instead, the path to the device's only value
    feed: tuple[str, ...] = ()  # paths to the parts of the device's name, if not the topic
    tags: str | None = None  # the path to an object whose values end each name
    time: tuple[str, ...] = ()  # paths; the first that the message has counts
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()  # fields whose "off" is one of several modes
    typed: bool = False  # the format tells measurements and times from all else by itself
    raw: str | None = None  # the path to a payload that the sender should have decoded
