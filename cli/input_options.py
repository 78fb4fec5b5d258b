"""The flags that say how input files are read."""

from __future__ import annotations

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..connectors.files import FileOptions
    from ..pipeline.settings import FeedSettings

# Each flag is stored under the name of the field that it sets, behind this prefix.
_PREFIX = "input_"


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `file_options` reads."""

    def add(flag: str, explanation: str, field: str = "", **settings: Any) -> None:
        dest = _PREFIX + (field or flag.removeprefix("--").replace("-", "_"))
        group.add_argument(flag, dest=dest, help=explanation, default=None, **settings)

    columns: dict[str, Any] = {"action": "append", "metavar": "COLUMN"}
    words: dict[str, Any] = {"action": "append", "metavar": "TEXT"}

    group = parser.add_argument_group("columns (by name or number; recognised if not given)")
    add("--time", "the time; give it twice for a date and a time of day", **columns)
    add("--feed", "the feed's name; repeat it to join columns; none if no column has it", **columns)
    add("--value", "the value; repeat it for several", **columns)
    add("--name-by-file", "put each file's name before its feeds' names", action="store_true")

    group = parser.add_argument_group("times")
    add("--time-format", "such as %%y%%m%%d, or excel for day numbers", metavar="FORMAT")
    add("--time-unit", "of epoch times (default: by size)", choices=["s", "ms", "us", "ns"])
    add("--zone", "of local times, such as Europe/Berlin (default: UTC)", metavar="ZONE")
    add("--day-first", "03/04/2026 is 3 April", action="store_true")
    add("--month-first", "03/04/2026 is 4 March", "day_first", action="store_false")

    group = parser.add_argument_group("values")
    mark: dict[str, Any] = {"field": "decimal_mark", "action": "store_const"}
    add("--decimal-comma", "1,234 is a little over one", const=",", **mark)
    add("--decimal-point", "1,234 is over a thousand", const=".", **mark)
    add("--missing", "a marker for no value, such as -200", **words)
    add("--on-word", "another word for on", "on", **words)
    add("--off-word", "another word for off", "off", **words)
    add("--decimals", "divide values by 10^N, such as 18 for wei", type=int, metavar="N")
    add("--scale", "multiply values by this", type=float, metavar="FACTOR")

    group = parser.add_argument_group("transfers that add up to a balance")
    add("--transfer-in", "amounts received, or signed amounts", **columns)
    add("--transfer-out", "amounts paid, whatever their sign", **columns)
    add("--transfer-id", "transfers with the same id count once", metavar="COLUMN")
    add("--transfer-failed", "a row with an error here moved nothing but its fee", metavar="COLUMN")
    add("--opening-balance", "before the first transfer (default: 0)", type=float, metavar="X")

    group = parser.add_argument_group("files")
    add("--encoding", "such as cp1252 or utf-16 (default: utf-8)", metavar="NAME")
    add("--delimiter", "between cells (default: recognised)", metavar="CHARACTER")
    add("--header-line", "the line of column names; 0 for none", type=int, metavar="N")
    add("--sheet", "of a workbook", metavar="NAME")


def file_options(
    args: argparse.Namespace, feeds: dict[str, FeedSettings] | None = None
) -> FileOptions:
    """The options that the flags declare. The settings of `feeds` may have opening balances."""
    from ..connectors.files import FileOptions
    from ..connectors.parsing import Columns, Rules
    from ..pipeline.settings import Settings

    def given(kind: type) -> dict[str, Any]:
        flags = {field.name: getattr(args, _PREFIX + field.name, None) for field in fields(kind)}
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in flags.items()
            if value is not None
        }

    return FileOptions(
        columns=Columns(**given(Columns)),
        rules=Rules(**given(Rules)),
        settings=Settings(feeds=feeds or {}),
        **given(FileOptions),
    )
