"""A simulated home and wallet fleet. Each feed is an endless generator of (time, value).

Some things are wrong with it. A wallet is no longer topped up, a role only hears ON, the garden's
thermometer is silent, and the greenhouse's is about to turn to Fahrenheit. In a group of
thermometers, one has drifted and one is silent.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from ..pipeline.readings import Batch
from ..pipeline.settings import FeedSettings, GroupSettings, RoleInput, RoleSettings, Settings

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
FORTNIGHT = 14 * DAY
TURNS_AFTER = 30.0  # seconds from the start until a thermometer turns to Fahrenheit

Series = Iterator[tuple[float, float]]


def _daylight(time: float) -> float:
    """From -1 at 02:00 UTC to +1 at 14:00."""
    return math.cos(2 * math.pi * (time % DAY - 14 * HOUR) / DAY)


def _reports(random: Random, time: float, pace: float) -> Iterator[tuple[float, float]]:
    """Times and gaps of a radio that keeps a loose pace and now and then drops out."""
    while True:
        gap = pace * (random.uniform(5, 12) if random.random() < 0.03 else random.uniform(0.3, 1.3))
        time += gap
        yield time, gap


def _visits(random: Random, time: float, pace: float) -> Iterator[tuple[float, float]]:
    """Times and gaps of something that people do, mostly by day."""
    last = time
    while True:
        time += random.expovariate(2 / pace)
        if random.random() < 0.5 + 0.47 * _daylight(time):
            yield time, time - last
            last = time


def _climate(
    random: Random,
    start: float,
    *,
    level: float,
    swing: float,
    step: float,
    pace: float,
    unrest: float = 0.4,
) -> Series:
    """A daily cycle and slow weather, seen through a noisy sensor that rounds."""
    weather = 0.0
    for time, gap in _reports(random, start, pace):
        kept = math.exp(-gap / (8 * HOUR))
        weather = kept * weather + random.gauss(0, unrest * abs(swing) * math.sqrt(1 - kept**2))
        seen = level + swing * _daylight(time) + weather + random.gauss(0, step / 2)
        yield time, round(step * round(seen / step), 6)


def _detector(random: Random, time: float, *, pace: float, stay: float) -> Series:
    while True:
        time, _ = next(_visits(random, time, pace))
        yield time, 1.0
        time += stay * random.lognormvariate(0, 0.7)
        yield time, 0.0


def _meter(random: Random, start: float, *, per_day: float, pace: float) -> Series:
    total = random.uniform(1000, 9000)
    for time, gap in _reports(random, start, pace):
        total += per_day * gap / DAY * (1 + 0.6 * _daylight(time)) * random.gammavariate(4, 0.25)
        yield time, round(total, 2)


def _wallet(random: Random, start: float, *, full: float, spend: float, pace: float) -> Series:
    """Skewed payments, and a top-up when the balance runs low."""
    balance = full * random.uniform(0.5, 1)
    for time, _ in _visits(random, start, pace):
        if balance < 0.15 * full:
            balance += full
        else:
            balance -= min(balance, spend * random.lognormvariate(0, 0.9))
        yield time, round(balance, 2)


def _appliance(random: Random, start: float, *, modes: tuple[float, ...], stay: float) -> Series:
    """A power draw that rests in one mode, and then jumps to another."""
    mode = modes[0]
    for time, gap in _reports(random, start, 3 * MINUTE):
        if random.random() > math.exp(-gap / stay):
            mode = random.choice([other for other in modes if other != mode])
        yield time, round(mode * random.gauss(1, 0.03), 2)


def _price(random: Random, time: float) -> Series:
    price = 2400.0
    while True:
        gap = random.expovariate(1 / 2)
        time, price = time + gap, price * math.exp(random.gauss(0, 1e-4 * math.sqrt(gap)))
        yield time, round(price, 2)


def _only_on(random: Random, start: float) -> Series:
    """A detector that reports motion, and never its end."""
    return ((time, 1.0) for time, _ in _visits(random, start, 50 * MINUTE))


def _turning_to_fahrenheit(random: Random, start: float) -> Series:
    """It restarts with the wrong unit soon after the history's end, and reports at once."""
    turn, turned = start + FORTNIGHT + TURNS_AFTER, False
    for time, value in _climate(random, start, level=17, swing=4, step=0.1, pace=10 * MINUTE):
        if time < turn:
            yield time, value
        else:
            yield time if turned else turn, round(1.8 * value + 32, 1)
            turned = True


def _garden(random: Random, start: float) -> Series:
    """Its battery is flat for the history's last 30 hours, and for a day more."""
    end = start + FORTNIGHT
    weather = _climate(random, start, level=11, swing=5, step=0.1, pace=20 * MINUTE, unrest=0.15)
    return (each for each in weather if not end - 30 * HOUR < each[0] < end + DAY)


def _draining(random: Random, start: float) -> Series:
    """Its top-ups fail in the history's last days, and it ends about a day from its limit."""
    end, full, usual = start + FORTNIGHT, 200.0, 36.0 / DAY
    due = end - (full - _RELAYER_LIMIT) / usual + DAY  # the last top-up
    between, balance = 2 * DAY, full
    for time, gap in _reports(random, start, 30 * MINUTE):
        balance -= min(usual * gap * random.gammavariate(1.5, 1 / 1.5), balance)
        if not due + DAY < time < end + 2 * DAY and (time - due) % between < gap:
            balance = full
        yield time, round(balance, 2)


def _kitchen(random: Random, start: float, *, sensor: str) -> Series:
    """Two feeds that follow the same visits: a detector, and a mat polled as the truth."""
    visits = _detector(random, start, pace=90 * MINUTE, stay=25 * MINUTE)
    if sensor == "motion":
        yield from visits
    present, (change, coming) = 0.0, next(visits)
    for time, _ in _reports(Random(start), start, 10 * MINUTE):
        while change <= time:
            present, (change, coming) = coming, next(visits)
        yield time, present


def _upstairs(
    random: Random, start: float, *, level: float, drift: float = 0.0, silent: float = 0.0
) -> Series:
    """Rooms that share their weather. `drift` is per day, over the history's last three."""
    waves = [(2 * HOUR * 1.45**wave, random.uniform(0, math.tau)) for wave in range(12)]
    own, end = Random(f"{random.random()} {level}"), start + FORTNIGHT
    for time, value in _climate(own, start, level=level, swing=0.15, step=0.02, pace=10 * MINUTE):
        for period, phase in waves:
            value += (
                0.4 * min(period / DAY, 1) * math.sin(math.tau * (time - start) / period + phase)
            )
        value += drift * min(max((time - end) / DAY + 3, 0), 3)
        if not end - silent < time < end + 10 * silent:
            yield time, round(value, 1)


_RELAYER_LIMIT = 20.0
_FEEDS: dict[str, Callable[[Random, float], Series]] = {
    "kitchen/temperature": partial(_climate, level=21.5, swing=1.5, step=0.1, pace=5 * MINUTE),
    "bedroom/temperature": partial(_climate, level=19, swing=1, step=0.5, pace=15 * MINUTE),
    "garden/temperature": _garden,
    "cellar/humidity": partial(_climate, level=64, swing=-2, step=1, pace=30 * MINUTE),
    "office/co2": partial(_climate, level=750, swing=150, step=10, pace=4 * MINUTE),
    "hall/motion": partial(_detector, pace=25 * MINUTE, stay=2 * MINUTE),
    "kitchen/motion": partial(_kitchen, sensor="motion"),
    "kitchen/mat": partial(_kitchen, sensor="mat"),
    "study/motion": _only_on,
    "greenhouse/temperature": _turning_to_fahrenheit,
    "front/door": partial(_detector, pace=3 * HOUR, stay=15),
    "meter/electricity": partial(_meter, per_day=9, pace=10 * MINUTE),
    "fridge/power": partial(_appliance, modes=(2, 95), stay=40 * MINUTE),
    "heat-pump/power": partial(_appliance, modes=(15, 600, 1400), stay=3 * HOUR),
    "wallet/household": partial(_wallet, full=1500, spend=18, pace=4 * HOUR),
    "wallet/relayer": _draining,
    "wallet/treasury": partial(_wallet, full=250_000, spend=2500, pace=9 * HOUR),
    "market/price": _price,
    "upstairs/bathroom": partial(_upstairs, level=22),
    "upstairs/landing": partial(_upstairs, level=19.5),
    "upstairs/guest-room": partial(_upstairs, level=18),
    "upstairs/nursery": partial(_upstairs, level=20.5, silent=9 * HOUR),
    "upstairs/attic": partial(_upstairs, level=17, drift=0.8),
}
# A fortnight of the one fast feed would drown the others in the scores.
_HISTORY = dict.fromkeys(_FEEDS, FORTNIGHT) | {"market/price": HOUR}

_SAME_CHANCES = {"kitchen/mat": "kitchen/motion"}
_SAME_CHANCES |= {name: "upstairs" for name in _FEEDS if name.startswith("upstairs/")}

SETTINGS = Settings(
    feeds={
        "meter/*": FeedSettings(counter=True),
        "wallet/relayer": FeedSettings(below=_RELAYER_LIMIT, within=2 * DAY),
    },
    roles={
        "kitchen/occupied": RoleSettings(
            feeds={"kitchen/motion": RoleInput()}, reference="kitchen/mat"
        ),
        "study/occupied": RoleSettings(feeds={"study/motion": RoleInput()}, kind="unitary"),
    },
    groups={"upstairs": GroupSettings(feeds=("upstairs/*",))},
)


class Simulator:
    """The same seed and `now` give the same readings, however they are asked for."""

    def __init__(self, now: float, seed: int = 0) -> None:
        self.names = list(_FEEDS)

        def readings(feed: int, name: str) -> Iterator[tuple[float, int, float]]:
            random = Random(f"{seed} {_SAME_CHANCES.get(name, name)}")
            series = _FEEDS[name](random, now - _HISTORY[name])
            return ((time, feed, value) for time, value in series)

        self._readings = heapq.merge(*(readings(*feed) for feed in enumerate(self.names)))
        self._next = next(self._readings)

    def until(self, time: float) -> Batch:
        """The readings up to this time that were not given yet. The first call has the history."""
        due = []
        while self._next[0] <= time:
            due.append(self._next)
            self._next = next(self._readings)
        times, feeds, values = zip(*due, strict=True) if due else ((), (), ())
        return Batch.of(self.names, feeds, times, values)
