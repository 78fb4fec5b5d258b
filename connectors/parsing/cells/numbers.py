"""Columns of numbers, under the decimal mark that their table uses."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.readings import Outcome
from ....pipeline.wording import quote
from ..notes import Notes
from ..rules import Rules
from ..units import Unit
from .arrays import as_text, compute, distinct, is_number, matches, select, to_numpy, try_cast
from .parser import LIST_LIKE, CellParser, ParsedCell

_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_WITH_POINT = r"\.[0-9]*$"
_LIST = re.compile(LIST_LIKE)
_OVERWHELMING = 10  # one mistyped cell does not unsettle a table


@dataclass(slots=True)
class Numbers:
    """A column as read. A cell that is not accepted is NaN."""

    values: NDArray[np.float64]
    outcomes: NDArray[np.uint8]
    worded: NDArray[np.bool_]
    units: list[Unit]
    unit_indexes: NDArray[np.intp] | None = None  # -1 for a bare number


class NumberReader:
    """Arrow parses the plain numbers, and each distinct other cell is parsed once.

    `commas_likely` says that the table comes from where 1.234 may well be over a thousand.
    """

    def __init__(self, rules: Rules, notes: Notes, commas_likely: bool) -> None:
        self.parser = CellParser(rules)
        self._rules = rules
        self._notes = notes
        self._commas_likely = commas_likely
        self._shown: Counter[str] = Counter()
        self._exact = bool(rules.decimals or any(map(str.isdigit, rules.on + rules.off)))

    def under(self, rules: Rules) -> NumberReader:
        """A reader for another column of the same table, which shares its decimal mark."""
        reader = NumberReader(rules, self._notes, self._commas_likely)
        reader._shown = self._shown
        return reader

    def read(self, cells: pa.Array) -> Numbers:
        if is_number(cells.type) and not self._exact:
            return _bare(to_numpy(cells.cast(pa.float64(), safe=False)))
        texts = as_text(cells)
        all_plain = not self._exact and not self._points_in_doubt()
        if all_plain and (parsed := try_cast(texts, pa.float64())) is not None:
            if not self._shown["."] and not self._rules.decimal_mark:
                self._count_points(texts[:1000])
            return _bare(to_numpy(parsed))
        return self._read_mixed(compute.ascii_trim_whitespace(texts))

    def _count_points(self, plain: pa.Array) -> None:
        proofs = matches(plain, _WITH_POINT) & ~matches(plain, _MAYBE_THOUSANDS)
        self._shown["."] += int(proofs.sum())

    def _points_in_doubt(self) -> bool:
        if self._rules.decimal_mark:
            return self._rules.decimal_mark == ","
        return self._shown[","] > 0 or (self._commas_likely and not self._shown["."])

    def _read_mixed(self, texts: pa.Array) -> Numbers:
        plain = np.zeros(len(texts), np.bool_) if self._exact else matches(texts, _PLAIN)
        words, codes = distinct(select(texts, ~plain))
        parsed = self._parse(words)
        if self._points_in_doubt() or any(cell.mark for cell in parsed):
            plain = plain & ~matches(
                texts, _WITH_POINT if self._rules.decimal_mark == "," else _MAYBE_THOUSANDS
            )
            self._count_points(select(texts, plain))
            known = dict(zip(words, parsed, strict=True))
            words, codes = distinct(select(texts, ~plain))
            parsed = [known.get(word) or self.parser.parse(word) for word in words]
            for cell, count in zip(parsed, np.bincount(codes).tolist(), strict=True):
                self._shown[cell.mark] += count

        rows = np.flatnonzero(~plain)
        values = np.empty(len(texts))
        values[plain] = to_numpy(select(texts, plain).cast(pa.float64()))
        values[rows] = np.array(self._choose(words, parsed, codes, rows)).take(codes)
        numbers = _bare(values)
        outcomes = np.array([cell.outcome for cell in parsed], np.uint8).take(codes)
        outcomes[(outcomes == Outcome.ACCEPTED) & np.isnan(values[rows])] = Outcome.NOT_A_NUMBER
        numbers.outcomes[rows] = outcomes
        numbers.worded[rows] = np.array([cell.worded for cell in parsed], np.bool_).take(codes)
        numbers.units = list(dict.fromkeys(cell.unit for cell in parsed if cell.unit))
        if numbers.units:
            index = {unit: number for number, unit in enumerate([None, *numbers.units], -1)}
            numbers.unit_indexes = np.full(len(texts), -1)
            numbers.unit_indexes[rows] = np.take([index[cell.unit] for cell in parsed], codes)
        return numbers

    def _parse(self, words: list[str]) -> list[ParsedCell]:
        """Each word, in the light of the others."""
        tickers = len(self.parser.tickers)
        parsed = list(map(self.parser.parse, words))
        if len(self.parser.tickers) > tickers:
            parsed = list(map(self.parser.parse, words))
        if not self._rules.strict:  # messages that came together say nothing of each other
            return parsed
        # Beside "98,101,99", "120,121,119" is a list too.
        rows = [row for row, word in enumerate(words) if _LIST.fullmatch(word)]
        lists = sum(parsed[row].outcome == Outcome.NOT_A_NUMBER for row in rows)
        for row in rows if _OVERWHELMING * lists > len(rows) else ():
            parsed[row] = ParsedCell(Outcome.NOT_A_NUMBER)
        return parsed

    def _choose(
        self,
        words: list[str],
        parsed: list[ParsedCell],
        codes: NDArray[np.int32],
        rows: NDArray[np.intp],
    ) -> list[float]:
        """Each cell's number, under the mark that is declared, or shown by it or its table."""
        declared, settled = self._rules.decimal_mark, self._settled_mark()
        if (declared or settled) == ",":
            self._notes.add("Numbers have a decimal comma.")
        chosen, doubted = [], False
        for code, (word, cell) in enumerate(zip(words, parsed, strict=True)):
            mark = declared or (settled if cell.mark == "?" else cell.mark or ".")
            if not mark and "," not in word and not self._points_in_doubt():
                mark = "."
            if not mark and not doubted:
                doubted = True
                self._notes.ambiguous(
                    rows[np.argmax(codes == code)],
                    f"{quote(word)} could have a decimal mark or a thousands separator. "
                    "Pass --decimal-point or --decimal-comma.",
                )
            chosen.append({".": cell.by_point, ",": cell.by_comma}.get(mark, math.nan))
        return chosen

    def _settled_mark(self) -> str:
        points, commas = self._shown["."], self._shown[","]
        enough = self._commas_likely or _OVERWHELMING * commas >= self._shown["?"]
        if commas > _OVERWHELMING * points and enough:
            return ","
        return "." if points > (_OVERWHELMING if self._commas_likely else 1) * commas else ""


def _bare(values: NDArray[np.float64]) -> Numbers:
    outcomes = np.isnan(values).view(np.uint8) * np.uint8(Outcome.MISSING)
    return Numbers(values, outcomes, np.zeros(len(values), np.bool_), [])
