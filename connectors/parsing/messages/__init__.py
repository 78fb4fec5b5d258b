"""From live messages to readings, through the mapping that files use."""

from .decoder import Decoded, Decoder
from .envelopes import Envelope, Messages, receipt
from .settings import MessageMapping

__all__ = ["Decoded", "Decoder", "Envelope", "MessageMapping", "Messages", "receipt"]
