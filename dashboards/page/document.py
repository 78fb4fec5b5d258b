"""The HTML that carries the views, and the policy that lets nothing else run in it."""

from __future__ import annotations

import base64
import hashlib
import re
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import msgspec

from ...pipeline.alerts.table import ALERTS

_STATIC = files(__package__ or "") / "static"
_SCRIPTS = (
    *("text", "parts", "axes", "plots", "belief", "calibration", "sources", "places", "actions"),
    *("alerts", "fleet", "feed", "advice", "sweep", "main"),
)
_MAP_STYLES = re.compile(rb'\.id="([0-9a-f]{64})"')  # the id changes with the library's version


class Document(NamedTuple):
    html: str
    policy: str  # Content-Security-Policy


def plot_library() -> bytes:
    return files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()


def live_document(library_url: str) -> Document:
    """It holds no data, and asks the service for what it shows."""
    library = f'<script id="library" src="{library_url}" async integrity="{_hash(plot_library())}">'
    return _document(f"{library}</script>", "connect-src 'self'")


def saved_document(data: dict[str, Any]) -> Document:
    """It holds all that it shows, and can make no request."""
    # With no "<", nothing in the data can end its element.
    held = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    elements = f'<script type="application/json" id="saved">{held}</script>'
    return _document(
        f"{elements}\n<script>{plot_library().decode()}</script>", "connect-src 'none'"
    )


def _document(elements: str, connections: str) -> Document:
    def read(name: str) -> str:
        return (_STATIC / name).read_text("utf-8")

    style = read("style.css")
    severities = msgspec.json.encode({alert.label: alert.severity for alert in ALERTS}).decode()
    head = f'"use strict";\nconst SEVERITIES = {severities};'
    script = "\n".join([head, *(read(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src '{_hash(plot_library())}' '{_hash(script.encode())}'; "
        # The library adds an empty style element, and fills it through the DOM.
        f"style-src '{_hash(style.encode())}' '{_hash(b'')}'; "
        f"img-src data:; {connections}; base-uri 'none'; form-action 'none'"
    )
    parts = {"policy": policy, "style": style, "elements": elements, "script": script}
    parts["map_styles"] = b"".join(_MAP_STYLES.findall(plot_library())[:1]).decode()
    return Document(Template(read("index.html")).substitute(parts), policy)


def _hash(content: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"
