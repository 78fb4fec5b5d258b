"""What one cell of text says: a number in some local style, a word, or nothing."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from ....pipeline.names import LOOKALIKES
from ....pipeline.readings import Outcome
from ..rules import Rules
from ..units import CURRENCY, TICKER, Unit, find_unit

LONGEST_NUMBER = 400
LIST_LIKE = r"[0-9]{1,3}(?:[, ][0-9]{1,3}){2,30}"
_MOST_TICKERS = 10_000
_ON = ("on", "true", "yes", "open", "opened", "home", "detected", "online")
_OFF = ("off", "false", "no", "closed", "close", "shut", "not_home", "not home")
_OFF += ("clear", "cleared", "not_detected", "not detected", "undetected", "offline")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nil")
_MISSING += ("unknown", "undefined", "?", "-", "--", "---", "\N{EM DASH}")
_INFINITE = ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "-∞")
# Spaces of other widths, and marks that take no room.
_TYPOGRAPHY: dict[int, int | str] = {**str.maketrans("\u2212\u2013\u2019", "--'")}
_TYPOGRAPHY |= {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}  # full-width forms
# With no currency before them, K and B may be kelvins and bytes, and m metres.
_POWERS = {"k": 3, "M": 6, "mil": 6, "mio": 6, "bil": 9, "bn": 9, "tri": 12}
_POWERS_OF_MONEY = {"K": 3, "m": 6, "B": 9, "T": 12}
_HEX = re.compile(r"0x[0-9a-f]{1,64}")
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[0-9.,]+(?:[ '][0-9][0-9.,]*)*)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    r"(?P<last_sign>-?) ?(?P<unit>.*)"
)
_STYLES = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
        r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"  # lakhs and crores
        rf"(?:[{mark}]([0-9]*))?"
    )
    for mark, group in (".,", ",.")
}


class ParsedCell(NamedTuple):
    """A cell's number under either decimal mark; NaN where that mark does not fit it."""

    outcome: Outcome
    by_point: float = math.nan
    by_comma: float = math.nan
    worded: bool = False
    unit: Unit | None = None
    mark: str = ""  # the decimal mark that this cell proves, or "?" if it depends on one


class CellParser:
    """Reads single cells under some rules."""

    def __init__(self, rules: Rules) -> None:
        self._decimals = rules.decimals
        self.tickers: set[str] = set()  # those that are in no list, once they are proven
        self._first_amounts: dict[str, str] = {}
        on, off = (ParsedCell(Outcome.ACCEPTED, state, state, True) for state in (1.0, 0.0))
        missing = ParsedCell(Outcome.MISSING)
        meanings = [(_INFINITE, ParsedCell(Outcome.OUT_OF_RANGE)), (_MISSING, missing)]
        meanings += [(("unavailable",), missing._replace(worded=True))]
        meanings += [(_ON, on), (_OFF, off), (rules.on, on), (rules.off, off)]
        self._words = {word.casefold(): meaning for words, meaning in meanings for word in words}
        markers = [self.parse(marker) for marker in rules.missing]
        self.missing_numbers = [
            marker.by_comma
            if rules.decimal_mark == "," or math.isnan(marker.by_point)
            else marker.by_point
            for marker in markers
            if marker.outcome == Outcome.ACCEPTED and not marker.worded
        ]
        self._words |= {marker.strip().casefold(): missing for marker in rules.missing}

    def parse(self, text: str) -> ParsedCell:
        text = (text if text.isascii() else text.translate(LOOKALIKES)).strip()
        if len(text) > LONGEST_NUMBER:
            return ParsedCell(Outcome.NOT_A_NUMBER)
        folded = text.casefold()
        if folded in self._words:
            return self._words[folded]
        if _HEX.fullmatch(folded):
            number = int(folded, 16) / 10**self._decimals
            return ParsedCell(Outcome.ACCEPTED, number, number)
        return self._amount(text.translate(_TYPOGRAPHY)) or ParsedCell(Outcome.NOT_A_NUMBER)

    def _amount(self, text: str) -> ParsedCell | None:
        bracketed = text.startswith("(") and text.endswith(")")  # an accountant's minus
        parts = _AMOUNT.fullmatch(text[1:-1] if bracketed else text.removeprefix("'"))
        if not parts:
            return None
        signs = "-" * bracketed + parts["sign"] + parts["inner_sign"] + parts["last_sign"]
        name = parts["unit"]
        if name.upper() in ("CR", "DR", "OD"):  # OD is overdrawn
            signs, name = signs + "-" * (name.upper() != "CR"), ""
        power = _POWERS.get(name.lower() if len(name) > 2 else name, 0)
        power = _POWERS_OF_MONEY.get(name, power) if parts["currency"] else power
        name = parts["currency"] if power or not name else name
        unit = (find_unit(name) or self._ticker(name, parts["digits"])) if name else None
        if len(signs) > 1 or (name and not unit):
            return None
        digits, exponent = parts["digits"], int(parts["exponent"] or 0) + power - self._decimals
        point, comma = (_number(signs, digits, mark, exponent) for mark in ".,")
        if math.isnan(point) and math.isnan(comma):
            return None
        if parts["exponent"]:  # no one groups thousands before an exponent
            point = comma = comma if "," in digits else point
        if point == comma:
            mark = ""
        elif math.isnan(comma):
            mark = "."
        else:  # dots alone prove nothing: 192.168.100.200 is no number
            mark = "," if math.isnan(point) and "," in digits else "?"
        return ParsedCell(Outcome.ACCEPTED, point, comma, False, unit, mark)

    def _ticker(self, name: str, digits: str) -> Unit | None:
        """No list has every token. A fraction proves one, and so do two different amounts."""
        if TICKER.fullmatch(name) and len(self._first_amounts) < _MOST_TICKERS:
            first = self._first_amounts.setdefault(name, digits)
            codes = all(re.fullmatch(r"[2-5][0-9]{2}", it) for it in (first, digits))  # 404 ERROR
            if re.search(r"[0-9][.,][0-9]", digits) or (first != digits and not codes):
                self.tickers.add(name)
        return Unit(name, name, 1.0) if name in self.tickers else None


def _number(sign: str, digits: str, mark: str, exponent: int) -> float:
    found = _STYLES[mark].fullmatch(digits)
    if not found or mark in found[1] or digits == mark:
        return math.nan
    return float(f"{sign}{re.sub('[^0-9]', '', found[1])}.{found[2] or 0}e{exponent}")
