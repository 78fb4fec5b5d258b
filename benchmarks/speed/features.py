"""What a replay costs with outlooks, backtests, wallets and groups."""

from __future__ import annotations

from .bench import Bench, Input, Target, print_table
from .commands import HEADS, beside_plain

FEEDS_AT_A_SITE = 5  # as `synthetic` names them
MOST_GROUPS = 100


def features(bench: Bench) -> list[Target]:
    """`stalewise replay` with each, as a whole process."""
    given = bench.medium
    sites = min(given.feeds // FEEDS_AT_A_SITE, MOST_GROUPS)
    grouped = Input(
        given.readings // given.feeds * sites * FEEDS_AT_A_SITE, sites * FEEDS_AT_A_SITE
    )
    groups = "".join(f'[groups.g{site}]\nfeeds = "site-{site}/*"\n' for site in range(sites))
    warnings = '[feeds."*/wallet"]\nbelow = 100\nwithin = "24h"\n'

    def config(name: str, text: str) -> str:
        (bench.folder / name).write_text(text)
        return f"--config ../{name}"

    cases = {
        "outlooks on a daily grid": (given, "--beliefs out.parquet --every 1d --outlook"),
        "a backtest, an hour and a day ahead": (given, "--horizon 1h,1d"),
        "a day's warning of each wallet's limit": (given, config("warnings.toml", warnings)),
        "wallets from transfers with ids": (
            given._replace(form="transfers"),
            "--transfer-in amount --transfer-id hash --opening-balance 5000",
        ),
        f"every feed in a group of {FEEDS_AT_A_SITE}": (grouped, config("groups.toml", groups)),
    }
    print_table(
        ["with", "readings", *HEADS],
        (
            [name, f"{its.readings:,}", *beside_plain(bench, its, f"replay {flags}")]
            for name, (its, flags) in cases.items()
        ),
    )
    return []
