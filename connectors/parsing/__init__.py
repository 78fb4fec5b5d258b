"""From cells to readings: the one mapping that files, frames and live sources share."""

from .cells.records import flatten, flatten_all, to_column, to_columns
from .mapper import Mapper
from .remarks import CellError
from .rules import Columns, Rules

__all__ = [
    "CellError",
    "Columns",
    "Mapper",
    "Rules",
    "flatten",
    "flatten_all",
    "to_column",
    "to_columns",
]
