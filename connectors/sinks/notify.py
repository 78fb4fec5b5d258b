"""A receiver of notifications: whatever Apprise can send to."""

from __future__ import annotations

import re
from typing import Annotated, Literal
from urllib.parse import unquote

import msgspec
from msgspec import Meta

from ...pipeline.readings import InputError
from ..live.credentials import Secret, redacted, revealed
from ..live.source import SourceDown
from .sink import Patterns

Tone = Literal["failure", "warning", "info", "success"]  # Apprise's types of message

_TIMEOUT = 30  # seconds for one message
# Slack and Discord would call people for these, and a feed's name may hold them.
_MENTION = re.compile(r"@(?=everyone|here|channel|all\b)|<(?=[@!#])")


class Notification(msgspec.Struct, frozen=True):
    title: str
    body: str
    tone: Tone


class NotifySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | Secret
    feeds: Patterns = "*"
    severity: Literal["critical", "warning", "info"] = "warning"  # the least that is sent
    group_wait: Annotated[float, Meta(ge=0, le=3600)] = 5.0  # seconds

    def open_receiver(self) -> Receiver:
        return Receiver(revealed(self.url))


class Receiver:
    """No error of its own shows the URL, any part of which may be a key."""

    def __init__(self, url: str) -> None:
        import apprise  # slow to import

        self._apprise = apprise.Apprise()
        service = apprise.Apprise.instantiate(url)
        if service is None:
            raise InputError(f"url is not one that Apprise can send to. {_hint(url)}")
        if "overflow=" not in url:  # a message that is too long would be refused for ever
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        self._apprise.add(service)
        parts = re.split(r"[/?&=:@#,;]", url.partition("://")[2])
        self._secrets = [url, *(each for part in parts if len(each := unquote(part)) >= 4)]

    def send(self, notification: Notification) -> None:
        """Raises SourceDown unless the receiver took it."""
        title, body = (
            _MENTION.sub("\\g<0>\N{WORD JOINER}", text)
            for text in (notification.title, notification.body)
        )
        result = self._apprise.notify(body, title, notification.tone, "text", timeout=_TIMEOUT)
        if not result:
            said = dict.fromkeys(entry.message for entry in result.logs())
            raise SourceDown(redacted(" ".join(said), self._secrets) or "it did not answer")


def _hint(url: str) -> str:
    if url.startswith(("http://", "https://")):
        return "For a webhook, write json:// in place of http://, or jsons:// in place of https://."
    return "Write it like json://HOST/PATH, ntfys://HOST/TOPIC or mailtos://USER:PASSWORD@DOMAIN."
