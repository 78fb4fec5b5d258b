"""What other cells of a ledger's row say about its amounts: their sign, and whether they moved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...pipeline.readings import Outcome
from . import names
from .arrays import as_text, compute, distinct, from_texts, matches, to_numpy
from .content import Contents, Kind
from .ledger import net_transfers
from .numbers import Numbers
from .remarks import Remarks, quote
from .rules import Columns, Rules

Table = Mapping[str, pa.Array]

_CREDITS = (
    "cr c credit crdt + in inflow incoming deposit receive received income bij h haben crédit"
)
_DEBITS = (
    "dr d db debit dbit - out outflow outgoing withdrawal withdraw send sent expense af s soll"
)
_MARKS = dict.fromkeys(_CREDITS.split(), 1.0) | dict.fromkeys([*_DEBITS.split(), "débit"], -1.0)
# These say nothing alone, but have a plain direction among deposits and withdrawals.
_KINDS = {"fee": -1.0, "purchase": -1.0, "refund": 1.0, "reward": 1.0, "dividend": 1.0}
_SIDES = ("buy", "sell")  # of the asset, or of the money
_SUCCEEDED = r"(?i)^\s*(0|false|ok|success(ful)?|succeeded|completed?|confirmed)?\s*$"
_SUM = (
    r"(?i)^\s*((closing|ending|end|final|new) balance\b.{0,30}|(sub|grand) ?-?total"
    r"|endsaldo|schlusssaldo|neuer kontostand|solde final|saldo final)[\s:]*$"
)


def _word(cell: str) -> str:
    return cell.strip().casefold().removesuffix(".")


@dataclass(frozen=True, slots=True)
class Marks:
    """A column such as CR/DR, which gives the sign to the amounts in another."""

    amount: str
    column: str
    signs: dict[str, float]

    def apply(self, table: Table, values: NDArray[np.float64], remarks: Remarks) -> None:
        """Give the values their signs."""
        words, codes = distinct(as_text(table[self.column]))
        signs = np.array([self.signs.get(_word(word), np.nan) for word in words]).take(codes)
        for row in np.flatnonzero(np.isnan(signs) & (np.abs(values) > 0))[:1].tolist():
            remarks.doubt(
                row,
                f"{quote(self.amount)} has no signs, and {quote(words[codes[row]])} under "
                f"{quote(self.column)} could mean in or out. Pass --on-word for each word that "
                "adds, and --off-word for each that subtracts.",
            )
        values *= np.where(values == 0, 1.0, signs)


class Bookkeeping:
    """Applies the marks, failures and fees of one table to its numbers."""

    def __init__(self, contents: Contents, layout: Columns, rules: Rules, remarks: Remarks) -> None:
        self._layout, self._remarks = layout, remarks
        self._marks = _find_marks(contents, layout, rules)
        self._fees = np.array([names.means_fee(name) for name in layout.transfers], np.bool_)
        self._wallet = _own_address(contents, layout) if self._fees.any() else None
        self._descriptions = [
            name
            for name in (contents if layout.transfers else ())
            if contents[name].kind is Kind.TEXT and name not in (*layout.feed, *layout.time)
        ]
        for marks in self._marks:
            remarks.note(f"{quote(marks.column)} gave the signs of {quote(marks.amount)}.")
        if self._wallet:
            remarks.note(f"Fees count only where {quote(self._wallet[1])} is the sender.")

    def apply(self, table: Table, numbers: Numbers) -> Numbers:
        """The numbers, row by row, with their signs. Transfers become one net amount a row."""
        layout = self._layout
        columns = layout.value or layout.transfers
        if not (self._marks or layout.transfers):
            return numbers
        cells = numbers.values.reshape(-1, len(columns)).copy()
        incoming = len(layout.transfer_in)
        for marks in self._marks:
            marks.apply(table, cells[:, columns.index(marks.amount)], self._remarks)
        numbers.values = cells.ravel()
        if not layout.transfers:
            return numbers
        # A marked amount keeps its sign, also if it was declared as paid.
        signed = {marks.amount for marks in self._marks}
        paid = [at for at in range(incoming, len(columns)) if columns[at] not in signed]
        cells[:, paid] = -np.abs(cells[:, paid])
        net = net_transfers(numbers, len(columns), len(columns), self._unmoved(table))
        for name in self._descriptions:
            sums = matches(as_text(table[name]), _SUM)
            net.outcomes[sums], net.values[sums] = Outcome.MISSING, np.nan
        return net

    def _unmoved(self, table: Table) -> NDArray[np.bool_]:
        """Which amounts moved nothing. A fee is paid by the sender, even if the transfer fails."""
        layout, fees = self._layout, self._fees
        still = np.zeros((len(table[layout.time[0]]), len(fees)), np.bool_)
        if layout.transfer_failed:
            failed = ~matches(as_text(table[layout.transfer_failed]), _SUCCEEDED)
            still[:, ~fees] = failed[:, None]
        if self._wallet:
            column, address = self._wallet
            senders = compute.utf8_lower(compute.utf8_trim_whitespace(as_text(table[column])))
            still[:, fees] = to_numpy(compute.not_equal(senders, from_texts([address])[0]))[:, None]
        return still


def _find_marks(contents: Contents, layout: Columns, rules: Rules) -> list[Marks]:
    """The marks for a table's one column of amounts and for its balance, unless they have signs."""
    declared = {_word(word): 1.0 for word in rules.on} | {_word(word): -1.0 for word in rules.off}
    taken = {*layout.time, *layout.feed, *layout.value, *layout.transfers, layout.transfer_failed}
    known = _MARKS | declared
    columns = [
        name for name in contents if name not in taken and _marks_rows(contents, name, known)
    ]
    order, pairs = list(contents), []
    # Beside one unsigned column of amounts, a lone column of marks is theirs wherever it stands.
    unsigned = [name for name in contents if names.means_transfer(name)]
    for balance in filter(names.means_balance, layout.value):
        after = order[order.index(balance) + 1 :][:1]
        if after and after[0] in columns and (len(columns) > 1 or len(unsigned) != 1):
            pairs.append((balance, after[0]))
    amounts = [name for name in layout.transfers if not names.means_fee(name)]
    amounts = amounts or [name for name in layout.value if names.means_transfer(name)]
    if len(amounts) == 1 and columns:
        column = min(columns, key=lambda name: _preference(contents, name, amounts[0], known))
        # Under --transfer-in, "Credit" or "Deposit" is one side of a ledger, and means it.
        if not names.means_one_side(amounts[0]):
            pairs.append((amounts[0], column))
    found = []
    for amount, column in pairs:
        words = list(map(_word, contents[column].cells))
        signs = _KINDS | known
        if amount not in layout.transfers and not set(words) - {""} <= signs.keys():
            continue
        if not _is_signed(contents[amount].numbers, words):
            found.append(Marks(amount, column, _with_blank(signs, words, amount, layout)))
    return found


def _marks_rows(contents: Contents, name: str, known: dict[str, float]) -> bool:
    """Whether a column holds marks alone, or is a kind of payment with marks among them."""
    words = set(map(_word, contents[name].distinct))
    if words and words <= known.keys():
        return words != {"-"} and not names.means_status(name)
    outgoing = any(len(word) > 2 and (known.get(word, 0) < 0 or word in _SIDES) for word in words)
    return outgoing and names.means_kind(name) and contents[name].kind is Kind.TEXT


def _preference(
    contents: Contents, name: str, amount: str, known: dict[str, float]
) -> tuple[bool, bool, int]:
    words, order = set(map(_word, contents[name].distinct)), list(contents)
    both = {known.get(word) for word in words} >= {1.0, -1.0}
    return not words <= known.keys(), not both, abs(order.index(name) - order.index(amount))


def _is_signed(amounts: Sequence[float], words: Sequence[str]) -> bool:
    """Whether the amounts under some word are mostly negative. A few may be reversals."""
    balance: Counter[str] = Counter()
    for amount, word in zip(amounts, words, strict=True):
        balance[word] += (amount < 0) - (amount > 0)
    return any(count > 0 for count in balance.values())


def _with_blank(
    signs: dict[str, float], words: Sequence[str], amount: str, layout: Columns
) -> dict[str, float]:
    """Where rows are unmarked, as a card's charges are, a mark means the other way."""
    shown = {signs.get(word) for word in words if word}
    if amount in layout.transfer_out:
        return signs | {"": 1.0 if shown == {-1.0} else -1.0}
    if "" in words and shown == {1.0}:
        return {word: -sign for word, sign in signs.items()} | {"": 1.0}
    return signs | ({"": 1.0} if len(shown) == 1 else {})


def _own_address(contents: Contents, layout: Columns) -> tuple[str, str] | None:
    """In one wallet's transactions, the column of senders and the wallet's own address."""
    sides = {names.key(name): name for name in contents if contents[name].mostly("0x")}
    if layout.feed or not {"from", "to"} <= sides.keys():
        return None
    senders, recipients = contents[sides["from"]].cells, contents[sides["to"]].cells
    counts = Counter(
        cell.lower() for pair in zip(senders, recipients, strict=True) for cell in set(pair)
    )
    # A wallet may have dealt with one party only, but it is the one that receives what comes in.
    for columns, parties in ((layout.transfer_in, recipients), (layout.transfer_out, senders)):
        for name in columns:
            if names.means_one_side(name):
                amounts = zip(parties, contents[name].numbers, strict=True)
                counts.update(party.lower() for party, amount in amounts if amount > 0)
    del counts[""]
    return sides["from"], counts.most_common(1)[0][0]
