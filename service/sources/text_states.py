"""Turn the text states of on/off feeds into rows, which the engine takes as signs of life."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...connectors.parsing.messages import Decoded, Messages
from ...pipeline.fleet.table import Fleet
from ...pipeline.readings import Batch, Outcome, joined


def with_signs_of_life(
    decoded: Decoded, messages: Messages, fleet: Fleet
) -> tuple[Decoded, NDArray[np.bool_] | slice]:
    """All the rows in order, and which of them were there before.

    Most text, such as a firmware's version, names no feed and gets no row.
    """
    names = set(decoded.batch.names) if decoded.text_states else ()
    states = [it for it in decoded.text_states if it.feed in fleet.slots or it.feed in names]
    if not states:
        return decoded, slice(None)
    # A state has the time of its message's readings, or else that of its arrival.
    row_of = {message: row for row, message in enumerate(decoded.messages.tolist())}
    times, stamped, places = [], [], []
    for state in states:
        row = row_of.get(state.message)
        arrival = messages.envelope(state.message).time
        times.append(arrival if row is None else decoded.batch.times[row])
        stamped.append(row is not None and decoded.stamped[row])
        places.append(np.searchsorted(decoded.messages, state.message) if row is None else row)
    feeds, codes = np.unique([state.feed for state in states], return_inverse=True)
    nothing, known = np.zeros(len(states), np.bool_), len(decoded.batch)
    texts = Batch.of(feeds.tolist(), codes, times, nothing, None, nothing + Outcome.NOT_A_NUMBER)
    order = np.insert(np.arange(known), places, known + np.arange(len(states)))
    merged = replace(
        decoded,
        batch=replace(joined([decoded.batch, texts]), provenance=None)[order],
        messages=np.insert(decoded.messages, places, [state.message for state in states]),
        stamped=np.insert(decoded.stamped, places, stamped),
        transfer_ids=np.insert(decoded.transfer_ids, places, ""),
        second_pass=np.insert(decoded.second_pass, places, False),
    )
    return merged, order < known
