"""Frames of other libraries and files, and times that come back as they went in."""

from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stalewise.api import InputError, Tracker, replay
from stalewise.connectors.parsing import Rules

STAMPS = pd.date_range("2026-03-28", periods=200, freq="h", tz="Europe/Berlin")
FRAME = pd.DataFrame(
    {
        "time": STAMPS,
        "feed": ["a", "b"] * 60 + ["a"] * 80,  # b falls silent
        "value": np.random.default_rng(0).normal(size=200).round(2),
    }
)
TABLE = pa.table(FRAME)


def from_duckdb():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set TimeZone = 'Europe/Berlin'")
    return connection.from_arrow(TABLE).select("time, feed, value::decimal(9, 2) as value")


LIBRARIES = {
    "polars": lambda: pl.from_arrow(TABLE),
    "lazy": lambda: pl.from_arrow(TABLE).lazy().filter(pl.col("value") < 99),
    "categories": lambda: pl.from_arrow(TABLE).cast({"feed": pl.Categorical, "value": pl.String}),
    "table": lambda: pa.concat_tables([TABLE[:7], TABLE[7:]]),
    "batch": lambda: TABLE.to_batches()[0],
    "reader": lambda: TABLE.to_reader(16),
    "duckdb": from_duckdb,
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_what_pandas_does(library):
    expected, found = replay(FRAME), replay(LIBRARIES[library]())
    assert len(expected.alerts)
    for name in ("forecasts", "scores", "alerts"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    pd.testing.assert_frame_equal(Tracker().update_many(LIBRARIES[library]()), expected.forecasts)


def test_a_wide_polars_frame_with_nulls_flags_and_structs():
    frame = pl.DataFrame(
        {
            "day": [date(2026, 1, 1), date(2026, 1, 2), None],
            "door": [True, None, False],
            "air": [{"temp": 20.5}, {"temp": 21.5}, {"temp": 22.5}],
            "cash": [Decimal("1.25"), Decimal("2.50"), None],
            "faults": [["x"], [], None],
        }
    )
    result = replay(frame)
    assert result.counts == {"accepted": 5, "bad_time": 3, "missing": 1}
    assert result.forecasts["value"].tolist() == [1, 20.5, 1.25, 21.5, 2.5]
    assert result.forecasts["time"].iloc[-1] == date(2026, 1, 2)


SECONDS = STAMPS.as_unit("s").asi8
TIMES = {
    "zoned": STAMPS,
    "naive": STAMPS.tz_convert(None),
    "whole seconds": STAMPS.as_unit("s"),
    "nanoseconds": (STAMPS + pd.Timedelta(microseconds=123_457)).as_unit("ns"),
    "elapsed": STAMPS - STAMPS[0],
    "epoch": SECONDS,
    "fractional epoch": SECONDS + 0.1234,
    "epoch in ms": SECONDS * 1000 + 1,
    "epoch in ns": SECONDS * 10**9 + 7000,
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_come_back_as_they_went_in(kind):
    frame = FRAME.assign(time=TIMES[kind])
    result = replay(frame.sample(frac=1, random_state=0), every="1d", horizon="1d")
    pd.testing.assert_series_equal(result.forecasts["time"], frame["time"], check_exact=True)
    for others in (result.alerts, result.beliefs, result.outlooks):
        assert frame["time"].iloc[0] <= others["time"].min() <= frame["time"].iloc[-1]


def test_local_times_come_back_local():
    frame = FRAME.assign(time=STAMPS.tz_localize(None))
    result = replay(frame, rules=Rules(zone="Europe/Berlin"))
    assert result.tracker.last_time("a") == STAMPS[-1].timestamp()
    pd.testing.assert_series_equal(result.forecasts["time"], frame["time"])


def test_times_in_text_and_in_files_become_timestamps(tmp_path):
    FRAME[:100].to_csv(tmp_path / "1.csv", index=False)
    FRAME[100:].to_parquet(tmp_path / "2.parquet", index=False)
    expected = replay(FRAME.assign(time=STAMPS.tz_convert("UTC"))).forecasts
    text = FRAME.astype({"time": str})
    for given in (text, tmp_path, f"{tmp_path}/*", sorted(tmp_path.iterdir())):
        pd.testing.assert_frame_equal(replay(given).forecasts, expected)


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"time": [0]}, "A dict is no frame"),
        ([1.0, 2.0], "A list is no frame"),
        (pl.Series([1.0]), "cannot be read as a table"),
        ("absent.csv", "absent.csv: No such file"),
    ],
)
def test_what_is_no_table_is_refused(given, problem):
    with pytest.raises(InputError, match=problem):
        replay(given)


def test_an_error_in_a_file_names_the_argument_that_settles_it(tmp_path):
    (tmp_path / "a.csv").write_text("time,value\n03/04/2026,1\n")
    with pytest.raises(InputError, match=r"line 2.*Rules\(day_first=True\)"):
        replay(tmp_path)


def test_settings_may_be_a_services_file(tmp_path):
    (path := tmp_path / "stalewise.toml").write_text("feeds.a.below = 100")
    assert replay(FRAME, settings=path).advise().decisions["below"].to_dict() == {"a": 100}
    [alert] = Tracker(str(path)).update("a", 5, 0).alerts
    assert alert.alert.label == "threshold"


def test_an_empty_frame_gives_empty_results():
    assert replay(pl.from_arrow(TABLE).head(0)).forecasts.empty
