"""What the commands put on a terminal: text, tables, JSON and progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec
from rich.console import Console
from rich.table import Table

from ..connectors.sinks.terminals import terminal_safe
from ..pipeline.wording import printable

_WIDTH_IN_A_PIPE = 100
_FEEDS_A_WRITE = 100  # containers often turn Python's own buffering off


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means bad input


def plain_console(*, stderr: bool = False) -> Console:
    """A console that takes no text for markup."""
    stream: Any = sys.stderr if stderr else sys.stdout
    stream.reconfigure(errors="replace")
    width = None if stream.isatty() else _WIDTH_IN_A_PIPE
    return _Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], *, words: int = 1) -> Table:
    """The first `words` columns hold text, and the rest hold figures."""
    made = Table(box=None, pad_edge=False, header_style="bold")
    for column, head in enumerate(heads):
        made.add_column(head, justify="left" if column < words else "right", overflow="fold")
    for row in rows:
        made.add_row(*map(printable, row))
    return made


def print_json(head: dict[str, Any], feeds: Iterable[tuple[str, Any]]) -> None:
    """Print one object with `feeds` as its last member, a feed a line. NaN becomes null."""
    encode, write = msgspec.json.Encoder().encode, terminal_safe(sys.stdout.buffer).write
    write(encode(head)[:-1] + b',"feeds":{')
    lines, before = (b"%b:%b" % (encode(name), encode(feed)) for name, feed in feeds), b"\n"
    while some := list(islice(lines, _FEEDS_A_WRITE)):
        write(before + b",\n".join(some))
        before = b",\n"
    write(b"\n}}\n")


@contextmanager
def progress_bar() -> Generator[Callable[[str, int, int | None], None] | None]:
    """A callback that draws progress on standard error, or None if that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    stage_name = TextColumn("{task.description}", markup=False)
    columns = stage_name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = plain_console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total
        )
