"""Stages that run side by side, in order, and with a bounded amount of work between them."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")


@contextmanager
def brief_turns() -> Generator[None]:
    """For a thread that needs the interpreter often and briefly, and would wait 5 ms each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(2e-4)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def ahead(items: Iterator[Item]) -> Generator[Item]:
    """Fetch each item, of which none is None, while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def in_pairs(work: Callable[[Item], Made], items: Iterable[Item]) -> Generator[Made]:
    """Work on two items at a time."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Made]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def behind(take: Callable[[Item], object]) -> Generator[Callable[[Item], None]]:
    """Take each item while the next is made. A failure is raised then, or as the block ends."""
    pending: list[Future[object]] = []

    def hand_over(item: Item) -> None:
        if pending:
            pending.pop().result()
        pending.append(pool.submit(take, item))

    with ThreadPoolExecutor(1) as pool:
        try:
            yield hand_over
        finally:
            if pending:
                pending.pop().result()
