"""What each belief has concluded about its feed, as numbers. `narration` puts it in words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct, to_builtins
from numpy.typing import NDArray

from ...scoring.columns import by_row
from ...scoring.persistence import MOVES_KEPT
from ..beliefs.numeric.trackers import ACCUMULATOR, ANY_CLASS, EVENT, REGIME
from ..engine.core import Engine
from ..groups.stage import Leaning
from . import narration
from .runways import runways
from .traits import number_traits, switch_traits

Floats = NDArray[np.float64]
States = NDArray[np.void]

CLASSES = ("accumulator", "event", "regime")
_SHORTEST, _SETTLED = 2.0**-6, 2.0**20  # in mean gaps, for the half-life
_LEVELLING, _LEVELLED = (16, 128), 1.7  # between these ages, a random walk widens 2.8 times
_STRIDE, _HALVINGS = 8.0, 5  # the factor between the ages tried; halving it leaves under 4%


@dataclass(frozen=True, slots=True)
class Explanations:
    """One entry for each feed. NaN stands where a feed has not yet moved."""

    states: States
    classes: Floats  # a column for each of CLASSES
    entropy: Floats  # bits, over the trackers or the on/off hypotheses
    half_life: Floats  # seconds; infinite if confidence outlasts the feed's life so far
    surprise: Floats  # bits, of the last reading
    changed_at: Floats
    slopes: Floats  # a second, between top-ups; NaN for a feed that neither drains nor fills
    leanings: list[Leaning | None]  # None for a feed in no group

    def feed_classes(self) -> list[str | None]:
        """The most probable of each."""
        leading = np.where(np.isnan(self.classes[:, 0]), -1, self.classes.argmax(axis=1))
        return [(*CLASSES, None)[each] for each in leading.tolist()]

    def hypotheses(self) -> list[str]:
        """The leading one of each, in words."""
        states, words = self.states, np.empty(len(self.states), object)
        on_off, unmoved = states["known_on_off"], np.isnan(self.classes[:, 0])
        moved, switch = ~(on_off | unmoved), states["model"]["on_off"]["switch"]
        if on_off.any():
            words[on_off] = list(map(narration.of_switch, switch_traits(_rows(states, on_off))))
        if moved.any():
            classes = self.classes[moved].argmax(axis=1) + ACCUMULATOR
            traits = number_traits(_rows(states, moved), classes, self.slopes[moved])
            words[moved] = list(map(narration.of_number, traits))
        left = np.where(states["last_value"] != 0.0, switch["off"]["left"], switch["on"]["left"])
        facts = states["readings"], states["last_value"], ~states["numeric"] & (left != 0.0)
        words[unmoved] = list(map(narration.of_unmoved, *(it[unmoved].tolist() for it in facts)))
        return [
            f"{own}; {leaning.describe()}" if leaning else own
            for own, leaning in zip(words.tolist(), self.leanings, strict=True)
        ]

    def json(self) -> dict[str, Any]:
        """Of the only entry."""
        [entry] = self.entries()
        return to_builtins(entry)

    def entries(self) -> list[Struct]:
        """Each as JSON."""
        return by_row(
            {
                "class": self.feed_classes(),
                "class_probabilities": by_row(dict(zip(CLASSES, self.classes.T, strict=True))),
                "hypothesis": self.hypotheses(),
                "entropy_bits": self.entropy,
                "confidence_half_life": self.half_life,
                "surprise_bits": self.surprise,
                "changed_at": self.changed_at,
            }
        )


def explain(engine: Engine, slots: NDArray[np.intp], at: float | None = None) -> Explanations:
    """Only whom a belief leans on depends on the time, which is by default the latest."""
    states = _rows(engine.fleet.states, slots)
    moved, on_off = states["unit"] > 0, states["known_on_off"]
    levels, switch = states["model"]["levels"], states["model"]["on_off"]["switch"]
    classes = np.full((len(slots), len(CLASSES)), np.nan)
    entropy, changed_at, half_life = np.full((3, len(slots)), np.nan)
    classes[moved], classes[on_off] = _classes(states, moved), np.eye(3)[EVENT - 1]
    entropy[moved] = entropy_bits(levels["trackers"]["weights"][moved])
    entropy[on_off] = entropy_bits(switch["weights"][on_off])
    changed_at[moved] = levels["changes"]["changed_at"][moved]
    known = (moved | on_off) & (states["cadence"]["gaps"] > 0)
    half_life[known] = _half_life(engine, slots[known])
    surprise = np.where(states["readings"] > 1, states["surprise"].astype(np.float64), np.nan)
    leanings = list(map(engine.groups.leanings(slots, at).get, slots.tolist()))
    slopes = runways(engine, slots, -math.inf, scores=np.empty(0)).slopes
    return Explanations(states, classes, entropy, half_life, surprise, changed_at, slopes, leanings)


def _rows(states: States, chosen: NDArray[Any]) -> States:
    """`states[chosen]`, which would copy them field by field."""
    return states[:, None].view(np.uint8)[chosen].view(states.dtype)[:, 0]


def entropy_bits(weights: NDArray[Any]) -> Floats:
    return -(weights * np.log2(np.maximum(weights, 1e-30))).sum(axis=-1, dtype=np.float64)


def _classes(states: States, moved: NDArray[np.bool_]) -> Floats:
    """The trackers' posterior, which judges moves alone, and the evidence of the rests between.

    A feed that nearly always repeats, and then leaps by many steps, stays and then jumps.
    """
    levels, lattice = states["model"]["levels"], states["lattice"]
    leaps = levels["size"][moved] * states["unit"][moved] > 3 * lattice["step"][moved]
    leaps |= lattice["belief"][moved] < 0.5
    inferred = states["declared"]["feed_class"][moved] == ANY_CLASS
    stay, posterior = states["persistence"]["stay"][moved], levels["trackers"]["classes"][moved, 1:]
    resting = (stay.astype(np.float64) ** 10 * leaps * inferred)[:, None]
    shares = (1 - resting) * posterior + resting * np.eye(3)[REGIME - 1]
    return shares / shares.sum(axis=1, keepdims=True)


def _half_life(engine: Engine, slots: NDArray[np.intp]) -> Floats:
    """The silence after which the last reading has lost half of what it told.

    For a number, the belief's variance is then half that of the feed's recent values, both
    judged by their 80% range. For an on/off feed, P(on) is then halfway to where it settles.
    """
    states = engine.fleet.states
    pace, last = states["cadence"]["pace"][slots].astype(np.float64), states["last_value"][slots]
    moves, kept = states["persistence"]["recent"][slots], states["persistence"]["kept"][slots, None]
    values = np.cumsum(np.pad(moves.astype(np.float64), ((0, 0), (1, 0))), axis=1)
    values = np.sort(np.where(np.arange(MOVES_KEPT + 1) <= kept, values, np.inf))
    ends = np.take_along_axis(values, np.rint(kept * [0.1, 0.9]).astype(int), 1)

    def mean_and_width(silence: Floats, rows: Any = slice(None)) -> tuple[Floats, Floats]:
        ages, levels = silence[rows], (0.1, 0.9)
        beliefs = engine.beliefs(0.0, slots[rows], levels=levels, ages=ages, neighbours="ignored")
        return beliefs.mean[:, 0], beliefs.quantiles[:, 0, 1] - beliefs.quantiles[:, 0, 0]

    # A few correlated values understate the range, which a belief that levels off has in full.
    sooner, later = (mean_and_width(pace * gaps)[1] for gaps in _LEVELLING)
    levelled = np.where(later < _LEVELLED * sooner, later, 0.0)
    enough = np.maximum((ends[:, 1] - ends[:, 0]) * states["unit"][slots], levelled) / np.sqrt(2)
    on_off, settled = states["known_on_off"][slots], np.zeros(len(slots))
    settled[on_off] = mean_and_width(pace * _SETTLED, on_off)[0]

    def lost(silence: Floats, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        mean, width = mean_and_width(silence, rows)
        faded = abs(mean - last[rows]) >= 0.5 * abs(settled - last)[rows]
        gone = np.zeros(len(slots), np.bool_)
        gone[rows] = np.where(on_off[rows], faded, width >= enough[rows] * (1 - 1e-6))
        return gone

    # Seasons and bounds can narrow a belief again, so the search is for the first time.
    life = states["cadence"]["last_time"][slots] - states["health"]["first_time"][slots]
    high, longest = pace * _SHORTEST, np.maximum(life, pace * _LEVELLING[1])
    found = at_once = lost(high, np.ones(len(slots), np.bool_))
    while (searching := ~found & (high < longest)).any():
        high = np.where(searching, np.minimum(high * _STRIDE, longest), high)
        found = found | lost(high, searching)
    low = high / _STRIDE
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        gone = lost(middle, found & ~at_once)
        low, high = np.where(gone, low, middle), np.where(gone, middle, high)
    return np.select([at_once, ~found], [0.0, np.inf], np.sqrt(low * high))
