"""The engine's results as DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

import pandas as pd
import pyarrow as pa

from ..connectors.parsing.time_styles import TimeStyle
from ..pipeline.alerts.findings import Finding
from ..pipeline.engine.playback import alert_table
from ..pipeline.recurrence.arguments import FORECAST_COLUMNS
from ..pipeline.views.explanation import CLASSES
from ..pipeline.views.view import View
from ..scoring.by_age import AGE_NAMES
from ..scoring.scores import GAP_LABELS, Scores

_BY_AGE, _AGE_INDEX = ("scored", "loss_ratio", "coverage"), ("feed", "age")


def joined(tables: Sequence[pa.Table], schema: pa.Schema, style: TimeStyle) -> pd.DataFrame:
    return style.restyled(pa.concat_tables([schema.empty_table(), *tables])).to_pandas()


def told_alerts(alerts: Sequence[Finding]) -> pa.Table:
    table = alert_table(alerts)
    for name in ("message", "cause", "cause_message"):
        texts = [getattr(each, name) for each in alerts]
        table = table.append_column(name, pa.array(texts, pa.string()))
    return table


def alert_frame(alerts: Sequence[Finding]) -> pd.DataFrame:
    return told_alerts(alerts).to_pandas()


def score_frame(scores: Scores, index: pd.Index) -> pd.DataFrame:
    columns = {field.name: getattr(scores, field.name) for field in fields(scores)}
    return pd.DataFrame(
        {name: column for name, column in columns.items() if column.ndim == 1}, index
    )


def feed_index(view: View) -> pd.Index:
    return pd.Index(view.names, name="feed", dtype=str)[view.feed_slots]


def calibration_frames(scores: Scores) -> tuple[pd.Series, pd.DataFrame]:
    tenths = pd.interval_range(0.0, 1.0, scores.pit.shape[1], name="rank")
    by_gap = {"scored": scores.scored_by_gap[0], "coverage": scores.coverage_by_gap[0]}
    gaps = pd.Index(GAP_LABELS, name="gap_up_to")
    return pd.Series(scores.pit[0], tenths, name="share"), pd.DataFrame(by_gap, gaps)


def age_frame(scores: Scores, index: pd.Index) -> pd.DataFrame:
    columns = {name: getattr(scores, f"{name}_by_age").ravel() for name in _BY_AGE}
    return pd.DataFrame(columns, pd.MultiIndex.from_product([index, AGE_NAMES], names=_AGE_INDEX))


def belief_frame(view: View, at: float) -> pd.DataFrame:
    beliefs = view.beliefs(at, view.feed_slots)
    columns = {"held": beliefs.held[:, 0], "age": beliefs.age[:, 0]}
    columns |= dict(zip(FORECAST_COLUMNS, beliefs.looks[:, 0].T, strict=False))
    return pd.DataFrame(columns, feed_index(view))


def explanation_frame(view: View) -> pd.DataFrame:
    explained = view.explanations(view.feed_slots)
    columns = {
        "class": explained.feed_classes(),
        "hypothesis": explained.hypotheses(),
        **dict(zip(CLASSES, explained.classes.T, strict=True)),
        "entropy_bits": explained.entropy,
        "confidence_half_life": explained.half_life,
        "surprise_bits": explained.surprise,
        "changed_at": explained.changed_at,
    }
    return pd.DataFrame(columns, feed_index(view))
