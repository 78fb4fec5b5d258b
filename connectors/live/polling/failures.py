"""Which of a poller's targets are failing and why, and whether the source as a whole is down."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from ..credentials import redacted
from .rounds import Round

LONGEST_EXPLANATION = 300  # characters
MOST_CAUSES, MOST_NAMES = 10, 10  # that are spelled out
LOST_IN_A_ROW = 3  # a budget asks for few targets in a round, and could take days to try them all

_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[a-z/!][^<>]*>", re.I | re.S)


class Failures:
    def __init__(self, secrets: Sequence[str], named: bool) -> None:
        self._secrets, self._named = secrets, named
        self._causes: dict[str, tuple[str, str]] = {}  # with the explanation, until it answers
        self._answering: set[str] = set()
        self._lost = 0  # targets that have stopped answering since the last answer of any

    def __len__(self) -> int:
        return len(self._causes)

    @property
    def down(self) -> bool:
        return bool(self._causes) and (not self._answering or self._lost >= LOST_IN_A_ROW)

    def update(self, results: Round) -> None:
        """A failure that goes on keeps its first explanation, as each new one would be logged."""
        explained = {each: self._explanation(each.said) for each in set(results.failures.values())}
        for target, failure in results.failures.items():
            if target not in self._causes or self._causes[target][0] != str(failure):
                self._causes[target] = str(failure), explained[failure]
        for target in results.answers:
            self._causes.pop(target, None)
        lost = self._answering.intersection(results.failures)
        self._lost = 0 if results.answers else self._lost + len(lost)
        self._answering -= lost
        self._answering.update(results.answers)

    def sentences(self) -> list[str]:
        """One for each cause, with the targets that it holds for."""
        targets: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for target, cause in self._causes.items():
            targets[cause].append(target)
        return [
            cause + f" for {_listed(names)}" * self._named + f": {said}" * bool(said)
            for (cause, said), names in list(targets.items())[:MOST_CAUSES]
        ]

    def _explanation(self, said: bytes) -> str:
        text = redacted(said[: 2**14].decode(errors="replace"), self._secrets)
        text = " ".join(_MARKUP.sub(" ", text).split())
        return text[:LONGEST_EXPLANATION] + "..." * (len(text) > LONGEST_EXPLANATION)


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(sorted(names)[:MOST_NAMES]) + f" and {more:,} more" * (more > 0)
