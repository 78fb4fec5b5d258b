"""The commands and their flags."""

from __future__ import annotations

import argparse
from typing import Any

from . import flag_values as values
from .input_options import add_input_options
from .operation_arguments import add_operations

_TARGET = "settings in TOML, kafka://HOST:9092/TOPIC, mqtt://HOST/TOPIC, or - for standard input"
_RELEARN = "start afresh the feeds whose on_off, class or without has changed"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stalewise",
        description="Scored, calibrated beliefs about sparse sensor and wallet feeds.",
        epilog="New here? Try: stalewise demo",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", parser_class=_Command)

    def command(name: str, purpose: str, usage: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, usage=usage)

    on_files = "%(prog)s FILE... [options]"
    _demo(command("demo", "serve a simulated home and wallet fleet"))
    _replay(command("replay", "forecast and score the readings in files", on_files))
    _audit(command("audit", "print the alerts that a history raises", on_files))
    _advise(
        command(
            "advise",
            "tell which feeds to poll, and whether to act",
            "%(prog)s FILE...|URL [options]",
        )
    )
    _sweep(command("sweep", "find out whether decay helps the value or the uncertainty", on_files))
    _run(command("run", "serve live beliefs and Prometheus metrics"))
    _check(command("check", "validate settings, and show how the first messages would be read"))
    add_operations(command)
    return parser


def _demo(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--for",
        dest="seconds",
        type=values.seconds,
        metavar="DURATION",
        help="stop after this long",
    )
    place = parser.add_mutually_exclusive_group().add_argument
    place("--listen", metavar="HOST:PORT", help="default: the usual port, or else a free one")
    place("--to", metavar="URL", help="serve nothing, and send it to kafka://HOST:9092/TOPIC")
    add("--seed", type=int, default=0, metavar="N", help="simulate another fleet")


def _replay(parser: argparse.ArgumentParser) -> None:
    _files(parser)
    _report(parser)
    add = parser.add_argument
    _settings(parser)
    add("--forecasts", metavar="OUT", help="write the forecast made before each reading")
    add("--beliefs", metavar="OUT", help="write every feed on a regular grid; needs --every")
    add("--every", type=values.seconds, metavar="STEP", help="the grid's step, such as 60s or 1h")
    add("--outlook", action="store_true", help="write outlooks on the grid, in place of beliefs")
    words = "backtest the outlook this far ahead, as in 1d,1w; --forecasts then writes those"
    add("--horizon", type=values.horizons, metavar="AGES", help=words)
    add("--alerts", metavar="OUT", help="write a row each time that an alert is raised")
    add("--evictions", metavar="OUT", help="write a row for each feed that the budget pushes out")
    add("--state", metavar="DIR", help="add this history to the state of a service")
    add("--relearn", action="store_true", help=_RELEARN)
    add_input_options(parser)


def _audit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 3 if there are findings, and 0 if there are none."
    _files(parser)
    _settings(parser)
    parser.add_argument(
        "--active", action="store_true", help="exit with 3 only for alerts that never cleared"
    )
    add_input_options(parser)


def _advise(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "In place of files, name a running service, such as http://127.0.0.1:8471."
    _files(parser)
    add = parser.add_argument
    add("--at", metavar="TIME", help="ISO 8601, Unix seconds, or +2h (default: the end, or now)")
    add("--top", metavar="N", help="rows in each list (default: 20)")
    add("--deadline", metavar="TIME", help="also order polls to know most by then, as in +1h")
    add("--spacing", metavar="DURATION", help="between those polls (default: 60s)")
    _settings(parser)
    add_input_options(parser)


def _settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="FILE", help="settings, in TOML")
    add("--counter", action="append", default=[], metavar="PATTERN", help="feeds that count up")
    _budget(parser)


def _budget(parser: argparse.ArgumentParser) -> None:
    words = "keep at most this many feeds, and evict those least worth keeping"
    parser.add_argument("--max-feeds", type=values.feed_count, metavar="N", help=words)


def _sweep(parser: argparse.ArgumentParser) -> None:
    _files(parser)
    _report(parser)
    parser.add_argument(
        "--range",
        type=values.value_range,
        metavar="LO:HI",
        help="the values that stand for -1 and +1, as in --range=-10:40 (default: each feed's own)",
    )
    add_input_options(parser)


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help=_TARGET)
    add("--listen", metavar="HOST:PORT", help="overrides the settings; port 0 takes a free one")
    keeping = parser.add_mutually_exclusive_group().add_argument
    keeping(
        "--state", metavar="DIR", help="default: a folder for CONFIG in the user's state folder"
    )
    keeping("--no-state", action="store_true", help="keep nothing, and so promise nothing")
    add("--relearn", action="store_true", help=_RELEARN)
    _budget(parser)


def _check(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help=_TARGET)
    add("--notify", action="store_true", help="send a trial message to each [notify.NAME]")
    add(
        "--messages",
        type=values.message_count,
        default=5,
        metavar="N",
        help="for each source (default: 5)",
    )
    add(
        "--wait",
        type=values.seconds,
        default=10.0,
        metavar="DURATION",
        help="at most (default: 10s)",
    )


def _files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a history; - is standard input")
    parser.add_argument("--json", action="store_true", help="print JSON instead of the summary")


def _report(parser: argparse.ArgumentParser) -> None:
    words = "write the results and their plots as one page"
    parser.add_argument("--report", type=values.file, metavar="OUT.html", help=words)


class _Command(argparse.ArgumentParser):
    """Refuses unknown words itself, so that the usage shown is the command's own."""

    def parse_known_args(self, *args: Any, **options: Any) -> tuple[Any, list[str]]:
        parsed, unknown = super().parse_known_args(*args, **options)
        if unknown:
            self.error(self._explain_unknown(unknown, "files" in parsed))
        return parsed, []

    def _explain_unknown(self, unknown: list[str], takes_files: bool) -> str:
        from difflib import get_close_matches

        if unknown[0].startswith("--"):
            flag = unknown[0].partition("=")[0]
            close = get_close_matches(flag, self._option_string_actions, 1, 0.7)
            return f"no flag {flag}." + "".join(f" Did you mean {each}?" for each in close)
        if "://" in unknown[0] and not takes_files:  # not quoted, as it may hold a password
            return "one URL at most. Name several sources in a settings file."
        return f"unrecognized arguments: {' '.join(unknown)}"


class _Version(argparse.Action):
    """Looks the version up only when asked, which saves every other run the search."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"stalewise {version('stalewise')}")
        parser.exit()
