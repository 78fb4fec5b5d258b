"""Random feeds of many kinds, at paces from a second to a month, with the faults of real ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Floats = NDArray[np.float64]
Random = np.random.Generator
Option = TypeVar("Option")

HOUR, DAY, WEEK, MONTH = 3600.0, 86400.0, 604800.0, 365.2425 / 12 * 86400.0
PACES: dict[float, float] = {
    1: 1,
    5: 2,
    20: 2,
    60: 4,
    300: 4,
    600: 3,
    1800: 4,
    3600: 5,
    6 * HOUR: 1,
    DAY: 5,
}
PACES |= {WEEK: 0.3, MONTH: 0.3}
MOST_READINGS = 20_000


def _between(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _reverting(random: Random, n: int, steps: float, shocks: Floats | None = None) -> Floats:
    """An OU process of unit variance, which forgets in so many steps."""
    kept = np.exp(-1.0 / max(steps, 1e-3))
    shocks = random.normal(size=n) if shocks is None else shocks
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks, zi=[kept * random.normal()])[0]


def _shocks(random: Random, n: int) -> Floats:
    """With heavy tails and clusters of volatility, at times."""
    shocks = random.standard_t(random.choice([3, 5, 30]), n)
    volatility = random.choice([0, 0.3, 0.7]) * _reverting(random, n, _between(random, 10, n))
    return shocks * np.exp(volatility)


def _runs(random: Random, n: int, length: float) -> NDArray[np.intp]:
    """The number of the run that each step lies in."""
    return np.cumsum(random.random(n) < 1.0 / length, dtype=np.intp)


def _shape(random: Random, phase: Floats) -> Floats:
    """A profile from 0 to 1: a wave, humps, or opening hours."""
    grid = np.arange(96) / 96
    match random.integers(3):
        case 0:
            sizes = random.normal(size=4) / np.arange(1, 5) ** random.uniform(1, 3)
            shape = sum(
                size * np.cos(2 * np.pi * ((k + 1) * grid + random.random()))
                for k, size in enumerate(sizes)
            )
        case 1:
            shape = sum(
                random.uniform(0.3, 1)
                * np.exp(_between(random, 1.5, 20) * (np.cos(2 * np.pi * (grid - centre)) - 1))
                for centre in random.uniform(0.25, 0.9, random.integers(1, 4))
            )
        case _:
            opens, edge = random.uniform(0.2, 0.45), _between(random, 0.005, 0.15)
            closes = opens + random.uniform(0.15, 0.5)
            shape = np.clip(np.minimum(grid - opens, closes - grid) / edge, 0, 1)
    return np.interp(phase % 1.0, grid, (shape - np.min(shape)) / np.ptp(shape), period=1.0)


def _activity(random: Random, times: Floats) -> Floats:
    """A profile of the day and the week, or of another period, which varies each time."""
    n, pace, life = len(times), times[1] - times[0], times[-1] - times[0]
    if pace >= DAY or random.random() < (0.12 if life > 3 * DAY else 0.6):
        steps = _between(random, 4, max(min(n / 4, 400), 5))
        steps = random.choice([7, 12, 365.25, steps]) if pace >= DAY else steps
        wander = random.choice([0, 0, 0.02]) * np.cumsum(random.normal(size=n)) / np.sqrt(steps)
        return _shape(random, np.arange(n) / steps + wander)
    days = times / DAY + (random.random() if random.random() < 0.25 else 0.0)
    late = random.choice([0, 0.005, 0.02, 0.04]) * _reverting(random, n, 0.5 * DAY / pace)
    shape, day = _shape(random, days + late), days.astype(int)
    weekday = (day + 3) % 7
    if random.random() < 0.6:
        other = _shape(random, days) if random.random() < 0.3 else shape
        quiet = random.choice([0, random.uniform(0.1, 0.9), random.uniform(0.4, 1.5)])
        rests = (weekday >= random.choice([5, 5, 5, 6])) | (random.random(day.max() + 1) < 0.02)[
            day
        ]
        shape = np.where(rests, quiet * other, shape)
        shape *= np.exp(random.choice([0, 0.08, 0.2]) * random.normal(size=7))[weekday]
    weather = _reverting(random, n, _between(random, 0.2, 10) * DAY / pace)
    return shape * np.exp(_between(random, 0.03, 0.6) * weather)


def _wandering(random: Random, times: Floats) -> Floats:
    n = len(times)
    parts = [
        _between(random, 0.2, 1) * _reverting(random, n, _between(random, 1, 2 * n), shocks)
        for shocks in (_shocks(random, n) for _ in range(random.integers(1, 4)))
    ]
    return np.sum(parts, axis=0)


def sensor(random: Random, times: Floats) -> Floats:
    """Weather at several time scales, with a cycle that may act through a lag."""
    n, values = len(times), _wandering(random, times)
    if random.random() < 0.68:
        values *= random.choice([1, 1, 1, 1, 0.2, 0.01])  # some cycles are all but exact
        lag = _between(random, 0.1, 6 * HOUR / min(times[1] - times[0], HOUR)) * random.integers(2)
        cycle = _reverting(random, n, lag, _activity(random, times))
        values += (
            _between(random, 0.2, 6) * cycle / (cycle.std() + 1e-9) * random.choice([1, 1, -1])
        )
    if random.random() < 0.3:
        values = _reverting(random, n, _between(random, 1, 30), values)
    values /= values.std()
    values += _between(random, 0.003, 1) * _shocks(random, n) * (random.random() < 0.7)
    return (
        np.exp(np.clip(random.uniform(0.2, 0.8) * values, -9, 9))
        if random.random() < 0.3
        else values
    )


def demand(random: Random, times: Floats) -> Floats:
    """Traffic, occupancy or light: a cycle that scales the level and the noise."""
    n, level = len(times), _activity(random, times) + random.choice([0, 0.05, 0.3])
    noise = _between(random, 0.02, 0.7) * _reverting(random, n, _between(random, 0.3, 20))
    slow = _between(random, 0.02, 0.4) * _reverting(random, n, _between(random, n / 30, n))
    values = level * np.exp(noise + slow)
    if random.random() < 0.25:
        return random.poisson(values * _between(random, 1, 200)).astype(float)
    return np.minimum(values, np.quantile(values, 0.9)) if random.random() < 0.15 else values


def price(random: Random, times: Floats) -> Floats:
    busy = 1.0 + random.choice([0, 0, 2]) * _activity(random, times)
    walk = np.cumsum(busy * _shocks(random, len(times)))
    return walk + random.choice([0, 0.5, 2]) * random.normal(size=len(times))


def trend(random: Random, times: Floats) -> Floats:
    """Growth or decay, at a rate that is steady, wanders or breaks."""
    n = len(times)
    runs = _runs(random, n, _between(random, n / 8, 2 * n))
    rate = random.normal(0.5, 1) + random.choice([0, 1]) * random.normal(size=runs[-1] + 1)[runs]
    rate += random.choice([0, 0.3, 1]) * _reverting(random, n, _between(random, 3, n))
    values = np.cumsum(rate + _between(random, 0.05, 8) * _shocks(random, n))
    if random.random() < 0.4:
        values += _between(random, 2, 50) * _activity(random, times)
    values += random.choice([0, _between(random, 0.1, 20)]) * random.normal(size=n)
    return (
        np.exp(random.uniform(1, 4) * values / np.ptp(values)) if random.random() < 0.3 else values
    )


def regimes(random: Random, times: Floats) -> Floats:
    """Levels that are new each time, or that recur, with spikes."""
    n = len(times)
    runs = _runs(random, n, _between(random, 20, n / 2))
    levels, noise = random.normal(size=(2, runs[-1] + 1))
    levels = np.cumsum(levels) if random.random() < 0.4 else levels
    runs = runs % random.integers(2, 5) if random.random() < 0.3 else runs
    wobble = _reverting(random, n, _between(random, 0.1, 10), _shocks(random, n))
    values = levels[runs] + _between(random, 0.01, 2) * np.exp(0.5 * noise)[runs] * wobble
    spikes = (random.random(n) < _between(random, 1e-3, 0.1)) * random.lognormal(1, 1, n)
    return values + spikes * random.integers(2)


def switch(random: Random, times: Floats) -> Floats:
    """On and off: by a timetable, by a thermostat, or in bursts while someone is about."""
    n, kind = len(times), random.random()
    if kind < 0.2:
        lengths = np.tile(
            [_between(random, 2, n / 20 + 3), _between(random, 2, n / 20 + 3)], n // 2
        )
        ends = np.cumsum(lengths * random.lognormal(0, _between(random, 0.02, 1.2), len(lengths)))
        return (np.searchsorted(ends, np.arange(n)) % 2).astype(np.float64)
    urge = _reverting(random, n, _between(random, 1, n / 10))
    urge += _between(random, 0.2, 2) * _reverting(random, n, _between(random, 0.3, 10))
    if kind < 0.8:
        urge += _between(random, 1, 12) * _activity(random, times)
    if random.random() < 0.25:  # nobody is there for a while, or the switch is left as it is
        away = _reverting(random, n, _between(random, n / 100, n / 5)) > random.uniform(0.3, 1.5)
        urge += away * random.choice([-20, -20, 20])
    return (urge > np.quantile(urge, 1 - _between(random, 0.02, 0.8))).astype(np.float64)


def door(random: Random, times: Floats) -> Floats:
    """On and off, and left as it is while nobody is about. Spells may have a heavy tail."""
    n, activity = len(times), _activity(random, times)
    means = _between(random, 1, n / 40 + 2) * np.exp([0.0, random.normal(0, 1.2)])
    clocks = [activity, random.choice([activity, _activity(random, times), np.ones(n)])]
    about = _reverting(random, n, _between(random, n / 200, n / 10)) > random.uniform(-3, 0)
    rare = _between(random, 0.005, 0.3)
    clocks = [np.cumsum(about * clock / (clock.mean() + 1e-9) + rare) for clock in clocks]
    spells = random.exponential(size=n) * random.lognormal(0, random.uniform(0, 1.5), n)
    flips, step = np.zeros(n), 0
    for number, spell in enumerate(spells):
        clock = clocks[number % 2]
        step = clock.searchsorted(clock[step] + spell * means[number % 2])
        if step >= n:
            break
        flips[step] += 1
    return (np.cumsum(flips) + random.integers(2)) % 2


def latch(random: Random, times: Floats) -> Floats:
    """On and off, and left either way after each use. Which way depends on the day and the hour."""
    n, activity = len(times), _activity(random, times)
    about = _reverting(random, n, _between(random, n / 200, n / 8)) > random.uniform(-2, 0)
    rate = about * activity / (activity.mean() + 1e-9) + _between(random, 0.003, 0.2)
    used = random.random(n) < rate * min(_between(random, 40, 1200) / n, 0.5)
    odds = random.choice([0, 1, 2.5]) * _reverting(random, n, _between(random, n / 100, n / 2))
    odds += random.normal(-0.5, 1.5) + random.choice([0, 0, 3, -3]) * _activity(random, times)
    left = (odds > random.logistic(size=n))[np.maximum.accumulate(used * np.arange(n))]
    return (left ^ (used & (random.random(n) < random.choice([0, 0.5])))) * 1.0


def appliance(random: Random, times: Floats) -> Floats:
    n, on = len(times), (switch, switch, door)[random.choice(3)](random, times)
    load = np.exp(np.clip(_between(random, 0.01, 0.5) * _wandering(random, times), -5, 5))
    idle = random.choice([0, _between(random, 0.002, 0.2)]) * _wandering(random, times)
    lag = _between(random, 1, 50) if random.random() < 0.3 else 0.0
    return (_reverting(random, n, lag, on * load) if lag else on * load) + idle


def meter(random: Random, times: Floats) -> Floats:
    """A counter, which may start again each day, or a store that drains and is refilled."""
    use = abs((demand, demand, appliance)[random.choice(3)](random, times))
    if random.random() < 0.2:
        use = random.gamma(_between(random, 0.02, 20), size=len(times))
    used, kind = np.cumsum(use), random.random()
    if kind < 0.2 and times[1] - times[0] < DAY:
        days = (times / DAY + random.choice([0, random.random()])).astype(int)
        return used - used[np.searchsorted(days, days)]
    if kind < 0.4:
        return -(used % (used[-1] / _between(random, 1.5, 40) + 1e-9))
    return used * random.choice([1, 1, -1])


def account(random: Random, times: Floats) -> Floats:
    """A balance with rare transfers of any size, and perhaps monthly ones."""
    n, pace = len(times), times[1] - times[0]
    busy = np.exp(random.choice([0, 1.5]) * _reverting(random, n, _between(random, 3, 100)))
    happens = random.random(n) < _between(random, 0.02, 0.5) * busy
    flows = happens * random.lognormal(0, random.uniform(0.5, 2.2), n)
    flows *= np.where(random.random(n) < random.choice([0.03, 0.2, 0.5]), 1, -1)
    if random.random() < 0.7 and HOUR <= pace <= DAY:
        income = abs(flows).mean() * MONTH / pace * _between(random, 0.5, 5)
        for share in (1.0, *-random.uniform(0.02, 0.35, random.integers(4))):
            later = times - random.uniform(0, 28) * DAY
            months = later.astype("datetime64[s]").astype("datetime64[M]").astype(float)
            flows += (np.diff(months, prepend=months[0]) > 0) * share * income
        kept = np.exp(-pace / MONTH / _between(random, 0.5, 10))
        return np.asarray(lfilter([1], [1, -kept], flows))
    return np.cumsum(flows)


KINDS: dict[Callable[[Random, Floats], Floats], float] = {
    sensor: 5.5,
    demand: 4,
    price: 2.5,
    trend: 2,
    regimes: 2,
    appliance: 2,
    meter: 2.5,
    account: 2,
    switch: 2,
    door: 2.5,
    latch: 1.5,
}


def _pick(random: Random, weights: dict[Option, float]) -> Option:
    shares = np.array(list(weights.values()), float)
    return list(weights)[random.choice(len(shares), p=shares / shares.sum())]


def _spoiled(random: Random, values: Floats) -> Floats:
    """With shifts of level, rounding and glitches, each at times."""
    n, size, steps = len(values), values.std() + 1e-9, np.arange(len(values))
    if random.random() < 0.12:
        values = values + (steps > random.integers(n)) * size * random.normal(0, 3)
    if random.random() < 0.12:
        leap = size * _between(random, 2, 300)
        for start in random.integers(n, size=random.integers(1, 8)):
            end = start + int(_between(random, 2, n / 5)) if random.random() < 0.4 else n
            values = values + (start <= steps) * (steps < end) * leap * random.normal()
    if random.random() < 0.35:
        step = size * _between(random, 0.01, 0.7)
        values = np.round(values / step)
        size /= step
    if random.random() < 0.08:
        glitch = size * _between(random, 5, 300) * random.choice([-1, 1])
        values = values + (random.random(n) < _between(random, 2e-4, 3e-3)) * glitch
    return values


def _heard(random: Random, times: Floats, values: Floats, on_off: bool) -> NDArray[np.bool_]:
    """Which steps are reported: all, some, changes alone, daytime alone, or between outages."""
    n, pace, kind = len(times), times[1] - times[0], random.random()
    heard = np.ones(n, bool)
    if kind < 0.25:
        heard = random.random(n) < random.uniform(0.15, 0.9)
    elif kind < 0.4 and not on_off:
        heard = np.diff(values, prepend=np.nan) != 0
    if pace <= HOUR and n * pace > 5 * DAY and random.random() < 0.15:
        heard &= (times / DAY - random.uniform(0.25, 0.4)) % 1 < random.uniform(0.3, 0.6)
    if random.random() < 0.08:
        heard &= 2 * _reverting(random, n, _between(random, 2, 200)) > random.logistic(size=n)
    if random.random() < 0.06:
        spells = (times // (DAY if n * pace > 8 * DAY else n * pace / 20)).astype(int)
        spells -= spells[0]
        heard &= (random.random(spells[-1] + 1) < random.uniform(0.15, 0.5))[spells]
    if random.random() < 0.15:
        heard &= _reverting(random, n, _between(random, n / 100, n / 5)) > random.uniform(-1.5, 0)
    return heard


def feed(random: Random) -> tuple[str, Floats, Floats]:
    """The name of its kind, and its times and values."""
    kind, pace = _pick(random, KINDS), _pick(random, PACES)
    pace = DAY if kind is account and random.random() < 0.4 else pace
    fewest, most = (100, 2500) if pace >= 6 * HOUR else (400, min(MOST_READINGS, 500 * DAY / pace))
    start = (random.uniform(1e4, 2e4) * DAY) // pace * pace
    times: Floats = start + pace * np.arange(int(_between(random, fewest, most)), dtype=np.float64)
    values = kind(random, times)
    on_off = kind in (switch, door, latch)
    values = values if on_off else _spoiled(random, values)
    heard = _heard(random, times, values, on_off)
    if kind is account and random.random() < 0.6:  # a ledger: it reports its transfers alone
        changes = abs(np.diff(values, prepend=values[0]))
        heard = changes > np.quantile(changes, random.uniform(0.5, 0.85))
    times = times + pace * random.choice([0, 0, 0.05, 0.9]) * random.random(len(times))
    return kind.__name__, times[heard], values[heard]
