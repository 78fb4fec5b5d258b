"""Paths into JSON: `a.b`, `a.0`, `a.*.b` with wildcards, and `$.a` from the message's root."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from operator import itemgetter
from typing import Any, NamedTuple

from ..cells.records import Record

ORIGIN = "$origin"  # as a path: the message's topic, key or file
KEY = "$key"  # as a path: the names that the wildcards of `records` stood for


class PathMatch(NamedTuple):
    cell: Any
    steps: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # the steps at which a wildcard stood for a name
    outer: tuple[Any, ...] = ()  # what encloses the cell, the nearest first


def pluck(records: Sequence[Any], path: str) -> list[Any]:
    """What each record holds at the path, or None."""
    try:
        return list(map(itemgetter(path), records))
    except (KeyError, TypeError):
        return [cell_at(record, path) for record in records]


def cell_at(cell: Any, path: str) -> Any:
    """A name with a dot in it is tried first. A path with wildcards gives its first match."""
    if isinstance(cell, dict) and path in cell:
        return cell[path]
    if "*" in path:
        return next((found.cell for found in find_all(cell, path)), None)
    for step in path.removeprefix("$.").split("."):
        if isinstance(cell, dict):
            cell = cell.get(step)
        elif isinstance(cell, list) and step.isdecimal() and int(step) < len(cell):
            cell = cell[int(step)]
        else:
            return None
    return cell


def find_all(document: Any, path: str) -> list[PathMatch]:
    found = [PathMatch(document)]
    whole = isinstance(document, dict) and path in document and "*" not in path
    for step in [path] if whole else path.removeprefix("$.").split("."):
        found = [child for parent in found for child in _children(parent, step)]
    return found


def with_outer_fields(record: Record, outer: Sequence[Any], paths: Iterable[str]) -> Record:
    """The record, and under each path that it lacks, what the nearest enclosing object has."""
    added = {}
    for path in paths:
        rooted = path.startswith("$.")
        if rooted or cell_at(record, path) is None:
            cells = (cell_at(one, path) for one in (outer[-1:] if rooted else outer))
            if (cell := next((cell for cell in cells if cell is not None), None)) is not None:
                added[path] = cell
    return record | added if added else record


def _children(parent: PathMatch, step: str) -> Iterator[PathMatch]:
    cell, wild = parent.cell, "*" in step
    named = isinstance(cell, dict)
    if named:
        members = cell if wild or step not in cell else {step: cell[step]}
    else:
        members = dict(enumerate(cell)) if isinstance(cell, list) else {}
    for name, child in zip(map(str, members), members.values(), strict=True):
        if fnmatchcase(name, step.replace("[", "[[]")) if wild else name == step:
            keys = parent.keys + (name,) * (wild and named)
            yield PathMatch(child, (*parent.steps, name), keys, (cell, *parent.outer))
