"""From cells to readings: the one mapping that files, frames and live sources share.

`cells` reads single columns, `columns` tells which column holds what, and `messages` makes columns
of live messages. Each imports only from those before it.
"""

from .cells.records import to_column
from .mapper import Mapper
from .rules import Columns, Rules

__all__ = ["Columns", "Mapper", "Rules", "to_column"]
