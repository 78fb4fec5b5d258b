"""The balances of any number of wallets, exact and in bounded memory."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from decimal import Decimal

import msgspec

from ...pipeline.readings import Batch, InputError
from ...storage.wallets.transfers import running_balances

_KEPT_IN_MEMORY = 1 << 17
_FETCH = "SELECT key, balance FROM json_each(?) JOIN balances ON name = value"


def settled(batches: Iterable[Batch], opening_balance: Callable[[str], float]) -> Iterator[Batch]:
    """Batches in time order, with each transfer replaced by the balance after it."""
    balances, spilled = dict[str, Decimal](), False
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as disk:  # a temporary file
            disk.execute("CREATE TABLE balances (name BLOB PRIMARY KEY, balance) WITHOUT ROWID")
            for batch in batches:
                if len(balances) > _KEPT_IN_MEMORY:
                    rows = ((_key(name), str(balances[name])) for name in sorted(balances))
                    with disk:
                        disk.executemany("REPLACE INTO balances VALUES (?, ?)", rows)
                    balances.clear()
                    spilled = True
                if spilled:
                    wanted = sorted(name for name in batch.names if name not in balances)
                    keys = msgspec.json.encode(list(map(_key, wanted))).decode()
                    for index, balance in disk.execute(_FETCH, [keys]):
                        balances[wanted[index]] = Decimal(balance)
                new = [name for name in batch.names if name not in balances]
                balances |= {name: Decimal(repr(opening_balance(name))) for name in new}
                yield running_balances(batch, balances)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"The balances cannot be kept in a temporary file: {error}. "
            "Set TMPDIR to a folder with more room."
        ) from error


def _key(name: str) -> str:
    """SQLite's JSON functions end a text at its first NUL."""
    return name.replace("\\", "\\\\").replace("\0", "\\0")
