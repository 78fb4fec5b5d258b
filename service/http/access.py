"""Where the service listens, and whom it answers."""

from __future__ import annotations

import hmac
import ipaddress
import os
import re
import socket
from base64 import b64decode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ...pipeline.readings import InputError

TOKEN_VARIABLE = "STALEWISE_TOKEN"
SHORTEST_TOKEN = 16

# The page holds no data, and asks for the token.
_OPEN_PATHS = ("/healthz", "/ping", "/", "/plotly.js")
_ADDRESS = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[0-9]{1,5}))?")


class CannotListen(InputError):
    """The address is well formed, but the system will not give it."""


def token_from_environment() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise InputError(
            f"{TOKEN_VARIABLE} needs at least {SHORTEST_TOKEN} ASCII characters and no spaces. "
            "`openssl rand -hex 24` makes one."
        )
    return token or None


def listen(address: str, token: str | None) -> socket.socket:
    parts = _ADDRESS.fullmatch(address)
    if parts is None or parts["port"] is None or int(parts["port"]) > 65535:
        raise InputError(f'cannot listen on "{address}". Write HOST:PORT, such as 127.0.0.1:8471.')
    host, port = parts["v6"] or parts["name"], int(parts["port"])
    try:
        # IPv4 first: a client that tries ::1 for "localhost" falls back to it.
        family, *_, place = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f'cannot listen on {address}: "{host}" is no known host.') from error
    if token is None and not _is_loopback(str(place[0])):
        raise InputError(
            f"listening on {address} lets other machines in. Set {TOKEN_VARIABLE} to a secret "
            "that clients must send, or listen on 127.0.0.1."
        )
    try:
        return socket.create_server(place, family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CannotListen(f"cannot listen on {address}: {cause}. Try another --listen.") from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def link_to(address: str, public_url: str | None) -> str:
    """The page's URL for people elsewhere, given the URL that the service listens on."""
    anywhere = r"(?<=//)(0\.0\.0\.0|\[::\])(?=:)"
    return (public_url or re.sub(anywhere, socket.gethostname(), address)).rstrip("/")


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)


def guard(token: str | None) -> Middleware:
    """Keeps out pages of other sites, and clients without the token if there is one."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", "localhost"), request.headers.get("Origin")
        # A proxy may have changed the host. No page can forge what the browser says here.
        vouched = request.headers.get("Sec-Fetch-Site") == "same-origin"
        if not (origin is None or vouched or origin.partition("://")[2].lower() == host.lower()):
            return refusal(403, "Pages of other sites may not call this service.")
        if token is None:
            # A site can point its own name at 127.0.0.1, and its pages then share our origin.
            parts = _ADDRESS.fullmatch(host)
            if parts is None or not _is_loopback(parts["v6"] or parts["name"]):
                return refusal(403, f"Call it as localhost or 127.0.0.1, or set {TOKEN_VARIABLE}.")
        elif request.path not in _OPEN_PATHS and not _carries(request, token):
            needed = "Send the token as Authorization: Bearer TOKEN."
            return refusal(401, needed, {"WWW-Authenticate": "Bearer"})
        return await handler(request)

    return check


def _carries(request: web.Request, token: str) -> bool:
    scheme, _, sent = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":  # InfluxDB's writers send it as a password, or as "Token"
        try:
            sent = b64decode(sent).decode().partition(":")[2]
        except ValueError:
            return False
    known = scheme.lower() in ("bearer", "token", "basic")
    return known and sent.isascii() and hmac.compare_digest(sent, token)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
