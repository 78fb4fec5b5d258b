"""Statements, where each balance is the one before it changed by the row's amounts.

That sum shows which columns part the rows into accounts, and which date puts them in order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.readings import InputError
from ....pipeline.wording import quote
from .. import names
from .samples import SAMPLE_ROWS, CellKind, Samples

_MOST_AMOUNTS = 6
_MOST_CANDIDATES = 20

ReadTimes = Callable[[Sequence[str], list[pa.Array]], NDArray[np.float64]]


class Agreement(NamedTuple):
    """How many steps from one balance to the next the amounts explain, and how many not."""

    explained: int
    unexplained: int

    @property
    def convincing(self) -> bool:
        return self.explained > self.unexplained


class Statement:
    """The first rows of a table, with the sizes by which each may have changed its balance."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        numeric = [
            name
            for name, sample in samples.items()
            if sample.kind is CellKind.NUMBER
            and not (names.means_identifier(name) or names.mentions_time(name))
        ]
        balances = names.closing_balances(numeric)
        amounts = [name for name in numeric if not names.means_balance(name)] if balances else []
        amounts.sort(key=lambda name: not (names.means_transfer(name) or names.means_fee(name)))
        self._balances = samples[balances[0]].numbers[:SAMPLE_ROWS] if amounts else []
        columns = [samples[name].numbers[:SAMPLE_ROWS] for name in amounts[:_MOST_AMOUNTS]]
        self._changes = [_sizes(row) for row in zip(*columns, strict=True)]

    def fit(self, accounts: Sequence[str], times: Sequence[float] | None = None) -> Agreement:
        """The fit with the rows in time order, or else in the table's, which may run either way."""
        rows = [row for row, balance in enumerate(self._balances) if not math.isnan(balance)]
        orders = [rows, rows[::-1]]
        if times is not None:
            orders = [
                sorted((row for row in order if not math.isnan(times[row])), key=times.__getitem__)
                for order in orders
            ]
        return max(self._fit(accounts, order) for order in orders)

    def _fit(self, accounts: Sequence[str], order: Sequence[int]) -> Agreement:
        latest: dict[tuple[str, ...], float] = {}
        steps: list[bool] = []
        for row in order:
            account = tuple(self._samples[name].cells[row] for name in accounts)
            balance = self._balances[row]
            if account in latest:
                change, rounding = abs(balance - latest[account]), 1e-12 * abs(balance)
                steps.append(
                    any(abs(change - size) <= rounding + 1e-9 for size in self._changes[row])
                )
            latest[account] = balance
        return Agreement(sum(steps), steps.count(False))


def _sizes(row: Sequence[float]) -> list[float]:
    """Each amount alone, and with another, such as a fee."""
    amounts = [abs(amount) for amount in row if not math.isnan(amount)]
    pairs = list(combinations(amounts, 2))
    return [*amounts, *(a + b for a, b in pairs), *(abs(a - b) for a, b in pairs)]


def booking_time(
    samples: Samples, choices: Sequence[tuple[str, ...]], read: ReadTimes
) -> tuple[str, ...]:
    """Of several times, likeliest first, the one at which the balance changed."""
    statement = Statement(samples)
    groupings = [(), _named_accounts(samples), _best_accounts(samples, list(samples), None)[0]]

    def score(time: tuple[str, ...]) -> tuple[int, bool]:
        times = read(time, [samples[name].texts for name in time]).tolist()
        fit = max(statement.fit(accounts, times) for accounts in groupings)
        return fit.explained * fit.convincing, names.means_booking(time[0])

    return max(choices, key=score)


def account_columns(samples: Samples, free: Sequence[str], times: Sequence[float]) -> list[str]:
    """Those of the `free` columns that say whose balance a row belongs to."""
    found, fit = _best_accounts(samples, free, times)
    if not fit.convincing:
        _refuse_doubtful(samples, free, found)
    return [name for name in free if name in found]


def _best_accounts(
    samples: Samples, free: Sequence[str], times: Sequence[float] | None
) -> tuple[list[str], Agreement]:
    """Begin with what the names say, and add or drop a column while that fits better."""
    statement = Statement(samples)
    named = [name for name in _named_accounts(samples) if name in free]
    others = (
        name
        for name in free
        if name not in named
        and (samples[name].kind is CellKind.TEXT or samples[name].always("[0-9]+"))
        and not (names.means_quantity(name) or names.means_counterparty(name))
        and samples[name].varies
        and samples[name].repeats
    )
    possible = list(islice(others, _MOST_CANDIDATES))

    def fit(accounts: Sequence[str]) -> Agreement:
        return max(statement.fit(accounts, times), statement.fit(accounts))

    found, best = named, fit(named)
    while True:
        choices = [[one for one in found if one != name] for name in found[:_MOST_CANDIDATES]]
        choices += [[name] for name in possible] + [[]]
        choices += [[*found, name] for name in possible if name not in found]
        fits = [(fit(choice), choice) for choice in choices]
        better = [(one, choice) for one, choice in fits if _is_better(one, best, choice, samples)]
        if not better:
            return found, best
        best, found = max(better, key=lambda one: (one[0].explained, set(found) < set(one[1])))


def _is_better(fit: Agreement, best: Agreement, accounts: Sequence[str], samples: Samples) -> bool:
    """Accounts listed one after another explain no more steps, but leave none unexplained."""
    if fit.explained != best.explained:
        return fit.explained > best.explained and fit.convincing
    describing = any(names.describes_payment(n) or not samples[n].filled for n in accounts)
    return fit.convincing and not fit.unexplained and best.unexplained > 0 and not describing


def _named_accounts(samples: Samples) -> list[str]:
    """The columns whose names say that they hold an account or an asset."""
    converted = any(map(names.states_currency, filter(names.means_transfer, samples)))
    return [
        name
        for name, sample in samples.items()
        if sample.filled
        and sample.kind not in (CellKind.DATE, CellKind.CLOCK)
        and not (sample.kind is CellKind.NUMBER and sample.signed_or_fractional)
        and not names.means_counterparty(name)
        and (
            names.means_feed(name)
            or (sample.varies and names.means_account(name))
            or (sample.varies and names.means_unit(name) and not converted)
        )
    ]


def _refuse_doubtful(samples: Samples, free: Sequence[str], found: Sequence[str]) -> None:
    """Stop at a column that may as well name the other party, if the amounts do not tell."""
    payments = any(map(names.describes_payment, free)) and any(map(names.means_transfer, samples))
    for name in free:
        sample = samples[name]
        address = names.key(name) == "address" and payments
        gappy = not found and names.means_feed(name) and not names.means_quantity(name)
        if sample.varies and (address or (gappy and not sample.filled)):
            others = "".join(f" --feed {quote(one)}" for one in found if one != name)
            raise InputError(
                f"{quote(name)} could name separate accounts, or describe the payments of one. "
                f"Pass{others} --feed {quote(name)}, or else{others or ' --feed none'}."
            )
