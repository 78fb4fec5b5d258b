"""What to tell someone who asks for a feed that is not there."""

from __future__ import annotations

from itertools import islice

from ...pipeline.views.view import View

_MOST_SEARCHED = 10_000  # so that asking for wrong names cannot hold up a large fleet
_MOST_SUGGESTED = 3


def similar_names(view: View, name: str) -> list[str]:
    """Names that hold this one, in any case: a topic's fields, or a name less its prefix."""
    wanted = name.lower()
    found = (known for known in islice(view.slots, _MOST_SEARCHED) if wanted in known.lower())
    return list(islice(found, _MOST_SUGGESTED))


def why_absent(view: View) -> str:
    if not view.evictions.evicted:
        return "A feed appears with its first reading."
    return (
        f"If it was heard before, it was evicted to keep within max_feeds ({view.budget:,}), "
        "and its next reading starts it afresh. To keep it, declare it pinned."
    )
