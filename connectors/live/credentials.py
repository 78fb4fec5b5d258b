"""Secrets, which settings only point to and nothing may show, and TLS."""

from __future__ import annotations

import html
import json
import os
import re
import ssl
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import msgspec

from ...pipeline.readings import InputError

MASK = "[secret]"

_SHORTEST_KEY = 8  # a shorter part of a secret is a word such as "v1" or "Bearer"
_LOGIN = re.compile(r"://([^/:]*):(?![0-9]*(?:/|\Z))(.+)@|://([^/:@]+)@")
_KEY_NAMES = "key|token|secret|pass|passwd|password|pwd|auth|sig|signature|app_?id|credential"
_KEY_PARAMETER = re.compile(rf"[?&;][\w.-]*(?:{_KEY_NAMES})=([^&;#]{{4,}})", re.I)
_KEY_IN_PATH = re.compile(r"://[^/?#]*(/[^?#]*?(?=[^/?#]*[0-9])[^/?#]{16}[^?#]*)")


class Secret(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    env: str | None = None
    file: str | None = None

    def __post_init__(self) -> None:
        if (self.env is None) == (self.file is None):
            raise ValueError('write { env = "NAME" } or { file = "PATH" }')

    def reveal(self) -> str:
        if self.env is not None:
            place, text = f"the environment variable {self.env}", os.environ.get(self.env, "")
        else:
            place, text = self.file, Path(self.file or "").read_text("utf-8", "replace")
        text = text.strip("\r\n")
        if not text or not text.isprintable():
            raise InputError(f"{place} should hold a secret on one line, and does not.")
        return text


class Tls(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The server's certificate and name are always checked."""

    ca_file: str | None = None  # by default, the system's authorities
    cert_file: str | None = None
    key_file: str | None = None

    def context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password=lambda: "")
        except OSError as error:
            files = ", ".join(filter(None, (self.ca_file, self.cert_file, self.key_file)))
            raise InputError(f"cannot use {files} for TLS: {error.strerror or error}.") from error
        return context


def revealed(text: str | Secret) -> str:
    return text.reveal() if isinstance(text, Secret) else text


def secrets_in(settings: object) -> list[str]:
    """All in these settings that may be secret. Any long part of a secret URL may be its key."""
    found = []
    for text, secret in _texts(settings):
        found += _credentials(text, secret)
        if secret:
            parts = re.split(r"[/?&;#\s]", re.sub(r"^\w+://[^/?#]*", "", text))
            parts += [part.partition("=")[2] for part in parts]
            found += filter(_could_be_key, parts)
    return found


def credentials_in(settings: object) -> list[str]:
    """Those declared secrets that cannot also be data, as a number or `?key=humidity` can."""
    return [
        each
        for text, secret in _texts(settings)
        for each in _credentials(text, secret) * secret
        if len(each) >= _SHORTEST_KEY and not each.isdecimal()
        if each == text or not re.fullmatch("[a-z_.]+", each)
    ]


def basic_login(url: str) -> str | None:
    """The URL's user and password, as HTTP's Basic scheme sends them."""
    login, at, _ = re.split(r"[/?#]", url.partition("://")[2])[0].rpartition("@")
    user, _, password = login.partition(":")
    text = f"{unquote(user)}:{unquote(password)}"
    encoded = text.encode("latin-1" if max(text) <= "\xff" else "utf-8")
    return b64encode(encoded).decode() if at else None


def redacted(text: str, secrets: Iterable[str]) -> str:
    return _pattern(known).sub(MASK, text) if (known := frozenset(secrets)) else text


def _texts(settings: object) -> Iterator[tuple[str, bool]]:
    """Each text in the settings, and whether it was declared a secret."""
    if isinstance(settings, Secret):
        yield settings.reveal(), True
    elif isinstance(settings, str):
        yield settings, False
    elif isinstance(settings, msgspec.Struct):
        yield from _texts(msgspec.structs.asdict(settings))
    elif isinstance(settings, dict):
        for each in settings.values():
            yield from _texts(each)


def _credentials(text: str, secret: bool) -> list[str]:
    found = [text] * secret
    if "://" in text:
        found += _KEY_PARAMETER.findall(text) + _KEY_IN_PATH.findall(text) * secret
        if login := _LOGIN.search(text):
            found += [login[2], login[3] if secret else None, basic_login(text)]
    elif secret and (scheme := re.fullmatch(r"\w+ (\S{8,})", text)):  # as in "Bearer KEY"
        found.append(scheme[1])
    return list(filter(None, found))


def _could_be_key(part: str) -> bool:
    return len(part) >= _SHORTEST_KEY or bool(re.fullmatch(r"(?=.*\d)(?=.*[^\W\d])[\w-]{5,}", part))


@lru_cache(64)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    """The longest come first, or a part would be replaced and leave the rest showing."""
    plain = sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in plain))


def _spellings(char: str) -> str:
    """As it stands, or as a URL, JSON or HTML would escape it."""
    if char.isascii() and char.isalnum():
        return char
    exact = {char, html.escape(char), json.dumps(char)[1:-1], f"\\{char}", f"&#{ord(char)};"}
    exact |= {"+", " "} if char in "+ " else set()
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode())
    coded = rf"(?i:{percent}|\\u{ord(char):04x}|&#x{ord(char):x};)"
    return f"(?:{coded}|{'|'.join(map(re.escape, sorted(exact, key=len, reverse=True)))})"
