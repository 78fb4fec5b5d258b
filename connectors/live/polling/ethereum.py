"""Wallets' balances over Ethereum JSON-RPC."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal

import msgspec
from msgspec import Meta

from ....pipeline.readings import InputError
from .settings import Fetch, PollFailed, PollSettings, Result, decoded

Address = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{40}\Z")]
Quantity = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{1,16}\Z")]

_BALANCE_OF = "0x70a08231"  # ERC-20's balanceOf(address)
_DECIMALS = "0x313ce567"  # and its decimals()


class EthereumSettings(PollSettings, frozen=True, kw_only=True):
    wallets: dict[str, Address]  # by the name of its feed
    contract: Address | None = None
    decimals: Annotated[int, Meta(ge=0, le=77)] = 18
    block: Literal["latest", "safe", "finalized"] = "latest"

    @property
    def named_targets(self) -> Sequence[str]:
        return list(self.wallets)

    def batches(self, targets: Sequence[str]) -> list[Sequence[str]]:
        return [targets] if targets else []

    async def ask(self, fetch: Fetch, targets: Sequence[str]) -> list[bytes]:
        """All balances are those of one block, and carry its time."""

        async def call(method: str, kind: Any, *params: Any) -> Any:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            answer = decoded(await fetch(body=msgspec.json.encode(request)), _RpcAnswer[kind])
            if answer.result is None:
                cause = answer.error.message if answer.error else "no result"
                raise PollFailed(f"{method} failed", cause.encode())
            return answer.result

        block = await call("eth_getBlockByNumber", _Block, self.block, False)
        if self.contract:
            # Tokens differ, and the wrong number would be off by powers of ten in silence.
            told = await call("eth_call", str, {"to": self.contract, "data": _DECIMALS}, "latest")
            if re.fullmatch("0x[0-9a-fA-F]{64}", told) and int(told, 16) != self.decimals:
                raise InputError(f"{self.contract} needs decimals = {int(told, 16)}.")
        readings = []
        for name in filter(self.wallets.__contains__, targets):
            address = self.wallets[name]
            if self.contract:
                question = {"to": self.contract, "data": _BALANCE_OF + address[2:].rjust(64, "0")}
                balance = await call("eth_call", str, question, block.number)
            else:
                balance = await call("eth_getBalance", str, address, block.number)
            readings.append({"time": int(block.timestamp, 16), "feed": name, "value": balance})
        return list(map(msgspec.json.encode, readings))


class _Block(msgspec.Struct):
    number: Quantity
    timestamp: Quantity


class _RpcError(msgspec.Struct):
    message: str = ""


class _RpcAnswer(msgspec.Struct, Generic[Result]):
    result: Result | None = None
    error: _RpcError | None = None
