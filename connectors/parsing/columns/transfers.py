"""What the other cells of a ledger's row say about its amounts: which moved, and which way."""

from __future__ import annotations

from collections import Counter
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.readings import InputError, Outcome
from ....pipeline.wording import quote
from ....storage.wallets.transfers import EXACT
from .. import names
from ..cells.arrays import CellTable, as_text, distinct, matches
from ..cells.numbers import Numbers
from ..notes import Notes
from ..rules import Columns, Rules
from .samples import CellKind, Samples
from .signs import sign_columns

_SUCCEEDED = r"(?i)^\s*(0|false|ok|success(ful)?|succeeded|completed?|confirmed)?\s*$"
_FAILED = r"(?i)^\s*(fail(ed|ure)?|error|reverted|declined|denied|rejected|cancell?ed)\b"
_SUM = (
    r"(?i)^\s*((closing|ending|end|final|new) balance\b.{0,30}|(sub|grand) ?-?total"
    r"|endsaldo|schlusssaldo|neuer kontostand|solde final|saldo final)[\s:]*$"
)
_OWN_SHARE = 0.9  # of the rows name the wallet; one that creates a contract may not


class Wallet(NamedTuple):
    """The one address that a table of transactions is about."""

    address: str
    senders: str  # the column
    recipients: str

    def found_in(self, table: CellTable, column: str) -> NDArray[np.bool_]:
        parties, codes = distinct(as_text(table[column]))
        return np.array([party.strip().lower() == self.address for party in parties]).take(codes)


class TransferRules:
    """Applies the marks, failures and fees of one table to its numbers."""

    def __init__(self, samples: Samples, layout: Columns, rules: Rules, notes: Notes) -> None:
        self._layout, self._notes = layout, notes
        self._marks = sign_columns(samples, layout, rules)
        self._fees = np.array([names.means_fee(name) for name in layout.transfers], np.bool_)
        self._undirected = None if self._marks else _undirected(samples, layout)
        self._wallet = None
        if self._undirected or self._fees.any():
            self._wallet = _wallet(samples, layout, self._undirected)
        others = [n for n in samples if layout.transfers and n not in (*layout.feed, *layout.time)]
        self._descriptions = [name for name in others if samples[name].kind is CellKind.TEXT]
        self._states = [] if layout.transfer_failed else list(filter(names.means_status, others))
        for marks in self._marks:
            notes.add(f"{quote(marks.column)} gave the signs of {quote(marks.amount)}.")
        if self._wallet:
            notes.add(f"The wallet is {quote(self._wallet.address)}, and pays only if it sends.")

    @property
    def sign_columns(self) -> list[str]:
        return [marks.column for marks in self._marks]

    def apply(self, table: CellTable, numbers: Numbers) -> Numbers:
        """The numbers, row by row, with their signs. Transfers become one net amount a row."""
        layout, wallet = self._layout, self._wallet
        columns = layout.value or layout.transfers
        if not (self._marks or layout.transfers):
            return numbers
        cells = numbers.values.reshape(-1, len(columns)).copy()
        numbers.values = cells.reshape(-1)
        for marks in self._marks:
            marks.apply(table, cells[:, columns.index(marks.amount)], self._notes)
        if not layout.transfers:
            return numbers
        # A marked amount keeps its sign, also if it was declared as paid.
        signed = {marks.amount for marks in self._marks}
        paid = [n for n in range(len(layout.transfer_in), len(columns)) if columns[n] not in signed]
        cells[:, paid] = -np.abs(cells[:, paid])
        unmoved = self._failed(table)[:, None] & ~self._fees  # a failure still costs its fee
        if wallet:
            sent = wallet.found_in(table, wallet.senders)
            unmoved |= ~sent[:, None] & self._fees
            if self._undirected:
                received = wallet.found_in(table, wallet.recipients)
                cells[:, columns.index(self._undirected)] *= 1.0 * received - sent
        net = _net(numbers, unmoved)
        for name in self._descriptions:
            sums = matches(as_text(table[name]), _SUM)
            net.outcomes[sums], net.values[sums] = Outcome.MISSING, np.nan
        return net

    def _failed(self, table: CellTable) -> NDArray[np.bool_]:
        if column := self._layout.transfer_failed:
            return ~matches(as_text(table[column]), _SUCCEEDED)
        failed = np.zeros(len(table[self._layout.time[0]]), np.bool_)
        for name in self._states:
            if (rows := matches(as_text(table[name]), _FAILED)).any():
                self._notes.add(f"Transfers that {quote(name)} calls failed moved nothing.")
                failed |= rows
        return failed


def _net(amounts: Numbers, unmoved: NDArray[np.bool_]) -> Numbers:
    """The sum of each row's signed amounts. `unmoved` marks, by row and column, those left out."""
    outcomes = amounts.outcomes.reshape(unmoved.shape)
    empty = outcomes == Outcome.MISSING
    worst = np.where(empty.all(axis=1), Outcome.MISSING, np.where(empty, 0, outcomes).max(axis=1))
    worst[amounts.worded.reshape(unmoved.shape).any(axis=1)] = Outcome.NOT_A_NUMBER
    cells = np.where(unmoved, 0.0, np.nan_to_num(amounts.values).reshape(unmoved.shape))
    several = np.count_nonzero(cells, axis=1) > 1  # only their sums can round
    net = cells.sum(axis=1, where=~several[:, None])
    rows = cells[several].tolist()
    net[several] = [float(reduce(EXACT.add, map(Decimal, map(repr, row)))) for row in rows]
    values = np.where(worst == Outcome.ACCEPTED, net, np.nan)
    return Numbers(values, worst.astype(np.uint8), np.zeros(len(net), np.bool_), [])


def _undirected(samples: Samples, layout: Columns) -> str | None:
    """The one column of amounts, if neither its name nor its signs say which way they went."""
    amounts = [name for name in layout.transfers if not names.means_fee(name)]
    if len(amounts) != 1 or names.means_one_side(amounts[0]) or amounts[0] in layout.transfer_out:
        return None
    return None if any(number < 0 for number in samples[amounts[0]].numbers) else amounts[0]


def _wallet(samples: Samples, layout: Columns, undirected: str | None) -> Wallet | None:
    """The address that sends or receives in nearly every row, if there is one."""
    sides = {
        names.key(name).removesuffix("address"): name
        for name, sample in samples.items()
        if name not in layout.feed and sample.mostly("0x")
    }
    if not {"from", "to"} <= sides.keys():
        return None
    senders, recipients = ([c.lower() for c in samples[sides[s]].cells] for s in ("from", "to"))
    rows = Counter(party for pair in zip(senders, recipients, strict=True) for party in set(pair))
    usual = [party for party, count in rows.items() if party and count >= _OWN_SHARE * len(senders)]
    if undirected and len(usual) > 1:
        if len(set(senders)) == 1:
            return None
        raise InputError(
            f"{quote(undirected)} goes both ways between two addresses, and either could be the "
            "wallet's. Give its amounts signs, or put those paid in a column for --transfer-out."
        )
    # Of two parties, the wallet is the one that receives what comes in.
    shown: Counter[str] = Counter()
    for columns, parties in ((layout.transfer_in, recipients), (layout.transfer_out, senders)):
        for name in (name for name in columns if not names.means_fee(name)):
            amounts = zip(parties, samples[name].numbers, strict=True)
            shown.update(party for party, amount in amounts if amount > 0)
    own = max(usual, key=shown.__getitem__, default=None)
    return Wallet(own, sides["from"], sides["to"]) if own else None
