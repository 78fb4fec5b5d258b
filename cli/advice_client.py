"""Asking a running service for its advice."""

from __future__ import annotations

import asyncio

import aiohttp
import msgspec

from ..pipeline.readings import InputError
from ..service.advice_query import Report
from ..service.http.access import token_from_environment

_PATIENCE = 120  # seconds


def ask_service(url: str, words: dict[str, str]) -> Report:
    token = token_from_environment()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    address = f"{url.rstrip('/').removesuffix('/advice')}/advice"

    async def ask() -> tuple[int, bytes]:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE)) as session,
            session.get(address, params=words, headers=headers, allow_redirects=False) as answer,
        ):
            return answer.status, await answer.read()

    try:
        status, body = asyncio.run(ask())
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise InputError(
            f"no answer from the service: {str(error) or 'it took too long'}."
        ) from error
    if status == 401:
        raise InputError("the service needs its token. Set STALEWISE_TOKEN.")
    try:
        if status == 200:
            return msgspec.json.decode(body, type=Report)
        raise InputError(msgspec.json.decode(body, type=_Refusal).error)
    except msgspec.DecodeError as error:
        raise InputError(
            f"that URL gave no advice (status {status}). Is it stalewise's?"
        ) from error


class _Refusal(msgspec.Struct):
    error: str
