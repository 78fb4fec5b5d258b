"""Asking a running service."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from ..pipeline.readings import InputError
from ..service.http.access import token_from_environment

Answer = TypeVar("Answer")

_PATIENCE = 120  # seconds


def ask_service(
    url: str,
    method: str,
    path: str,
    kind: type[Answer],
    query: Mapping[str, str] | None = None,
    body: object = None,
) -> Answer:
    """The path is already percent-encoded. A refusal is an InputError in the service's words."""
    token = token_from_environment()
    headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def ask() -> tuple[int, bytes]:
        address = URL(f"{str(URL(url)).rstrip('/')}{path}", encoded=True).with_query(query)
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE)) as session,
            session.request(
                method, address, json=body, headers=headers, allow_redirects=False
            ) as answer,
        ):
            return answer.status, await answer.read()

    try:
        status, content = asyncio.run(ask())
    except aiohttp.ClientConnectorError as error:
        if not isinstance(error.os_error, ConnectionRefusedError):
            raise InputError(f"no answer from the service: {error}.") from error
        raise InputError(
            f"no answer from the service: nothing listens on {error.host}:{error.port}. "
            "Start it, or give its right address."
        ) from error
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise InputError(
            f"no answer from the service: {str(error) or 'it took too long'}."
        ) from error
    if status == 401:
        raise InputError("the service needs its token. Set STALEWISE_TOKEN.")
    try:
        if status < 300:
            return msgspec.json.decode(content, type=kind)
        raise InputError(msgspec.json.decode(content, type=_Refusal).error)
    except msgspec.DecodeError as error:
        raise InputError(
            f"that URL gave no usable answer (status {status}). Is it stalewise's?"
        ) from error


class _Refusal(msgspec.Struct):
    error: str
