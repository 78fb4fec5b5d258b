"""What the service tells on standard error."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection

from ..connectors.live.credentials import redacted
from ..pipeline.wording import printable


def start_logging(secrets: Collection[str]) -> None:
    """Only the service's own lines. The clients' would repeat them, and may quote secrets."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(secrets))
    logging.getLogger("stalewise").addHandler(handler)


class _Lines(logging.Formatter):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__()
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        return f"{stamp} {printable(redacted(record.getMessage(), self._secrets))}"
