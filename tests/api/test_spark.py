"""Spark gives exactly what one machine gives. The cluster has two executors, on loopback."""

import json
import os
import signal
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.spark import local_cluster
from stalewise import api
from stalewise.api import FeedSettings, InputError, RoleInput, RoleSettings, Settings, spark
from stalewise.api.spark.buckets import Buckets
from stalewise.api.spark.packets import Kind, Packet, packed
from stalewise.api.spark.playing import Player
from stalewise.connectors.parsing import Rules
from stalewise.pipeline.order.strays import Period
from stalewise.pipeline.readings import Batch, PackedNames
from stalewise.pipeline.settings import GroupSettings

pytestmark = pytest.mark.slow

START, HOUR, DAY = 1_700_006_400, 3600, 86400
SETTINGS = Settings(
    feeds={"never/heard": FeedSettings(), "room/0": FeedSettings(above=21.0)},
    roles={
        "occupied": RoleSettings(feeds={"motion/0": RoleInput(), "room/1": RoleInput(above=20.0)}),
        "busy": RoleSettings(feeds={"motion/0": RoleInput(), "motion/1": RoleInput()}),
    },
    groups={"rooms": GroupSettings(feeds="room/*")},
)
TOML = """
[feeds."room/0"]
above = 21.0
[groups.rooms]
feeds = "room/*"
"""


@pytest.fixture(scope="module")
def session(program, tmp_path_factory):
    program("java")
    with local_cluster(tmp_path_factory.mktemp("spark")) as started:
        started.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
        yield started


@pytest.fixture(scope="module")
def readings():
    """Three shuffled days, with a gateway's outage, ties, duplicates, nulls and stray dates."""
    random, parts = np.random.default_rng(0), []

    def add(feed, times, values):
        parts.append(pd.DataFrame({"time": START + times, "feed": feed, "value": values}))

    grid = np.arange(0, 3 * DAY, 300.0)
    weather = 20 + np.cumsum(random.normal(0, 0.1, len(grid)))
    for number in range(5):
        add(f"room/{number}", grid, (weather + random.normal(0, 0.02, len(grid))).round(2))
    for number in range(2):
        add(f"motion/{number}", grid[::2], random.random(len(grid[::2])).round())
    for number in range(12):
        times = grid + 20 * number + 0.123
        times = times[((times < DAY) | (times > DAY + 9 * HOUR)) & (times < 2.5 * DAY)]
        for field in ("temperature", "voltage"):
            add(f"hub/n{number}/{field}", times, random.normal(9, 1, len(times)))
    add("wallet", grid[::20].repeat(3), 900 - np.arange(len(grid[::20]) * 3.0))
    add("wallet", np.array([-START + 5.0, 40_000 * DAY, np.nan]), 1.0)
    add(None, grid[:3], 1.0)
    add("room/2", grid[:9] + 1, [np.nan, np.inf, 1e200] * 3)
    whole = pd.concat([*parts, parts[0][:50]]).sample(frac=1, random_state=0, ignore_index=True)
    stamps = pd.to_datetime((whole["time"] * 1000).round(), unit="ms", utc=True)
    return whole.assign(time=stamps.dt.as_unit("us"))


def on_spark(session, frame, pieces=5):
    """In this order, over several partitions."""
    table = pa.Table.from_pandas(frame, preserve_index=False).append_column(
        "row", pa.array(range(len(frame)), pa.int64())
    )
    rows = session.createDataFrame(table)
    return rows.repartitionByRange(pieces, "row").sortWithinPartitions("row").drop("row")


def assert_equal(found, expected):
    assert found.counts == expected.counts
    for name in ("forecasts", "scores", "alerts"):
        ours, theirs = getattr(found, name).toArrow().to_pandas(), getattr(expected, name)
        theirs = theirs.reset_index(drop=name != "scores").astype({"feed": str})
        ours, theirs = (it.sort_values(list(it), ignore_index=True) for it in (ours, theirs))
        if isinstance(theirs.dtypes.iloc[0], pd.DatetimeTZDtype):
            ours["time"] = ours["time"].dt.tz_convert(theirs["time"].dt.tz)
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


@pytest.fixture(scope="module")
def expected(readings):
    result = api.replay(readings, settings=SETTINGS)
    assert {"stale", "starved", "threshold"} <= set(result.alerts["alert"])
    assert result.alerts["cause_message"].str.startswith("24 feeds of 12 devices").any()
    assert {"duplicate", "missing", "bad_time", "bad_feed", "future"} <= result.counts.keys()
    return result


def test_shuffled_readings_give_one_machine_s_results_from_one_run(session, readings, expected):
    rows = session.sparkContext.accumulator(0)

    def counting(batches):
        for batch in batches:
            rows.add(batch.num_rows)
            yield batch

    frame = on_spark(session, readings)
    result = spark.replay(frame.mapInArrow(counting, frame.schema), settings=SETTINGS, buckets=7)
    before = rows.value
    assert_equal(result, expected)
    assert rows.value == before
    for each in (result.forecasts, result.scores, result.alerts):
        assert "InMemoryTableScan" in each._jdf.queryExecution().executedPlan().toString()


def executors(process):
    """The executors among the descendants of a process."""
    for listed in Path(f"/proc/{process}/task").glob("*/children"):
        for child in map(int, listed.read_text().split() if listed.exists() else ()):
            if b"CoarseGrainedExecutorBackend" in Path(f"/proc/{child}/cmdline").read_bytes():
                yield child


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the executors in /proc")
def test_killing_executors_changes_nothing(session, readings, expected):
    context, buckets = session.sparkContext, 23
    tracker, driver = context.statusTracker(), context._gateway.proc.pid

    def engines_are_running():
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return any(it.numTasks == buckets and 2 < it.numCompletedTasks < 18 for it in stages)

    with ThreadPoolExecutor(1) as pool:
        frame = on_spark(session, readings)
        running = pool.submit(spark.replay, frame, settings=SETTINGS, buckets=buckets)
        while not engines_are_running():
            assert not running.done(), running.result()
            time.sleep(0.02)
        first, second = executors(driver)
        os.kill(first, signal.SIGKILL)
        result = running.result()
    os.kill(second, signal.SIGKILL)  # and with it, results that were stored
    assert_equal(result, expected)


def test_a_service_starts_from_the_state_as_from_one_machine_s(
    session, readings, stalewise, start, tmp_path
):
    config, history = tmp_path / "stalewise.toml", tmp_path / "history.parquet"
    config.write_text(TOML)
    readings.to_parquet(history, index=False)
    frame = session.read.parquet(str(history))
    spark.replay(frame, settings=config, state=tmp_path / "spark")
    stalewise("replay", history, "--config", config, "--state", tmp_path / "alone")
    with pytest.raises(InputError, match="already holds feeds"):
        spark.replay(frame, state=tmp_path / "alone")

    later = tmp_path / "later.csv"
    rows = (f"{START + 3 * DAY + 600 * n},room/{n % 5},{20 + n / 10}" for n in range(50))
    later.write_text("\n".join(["time,feed,value", *rows]))
    ours, theirs = (
        json.loads(stalewise("replay", later, "--config", config, "--state", it, "--json").stdout)
        for it in (tmp_path / "spark", tmp_path / "alone")
    )
    assert ours["readings"] == theirs["readings"]
    assert ours["feeds"] == theirs["feeds"]
    service = start("run", config, "--state", tmp_path / "spark")
    assert service.feed("wallet")["readings"] == theirs["feeds"]["wallet"]["readings"] > 100
    service.stop()


def test_text_in_local_time_with_units_is_read_as_on_one_machine(session):
    """Partitions end inside the hour that came twice, and begin with different units."""
    moments = pd.date_range("2025-10-25 22:00", periods=36, freq="10min", tz="UTC")
    frame = pd.DataFrame(
        {
            "when": moments.tz_convert("Europe/Berlin").strftime("%d.%m.%Y %H:%M"),
            "power [a.b]": [f"{n + 1}00 W" if n < 9 else f"{n},5 kW" for n in range(36)],
            "door": ["open", "closed", "unavailable"] * 12,
            "comment": "none so far",
        }
    )
    rules = Rules(zone="Europe/Berlin")
    expected = api.replay(frame, rules=rules)
    assert expected.forecasts["time"].nunique() == 36
    assert_equal(spark.replay(on_spark(session, frame, 6), rules=rules, buckets=2), expected)


def test_ties_are_reversed_in_a_frame_that_is_newest_first(session):
    times = (START + 60 * np.arange(30).repeat(2)[::-1]) * 1000
    frame = pd.DataFrame({"t": times, "w": "wallet", "balance": np.arange(60.0), "other": 1})
    named = {"time": "t", "feed": "w", "value": "balance"}
    result = spark.replay(on_spark(session, frame, 3), buckets=1, **named)
    assert_equal(result, api.replay(frame, **named))


def test_an_executor_s_memory_does_not_grow_with_the_length_of_a_feed():
    def peak(lots):
        buckets, rows, held = Buckets(Settings(), 1), 1 << 18, []

        def measure():
            held.append(pa.total_allocated_bytes() + tracemalloc.get_traced_memory()[0])

        def blocks():
            for lot in range(lots):
                times = np.arange(rows) * lots + lot
                batch = Batch.of(PackedNames(pa.array(["a"])), [0] * rows, times, np.sin(times))
                for _, block in buckets.blocks(batch):
                    yield Packet(Kind.READINGS, packed(block)).row()
                measure()

        tracemalloc.start()
        for _ in Player(buckets, Period(0, rows * lots), False, False).on_executor(blocks()):
            measure()
        tracemalloc.stop()
        return max(held)

    peak(1)  # loads the kernels
    short, long = peak(3), peak(12)
    assert long - short < 8 * 9 * (1 << 18)  # less than one number for each further reading


def test_an_empty_frame_gives_empty_results(session):
    result = spark.replay(session.createDataFrame([], "time timestamp, feed string, value double"))
    assert result.counts == {"accepted": 0}
    assert result.forecasts.count() == result.scores.count() == result.alerts.count() == 0


def test_bad_input_is_an_input_error_on_the_driver(session):
    frame = session.range(6000, numPartitions=1).selectExpr(
        "id as time", "concat('f', id % 3) as feed", "if(id = 4000, '5 kg', '5 W') as value"
    )
    with pytest.raises(InputError, match="changes its unit from W to kg"):
        spark.replay(frame)
    with pytest.raises(InputError, match='No column is named "at"'):
        spark.replay(frame, time="at")
    with pytest.raises(InputError, match="Pass more buckets"):
        spark.replay(frame.where("time < 9"), settings=Settings(max_feeds=2), buckets=1)
    with pytest.raises(InputError, match=r"spark\.replay"):
        api.replay(frame)
