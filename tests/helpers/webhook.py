"""A webhook on loopback that keeps what it is sent."""

from __future__ import annotations

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

KEY = "k3y0fTheHook"


class Webhook(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.attempts = 200, 0
        self.messages: list[dict[str, Any]] = []
        self.url = f"json://127.0.0.1:{self.server_port}/{KEY}"
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def titles(self) -> list[str]:
        return [message["title"] for message in self.messages]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A sender that is killed leaves half a request."""

    def __exit__(self, *error: Any) -> None:
        self.shutdown()
        super().__exit__(*error)


class _Handler(BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (status := self.server.status) == 200:
            self.server.messages.append(message)
        self.server.attempts += 1
        self.send_response(status)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
