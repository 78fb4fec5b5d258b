"""Folders named `column=value`, as Hive, Spark and Arrow write them."""

import pyarrow as pa
import pyarrow.dataset
import pytest

DAY = 1771286400  # 2026-02-17


@pytest.fixture
def write(tmp_path):
    def run(by, form="parquet", **columns):
        pyarrow.dataset.write_dataset(
            pa.table(columns), tmp_path, format=form, partitioning=by, partitioning_flavor="hive"
        )
        return tmp_path

    return run


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize("name", ["wallet", "floor"])
def test_each_partition_is_a_feed(load, write, form, name):
    folder = write([name], form, time=[0, 1, 2], balance=[5, 7, 6], **{name: ["a b/c", "7", "7"]})
    expected = [(0, "a b/c", 5), (1, "7", 7), (2, "7", 6)]
    assert load(folder).rows == load(*folder.glob("*/*")).rows == expected


def test_partitions_by_time_do_not_split_a_feed(load, write):
    folder = write(
        ["site", "year", "date"],
        site=["north"] * 2,
        year=[2026] * 2,
        date=["2026-02-17", "2026-02-18"],
        seen_at=[DAY + 60, DAY + 86_460],
        sensor=["tank"] * 2,
        value=[1, 2],
    )
    assert load(folder).rows == [(DAY + 60, "north/tank", 1), (DAY + 86_460, "north/tank", 2)]


def test_a_partition_may_hold_the_only_date(load, write):
    folder = write(["date"], date=["2026-02-17", "2026-02-18"], level=[1.5, 2.5])
    assert load(folder).rows == [(DAY, "level", 1.5), (DAY + 86_400, "level", 2.5)]


def test_a_declared_feed_is_the_whole_name(load, write):
    folder = write(["site", "meter"], site=["x", "y"], meter=["m", "m"], time=[0, 1], value=[1, 2])
    assert load(folder, feed=("meter",)).rows == [(0, "m", 1), (1, "m", 2)]


def test_rows_of_no_partition_are_counted(load, write):
    found = load(write(["wallet"], wallet=["w", None], time=[0, 1], balance=[5, 7]))
    assert (found.rows, found.dropped) == ([(0, "w", 5)], {"bad_feed": 1})
