"""Wallets' balances of ether and of ERC-20 tokens, over Ethereum JSON-RPC."""

from __future__ import annotations

import asyncio
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ...parsing import Rules
from ...parsing.messages import MessageMapping
from .jsonrpc import Call, CallFailed, RpcClient
from .pacing import Pacer
from .rounds import Fetch, PollFailed, Round, RoundRunner
from .settings import MOST_TARGETS, PollSettings

ETHER_DECIMALS = 18
MOST_DECIMALS = 77
CATCH_UP = 1.0  # seconds for a node behind a load balancer to get the block that another named
OLD_BLOCK = 10.0  # seconds; on a fast chain, a node soon drops the state of a block

Address = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{40}\Z")]
Quantity = Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{1,16}\Z")]
Decimals = Annotated[int, Meta(ge=0, le=MOST_DECIMALS)]

_BALANCE_OF = "0x70a08231"  # ERC-20's balanceOf(address)
_DECIMALS = "0x313ce567"  # and its decimals()
_NUMBER = re.compile(r"0x([0-9a-fA-F]{1,64})\Z")
_FIRST_WORD = re.compile(r"0x([0-9a-fA-F]{64})")  # some proxy contracts return more after it
_NO_SUCH_BLOCK = re.compile(
    rb"(header|block).{0,80}not found|unknown block|missing trie node|state.{0,80}available", re.I
)


class Token(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    contract: Address
    decimals: Decimals | None = None


class Holding(NamedTuple):
    address: str
    token: Token | None  # None for ether


class EthereumSettings(PollSettings, frozen=True, kw_only=True):
    wallets: Annotated[dict[str, Address], Meta(min_length=1)]  # by the name of its feed
    tokens: dict[str, Address | Token] = msgspec.field(default_factory=dict)
    ether: bool = True
    contract: Address | None = None
    decimals: Decimals | None = None  # pyright: ignore[reportIncompatibleVariableOverride]
    block: Literal["latest", "safe", "finalized"] = "latest"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.ether or self.contract or self.tokens):
            raise ValueError("with ether = false, name some tokens")
        if len(self.wallets) * (len(self.tokens) + self.ether) > MOST_TARGETS:
            raise ValueError(f"one source reads up to {MOST_TARGETS:,} balances")
        [(name, count)] = Counter(self.named_targets).most_common(1)
        if count > 1:
            raise ValueError(f'two balances would be the feed "{name}". Rename a wallet or a token')

    def holdings(self) -> Iterator[tuple[str, Holding]]:
        """Each with the name of its feed."""
        for wallet, address in self.wallets.items():
            if self.contract:
                yield wallet, Holding(address, Token(self.contract, self.decimals))
            elif self.ether:
                yield wallet, Holding(address, None)
            for name, given in self.tokens.items():
                token = Token(given) if isinstance(given, str) else given
                yield f"{wallet}/{name}", Holding(address, token)

    @property
    def named_targets(self) -> Sequence[str]:
        return [name for name, _ in self.holdings()]

    @property
    def ether_decimals(self) -> int:
        return ETHER_DECIMALS if self.decimals is None else self.decimals

    @property
    def digest(self) -> str:
        return self._mapping(self.ether_decimals).digest

    def rules(self) -> Rules:
        """Tokens differ in their decimals, so balances are divided before they are mapped."""
        return self._mapping(0).rules()

    def round_runner(self, pacer: Pacer) -> RoundRunner:
        return _Balances(self, RpcClient(pacer, retries=not self.budget))

    def _mapping(self, decimals: int) -> MessageMapping:
        keys: dict[str, Any] = {key: getattr(self, key) for key in MessageMapping.__struct_fields__}
        keys["decimals"] = decimals
        return MessageMapping(**keys)


class _Block(msgspec.Struct):
    number: Quantity
    timestamp: Quantity


class _Balances:
    def __init__(self, settings: EthereumSettings, client: RpcClient) -> None:
        self._settings, self._client = settings, client
        self._holdings = dict(settings.holdings())
        self._decimals: dict[Token | None, int] = {None: settings.ether_decimals}

    async def poll(self, fetch: Fetch, targets: Sequence[str], results: Round) -> None:
        """The balances are those of one block and carry its time, unless the node drops it."""
        block, named_at = await self._block(fetch), time.monotonic()
        targets = await self._with_decimals(fetch, targets, results)
        missed = await self._read(fetch, block, targets, results)
        while missed and not self._settings.budget:
            await asyncio.sleep(CATCH_UP)
            if time.monotonic() > named_at + OLD_BLOCK:
                block, named_at = await self._block(fetch), time.monotonic()
            targets, missed = missed, await self._read(fetch, block, missed, results)
            if len(missed) == len(targets):
                break

    async def _block(self, fetch: Fetch) -> _Block:
        call = Call("eth_getBlockByNumber", (self._settings.block, False))
        if isinstance(result := await self._client.call(fetch, call), PollFailed):
            raise result
        try:
            return msgspec.convert(result, _Block)
        except msgspec.ValidationError as error:
            raise PollFailed(f"{call.method} gave no block", str(error).encode()) from error

    async def _read(
        self, fetch: Fetch, block: _Block, targets: Sequence[str], results: Round
    ) -> list[str]:
        """Returns the targets for which the node did not have the block."""
        calls = {name: _balance_call(self._holdings[name], block) for name in targets}
        missed, empty = [], dict[Token, list[str]]()
        async for name, result in self._client.calls(fetch, calls):
            token = self._holdings[name].token
            if isinstance(result, PollFailed):
                results.fail([name], result)
                missed += [name] if _NO_SUCH_BLOCK.search(result.said[:1000]) else []
            elif (units := _integer(result, _FIRST_WORD if token else _NUMBER)) is not None:
                value = units / 10 ** self._decimals[token]
                reading = {"time": int(block.timestamp, 16), "feed": name, "value": value}
                results.answer(name, [msgspec.json.encode(reading)])
            elif token and result == "0x":
                empty.setdefault(token, []).append(name)
            else:
                said = msgspec.json.encode(result)
                results.fail([name], PollFailed(f"{calls[name].method} gave no balance", said))
        for token, names in empty.items():
            results.fail(names, await self._no_token(fetch, token, "balanceOf()"))
        return missed

    async def _with_decimals(
        self, fetch: Fetch, targets: Sequence[str], results: Round
    ) -> list[str]:
        """The targets whose decimals are known. The others fail until the next round."""
        tokens = {self._holdings[name].token for name in targets}.difference(self._decimals)
        unknown = {repr(token): token for token in tokens if token}
        calls = {
            key: Call("eth_call", ({"to": token.contract, "data": _DECIMALS}, "latest"))
            for key, token in unknown.items()
        }
        for key, result in [each async for each in self._client.calls(fetch, calls)]:
            token = unknown[key]
            try:
                self._decimals[token] = await self._settled(fetch, token, result)
            except PollFailed as failure:
                results.fail((n for n in targets if self._holdings[n].token == token), failure)
        return [name for name in targets if self._holdings[name].token in self._decimals]

    async def _settled(self, fetch: Fetch, token: Token, result: object) -> int:
        """ERC-20 makes decimals() optional. A wrong number would be off by powers of ten."""
        told = _integer(result, _FIRST_WORD)
        if told is not None and told <= MOST_DECIMALS:
            if token.decimals not in (None, told):
                said = f"it needs decimals = {told}, not {token.decimals}"
                raise PollFailed(f"{token.contract} has other decimals", said.encode())
            return told
        if token.decimals is not None:
            return token.decimals
        if result == "0x":
            raise await self._no_token(fetch, token, "decimals()")
        if isinstance(result, PollFailed) and not isinstance(result, CallFailed):
            raise result
        said = result.said if isinstance(result, CallFailed) else msgspec.json.encode(result)
        raise PollFailed(f"{token.contract} gave no decimals()", b"declare decimals. Got: " + said)

    async def _no_token(self, fetch: Fetch, token: Token, function: str) -> PollFailed:
        """A call to an address without code succeeds, and returns nothing."""
        chain = _integer(await self._client.call(fetch, Call("eth_chainId")), _NUMBER)
        place = "this chain" if chain is None else f"chain {chain}"
        said = f"the contract or the chain is wrong, as {place} has no such token"
        said += ". If it has, declare decimals" * (function == "decimals()")
        return PollFailed(f"{token.contract} answered {function} with 0x", said.encode())


def _balance_call(holding: Holding, block: _Block) -> Call:
    if holding.token is None:
        return Call("eth_getBalance", (holding.address, block.number))
    data = _BALANCE_OF + holding.address[2:].rjust(64, "0")
    return Call("eth_call", ({"to": holding.token.contract, "data": data}, block.number))


def _integer(result: object, form: re.Pattern[str]) -> int | None:
    found = form.match(result) if isinstance(result, str) else None
    return int(found[1], 16) if found else None
