"""Why a connection failed. kafka-python only logs that, and then reports a time-out."""

from __future__ import annotations

import logging
import secrets

_GARBLED = '. If that is a Kafka broker, name its protocol, as in api_version = "2.3"'


class ConnectionLog(logging.Handler):
    """Listens to one client, which must be given `client_id`: its thread is named after that."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.client_id = f"stalewise-{secrets.token_hex(3)}"
        self.latest: str | None = None
        self._logger = logging.getLogger("kafka.net.manager")
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if (record.threadName or "").endswith(self.client_id):
            for detail in record.args or ():
                if isinstance(detail, Exception) and "Timeout" not in type(detail).__name__:
                    self.latest = str(detail)

    def explain(self, symptom: str) -> str:
        if not self.latest:
            return symptom
        hint = _GARBLED if "Unable to decode" in self.latest else ""
        return f"{symptom} ({self.latest}){hint}"

    def close(self) -> None:
        self._logger.removeHandler(self)
        super().close()
