"""Time zones as they are written in a cell, a header or a title."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from zoneinfo import ZoneInfo

import pyarrow as pa

from .arrays import compute, matches

_ABBREVIATION = (
    r"(?i:[ECMP][SD]T|AK[SD]T|HST|CES?T|EES?T|MES?Z|BST|MSK|JST|KST|HKT|SGT|A[ECW][SD]T|NZ[SD]T)"
    r"|[AN][SD]T|IST|WES?T|[CEW]AT|SAST|BRT|ART|CLS?T|PHT|PKT|ICT|WIB|GST|TRT|IDT"
    r"|(?:Eastern|Central|Mountain|Pacific|Atlantic|[A-Z][a-z]+ Summer)(?: [A-Z][a-z]+){0,2} Time"
)
_PLACE = (
    r"(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)"
)
_ZONE = re.compile(
    rf"(?<![^\W_])(?:{_PLACE}(?:/[-+\w]+)+"
    r"|(?i:UTC|GMT)(?: ?[-+\u2212] ?[0-9]{1,2}(?::?[0-9]{2}|\.[0-9]{1,2})?)?"
    rf"|(?<=[(\[ ])[-+][0-9]{{2}}:?[0-9]{{2}}|{_ABBREVIATION})(?![^\W_])"
)
_OFFSET = re.compile(
    r"(?i)(?:UTC|GMT|Z)?(?:(?P<sign>[-+]?)(?P<hours>[0-9]{1,2}(?:\.[0-9]{1,2})?)"
    r"(?::(?P<minutes>[0-5][0-9])(?::00)?)?)?"
)
_TITLE = re.compile(
    r"(?i)(?:time[ _]?zone|zeitzone|utc[ _]offset|\btz\b|time(?:stamp)?s (?:\w+ ){0,2}in\b)"
    r"[\s:=,\"]*(?P<zone>[^,;\"]*)"
)
_LARGEST_OFFSET = 14 * 3600


def zone_in_names(names: Iterable[str]) -> str:
    """The zone in a header such as "Time (UTC+1)", or nothing."""
    found = _ZONE.findall(" " + " ".join(names)[:1000])
    # An offset beside a place, as in "Europe/Paris (+01:00)", holds for part of the year only.
    places = [zone for zone in found if re.match(_PLACE, zone) and "/" in zone]
    return "/".join(dict.fromkeys(places or found))


def split_off_zones(texts: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """Times without a closing name such as "[Asia/Tokyo]", and those names, if there are any."""
    ending = rf"\s*[(\[]?({_PLACE}(?:/[-+\w]+)+)[)\]]?$"
    if not matches(texts, ending).any():
        return texts, None
    zones = compute.replace_substring_regex(
        texts, rf"^.*?(?:{ending}|$)", r"\1", max_replacements=1
    )
    return compute.replace_substring_regex(texts, ending, ""), zones


def zone_in_titles(rows: Iterable[Iterable[str]]) -> str:
    """The zone that the lines above a table state, or nothing."""
    for row in rows:
        cells = [cell.strip()[:300] for cell in row if cell.strip()]
        for title in _TITLE.finditer(" ".join(cells)[:1000]):
            zone = title["zone"].strip(" .()")
            if named := zone_in_names([zone]):
                # "(GMT-05:00) Eastern Time" gives the offset of the winter only.
                return zone if re.match(r"(GMT|UTC)[^)]+\) \w", zone) else named
            if zone and (
                resolve_zone(zone) is not None or re.match(r"(?i)(\w+ ){1,3}time\b", zone)
            ):
                return "" if zone.casefold().startswith("local") else zone
        for cell in cells:
            if re.match(_PLACE + "/", cell) and resolve_zone(cell):
                return cell
    return ""


def resolve_zone(zone: str) -> float | str | None:
    """Seconds ahead of UTC, or a name in the tz database. None if it could be several zones."""
    if "/" in zone:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(zone).key
    bare = zone.replace(" ", "").replace("\u2212", "-").removesuffix("e0")
    if re.fullmatch(r"[-+]?[1-9][0-9]{3,4}", bare) and 1800 <= abs(int(bare)) <= _LARGEST_OFFSET:
        return None if int(bare) % 900 else float(bare)
    # -300 could be -03:00, or minutes, which programs count in either direction.
    bare = re.sub(r"(?<=[-+][01][0-9])(?=[0-9]{2}$)", ":", bare)
    if not (found := _OFFSET.fullmatch(bare)):
        return None
    seconds = float(found["hours"] or 0) * 3600 + int(found["minutes"] or 0) * 60
    return None if seconds > _LARGEST_OFFSET else -seconds if found["sign"] == "-" else seconds


def looks_like_zone(cell: str) -> bool:
    return bool(
        _ZONE.fullmatch(cell)
        or re.fullmatch(r"Z|[-+][0-9]{2}:[0-9]{2}|(\+1|[-+]0)[0-9](00|30|45)", cell)
    )
