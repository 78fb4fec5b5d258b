"""Messages through a decoder, as a source would hand them over."""

import json

from stalewise.connectors.parsing.messages import Decoder, Envelope, MessageMapping, Messages
from stalewise.pipeline.readings import Outcome

ARRIVAL = 1_800_000_000.0


def decode(origin, *sent, topical=True, retained=False, decoded=None, **mapping):
    """The decoder, and what it made of the messages."""
    payloads = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in sent]
    messages = Messages(
        payloads,
        lambda _: Envelope(origin, ARRIVAL, ""),
        retained=[retained] * len(sent),
        topical=topical,
        decoded=decoded,
    )
    decoder = Decoder(MessageMapping(**mapping))
    return decoder, decoder.read(messages)


def readings(*args, **options):
    """Each feed's last value, with its time if it has its own, or the reason for its drop."""
    batch, found = decode(*args, **options)[1].batch, {}
    columns = batch.feeds, batch.times, batch.values, batch.outcomes
    for feed, time, value, outcome in zip(*(each.tolist() for each in columns), strict=True):
        reading = value if time == ARRIVAL else (value, time)
        found[batch.names[feed] if feed >= 0 else ""] = (
            Outcome(outcome).label if outcome else reading
        )
    return found
