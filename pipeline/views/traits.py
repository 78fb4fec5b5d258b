"""The figures that an explanation speaks of, read from many feeds' rows at once."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..beliefs.numeric import blend, trackers
from ..beliefs.on_off import bernoulli, switch, two_state
from .patterns import Floats, States, cycle_lengths, daily_swings

_DEVIATIONS_PER_ERROR = math.sqrt(math.pi / 2)  # scales are mean absolute errors
_FEWEST_MOVES = 30  # that show a pattern
_CLASSES = np.array([each.feed_class for each in trackers.PROCESSES])
_TRENDS = np.array([each.trend for each in trackers.PROCESSES])
_BERNOULLIS = {
    switch.FIXED_BIAS: "fixed",
    switch.SLOW_BIAS: "slow",
    switch.FAST_BIAS: "fast",
    switch.JUMPING_BIAS: "jumping",
}


class NumberTraits(NamedTuple):
    """Sizes are in the feed's own unit, and times in seconds. NaN stands for "has none"."""

    tracker: int  # the place in PROCESSES of the one that leads in the feed's class
    last: float
    pace: float
    life: float
    stay: float  # the share of readings that repeat
    move: float  # the mean size of the others,
    direction: float  # and their mean sign
    level: float  # the leading tracker's,
    deviation: float  # its unit of noise and drift,
    trend: float  # and its rise in one mean gap
    increase: float  # over its life, leaving out falls
    lowest: float
    highest: float
    changed_at: float
    burn: float  # a second, between top-ups; negative for a feed that falls
    refilled: bool
    in_doubt: bool  # the last reading may be a glitch
    resets_at: float  # into the day
    swing: list[float]  # the ends of its daily shape
    cycle: int  # moves; 1 for none
    repeats_moves: bool


class SwitchTraits(NamedTuple):
    leading: int  # of the hypotheses
    on: bool
    rested: float
    share_on: float  # by the leading hypothesis, if that is a Bernoulli model
    has_left_both: bool
    reports_changes: bool
    on_for: float  # seconds at a time
    off_for: float


def number_traits(states: States, classes: NDArray[Any], burns: Floats) -> Iterator[NumberTraits]:
    """For feeds that have moved. `classes` has the most probable one of each."""
    levels, past, unit = states["model"]["levels"], states["persistence"], states["unit"]
    bank, last, stay = levels["trackers"], states["last_value"], past["stay"].astype(np.float64)
    moving, seasoned = np.maximum(1.0 - stay, 1e-6), levels["moves"] >= _FEWEST_MOVES
    allowed = (classes[:, None] == _CLASSES) & ((moving > 0.5)[:, None] | ~_TRENDS)
    tracker = np.where(allowed, bank["weights"], -1.0).argmax(axis=1)
    scale, level, swing = (
        bank[name][np.arange(len(states)), tracker] * unit for name in ("scale", "level", "swing")
    )
    move, resets = levels["size"] * unit, states["resets"]
    earlier = last[:, None] - unit[:, None] * past["recent"].cumsum(axis=1, dtype=np.float64)
    columns = {
        "tracker": tracker,
        "last": last,
        "pace": states["cadence"]["pace"],
        "life": states["cadence"]["last_time"] - states["health"]["first_time"],
        "stay": stay,
        "move": move,
        "direction": levels["direction"],
        "level": last + level,
        "deviation": scale * _DEVIATIONS_PER_ERROR * np.sqrt(moving),
        "trend": np.where(_TRENDS[tracker], swing, move * levels["direction"] * moving),
        "increase": states["counter"]["increase"],
        "lowest": np.minimum(states["history"]["lows"].min(axis=1), earlier.min(axis=1)),
        "highest": np.maximum(states["history"]["highs"].max(axis=1), earlier.max(axis=1)),
        "changed_at": levels["changes"]["changed_at"],
        "burn": burns,
        "refilled": states["drain"]["top_ups"]["count"] > 0,
        "in_doubt": states["glitches"]["in_doubt"],
        "resets_at": np.where(resets["daily"] > 0.5, resets["hour"], np.nan),
        "swing": daily_swings(states),
        "cycle": np.where(seasoned & (stay < 0.5), cycle_lengths(states), 1),
        "repeats_moves": seasoned & (levels["blend"]["weights"] @ blend.SHARES[:, 1] > 0.7),
    }
    return map(NumberTraits, *(columns[name].tolist() for name in NumberTraits._fields))


def switch_traits(states: States) -> Iterator[SwitchTraits]:
    model, pace = states["model"]["on_off"]["switch"], states["cadence"]["pace"]
    leading, on, off = model["weights"].argmax(axis=1), model["on"], model["off"]
    shares = [model["bernoulli"][name] @ bernoulli.BIASES for name in _BERNOULLIS.values()]
    flips = on["left"] + off["left"] >= switch.MOSTLY_FLIPS * model["readings"]

    def spells(side: States) -> Floats:
        by_rates = pace / (side["leaving"]["rates"] @ two_state.RATES)
        return np.where(flips, side["seconds"] / np.maximum(side["left"], 1.0), by_rates)

    columns = {
        "leading": leading,
        "on": states["last_value"] != 0.0,
        "rested": model["rested"],
        "share_on": np.select([leading == each for each in _BERNOULLIS], shares, np.nan),
        "has_left_both": (on["left"] > 0) & (off["left"] > 0),
        "reports_changes": flips,
        "on_for": spells(on),
        "off_for": spells(off),
    }
    return map(SwitchTraits, *(columns[name].tolist() for name in SwitchTraits._fields))
