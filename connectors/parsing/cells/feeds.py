"""From cells to the names of feeds. Names stay in Arrow, since a table may hold millions."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ....pipeline.names import as_seen
from ....pipeline.readings import LONGEST_FEED_NAME, NO_FEED, PackedNames
from .arrays import UNREADABLE, compute, from_numpy, from_texts, select, to_numpy
from .dictionary import dictionary_encoded

Feeds = NDArray[np.int32]

_UNREADABLE, _NOTHING = from_texts([UNREADABLE, ""])


def named_by_cells(
    cells: pa.Array, edges: str, prefix: str, endings: Sequence[str]
) -> tuple[PackedNames, Feeds]:
    """A feed for each cell, without the characters in `edges` at its ends, and each ending."""
    encoded = dictionary_encoded(cells)
    written = encoded.dictionary
    stems = compute.utf8_trim(written, edges + "\0")  # fixed-width exports pad with NUL
    stems = compute.if_else(compute.equal(written, _UNREADABLE), _NOTHING, stems)
    texts = _around(stems, prefix, endings) if prefix or list(endings) != [""] else stems
    names, numbers = numbered(texts, distinct=texts.equals(written))
    return names, numbers.reshape(-1, len(endings)).take(to_numpy(encoded.indices), axis=0).ravel()


def numbered(texts: pa.Array, *, distinct: bool = False) -> tuple[PackedNames, Feeds]:
    """Each usable name once, and for every text the index of its name, or NO_FEED."""
    if (accented := ~to_numpy(compute.string_is_ascii(texts))).any():
        composed = from_texts(list(map(as_seen, select(texts, accented).to_pylist())))
        texts = compute.replace_with_mask(texts, from_numpy(accented), composed.cast(texts.type))
        distinct = False
    lengths = to_numpy(compute.utf8_length(texts))
    usable = (lengths > 0) & (lengths <= LONGEST_FEED_NAME)
    texts, numbers = select(texts, usable), np.full(len(texts), NO_FEED, np.int32)
    if distinct:
        numbers[usable] = np.arange(len(texts))
        return PackedNames(texts), numbers
    encoded = texts.dictionary_encode()
    numbers[usable] = to_numpy(encoded.indices)
    return PackedNames(encoded.dictionary), numbers


def joined_name(*parts: str) -> str:
    """The parts as one name, or nothing if one of them is empty or too long."""
    for part in parts:
        if not 0 < len(part) <= LONGEST_FEED_NAME:
            return ""
    return "/".join(parts)


def shortened(name: str) -> str:
    """A name that is too long for a feed ends in a digest of the whole."""
    if len(name) <= LONGEST_FEED_NAME:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
    return f"{name[: LONGEST_FEED_NAME - 17]}…{digest}"


def _around(stems: pa.Array, prefix: str, endings: Sequence[str]) -> pa.Array:
    """Each stem between the prefix and each ending in turn. An empty stem stays empty."""
    stem, ending = np.divmod(np.arange(len(stems) * len(endings)), len(endings))
    before, nothing = from_texts([prefix, ""]).cast(pa.large_string())
    stems = stems.cast(pa.large_string()).take(from_numpy(stem))
    after = from_texts(endings).cast(pa.large_string()).take(from_numpy(ending))
    whole = compute.binary_join_element_wise(before, stems, after, nothing)
    return compute.if_else(compute.equal(stems, nothing), nothing, whole)
