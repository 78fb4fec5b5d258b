"""What `run` and `check` are pointed at: settings in a file, or one source in a line."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import platformdirs

from ..pipeline.readings import InputError
from ..service.settings import Config, load_config
from ..service.settings_check import checked

PASSWORD_VARIABLE = "STALEWISE_PASSWORD"
STATE_VARIABLE = "STALEWISE_STATE"
_HISTORIES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz")


def load_target(target: str | None) -> Config:
    if target == "-":
        return checked({"follow": {"stdin": {"path": "-"}}}, Config)
    if target is None or "://" not in target:
        return _from_file(target)
    return _one_source(target)


def _from_file(path: str | None) -> Config:
    try:
        return load_config(path)
    except InputError as error:
        if path and path.lower().endswith(_HISTORIES):
            raise InputError(
                f"{path} is not settings in TOML. Give a history to stalewise replay, or name a "
                "file that grows under [follow.NAME]."
            ) from error
        raise


def _one_source(url: str) -> Config:
    # Not urlsplit: in an MQTT topic, # is a wildcard and starts no fragment.
    scheme, _, rest = url.partition("://")
    kind = scheme.removesuffix("s")
    if kind not in ("kafka", "mqtt"):
        raise InputError(
            "a source in one line is kafka://HOST/TOPIC, mqtt://HOST/TOPIC or -. "
            "To poll a URL, name it in a settings file, under [poll.NAME]."
        )
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    username, _, hosts = authority.rpartition("@")
    if ":" in username:
        raise InputError(f"a password in a URL shows to other users. Set {PASSWORD_VARIABLE}.")
    if not path:
        raise InputError(f"name a topic, as in {kind}://HOST/TOPIC.")
    source: dict[str, Any] = dict(parse_qsl(query))
    topics = path.split(",") if kind == "kafka" else [path]
    source |= {"url": f"{scheme}://{hosts}", "topics": list(map(unquote, topics))}
    if username:
        source |= {"username": unquote(username), "password": {"env": PASSWORD_VARIABLE}}
    return checked({kind: {"main": source}}, Config)


def default_state(target: str | None) -> Path:
    """A folder for each file of settings and each URL, so that separate services stay apart."""
    root = Path(os.environ.get(STATE_VARIABLE) or platformdirs.user_state_dir("stalewise"))
    if target is None or target == "-":
        return root / ("stdin" if target else "default")
    if "://" in target:
        stem, identity = target.partition(":")[0], target.partition("?")[0]
    else:
        stem, identity = Path(target).stem, str(Path(target).absolute())
    return root / f"{stem}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}"
