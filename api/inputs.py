"""What `replay` and `Tracker` take: a frame of any library or files, and settings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..connectors.files import FileOptions, open_history
from ..connectors.parsing import Rules
from ..connectors.parsing.frames import frame_batch, in_python, named_columns
from ..connectors.parsing.time_styles import TimeStyle
from ..pipeline.readings import Batch, InputError, joined
from ..pipeline.settings import Settings


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect(self) -> Any: ...


Location = str | os.PathLike[str]
Readings = pd.DataFrame | pd.Series | ArrowStream | LazyFrame | Location | Sequence[Location]


def settings_of(given: Settings | Location | None) -> Settings:
    if isinstance(given, str | os.PathLike):
        from ..service.settings import load_config  # slow to import

        return load_config(os.fspath(given)).engine_settings()
    if not isinstance(given, Settings | None):
        raise InputError(f"settings is a Settings or a TOML file's path, and {given!r} is not.")
    return given or Settings()


def read_all(
    readings: Readings, time: str | None, feed: str | None, value: str | None, rules: Rules | None
) -> tuple[Batch, TimeStyle]:
    """All the rows in time order, and how results should give their times."""
    locations: Any = readings if isinstance(readings, list | tuple) else [readings]
    if not all(isinstance(each, str | os.PathLike) for each in locations):
        batch, _, style = frame_batch(readings, time=time, feed=feed, value=value, rules=rules)
        return batch, style
    options = FileOptions(columns=named_columns(time, feed, value), rules=rules or Rules())
    try:
        with open_history(list(map(os.fspath, locations)), options) as history:
            return joined(history), TimeStyle.of(None, np.empty(0), options.rules.zone)
    except InputError as error:
        raise InputError(in_python(str(error))) from None
