import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stalewise.connectors.parsing import Rules
from stalewise.connectors.parsing.frames import frame_batch
from stalewise.pipeline.readings import InputError, Outcome

DAY = 1767571200  # 2026-01-05
STAMPS = pd.to_datetime([DAY, DAY + 60], unit="s")


def rows(frame, **named):
    batch, positions, _ = frame_batch(frame, **named)
    usable = batch.outcomes == Outcome.ACCEPTED
    columns = batch.times, batch.feeds, batch.values, positions
    return [
        (time, batch.names[feed], value, position)
        for time, feed, value, position in zip(*(c[usable].tolist() for c in columns), strict=True)
    ]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_times_of_any_unit_and_zone_as_column_or_index(unit, zone):
    stamps = STAMPS.as_unit(unit)
    stamps = stamps.tz_localize("UTC").tz_convert(zone) if zone else stamps
    expected = [(DAY, "x", 1, 0), (DAY + 60, "x", 2, 1)]
    assert rows(pd.DataFrame({"when": stamps, "x": [1, 2]})) == expected
    assert rows(pd.Series([1, 2], stamps, name="x")) == expected


@pytest.mark.parametrize("kind", [object, "str", "category"])
def test_a_long_frame_is_sorted_and_tells_where_each_row_was(kind):
    feeds = pd.Series(["007", "NA", "007", None], dtype=kind)
    frame = pd.DataFrame({"time": [10, 30, 20, 40], "feed": feeds, "value": [1.5, "on", 2, 3]})
    expected = [(10, "007", 1.5, 0), (20, "007", 2, 2), (30, "NA", 1, 1)]
    assert rows(frame.set_axis([9, 8, 7, 6])) == expected
    assert rows(frame.set_index(["feed", "time"])) == expected


def test_a_wide_frame_with_gaps_booleans_and_text():
    columns = {"t": [1.125, np.nan], "door": [True, False], "n": pd.array([None, 3]), "s": "eco"}
    frame = pd.DataFrame(columns, STAMPS)
    assert rows(frame) == [
        (DAY, "t", 1.125, 0),
        (DAY, "door", 1, 0),
        (DAY + 60, "door", 0, 1),
        (DAY + 60, "n", 3, 1),
    ]
    assert frame_batch(frame)[0].worded.tolist() == [False, True, False] * 2


def test_ties_are_reversed_in_a_newest_first_frame():
    frame = pd.DataFrame({"a": [2, 1, 1], "b": "x", "c": [3, 2, 1]})
    assert [row[2] for row in rows(frame, time="a", feed="b", value="c")] == [1, 2, 3]


def test_a_doubt_names_the_row_and_the_argument():
    frame = pd.DataFrame({"date": ["01/01/2026", "03/04/2026"], "x": 1})
    with pytest.raises(InputError, match=r"row 1: .*Rules\(day_first=True\)"):
        frame_batch(frame)
    assert rows(frame, rules=Rules(day_first=True))[1][0] == pd.Timestamp("2026-04-03").timestamp()


def test_the_frame_is_left_as_it_was():
    frame = pd.DataFrame({"time": STAMPS, "value": [np.inf, 1.0]})
    before = frame.copy()
    assert len(rows(frame, rules=Rules(zone="Europe/Berlin", scale=2))) == 1
    pd.testing.assert_frame_equal(frame, before)


KINDS = [st.floats(), st.integers(), st.text(max_size=5), st.booleans(), st.datetimes(), st.dates()]
KINDS += [
    st.timedeltas().filter(lambda gap: abs(gap.days) < 10**5),
    st.complex_numbers(),
    st.binary(),
]
columns = st.sampled_from([*KINDS, st.one_of(KINDS)]).flatmap(
    lambda kind: st.lists(st.none() | kind, min_size=3, max_size=3)
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(columns, columns, columns)
@pytest.mark.slow
def test_arbitrary_columns_give_finite_readings_or_a_clear_error(time, feed, value):
    try:
        batch, positions, _ = frame_batch(
            pd.DataFrame({"time": time, "feed": feed, "value": value})
        )
    except InputError as error:
        assert str(error).startswith("The frame")
        return
    usable = batch[batch.outcomes == Outcome.ACCEPTED]
    assert sorted(positions) == [0, 1, 2]
    assert np.isfinite([usable.times, usable.values]).all()


def test_a_long_id_among_names_keeps_its_digits():
    frame = pd.DataFrame({"time": [0, 1], "feed": ["hall", 12345678901.0], "value": [1, 2]})
    assert frame_batch(frame)[0].names == ["hall", "12345678901"]
