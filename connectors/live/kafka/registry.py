"""A client of Confluent's schema registry, and of those that have its interface."""

from __future__ import annotations

import re
from base64 import b64encode
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

import msgspec

from ...parsing.wire.schemas import RegistrySchema
from ..credentials import Secret, Tls, basic_login
from ..source import SourceDown

TIMEOUT = 5.0  # seconds
LARGEST_SCHEMA = 4 * 2**20  # bytes
MOST_REFERENCES = 200

_NOT_FOUND = re.compile(rb'"error_code"\s*:\s*4040[1-3]\b')  # a subject, a version or a schema


class UnknownSchema(LookupError):
    """The registry works, and says that it has no such schema."""


class RegistrySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    username: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    tls: Tls | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[!-~]+", self.url) or not urlsplit(self.url).hostname:
            raise ValueError("the registry's url should be like https://HOST:8081")
        if "@" in self.url.replace(urlsplit(self.url).netloc, "", 1):  # errors would quote it
            raise ValueError(
                "the registry's url has /, ? or # in its login. Use username and password"
            )
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        if sum(map(bool, (self.password, self.token, basic_login(self.url)))) > 1:
            raise ValueError("give the registry one login: a password or a token")
        if self.tls and not self.url.startswith("https"):
            raise ValueError("tls needs a url that begins with https")


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Answer(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        self.url = re.sub(r"(?<=://)[^/]*@", "", settings.url).rstrip("/")
        self._tls = (settings.tls or Tls()).context() if self.url.startswith("https") else None
        login = basic_login(settings.url)
        if settings.password:
            login = b64encode(f"{settings.username}:{settings.password.reveal()}".encode()).decode()
        token = settings.token and settings.token.reveal()
        self._authorization = f"Bearer {token}" if token else login and f"Basic {login}"

    def schema(self, path: str) -> RegistrySchema:
        """The one at a path such as schemas/ids/7. Raises UnknownSchema or SourceDown."""
        answer = self._get(path)
        kind = answer.schema_type or "AVRO"
        query = "?format=serialized" * (kind == "PROTOBUF")
        found: dict[tuple[str, int], RegistrySchema] = {}
        asked: set[tuple[str, int]] = set()

        def gather(references: list[_Reference] | None) -> None:
            for each in references or ():
                if (key := (each.subject, each.version)) in asked or len(asked) > MOST_REFERENCES:
                    continue
                asked.add(key)
                version = f"subjects/{quote(each.subject, safe='')}/versions/{each.version}"
                inner = self._get(f"{version}?deleted=true{query.replace('?', '&')}")
                gather(inner.references)
                found[key] = RegistrySchema(kind, inner.schema, each.name)

        if query:
            answer = self._get(path + query)
        if kind != "JSON":
            gather(answer.references)
        return RegistrySchema(kind, answer.schema, "", tuple(found.values()))

    def _get(self, path: str) -> _Answer:
        accept = "application/vnd.schemaregistry.v1+json, application/json"
        request = Request(f"{self.url}/{path}", headers={"Accept": accept})
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            try:
                with urlopen(request, timeout=TIMEOUT, context=self._tls) as response:
                    return msgspec.json.decode(response.read(LARGEST_SCHEMA), type=_Answer)
            except HTTPError as error:
                with error:
                    if error.code == 404 and _NOT_FOUND.search(error.read(4096)):
                        raise UnknownSchema(path) from None
                remedy = {
                    401: ". Check its login",
                    403: ". Check its login",
                    404: ". Check its url",
                }
                cause = f"answers {error.code}{remedy.get(error.code, '')}"
        except (OSError, HTTPException, UnicodeError) as error:
            cause = f"cannot be reached: {getattr(error, 'reason', error)}"
        except msgspec.DecodeError:
            cause = "answers with no schema. Check its url"
        raise SourceDown(f"the schema registry {self.url} {cause}. Records wait until it works")
