"""From live messages to readings, through the mapping that files use."""

from .decoder import Decoded, Decoder
from .envelopes import CAUGHT_UP, Backlog, Envelope, Messages, receipt
from .settings import MessageMapping

__all__ = [
    "CAUGHT_UP",
    "Backlog",
    "Decoded",
    "Decoder",
    "Envelope",
    "MessageMapping",
    "Messages",
    "receipt",
]
