"""`stalewise run`: the live service."""

from __future__ import annotations

import gc
import sys
from argparse import Namespace
from pathlib import Path

from ...connectors.live.credentials import redacted, secrets_in
from ...pipeline.readings import InputError
from ...service.core import Service
from ...service.http.access import listen, token_from_environment
from ...service.lifecycle import serve
from ...service.settings import Config
from ..logs import start_logging
from ..targets import default_state, load_target
from ..wording import printable


def run(args: Namespace) -> None:
    config = load_target(args.config).with_budget(args.max_feeds)
    start_logging(secrets := secrets_in(config))
    try:
        _serve(config, args)
    except (InputError, OSError) as error:  # such as one that names a file in shared_state
        if (shown := redacted(str(error), secrets)) == str(error):
            raise
        raise InputError(shown) from None


def _serve(config: Config, args: Namespace) -> None:
    token, sources = token_from_environment(), config.open_sources()
    state = None if args.no_state else Path(args.state or default_state(args.config))
    with listen(args.listen or config.service.listen, token) as listener:
        service = Service(config, state, args.relearn)
        gc.freeze()  # or each full collection would pause to search all that was imported
        # paho leaves cycles, and many at once make a long pause. Kafka's records leave none, and
        # searching each large batch of them is time lost.
        gc.set_threshold(10_000 if config.mqtt else 250_000, 100)
        sys.setswitchinterval(0.0005)  # a busy source would hold up every step of the others
        greeting = f"\nState is kept in {printable(str(state))}" if state else ""
        serve(service, listener, token, sources=sources, greeting=greeting)
