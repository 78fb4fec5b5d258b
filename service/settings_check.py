"""From parsed TOML to settings, with errors that name the place and suggest what was meant.

msgspec decides what is valid. Its errors leave out the keys of tables, so the settings' types are
walked here beside the document.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterable
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import inspect
from msgspec.structs import fields

from ..connectors.live.credentials import Secret
from ..pipeline.readings import InputError
from ..pipeline.wording import duration

Struct = TypeVar("Struct", bound=msgspec.Struct)
Place = tuple[str, ...]

# Keys in seconds, which also take "10m".
DURATIONS = {"hold", "half_life", "every", "timeout", "session_timeout", "checkpoint_every"}
DURATIONS |= {"future_allowance", "reorder_allowance", "outage_allowance", "expire_after"}
DURATIONS |= {"longest_wait", "carry_over", "baseline", "group_wait", "within", "stale_after"}
_CONFIDENTIAL = {"password", "token", "url", "headers"}  # whose values no error may quote


def checked(document: dict[str, Any], kind: type[Struct]) -> Struct:
    return _convert(document, kind, (), _homes(kind, ()))


def _convert(value: Any, kind: Any, place: Place, homes: dict[str, Place]) -> Any:
    if isinstance(value, dict) and isinstance(kind, UnionType):
        kind = next(filter(_is_struct, get_args(kind)), kind)
    if kind == Secret | None and not isinstance(value, dict):
        raise _error(
            place, 'a secret stays out of this file. Write { env = "X" } or { file = "X" }.'
        )
    if isinstance(value, dict) and get_origin(kind) is dict:
        each = get_args(kind)[1]
        return {key: _convert(item, each, (*place, key), homes) for key, item in value.items()}
    if isinstance(value, dict) and _is_struct(kind):
        known = {field.encode_name: field.type for field in fields(kind)}
        for key in value:
            if key not in known:
                raise _error((*place, key), f"unknown key. {_hint(key, value[key], known, homes)}")
        for field in fields(kind):
            if field.required and field.encode_name not in value:
                raise _error(place, f'the key "{field.encode_name}" is missing.')
        value = {
            key: _convert(item, known[key], (*place, key), homes) for key, item in value.items()
        }
    elif _is_struct(kind) and place[-1] in (inner := _homes(kind, (*place[:-1], _any(place)))):
        raise _error(place, f"this key belongs under [{_spelled(inner[place[-1]])}].")
    elif _is_struct(kind) and place[-1] in homes and homes[place[-1]]:
        raise _error(place, f"this key belongs under [{_spelled(homes[place[-1]])}].")
    try:
        if isinstance(value, str) and place[-1] in DURATIONS and len(place) < 4:
            value = duration(value)
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        if isinstance(value, dict) and _is_struct(kind):  # its keys do not go together
            raise _error(place, f"{error}.") from error
        if _CONFIDENTIAL.intersection(place[1:]):
            raise _error(place, f"this will not do. {str(error).replace('`', '')}.") from error
        raise _error(place, _wrong_value(value, inspect.type_info(kind), error)) from error
    except ValueError as error:
        raise _error(place, str(error)) from error


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _any(place: Place) -> str:
    """What stands for any table's name under this place."""
    return "PATTERN" if place[0] == "feeds" else "NAME"


def _homes(kind: Any, place: Place) -> dict[str, Place]:
    """The table in which each key belongs."""
    if get_origin(kind) is dict:
        return _homes(get_args(kind)[1], (*place, _any(place)))
    homes: dict[str, Place] = {}
    for field in fields(kind) if _is_struct(kind) else ():
        homes = _homes(field.type, (*place, field.encode_name)) | homes | {field.encode_name: place}
    return homes


def _hint(key: str, value: Any, known: Iterable[str], homes: dict[str, Place]) -> str:
    likeness = 0.75 if isinstance(value, dict) else 0.6  # a table may be the rest of a dotted name
    if key not in homes and (meant := _closest(key, known, likeness)):
        return f'Did you mean "{meant}"?'
    if meant := _closest(key, homes, 0.8):
        home = f"under [{_spelled(homes[meant])}]" if homes[meant] else "above the first table"
        return f'"{meant}" belongs {home}.'
    dots = " A name with a dot in it needs quotes." if isinstance(value, dict) else ""
    return f"The keys here are {', '.join(known)}.{dots}"


def _wrong_value(value: Any, kind: inspect.Type, error: msgspec.ValidationError) -> str:
    given = {dict: "a table", list: "a list"}.get(type(value)) or json.dumps(value, default=str)
    for option in kind.types if isinstance(kind, inspect.UnionType) else (kind,):
        if isinstance(option, inspect.LiteralType):
            meant = _closest(str(value), map(str, option.values))
            choices = ", ".join(map(json.dumps, option.values))
            return f"{given} is not one of {choices}." + (f' Did you mean "{meant}"?' * bool(meant))
        if isinstance(option, inspect.BoolType):
            return f"{given} is neither true nor false. Write one of them, without quotes."
        if isinstance(option, inspect.StructType | inspect.DictType):
            return f"expected a table in single [brackets], not {given}."
    return f"{given} will not do. {str(error).replace(' | null', '').replace('`', '')}."


def _closest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), list(known), 1, likeness)), None)


def _spelled(place: Place) -> str:
    return ".".join(
        key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key, ensure_ascii=False)
        for key in place
    )


def _error(place: Place, cause: str) -> InputError:
    return InputError(f"{_spelled(place)}: {cause}" if place else cause)
