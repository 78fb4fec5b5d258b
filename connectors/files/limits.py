"""How much a compressed file may hold, so that a small one cannot take minutes or gigabytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...pipeline.readings import InputError
from .chunk import Chunk

# Real tables stay well below these, as their timestamps do not compress that far.
FREE_BYTES, BYTES_A_BYTE = 1 << 25, 128
FREE_CELLS, CELLS_A_BYTE = 4_000_000, 8
HELD_COST = 3  # of a cell in a format that is held in memory, against one that streams


@dataclass(slots=True)
class SizeLimits:
    """Limits that grow with the size of the file as it is stored."""

    stored: int  # of a pipe, the bytes so far
    remedy: str = "Unpack it first."

    @property
    def most_bytes(self) -> int:
        return FREE_BYTES + BYTES_A_BYTE * self.stored

    def check(self, *, size: int = 0, cells: int = 0, held: bool = False) -> None:
        most_cells = (FREE_CELLS + CELLS_A_BYTE * self.stored) // (HELD_COST if held else 1)
        if size > self.most_bytes or cells > most_cells:
            excess = (
                f"{most_cells:,} cells" if cells > most_cells else f"{self.most_bytes >> 20} MB"
            )
            raise InputError(
                f"Its {self.stored:,} bytes unpack to over {excess}, the limit for a file of "
                f"that size. {self.remedy}"
            )

    def of_text(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for piece in pieces:
            size += len(piece)
            self.check(size=size)
            yield piece

    def of_chunks(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        cells = 0
        for chunk in chunks:
            cells += sum(map(len, chunk.columns.values()))
            cells += 0 if chunk.malformed is None else HELD_COST * int(chunk.malformed.sum())
            self.check(cells=cells)
            yield chunk
