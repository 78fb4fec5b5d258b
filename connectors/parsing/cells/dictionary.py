"""Numbering the distinct strings of a column."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ....pipeline.readings import PackedNames, spelled
from .arrays import from_numpy

_SAMPLE = 8192
_WORD, _WORDS = 8, 6  # of each string, spread over its length
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def dictionary_encoded(texts: pa.Array) -> pa.DictionaryArray:
    """As Arrow's own, but skipped if all strings differ, as its hash table is slow to grow."""
    if len(texts) > 4 * _SAMPLE:
        places = np.arange(len(texts), dtype=np.int32)
        sample = texts.take(from_numpy(places[:: len(texts) // _SAMPLE]))
        if len(sample.unique()) == len(sample) and _differ(texts):
            return pa.DictionaryArray.from_arrays(from_numpy(places), texts, safe=False)
    return texts.dictionary_encode()


def _differ(texts: pa.Array) -> bool:
    """True only if no two are equal, since equal strings have equal fingerprints."""
    bounds, letters = spelled(PackedNames(texts))
    starts, slack = bounds[:-1], np.diff(bounds) - _WORD
    if slack.min() < 0:
        return False
    words = np.ndarray(len(letters) - _WORD + 1, np.uint64, letters, strides=(1,))
    prints = np.zeros(len(texts), np.uint64)
    for word in range(_WORDS):
        prints = (prints ^ (prints >> 32) ^ words[starts + slack * word // (_WORDS - 1)]) * _MIXER
    prints.sort()
    return bool((prints[1:] != prints[:-1]).all())
