"""`stalewise run`: the live service."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ...connectors.live.credentials import redacted, secrets_in
from ...pipeline.readings import InputError
from ...pipeline.wording import printable
from ...service.http.access import token_from_environment
from ...service.reloading import Runner
from ...service.settings import Config
from ..logs import start_logging
from ..targets import default_state, load_target


def run(args: Namespace) -> None:
    secrets: set[str] = set()  # of all the settings so far, as a reload may be refused

    def load() -> Config:
        config = load_target(args.config).with_budget(args.max_feeds)
        secrets.update(secrets_in(config))
        return config

    start_logging(secrets)
    state = None if args.no_state else Path(args.state or default_state(args.config))
    greeting = f"\nState is kept in {printable(str(state))}" if state else ""
    try:
        Runner(load, args.listen, token_from_environment()).run(state, args.relearn, greeting)
    except (InputError, OSError) as error:  # such as one that names a file in shared_state
        if (shown := redacted(str(error), secrets)) == str(error):
            raise
        raise InputError(shown) from None
