"""The series in the answer to a Prometheus query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from ..parsing.cells.feeds import shortened
from .chunk import Chunk, numbered, rows_at_once
from .rows import chunks_of_records


def is_series(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("metric"), dict)
        and isinstance(item.get("values", item.get("value", item.get("histograms"))), list)
    )


def series_chunks(result: Sequence[dict[str, Any]]) -> Iterator[Chunk]:
    """The samples of a range or an instant query. A native histogram is not a number."""
    records, first = chain.from_iterable(map(series_records, result)), 1
    while some := list(islice(records, rows_at_once(3))):
        yield from chunks_of_records(some, numbered("sample", first), {})
        first += len(some)


def series_records(series: dict[str, Any]) -> Iterator[dict[str, Any] | None]:
    name = _series_name(series["metric"])
    for sample in _samples(series):
        paired = isinstance(sample, list) and len(sample) == 2
        value = paired and ([] if isinstance(sample[1], dict) else sample[1])
        yield {"time": sample[0], "feed": name, "value": value} if paired else None


def _samples(series: dict[str, Any]) -> list[Any]:
    lists = [series[key] for key in ("values", "histograms") if isinstance(series.get(key), list)]
    return list(chain(*lists)) if lists else [series.get("value")]


def _series_name(labels: dict[str, Any]) -> str:
    """The series as PromQL writes it."""
    pairs = ",".join(
        f"{label}={msgspec.json.encode(value).decode()}"
        for label, value in sorted(labels.items())
        if label != "__name__"
    )
    return shortened(f"{labels.get('__name__', '')}{f'{{{pairs}}}' if pairs else ''}" or "{}")
