"""An instant query to Prometheus, with a feed for each series."""

from __future__ import annotations

from typing import Any

import msgspec

from ...files.prometheus import is_series, series_records
from .rounds import Fetch, PollFailed
from .settings import PollSettings, decoded


class PrometheusSettings(PollSettings, frozen=True, kw_only=True):
    query: str

    async def ask(self, fetch: Fetch, target: str) -> list[bytes]:
        data = decoded(await fetch("/api/v1/query", {"query": self.query}), _QueryAnswer).data
        result = data.result
        if data.kind == "scalar":
            result = [{"metric": {}, "value": result}]
        if not all(map(is_series, result)):
            raise PollFailed(f"the query gives a {data.kind}, and no series")
        for series in result:
            series["metric"] = series["metric"] or {"__name__": self.query}
        return [
            msgspec.json.encode(record) for series in result for record in series_records(series)
        ]


class _QueryData(msgspec.Struct):
    kind: str = msgspec.field(name="resultType")
    result: list[Any]


class _QueryAnswer(msgspec.Struct):
    data: _QueryData
