"""What may follow a flag, and the error if it is something else."""

from __future__ import annotations

import math
from argparse import ArgumentTypeError

from ..pipeline.wording import duration


def file(text: str) -> str:
    if text in ("", "-"):
        raise ArgumentTypeError("name a file, such as report.html.")
    return text


def seconds(text: str) -> float:
    try:
        return duration(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def horizons(text: str) -> list[float]:
    return [seconds(each.strip().removeprefix("+")) for each in text.split(",")]


def message_count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10_000:
        raise ArgumentTypeError(f"{text!r} is not a number from 1 to 10,000.")
    return int(text)


def feed_count(text: str) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not digits.isdecimal() or not 0 < len(digits.lstrip("0")) <= 12:
        raise ArgumentTypeError(f"{text!r} is not a number of feeds, such as 100000.")
    return int(digits)


def value_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise ArgumentTypeError(f"{text!r} is not LO:HI with LO below HI, such as 0:100.")
    return low, high
