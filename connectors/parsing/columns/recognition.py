"""Telling the feed and value columns by their names and content."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ....pipeline.readings import InputError
from ....pipeline.wording import listing, quote
from ..rules import Columns
from . import names
from .content import Content, Contents, Kind
from .identifiers import identifiers
from .signs import holds_marks

Cells = list[str]


def feed_columns(contents: Contents, stamps: list[Cells], layout: Columns) -> tuple[str, ...]:
    """The columns that together name the feed; none in a wide table. `stamps` sample the time."""
    one_value = len(layout.value) == 1 or any(map(names.means_value, contents))
    one_value |= len(contents) == 2 and all(map(names.is_unnamed, contents))
    payments = any(map(names.means_transfer, [*contents, *layout.value]))
    codes = identifiers(contents)
    if payments:
        contents = {n: one for n, one in contents.items() if not _describes(n, one, stamps)}

    def holds_names(name: str) -> bool:
        content = contents[name]
        if content.kind is not Kind.NUMBER:
            return any(content.cells)
        expected = one_value or name in codes or content.mostly("0x")
        quantities = content.mostly(r"-|[0-9]*[.,][0-9]")
        return (expected and not quantities) or _tells_rows_apart(content, stamps)

    def known() -> list[Cells]:
        return [contents[name].cells for name in found]

    named = [name for name in contents if names.means_feed(name) and holds_names(name)]
    found = [name for name in named if contents[name].filled] or named[:1]
    others = [name for name in contents if name not in named and not names.means_comment(name)]
    texts = [name for name in others if contents[name].kind is Kind.TEXT and contents[name].filled]
    found = found or [
        name
        for name in others
        if names.may_mean_feed(name)
        and contents[name].filled
        and holds_names(name)
        and (contents[name].repeats or not names.means_identifier(name))
    ]
    # One device may report several quantities, and a column may have any name.
    for name, content in contents.items():
        recurs = content.repeats or _combinations(stamps) == 1  # one snapshot repeats nothing
        if name in found or not (content.filled and recurs and content.varies):
            continue
        if names.means_equipment(name):
            qualifies = content.kind is Kind.TEXT or name in codes
        else:
            qualifies = content.kind is Kind.TEXT and bool(found) and names.may_qualify_feed(name)
        if qualifies and _combinations([*known(), content.cells]) > _combinations(known()):
            found.append(name)
    labels = texts + [n for n in codes if n in others and _recurs(contents[n], stamps)]
    labels += [name for name in contents if names.means_unit(name) and name not in labels]
    for name in labels:
        if name not in found and _tells_rows_apart(contents[name], [*stamps, *known()]):
            found.append(name)
    numeric = [n for n in others if contents[n].kind is Kind.NUMBER and n not in [*found, *codes]]
    shared = _combinations([*stamps, *known()]) < len(stamps[0])
    if shared and len(numeric) + len(layout.value) > 1:
        found += [
            name
            for name in numeric
            if not names.means_quantity(name)
            and contents[name].always(r"[0-9]+")
            and _is_panel(contents[name], [*stamps, *known()])
        ][:1]
    found = found or [name for name in labels if _restarts_time(contents[name], stamps)][:1]
    if not found and one_value and len(texts) == 1 and not names.means_identifier(texts[0]):
        found = texts
    if one_value:  # as 20 °C and 45 % are, even if they never share a time
        for name in filter(names.means_unit, contents):
            content = contents[name]
            if content.kind is Kind.TEXT and content.filled and _splits(content, known()):
                found.append(name)
    return tuple(found)


def _describes(name: str, content: Content, stamps: list[Cells]) -> bool:
    """Whether a column beside amounts says who was paid or how, and so names no series."""
    named = names.means_counterparty(name) or names.describes_payment(name)
    return (named or holds_marks(content)) and not _is_panel(content, stamps)


def _recurs(content: Content, stamps: list[Cells]) -> bool:
    """Whether each cell comes at several times, as a device's code does and an order's does not."""
    return content.filled and _combinations([*stamps, content.cells]) >= 2 * len(content.distinct)


def _splits(content: Content, known: list[Cells]) -> bool:
    """Whether the column's cells that are not blank differ within some feed."""
    rows = {row for row in zip(*known, content.cells, strict=True) if row[-1]}
    return len(rows) > len({row[:-1] for row in rows})


def _tells_rows_apart(content: Content, known: list[Cells]) -> bool:
    """Whether rows that agree in the known columns often differ in this one, as feeds would."""
    return content.repeats and _combinations([*known, content.cells]) >= 1.2 * _combinations(known)


def _is_panel(content: Content, known: list[Cells]) -> bool:
    """Whether the same few cells come once each at most times, as phases 1 to 3 do."""
    sizes = Counter(zip(*known, strict=True))
    labels = len(content.distinct)
    complete = sum(size == labels for size in sizes.values())
    return (
        labels > 1
        and complete > 1
        and max(sizes.values()) == labels
        and 3 * complete * labels >= len(content.cells)  # the sample's lower half has gaps
        and _combinations([*known, content.cells]) == len(content.cells)
    )


def _combinations(columns: list[Cells]) -> int:
    return len(set(zip(*columns, strict=True))) or 1


def _restarts_time(content: Content, stamps: list[Cells]) -> bool:
    """Whether time turns back exactly where this column changes, as in rows grouped by feed."""
    steps = list(pairwise(zip(*stamps, strict=True)))
    changes = [one != other for one, other in pairwise(content.cells)]
    back, forth = [one > other for one, other in steps], [one < other for one, other in steps]
    return 0 < 2 * sum(changes) <= len(changes) and changes in (back, forth)


def balance_columns(contents: Contents) -> list[str]:
    """The balances, if this is a statement. A "white balance" among other readings is none."""
    if not any(map(names.means_balance, contents)):
        return []
    numeric = [name for name, content in contents.items() if content.kind is Kind.NUMBER]
    balances = names.closing_balances(numeric)
    plain = any(names.key(name) in names.BALANCES for name in balances)
    return balances if plain or any(map(names.means_transfer, numeric)) else []


# Under these, "NO" is Norway, "ON" is Ontario, and "clear" is the sky.
_PLACE_OR_WEATHER = re.compile(r"country|province|region|language|weather|sky|conditions?")


def value_columns(
    contents: Contents, feed: Sequence[str], present: Sequence[str]
) -> tuple[str, ...]:
    """The column that is plainly the value, or else every one of numbers or on/off words."""
    if balances := balance_columns(contents):
        return tuple(balances)
    plain = [name for name in contents if names.means_value(name)]
    states = [name for name in contents if names.key(name) == "state"]
    if feed and plain:
        return tuple(plain)
    if states and "entityid" in map(names.key, feed):
        return tuple(states)
    codes, payments = identifiers(contents), any(map(names.means_transfer, contents))
    numeric = [
        name
        for name, content in contents.items()
        if content.kind in (Kind.NUMBER, Kind.EMPTY)
        and name not in codes
        and not (_PLACE_OR_WEATHER.fullmatch(names.key(name)) and content.always(r"\D+"))
        and not (names.means_comment(name) and content.like_lists)
        and not (
            content.kind is Kind.EMPTY
            and (names.means_comment(name) or names.means_feed(name) or payments)
            and not names.means_transfer(name)
        )
        and not (names.mentions_time(name) and content.epochs)
        and not (name == "column 1" and not all(map(names.is_unnamed, present)))  # row numbers
    ]
    found = numeric or plain or states
    if not found:
        raise InputError(
            f"No column holds numbers or on/off words. There are {listing(present, 20)}. "
            "Pass --value COLUMN, and --on-word and --off-word for other words."
        )
    return tuple(found)


def refuse_mixed_units(contents: Contents, layout: Columns) -> None:
    """Stop where a column such as "Price currency" shows that one feed would mix its units."""
    known = [contents[name].cells for name in layout.feed]
    for name, content in contents.items():
        subject = names.unit_subject(name)
        if not subject or name in layout.feed or content.kind is not Kind.TEXT:
            continue
        mixed = [value for value in layout.value if subject <= names.qualifiers(value)]
        if mixed and _splits(content, known):
            other = next((value for value in layout.value if value not in mixed), None)
            feeds = " ".join(f"--feed {quote(one)}" for one in (*layout.feed, name))
            raise InputError(
                f"{quote(mixed[0])} is in several units or currencies, as {quote(name)} shows. "
                f"Pass {feeds} to keep them apart"
                + (f", or name other values, as with --value {quote(other)}." if other else ".")
            )
