"""Marks such as CR and DR, which give signs to the amounts in another column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....pipeline.wording import quote
from .. import names
from ..cells.arrays import CellTable, as_text, distinct
from ..notes import Notes
from ..rules import Columns, Rules
from .samples import CellKind, ColumnSample, Samples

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


def _word(cell: str) -> str:
    return cell.strip().casefold().removesuffix(".")


@dataclass(frozen=True, slots=True)
class SignColumn:
    """A column such as CR/DR, which gives the sign to the amounts in another."""

    amount: str
    column: str
    signs: dict[str, float]

    def apply(self, table: CellTable, values: NDArray[np.float64], notes: Notes) -> None:
        """Give the values their signs."""
        words, codes = distinct(as_text(table[self.column]))
        signs = np.array([self.signs.get(_word(word), np.nan) for word in words]).take(codes)
        for row in np.flatnonzero(np.isnan(signs) & (np.abs(values) > 0))[:1].tolist():
            notes.ambiguous(
                row,
                f"{quote(self.amount)} has no signs, and {quote(words[codes[row]])} under "
                f"{quote(self.column)} could mean in or out. Pass --on-word for each word that "
                "adds, and --off-word for each that subtracts.",
            )
        values *= np.where(values == 0, 1.0, signs)


def sign_columns(samples: Samples, layout: Columns, rules: Rules) -> list[SignColumn]:
    """The marks for a table's one column of amounts and for its balance, unless they have signs."""
    if not layout.transfers and not any(
        names.means_transfer(name) or names.means_balance(name) for name in layout.value
    ):
        return []
    declared = {_word(word): 1.0 for word in rules.on} | {_word(word): -1.0 for word in rules.off}
    taken = {*layout.time, *layout.feed, *layout.value, *layout.transfers, layout.transfer_failed}
    known = _MARKS | declared
    columns = [name for name in samples if name not in taken and _marks_rows(samples, name, known)]
    order, pairs = list(samples), []
    # Beside one unsigned column of amounts, a lone column of marks is theirs wherever it stands.
    unsigned = [name for name in samples if names.means_transfer(name)]
    for balance in filter(names.means_balance, layout.value):
        after = order[order.index(balance) + 1 :][:1]
        spare = after and after[0] in columns and (len(columns) > 1 or len(unsigned) != 1)
        if spare and not _follows_amounts(samples, balance, after[0]):
            pairs.append((balance, after[0]))
    amounts = [name for name in layout.transfers if not names.means_fee(name)]
    amounts = amounts or [name for name in layout.value if names.means_transfer(name)]
    if len(amounts) == 1 and columns:
        column = min(columns, key=lambda name: _preference(samples, name, amounts[0], known))
        # Under --transfer-in, "Credit" or "Deposit" is one side of a ledger, and means it.
        if not names.means_one_side(amounts[0]):
            pairs.append((amounts[0], column))
    found = []
    for amount, column in pairs:
        words = list(map(_word, samples[column].cells))
        shown, signs = {*words, *_words(samples[column])}, _KINDS | known
        if amount not in layout.transfers and not shown - {""} <= signs.keys():
            continue
        if not _is_signed(samples[amount].numbers, words):
            found.append(SignColumn(amount, column, _with_blank(signs, shown, amount, layout)))
    return found


def holds_marks(sample: ColumnSample) -> bool:
    return sample.varies and _words(sample) <= _MARKS.keys()


def _words(sample: ColumnSample) -> set[str]:
    return set(map(_word, sample.distinct or sample.unsampled))


def _follows_amounts(samples: Samples, balance: str, column: str) -> bool:
    """Whether debits are marked just where another column is negative, or has money going out."""
    debits = [_MARKS.get(_word(cell), 0) < 0 for cell in samples[column].cells]
    return any(
        debits == [n > 0 if names.means_one_side(name) else n < 0 for n in sample.numbers]
        for name, sample in samples.items()
        if name != balance and sample.kind is CellKind.NUMBER
    )


def _marks_rows(samples: Samples, name: str, known: dict[str, float]) -> bool:
    """Whether a column holds marks alone, or is a kind of payment with marks among them."""
    words = _words(samples[name])
    if words and words <= known.keys():
        # One letter throughout may be any code.
        telling = len(words) > 1 or len(min(words)) > 1 or names.means_kind(name)
        return telling and words != {"-"} and not names.means_status(name)
    outgoing = any(len(word) > 2 and (known.get(word, 0) < 0 or word in _SIDES) for word in words)
    return outgoing and names.means_kind(name) and samples[name].kind is CellKind.TEXT


def _preference(
    samples: Samples, name: str, amount: str, known: dict[str, float]
) -> tuple[bool, bool, int]:
    words, order = _words(samples[name]), list(samples)
    both = {known.get(word) for word in words} >= {1.0, -1.0}
    return not words <= known.keys(), not both, abs(order.index(name) - order.index(amount))


def _is_signed(amounts: Sequence[float], words: Sequence[str]) -> bool:
    """Whether the amounts under some word are mostly negative. A few may be reversals."""
    balance: Counter[str] = Counter()
    for amount, word in zip(amounts, words, strict=True):
        balance[word] += (amount < 0) - (amount > 0)
    return any(count > 0 for count in balance.values())


def _with_blank(
    signs: dict[str, float], words: set[str], amount: str, layout: Columns
) -> dict[str, float]:
    """Where rows are unmarked, as a card's charges are, a mark means the other way."""
    shown = {signs.get(word) for word in words if word}
    if amount in layout.transfer_out:
        return signs | {"": 1.0 if shown == {-1.0} else -1.0}
    if "" in words and shown == {1.0}:
        return {word: -sign for word, sign in signs.items()} | {"": 1.0}
    return signs | ({"": 1.0} if len(shown) == 1 else {})
