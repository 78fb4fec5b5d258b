"""What a live source can tell of its transfers, by which they are known if they come again."""

from __future__ import annotations

from collections import Counter

from ...connectors.parsing.messages import Decoded, Messages, receipt
from ...storage.wallets.resends import LISTED

TAKEN_AS_RESENT = (
    "A transfer that equals an earlier one in every field was taken to be sent again, and counts "
    "once. If it is another, give each transfer an id and name that field in transfer_id."
)


def identify(
    decoded: Decoded, messages: Messages, ids: list[str] | None
) -> tuple[list[str] | None, list[int | None]]:
    """The id and the mark of each live transfer. A request's key stands in for missing ids."""
    if messages.key:
        ids, equals = ids or [""] * len(decoded.digests), Counter[int]()
        request = receipt(messages.key.encode(errors="backslashreplace"))
        for row, digest in enumerate(decoded.digests):
            equals[digest] += 1
            ids[row] = ids[row].strip() or f"{request:x}/{digest:x}/{equals[digest]}"
    marks = list(decoded.digests)
    if messages.listing:  # its other fields may change, as a count of confirmations does
        marks = [mark if ids and ids[row].strip() else LISTED for row, mark in enumerate(marks)]
    stamped = decoded.stamped.tolist()
    return ids, [mark if its_own else None for mark, its_own in zip(marks, stamped, strict=True)]
