"""`replay` on a Spark cluster, for a history that outgrows one machine. It needs the extra `spark`.

1. The driver recognises the columns from a sample (`splitting`).
2. Executors parse their partitions, and cut the readings into blocks by bucket (`buckets`).
3. The driver learns when the history begins and ends, which alerts depend on (`survey`).
4. Executors sort each bucket on disk, and play it through an engine (`playing`).
5. The driver groups silences by cause, across buckets, and writes the state (`gathering`).

Readings travel in Arrow blocks (`packets`), so Spark shuffles and stores few rows.
"""

from ...connectors.extras import needing_extra

with needing_extra("spark", "Replay on Spark"):
    import pyspark  # noqa: F401

from .job import SparkReplay, replay

__all__ = ["SparkReplay", "replay"]
