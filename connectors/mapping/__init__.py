"""From cells to readings: the one mapping that files, frames and live sources share."""

from .ledger import Ledger
from .mapper import Mapper
from .records import flatten, flatten_all, to_column, to_columns
from .remarks import CellError
from .rules import Columns, Rules

__all__ = [
    "CellError",
    "Columns",
    "Ledger",
    "Mapper",
    "Rules",
    "flatten",
    "flatten_all",
    "to_column",
    "to_columns",
]
