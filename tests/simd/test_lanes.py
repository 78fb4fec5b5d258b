"""Lanes and records against numpy. One kernel works everything out, since each costs a compile."""

from typing import Annotated

import numpy as np
import pytest
from numba import njit

from stalewise.simd import exponentials, lanes, lookup
from stalewise.simd.lanes import Lanes
from stalewise.simd.records import Record, Small, cell, reader, set_cell

Row = Annotated[Lanes, 16]


class Given(Record):
    tag: Small  # leaves what follows unaligned
    a: Row
    b: Row
    xs: Row
    ys: Row
    places: Annotated[Lanes, 16, np.uint8]
    marks: Annotated[Lanes, 64, np.uint8]
    table: Annotated[Lanes, 64]
    counts: Annotated[Lanes, 48, np.uint16]
    wide: Annotated[Lanes, 48, np.float64]


EXPECTED = {
    "arithmetic": lambda g: -g.a * 2 + abs(g.b) / (1.5 - g.a * g.a) - np.sqrt(abs(g.a)),
    "rounded": lambda g: np.rint(g.a) + 100 * np.floor(g.b),
    "chosen": lambda g: np.where((g.a > g.b) & (g.a <= 3) | (g.b == g.a), g.a, 7),
    "clipped": lambda g: np.clip(g.a, -1, abs(g.b)),
    "exp": lambda g: np.exp(5 * g.a),
    "log": lambda g: np.log(g.a**8),
    "shifted": lambda g: np.r_[9, g.a[:-1]] + np.r_[g.b[1:], 5],
    "swapped": lambda g: np.roll(g.a, 4),
    "summed": lambda g: np.cumsum(g.a),
    "taken": lambda g: g.table[g.places] + g.marks[g.places] + g.table[1::4],
    "bytes": lambda g: (
        (np.where(g.marks > 99, g.marks + 200, np.minimum(3 - g.marks, 77)) & 254)[::4] / 2
    ),
    "totals": lambda g: np.tile([g.a.sum(), g.b.sum(), g.xs.sum(), g.ys.sum()], 4),
    "first": lambda g: np.full(16, np.argmax([*(g.marks > 250), True])),
    "cells": lambda g: np.where(np.arange(16) == g.tag, g.counts[40], g.a),
    "interpolated": lambda g: np.interp(g.a, g.xs, g.ys),
    "reduced": lambda g: np.tile([g.wide.sum(), g.a.max(), g.b.min(), (g.a > 0).sum()], 4),
}
Found = type("Found", (Record,), {"__annotations__": dict.fromkeys(EXPECTED, Row)})
given_at, found_at = reader(Given), reader(Found)


@njit
def work_out(inputs, outputs, row):
    g, found = given_at(inputs, row), found_at(outputs, row)
    a, b = g.a, g.b
    found.arithmetic = -a * 2 + abs(b) / (1.5 - a * a) - lanes.sqrt(abs(a))
    found.rounded = lanes.rint(a) + 100 * lanes.floor(b)
    found.chosen = lanes.where((a > b) & (a <= 3) | (b == a), a, 7.0)
    found.clipped = lanes.clip(a, -1.0, abs(b))
    found.exp = exponentials.exp(5 * a)
    found.log = exponentials.log(a * a * a * a * a * a * a * a)
    found.shifted = lanes.push_front(a, 9.0) + lanes.push_back(b, 5.0)
    found.swapped = lanes.pack((lanes.part(a, 12, 16), lanes.part(a, 0, 12)))
    found.summed = lanes.cumulative(a)
    marks, anywhere = g.marks, g.places * 1.0
    found.taken = lookup.take(g.table, g.places) + lookup.take(marks, anywhere)
    found.taken += lanes.every(g.table, 1, 4)
    wrapped = lanes.where(marks > 99, marks + 200, lanes.minimum(3 - marks, 77))
    found.bytes = lanes.every(wrapped & 254, 0, 4) / 2.0
    sums = lanes.totals((a, b, g.xs, g.ys))
    found.totals = lanes.pack((sums, sums, sums, sums))
    found.cells = a
    set_cell(found, "cells", g.tag, cell(g, "counts", 40))
    found.first = a * 0.0 + lanes.first(marks > 250)
    found.interpolated = lookup.interpolate(a, g.xs, g.ys)
    four = lanes.pack(
        (lanes.total(g.wide), lanes.largest(a), lanes.smallest(b), lanes.count(a > 0))
    )
    found.reduced = lanes.pack((four, four, four, four))


@pytest.fixture(scope="module")
def cases():
    random = np.random.default_rng(0)
    given, found = np.zeros(50, Given.dtype).view(np.recarray), np.zeros(50, Found.dtype)
    given.a, given.b = random.uniform(-10, 10, (2, 50, 16))
    given.a[:, :3] = given.b[:, :3] = 0.5, 1.5, -2.5
    given.xs, given.ys = np.sort(random.normal(0, 3, (2, 50, 16)))
    given.places, given.wide = random.integers(64, size=(50, 16)), random.normal(size=(50, 48))
    given.marks, given.table = random.integers(256, size=(50, 64)), random.normal(size=(50, 64))
    given.tag, given.counts = random.integers(16, size=50), random.integers(65536, size=(50, 48))
    tables = [np.frombuffer(each, np.uint8).reshape(50, -1) for each in (given, found)]
    for row in range(50):
        work_out(*tables, row)
    return given, found


@pytest.mark.parametrize("name", EXPECTED)
def test_lanes_mean_what_numpy_means(cases, name):
    given, found = cases
    expected = [EXPECTED[name](case) for case in given]
    np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=0 if name == "exp" else 2e-5)


@pytest.mark.parametrize("features", [[], ["+avx2"], ["+avx2", "+avx512f"]], ids=str)
def test_a_lookup_is_right_in_the_form_for_each_processor(cases, features, monkeypatch):
    monkeypatch.setattr(lookup, "_processor_features", lambda _: features)

    @njit
    def look_up(inputs, outputs):
        for row in range(len(inputs)):
            g, found = given_at(inputs, row), found_at(outputs, row)
            found.taken = lookup.take(g.table, g.places) + lookup.take(g.marks, g.places)
            found.taken += lookup.last_at_most(g.xs, g.a)

    given, found = cases[0], np.zeros(50, Found.dtype)
    look_up(*(np.frombuffer(each, np.uint8).reshape(50, -1) for each in (given, found)))
    expected = [
        g.table[g.places] + g.marks[g.places] + np.searchsorted(g.xs[1:], g.a, "right")
        for g in given
    ]
    np.testing.assert_allclose(found["taken"], expected, atol=1e-4)
