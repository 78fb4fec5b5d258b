"""A belief's leading hypothesis, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import compress

import numpy as np

from ..beliefs.clock import DAY
from ..beliefs.numeric import blend, cycles, trackers
from ..beliefs.on_off import bernoulli, switch, two_state
from ..wording import counted, moment, rounded, spoken
from .daily_shape import daily_swing

_DEVIATIONS_PER_ERROR = math.sqrt(math.pi / 2)  # scales are mean absolute errors
_PERIODS = ((60.0, "a minute"), (3600.0, "an hour"), (86400.0, "a day"))
_ONE_WAY = 0.7  # the mean sign of the moves, from which a feed is said to rise or fall
_ALIKE = 0.7  # mean deviations between moves a period apart; unrelated ones have twice that
_CYCLES = range(1, cycles.LONGEST + 1)
_MULTIPLES = np.array([[n % period == 0 for n in _CYCLES] for period in _CYCLES], np.float32)
_BERNOULLIS = {
    switch.FIXED_BIAS: ("fixed", ""),
    switch.SLOW_BIAS: ("slow", ", a share that drifts slowly"),
    switch.FAST_BIAS: ("fast", ", a share that drifts"),
    switch.JUMPING_BIAS: ("jumping", ", a share that now and then jumps"),
}


def narrate(state: np.void, feed_class: str | None, slope: float) -> str:
    """`slope` is the burn rate of a feed that drains or fills, and otherwise NaN."""
    if state["known_on_off"]:
        return _switch(state)
    if feed_class is None:
        readings = int(state["readings"])
        before = state["model"]["on_off"]["switch"]["off" if state["last_value"] else "on"]
        if not state["numeric"] and before["left"]:
            return f"has moved once, to {state['last_value']:g}"
        return (
            "has been heard once"
            if readings == 1
            else f"has not moved in {counted(readings, 'reading')}"
        )
    words, swing = _tracker(state, feed_class), daily_swing(state)
    if swing and abs(state["model"]["levels"]["direction"]) < _ONE_WAY:
        digits = 2 + min(max(int(math.log10(abs(swing[1] / (swing[1] - swing[0])) or 1)), 0), 10)
        words = f"swings between {rounded(swing[0], digits)} and {rounded(swing[1], digits)}"
    elif slope < 0.0 and words.startswith("has risen"):
        words = _slow_trend(slope, refilled=True)
    elif abs(slope) > 0.0 and not words.startswith(("rises", "falls", "has")):
        words = _slow_trend(slope, refilled=bool(state["drain"]["top_ups"]["count"]))
    return "; ".join([words, *_patterns(state, swing is not None)])


def _slow_trend(slope: float, *, refilled: bool) -> str:
    """One that noise, rounding or top-ups hide."""
    if slope > 0:
        return f"rises {rounded(slope * DAY)} a day on average"
    return f"falls {rounded(-slope * DAY)} a day{' between top-ups' * refilled}"


@cache
def _lanes(feed_class: int, with_trends: bool) -> list[int]:
    return [
        lane
        for lane, process in enumerate(trackers.PROCESSES)
        if process.feed_class == feed_class and (with_trends or not process.trend)
    ]


def _tracker(state: np.void, feed_class: str) -> str:
    levels, unit = state["model"]["levels"], float(state["unit"])
    bank, pace = levels["trackers"], float(state["cadence"]["pace"]) or 1.0
    wanted = getattr(trackers, feed_class.upper())
    moving = max(1.0 - float(state["persistence"]["stay"]), 1e-6)
    lane = max(_lanes(wanted, moving > 0.5), key=bank["weights"].tolist().__getitem__)
    process = trackers.PROCESSES[lane]
    deviation = float(bank["scale"][lane]) * unit * _DEVIATIONS_PER_ERROR * math.sqrt(moving)
    noise = (
        f", noise {rounded(deviation * math.sqrt(process.noise))}" if process.noise >= 0.1 else ""
    )
    span = (2 if process.trend else 10) * pace  # a trend may not last for long
    seconds, period = next((each for each in _PERIODS if each[0] >= span), _PERIODS[-1])

    if _resets_daily(state) and _life(state):
        return f"rises {rounded(float(state['counter']['increase']) / _life(state) * DAY)} a day"
    if moving < 0.5 and levels["direction"] > _ONE_WAY and _life(state):  # a meter that rests
        rate = float(state["counter"]["increase"]) / _life(state)
        local = float(levels["size"]) * moving * unit / pace
        rising = f"rises {rounded(rate * seconds)} {period} on average"
        return _against_the_trend(state, local) or rising
    if wanted == trackers.REGIME:
        changed = float(levels["changes"]["changed_at"])
        if moving < 0.2:
            return f"stays, then jumps by about {rounded(float(levels['size']) * unit)}"
        return (
            "holds a level" if math.isnan(changed) else f"changed level near {moment(changed)}"
        ) + noise
    if wanted == trackers.EVENT:
        level = float(state["last_value"]) + float(bank["level"][lane]) * unit
        digits = 2 + min(max(int(math.log10(abs(level) / deviation or 1)), 0), 10)
        if not process.variance:
            return f"scatters around {rounded(level, digits)}{noise}"
        half_life = spoken(pace * math.log(2) / process.reversion)
        return f"reverts to {rounded(level, digits)}, halfway in {half_life}{noise}"
    if process.trend or abs(levels["direction"]) > _ONE_WAY:
        steady = levels["size"] * levels["direction"] * moving
        slope = float(bank["swing"][lane] if process.trend else steady) * unit * seconds / pace
        trend = f"{'rises' if slope > 0 else 'falls'} {rounded(abs(slope))} {period}{noise}"
        return _against_the_trend(state, slope / seconds) or trend
    steps, period = (seconds / pace, period) if process.wall_clock else (1.0, "a reading")
    return f"drifts {rounded(deviation * math.sqrt(process.drift * steps))} {period}{noise}"


def _life(state: np.void) -> float:
    return float(state["cadence"]["last_time"] - state["health"]["first_time"])


def _resets_daily(state: np.void) -> bool:
    return state["resets"]["daily"] > 0.5


def _against_the_trend(state: np.void, slope: float) -> str | None:
    """Leaps may have undone most of what this slope would make in the feed's whole life.

    A balance with many small deposits and a few large withdrawals is falling.
    """
    history, last = state["history"], float(state["last_value"])
    kept = last - float(state["unit"]) * state["persistence"]["recent"].cumsum(dtype=np.float64)
    extreme, ends = (np.max, "highs") if slope > 0 else (np.min, "lows")
    start = float(extreme(np.concatenate([history[ends], kept])))
    if (start - last) * math.copysign(1.0, slope) <= 0.5 * abs(slope) * _life(state):
        return None
    digits = 3 + min(max(int(math.log10(abs(last / (start - last)) or 1)), 0), 10)
    way = "fallen" if slope > 0 else "risen"
    return f"has {way} from {rounded(start, digits)} to {rounded(last, digits)}"


def _patterns(state: np.void, by_hour: bool) -> Iterator[str]:
    levels, stay = state["model"]["levels"], float(state["persistence"]["stay"])
    if state["glitches"]["in_doubt"]:
        yield "the last reading may be a glitch"
    if _resets_daily(state):
        yield f"resets daily at {moment(float(state['resets']['hour'])).split(' ', 1)[1]}"
    if by_hour:
        yield "follows the time of day"
    elif levels["moves"] >= 30:
        if stay < 0.5 and (period := _period(levels["cycles"])) > 1 and _recurs(state, period):
            yield f"has a cycle of {period} moves"
        elif levels["blend"]["weights"] @ blend.SHARES[:, 1] > 0.7:
            yield "repeats its earlier moves"
    if stay >= 0.3:
        yield f"unchanged {min(stay, 0.99):.0%} of the time"


def _period(state: np.void) -> int:
    """The longest period that, with its multiples, holds most of the belief. At least 1."""
    held = np.maximum(_MULTIPLES @ state["same_move"], _MULTIPLES @ state["same_value"])
    return max(compress(_CYCLES, (held > 0.8).tolist()), default=1)


def _recurs(state: np.void, period: int) -> bool:
    """Whether the moves bear it out. On rounded noise, a period of 2 leads for want of a better."""
    moves = state["persistence"]["recent"][: state["persistence"]["kept"]]
    apart = abs(moves[period:] - moves[:-period])
    return len(apart) > 0 and apart.mean() < _ALIKE * abs(moves - moves.mean()).mean()


def _switch(state: np.void) -> str:
    model = state["model"]["on_off"]["switch"]
    leading = int(model["weights"].argmax())
    if leading in _BERNOULLIS:
        field, words = _BERNOULLIS[leading]
        return f"is on {float(model['bernoulli'][field] @ bernoulli.BIASES):.0%} of the time{words}"
    if not (model["on"]["left"] and model["off"]["left"]):
        side, rested = "on" if state["last_value"] else "off", model["rested"]
        return (
            f"had been {side} for {spoken(rested)} when last heard"
            if rested
            else f"last said {side}"
        )
    if model["on"]["left"] + model["off"]["left"] >= switch.MOSTLY_FLIPS * model["readings"]:
        on, off = (model[side]["seconds"] / model[side]["left"] for side in ("on", "off"))
        return f"reports its changes; on for {spoken(on)} and off for {spoken(off)} at a time"
    pace = float(state["cadence"]["pace"])
    on, off = (
        pace / float(model[side]["leaving"]["rates"] @ two_state.RATES) for side in ("on", "off")
    )
    habit = ", with habits of hour and rest" if leading == switch.WITH_HAZARD else ""
    return f"switches, on for {spoken(on)} and off for {spoken(off)} at a time{habit}"
