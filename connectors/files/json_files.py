"""JSON Lines, and JSON documents in the shapes that tools export."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import msgspec

from ...pipeline.readings import InputError
from ...pipeline.wording import listing, quote
from ..overlap import in_pairs
from ..parsing.cells.json_text import decode_json
from ..parsing.cells.records import flatten
from ..parsing.cells.zone_names import zone_in_titles
from .arrow_json import regular_columns
from .chunk import Chunk, LocatedError, Table, numbered, rows_at_once
from .limits import SizeLimits
from .message_logs import SAMPLE_MESSAGES, Messages, logged_system, read_log
from .nesting import is_time, tables_in, time_field
from .options import FileOptions
from .prometheus import is_series, series_chunks
from .rows import chunks_of_records, table_of_rows
from .text import Block, blocks, checked, count_lines

LARGEST_DOCUMENT = 1 << 28
_ENVELOPES = {"data", "result", "results"}
_DEEPEST_ENVELOPE = 8
_MOST_DETAILS = 200
_ROW_KEY = re.compile(
    r"[0-9]+|-[-\w]{19}|[-0-9a-f]{24,36}"
)  # a number, or an id that was generated


def read_json_lines(head: bytes, source: Iterable[bytes], options: FileOptions) -> Table:
    """The table in `source`, which begins with `head`."""

    def messages(block: Block) -> Messages:
        lines = block.text.split(b"\n")
        return _records(list(filter(bytes.strip, lines))), partial(_place, lines, block.line)

    first = list(filter(bytes.strip, head.split(b"\n", SAMPLE_MESSAGES)[:SAMPLE_MESSAGES]))
    if system := logged_system(_records(first), options):
        return read_log(system, map(messages, blocks(source)), options)

    def chunks() -> Iterator[Chunk]:
        fields: dict[str, Any] = {}
        for block, columns in in_pairs(lambda it: (it, regular_columns(it.text)), blocks(source)):
            if columns and fields.keys() <= columns.keys():
                fields.update(dict.fromkeys(columns))
                rows_at_once(len(fields))
                yield Chunk({name: columns[name] for name in fields}, numbered("line", block.line))
                continue
            yield from chunks_of_records(*messages(block), fields)

    return Table("JSON Lines", chunks())


def read_json(source: Iterable[bytes], options: FileOptions, limits: SizeLimits) -> Table:
    text, cells = bytearray(), 0
    for piece in source:
        text += piece
        cells += sum(map(piece.count, (b",", b"[", b"{")))
        limits.check(cells=cells, held=True)
        if len(text) > LARGEST_DOCUMENT:
            raise InputError(
                f"A JSON document may have up to {LARGEST_DOCUMENT >> 20} MB. "
                "Split it, or use JSON Lines, which may be of any size."
            )
    whole = checked(bytes(text))
    del text
    try:
        document = decode_json(whole)
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None
    except msgspec.DecodeError as error:
        found = re.search(r" \(byte ([0-9]+)\)", str(error))
        line = 1 + count_lines(whole[: int(found[1])] if found else whole.rstrip())
        cause = str(error).replace(found[0], "") if found else error
        raise LocatedError(f"line {line}", f"This is not valid JSON ({cause}).") from None
    return _table(document, options, _DEEPEST_ENVELOPE)


def _place(lines: list[bytes], first: int, record: int) -> str:
    return f"line {[number for number, line in enumerate(lines, first) if line.strip()][record]}"


def _records(lines: list[bytes]) -> list[Any]:
    try:
        return list(map(msgspec.json.Decoder().decode, lines))
    except (msgspec.DecodeError, RecursionError):
        return list(map(cache(_record), lines))  # each failure is slow


def _record(line: bytes) -> Any:
    try:
        return decode_json(line.rstrip(b", \t"))
    except (msgspec.DecodeError, RecursionError):
        return None


def _table(document: Any, options: FileOptions, depth: int) -> Table:
    messages = document if isinstance(document, list) else [document]
    if system := logged_system(messages[:SAMPLE_MESSAGES], options):
        return read_log(system, [(messages, numbered("record", 1))], options)
    if isinstance(document, dict):
        return _table_in_object(document, options, depth)
    if not isinstance(document, list):
        raise InputError("The JSON holds neither a list of readings nor an object with one.")
    if document and all(map(is_series, document)):
        return Table("a Prometheus query result", series_chunks(document))
    if document and all(isinstance(item, list) for item in document):
        if not any(row and isinstance(row[0], dict) for row in document):
            return table_of_rows("JSON", iter(document), options)
        document = [record for group in document for record in _of_one_entity(group)]
    return Table("JSON", chunks_of_records(document, numbered("record", 1), {}))


def _of_one_entity(states: list[Any]) -> list[Any]:
    """Home Assistant's `minimal_response` names an entity in its first state only."""
    if not states or type(states[0]) is not dict or "entity_id" not in states[0]:
        return states
    entity = {"entity_id": states[0]["entity_id"]}
    return [entity | state if type(state) is dict else state for state in states]


def _table_in_object(document: dict[str, Any], options: FileOptions, depth: int) -> Table:
    if document.get("status") == "error" and "error" in document:
        raise InputError(f"The file holds a failed query: {quote(str(document['error']))}.")
    table = _enclosed(document, options, depth)
    details = islice(flatten(document).items(), _MOST_DETAILS)
    stated = ((name, cell) for name, cell in details if type(cell) is str)
    return table.knowing(zone=table.facts.zone or zone_in_titles(stated))


def _enclosed(document: dict[str, Any], options: FileOptions, depth: int) -> Table:
    lists = {name: item for name, item in document.items() if isinstance(item, list) and item}
    tables = [name for name, item in lists.items() if isinstance(item[0], dict | list)]
    if "columns" in lists and len(tables) == 1 and tables != ["columns"]:
        return _table([lists["columns"], *lists[tables[0]]], options, depth)
    if is_series(document):
        return _table([document], options, depth)
    if len(tables) == 1:
        first = lists[tables[0]][0]
        if type(first) is list or time_field(flatten(first)) or not time_field(flatten(document)):
            return _table(lists[tables[0]], options, depth)
    if not tables and len(lists) > 1 and len(set(map(len, lists.values()))) == 1:  # columns
        return _table([list(lists), *map(list, zip(*lists.values(), strict=True))], options, depth)
    if rows := _keyed_rows(document):
        return _table(rows, options, depth)
    for name in sorted(_ENVELOPES):
        if depth > 0 and not tables and isinstance(document.get(name), dict | list):
            return _table(document[name], options, depth - 1)
    flat = flatten(document)
    inner, taken = tables_in(flat)
    if len(tables) > 1 and not inner:
        raise InputError(f"The JSON holds several tables: {listing(tables)}. Keep one in a file.")
    if inner and all(time_field(rows[0]) for rows in inner.values()):  # the rest describes them
        return _table([{name: flat[name] for name in flat if name in taken}], options, depth)
    keyed = [one for one in document.values() if type(one) is dict and _keyed_by_time(one)]
    return _table(keyed[0] if len(keyed) == 1 and depth > 0 else [document], options, depth - 1)


def _keyed_by_time(document: dict[str, Any]) -> bool:
    return bool(document) and all(map(is_time, document))


def _keyed_rows(document: dict[str, Any]) -> list[Any]:
    """The rows of an object whose keys are times, columns, or the names of its records."""
    members = list(document.values())
    if _keyed_by_time(document):
        return [
            {"time": time} | (one if type(one) is dict else {"value": one})
            for time, one in document.items()
        ]
    if not members or any(type(one) is not dict for one in members):
        return []
    if len(members) == 1 and _ENVELOPES & document.keys():
        return []
    if len(members) > 1 and all(map(time_field, members)):
        if all(map(_ROW_KEY.fullmatch, document)):
            return members
        return [{"series": name} | one for name, one in document.items()]
    cells = chain.from_iterable(map(dict.values, members))
    if any(one.keys() != members[0].keys() for one in members) or list in map(type, cells):
        return []
    return [["", *document], *([key, *(one[key] for one in members)] for key in members[0])]
