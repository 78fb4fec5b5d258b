"""Telling the feed and value columns by their names and cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ....pipeline.readings import InputError
from ....pipeline.wording import listing, quote
from .. import names
from ..rules import Columns
from .identifiers import identifiers
from .interleaving import Moments, restarts_time, takes_turns
from .samples import CellKind, ColumnSample, Samples
from .signs import holds_marks

Cells = list[str]


def feed_columns(
    samples: Samples,
    stamps: list[Cells],
    moments: Moments,
    layout: Columns,
    values: Sequence[ColumnSample],
) -> tuple[str, ...]:
    """The columns that together name the feed; none in a wide table.

    `stamps` sample the time, `moments` reads them, and `values` sample the declared values.
    """
    one_value = len(layout.value) == 1 or any(map(names.means_value, samples))
    one_value |= len(samples) == 2 and all(map(names.is_unnamed, samples))
    payments = any(map(names.means_transfer, [*samples, *layout.value]))
    codes = identifiers(samples)
    if payments:
        samples = {n: one for n, one in samples.items() if not _describes(n, one, stamps)}

    def holds_names(name: str) -> bool:
        sample = samples[name]
        if sample.kind is not CellKind.NUMBER:
            return any(sample.cells)
        expected = one_value or name in codes or sample.mostly("0x")
        return (expected and not sample.signed_or_fractional) or _tells_rows_apart(sample, stamps)

    def known() -> list[Cells]:
        return [samples[name].cells for name in found]

    named = [name for name in samples if names.means_feed(name) and holds_names(name)]
    found = [name for name in named if samples[name].filled] or named[:1]
    others = [name for name in samples if name not in named and not names.means_comment(name)]
    texts = [
        name for name in others if samples[name].kind is CellKind.TEXT and samples[name].filled
    ]
    found = found or [
        name
        for name in others
        if names.may_mean_feed(name)
        and samples[name].filled
        and holds_names(name)
        and (samples[name].repeats or not names.means_identifier(name))
    ]
    # One device may report several quantities, and a column may have any name.
    for name, sample in samples.items():
        recurs = sample.repeats or _combinations(stamps) == 1  # one snapshot repeats nothing
        if name in found or not (sample.filled and recurs and sample.varies):
            continue
        if names.means_equipment(name):
            qualifies = sample.kind is CellKind.TEXT or name in codes
        else:
            qualifies = (
                sample.kind is CellKind.TEXT and bool(found) and names.may_qualify_feed(name)
            )
        if qualifies and _combinations([*known(), sample.cells]) > _combinations(known()):
            found.append(name)
    labels = texts + [n for n in codes if n in others and _recurs(samples[n], stamps)]
    labels += [name for name in samples if names.means_unit(name) and name not in labels]
    for name in labels:
        if name not in found and _tells_rows_apart(samples[name], [*stamps, *known()]):
            found.append(name)
    numeric = [
        n for n in others if samples[n].kind is CellKind.NUMBER and n not in [*found, *codes]
    ]
    shared = _combinations([*stamps, *known()]) < len(stamps[0])
    if shared and len(numeric) + len(layout.value) > 1:
        found += [
            name
            for name in numeric
            if not names.means_quantity(name)
            and samples[name].always(r"[0-9]+")
            and _is_panel(samples[name], [*stamps, *known()])
        ][:1]
    numbered = [n for n in samples if names.may_mean_feed(n) and _may_number_devices(samples[n])]
    measured = [n for n in samples if samples[n].kind is CellKind.NUMBER and n not in codes]
    for name in (*labels, *numbered):
        if name in found or names.means_part_of_day_or_week(name):
            continue
        sample, rest = samples[name], [samples[n] for n in measured if n not in (name, *found)]
        named = name in numbered and names.means_feed(name)
        if (name in labels or rest or values) and (
            restarts_time(sample, known(), moments)
            or (not payments and takes_turns(sample, known(), [*rest, *values], named))
        ):
            found.append(name)
    if not found and one_value and len(texts) == 1 and not names.means_identifier(texts[0]):
        found = texts
    if one_value:  # 20 °C and 45 % are separate series, even if they never share a time
        for name in filter(names.means_unit, samples):
            sample = samples[name]
            if sample.kind is CellKind.TEXT and sample.filled and _splits(sample, known()):
                found.append(name)
    return tuple(found)


def _describes(name: str, sample: ColumnSample, stamps: list[Cells]) -> bool:
    """Whether a column beside amounts says who was paid or how, and so names no series."""
    named = names.means_counterparty(name) or names.describes_payment(name)
    return (named or holds_marks(sample)) and not _is_panel(sample, stamps)


def _may_number_devices(sample: ColumnSample) -> bool:
    """A column of 0 and 1 is a switch."""
    return sample.always("[0-9]+") and sample.repeats and sample.distinct != {"0", "1"}


def _recurs(sample: ColumnSample, stamps: list[Cells]) -> bool:
    """Whether each cell comes at several times, as a device's code does and an order's does not."""
    return sample.filled and _combinations([*stamps, sample.cells]) >= 2 * len(sample.distinct)


def _splits(sample: ColumnSample, known: list[Cells]) -> bool:
    """Whether the column's cells that are not blank differ within some feed."""
    rows = {row for row in zip(*known, sample.cells, strict=True) if row[-1]}
    return len(rows) > len({row[:-1] for row in rows})


def _tells_rows_apart(sample: ColumnSample, known: list[Cells]) -> bool:
    """Whether rows that agree in the known columns often differ in this one, as feeds would."""
    return sample.repeats and _combinations([*known, sample.cells]) >= 1.2 * _combinations(known)


def _is_panel(sample: ColumnSample, known: list[Cells]) -> bool:
    """Whether the same few cells come once each at most times, as phases 1 to 3 do."""
    sizes = Counter(zip(*known, strict=True))
    labels = len(sample.distinct)
    complete = sum(size == labels for size in sizes.values())
    return (
        labels > 1
        and complete > 1
        and max(sizes.values()) == labels
        and 3 * complete * labels >= len(sample.cells)  # the sample's lower half has gaps
        and _combinations([*known, sample.cells]) == len(sample.cells)
    )


def _combinations(columns: list[Cells]) -> int:
    return len(set(zip(*columns, strict=True))) or 1


def balance_columns(samples: Samples) -> list[str]:
    """The balances, if this is a statement. A "white balance" among other readings is none."""
    if not any(map(names.means_balance, samples)):
        return []
    numeric = [name for name, sample in samples.items() if sample.kind is CellKind.NUMBER]
    balances = names.closing_balances(numeric)
    plain = any(names.key(name) in names.BALANCES for name in balances)
    return balances if plain or any(map(names.means_transfer, numeric)) else []


# Under these, "NO" is Norway, "ON" is Ontario, and "clear" is the sky.
_PLACE_OR_WEATHER = re.compile(r"country|province|region|language|weather|sky|conditions?")
_WHEREABOUTS = ("channel", "location", "site", "station", "node")


def _is_fixed(sample: ColumnSample, feeds: list[Cells]) -> bool:
    """Whether each feed repeats one whole number."""
    return sample.always("[0-9]+") and sample.repeats and not _splits(sample, feeds)


def value_columns(samples: Samples, naming: Samples, present: Sequence[str]) -> tuple[str, ...]:
    """The column that is plainly the value, or else every one of numbers or on/off words.

    `naming` are the columns that name the feed.
    """
    feeds = [sample.cells for sample in naming.values()]
    if balances := balance_columns(samples):
        return tuple(balances)
    plain = [name for name in samples if names.means_value(name)]
    states = [name for name in samples if names.key(name) == "state"]
    if naming and plain:
        return tuple(plain)
    if states and "entityid" in map(names.key, naming):
        return tuple(states)
    codes, payments = identifiers(samples), any(map(names.means_transfer, samples))
    numeric = [
        name
        for name, sample in samples.items()
        if sample.kind in (CellKind.NUMBER, CellKind.EMPTY)
        and name not in codes
        and not (_PLACE_OR_WEATHER.fullmatch(names.key(name)) and sample.always(r"\D+"))
        and not (names.means_comment(name) and sample.like_lists)
        and not (
            sample.kind is CellKind.EMPTY
            and (names.means_comment(name) or names.means_feed(name) or payments)
            and not names.means_transfer(name)
        )
        and not (names.mentions_time(name) and sample.epochs)
        and not (names.key(name) in _WHEREABOUTS and _is_fixed(sample, feeds) and len(samples) > 1)
        and not (name == "column 1" and not all(map(names.is_unnamed, present)))  # row numbers
    ]
    found = numeric or plain or states
    if not found:
        raise InputError(
            f"No column holds numbers or on/off words. There are {listing(present, 20)}. "
            "Pass --value COLUMN, and --on-word and --off-word for other words."
        )
    return tuple(found)


def refuse_mixed_units(samples: Samples, layout: Columns) -> None:
    """Stop where a column such as "Price currency" shows that one feed would mix its units."""
    known = [samples[name].cells for name in layout.feed]
    for name, sample in samples.items():
        subject = names.unit_subject(name)
        if not subject or name in layout.feed or sample.kind is not CellKind.TEXT:
            continue
        mixed = [value for value in layout.value if subject <= names.qualifiers(value)]
        if mixed and _splits(sample, known):
            other = next((value for value in layout.value if value not in mixed), None)
            feeds = " ".join(f"--feed {quote(one)}" for one in (*layout.feed, name))
            raise InputError(
                f"{quote(mixed[0])} is in several units or currencies, as {quote(name)} shows. "
                f"Pass {feeds} to keep them apart"
                + (f", or name other values, as with --value {quote(other)}." if other else ".")
            )
