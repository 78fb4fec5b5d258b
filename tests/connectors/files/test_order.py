import gzip
import io
import random
import subprocess
import sys
import threading

import pytest

from stalewise.connectors.files import open_history
from stalewise.pipeline.readings import InputError


def table(rows):
    return "time,feed,value\n" + "".join(f"{time},{feed},{value}\n" for time, feed, value in rows)


def by_time(rows):
    return sorted(rows, key=lambda row: row[0])


def arranged(arrangement, distinct_times):
    rng = random.Random(distinct_times)
    rows = [(rng.randrange(distinct_times), rng.choice("abc"), n) for n in range(1500)]
    return {
        "shuffled": rows,
        "ordered": by_time(rows),
        "late surprise": [*by_time(rows), (0, "a", -1)],
        "grouped": sorted(by_time(rows), key=lambda row: row[1]),
    }[arrangement]


@pytest.mark.parametrize("distinct_times", [1, 7, 5000])
@pytest.mark.parametrize("arrangement", ["shuffled", "ordered", "late surprise", "grouped"])
def test_the_order_is_that_of_a_stable_sort(read, small_blocks, arrangement, distinct_times):
    rows = arranged(arrangement, distinct_times)
    result = read(table(rows))
    assert result.rows == by_time(rows)
    assert max(map(len, result.batches)) < len(rows) / 4


@pytest.mark.parametrize("distinct_times", [7, 5000])
@pytest.mark.parametrize("arrangement", ["ordered", "grouped"])
def test_ties_are_reversed_in_a_newest_first_file(read, small_blocks, arrangement, distinct_times):
    rows = arranged(arrangement, distinct_times)
    result = read(table(rows[::-1]))
    assert result.rows == by_time(rows)
    assert "newest first" in result.notes


def test_duplicates_stay_and_dropped_rows_keep_their_feed(read):
    result = read(table([(10, "a", 5), (10, "a", 5), ("never", "b", 1), (9, "c", "")]))
    assert result.values == [5, 5]
    dropped = {b.names[feed] for b in result.batches for feed in b.feeds[b.outcomes != 0]}
    assert dropped == {"b", "c"}


def test_a_folder_of_files_in_any_format_and_direction(load, tmp_path):
    (tmp_path / "1.csv").write_text(table([(3, "a", 4), (2, "a", 2), (2, "a", 1)]))
    (tmp_path / "more").mkdir()
    (tmp_path / "more/2.JSONL.gz").write_bytes(gzip.compress(b'{"time":2,"feed":"a","value":3}'))
    (tmp_path / "3.csv").write_text("time,feed,value\n")
    (tmp_path / "README.md").write_text("Our readings")
    result = load(tmp_path, tmp_path / "1.csv")
    assert result.values == [1, 2, 3, 4]
    assert '"README.md"' in result.notes
    assert '"3.csv": There are no rows' in result.notes


def test_files_with_the_same_header_are_joined_or_kept_apart(load, tmp_path):
    for room in ("attic", "hall"):
        (tmp_path / f"{room}.csv").write_text("time,temp\n0,1\n")
    assert "--name-by-file" in load(tmp_path).notes
    assert load(tmp_path, name_by_file=True).feeds == ["attic/temp", "hall/temp"]


def test_unordered_gzip_on_standard_input(load, monkeypatch, small_blocks):
    rows = arranged("shuffled", 50)
    packed = io.BytesIO(gzip.compress(table(rows).encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(packed))
    assert load("-").rows == by_time(rows)


@pytest.mark.parametrize("arrangement", ["ordered", "shuffled", "newest first"])
def test_endless_feed_names_all_come_through(read, small_blocks, arrangement):
    names = ["old", " old ", "", "zähler"]
    rows = [(n, f"f{n % 700}" if n % 3 else names[n % 4], n) for n in range(1500)]
    written = rows[:: -1 if arrangement == "newest first" else 1]
    if arrangement == "shuffled":
        random.Random(0).shuffle(written)
    result = read(table([*written, ("never", "late", 1)]))
    assert result.rows == [(time, name.strip(), value) for time, name, value in rows if name]
    assert result.dropped == {"bad_feed": 125, "bad_time": 1}
    for batch in result.batches:
        assert len(set(batch.names)) == len(batch.names) == len({*batch.feeds.tolist()} - {-1})


def test_balances_stay_exact_for_more_wallets_than_memory_holds(read, small_blocks):
    wallets = [*(f"w{n}" for n in range(150)), "007", "7", "a\0b", "a\0c", "a\\0b"]
    rows = [(t, name, amount) for t, amount in enumerate([0.1, 0.2, -0.3]) for name in wallets]
    result = read(table(rows), transfer_in=("value",), feed=("feed",))
    assert result.rows == [(t, name, b) for t, b in enumerate([0.1, 0.3, 0]) for name in wallets]


def test_a_missing_file_or_an_empty_folder_is_named(load, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=path.name):
            load(path)


def test_progress_reaches_its_totals(tmp_path):
    (path := tmp_path / "a.csv").write_text(table([(0, "a", 1)]))
    last = {}
    with open_history([str(path)], progress=lambda stage, *at: last.update({stage: at})) as history:
        list(history)
    assert last == {"reading": (path.stat().st_size,) * 2, "replaying": (1, 1)}


def test_plain_files_are_read_without_importing_pandas():
    code = (
        "import sys; from stalewise.connectors.files import open_history\n"
        "with open_history(['-']) as history:\n"
        "    print(sum(map(len, history)), 'pandas' in sys.modules)"
    )
    rows = table([(1, "a", 1), (0, "a", "unknown")])
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=rows, text=True) == "2 False\n"
    )


def test_reading_ahead_gives_the_same_rows_and_the_same_refusal(
    tmp_path, small_blocks, monkeypatch
):
    monkeypatch.setattr("stalewise.connectors.files.history._WORTH_A_THREAD", 0)
    path, rows, threads = tmp_path / "a.csv", arranged("shuffled", 50), threading.active_count()
    path.write_text(table(rows))
    with open_history([str(path)]) as history:
        history.begin_reading()
        assert [v for batch in history for v in batch.values] == [row[2] for row in by_time(rows)]
    with open_history([str(path)]) as history:  # left early, as after an interrupt
        history.begin_reading()
    path.write_text(table(rows) + '1,"a,1\n')
    with pytest.raises(InputError, match="line 1502"), open_history([str(path)]) as history:
        history.begin_reading()
        next(iter(history))
    assert threading.active_count() <= threads


@pytest.mark.parametrize("last", ["0x0000000000", "0x9999999999", "short"])
def test_a_name_that_comes_again_at_the_end_of_a_flood_is_one_feed(read, last):
    names = [*(f"0x{n:010}" for n in range(70_000)), last]
    result = read("time,feed,value\n" + "".join(f"{n},{f},1\n" for n, f in enumerate(names)))
    assert result.feeds == names
    assert [sorted(batch.names) for batch in result.batches] == [sorted(set(names))]
