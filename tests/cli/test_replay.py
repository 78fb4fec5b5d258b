import csv
import gzip
import json
import os
import pty
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version

import pytest

HISTORY = "time,feed,value\n0,a,1.5\n60,a,\n120,a,2.5\n120,a,2.5\n130,b,800\n150,b,0\n180,b,2\n"


@pytest.fixture
def history(tmp_path):
    path = tmp_path / "history.csv"
    path.write_text(HISTORY)
    return path


def report_of(done):
    return json.loads(done.stdout, parse_constant=pytest.fail)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def fleet(feeds, readings):
    rows = (f"{60 * i},f{n},{i * (n + 2) % 11}\n" for i in range(readings) for n in range(feeds))
    return "time,feed,value\n" + "".join(rows)


def test_json_accounts_for_every_row_and_describes_every_feed(stalewise, history):
    report = report_of(stalewise("replay", history, "--json"))
    assert report["readings"] == {"accepted": 5, "dropped": {"missing": 1, "duplicate": 1}}
    feed = report["feeds"]["a"]
    assert (feed["readings"], feed["last_time"], feed["last_value"]) == (2, 120, 2.5)
    assert feed["belief"]["age"] == 60
    assert report["scores"]["scored"] == 3


def test_forecasts_the_grid_and_counters(stalewise, history, tmp_path):
    grid = tmp_path / "grid.csv"
    flags = "--forecasts", "-", "--every", "1m", "--beliefs", grid, "--counter", "b"
    done = stalewise("replay", history, *flags)
    assert done.stdout.startswith("time,feed,value,mean,q05,q10,q25,q50,q75,q90,q95\n")
    assert [bool(row["mean"]) for row in rows_of(done.stdout)] == [False, True, False, True, True]
    ticks = [(row["feed"], float(row["time"])) for row in rows_of(grid.read_text())]
    assert ticks == [("a", 0), ("a", 60), ("a", 120), ("a", 180), ("b", 180)]
    assert "7 readings: 5 accepted, 2 dropped." in done.stderr
    assert "1 missing: a (1)" in done.stderr


def test_a_counter_flag_adds_to_the_settings_file(stalewise, history, tmp_path):
    config = tmp_path / "stalewise.toml"
    config.write_text('[feeds.a]\nhold = "10s"\n[feeds.b]\nhold = "1h"\n')
    feeds = report_of(stalewise("replay", history, "--json", "--counter", "b", "--config", config))
    assert feeds["feeds"]["b"]["counter"] == {"increase": 2, "resets": 1}
    assert feeds["feeds"]["a"]["belief"]["held"] is None


@pytest.mark.parametrize("verb", ["replay", "audit", "advise"])
def test_a_pattern_that_matches_nothing_is_pointed_out(stalewise, history, verb):
    printed = stalewise(verb, history, "--counter", "b*", "--counter", "metre/*").stdout
    assert printed.count("No feed matches") == 1
    assert '"metre/*"' in printed


@pytest.mark.slow
def test_the_summary_of_a_large_fleet_fits_on_a_screen(stalewise):
    done = stalewise("replay", "-", input=fleet(10_000, 4))
    assert "10,000 feeds" in done.stdout
    assert "Best and worst" in done.stdout
    assert len(done.stdout.splitlines()) < 35
    assert not stalewise("replay", "-", input=fleet(1, 1)).stderr  # compiled by now, and no bar


def test_names_heard_once_are_not_called_the_worst(stalewise):
    rows = [f"{time},steady,{time % 3}" for time in range(9)] + [f"9,once{n},1" for n in range(20)]
    printed = stalewise("replay", "-", input="\n".join(["time,feed,value", *rows])).stdout
    assert "of 1 scored feed beat" in printed
    assert "once" not in printed


def test_a_fleet_of_switches_is_ranked_by_its_outlook(stalewise):
    flips = (
        (3600 * (5 * flip + door * flip % 4), door, flip)
        for door in range(20)
        for flip in range(150)
    )
    rows = (f"{time},door{door},{'on' if flip % 2 else 'off'}" for time, door, flip in flips)
    printed = stalewise("replay", "-", input="\n".join(["time,feed,value", *rows])).stdout
    assert "beat persistence on +1" in printed
    assert len(re.findall(r"^door\d+ +150 ", printed, re.MULTILINE)) == 8


def test_feed_names_stay_text_in_the_terminal(stalewise):
    names = ["[bold red]x[/]", "[/oops]", ":smile:", "a\x1b[2Jb", "c\u202ed"]
    rows = (f"{time},{name},{value}\n" for time, value in enumerate([1, 2, ""]) for name in names)
    printed = stalewise("replay", "-", input="time,feed,value\n" + "".join(rows)).stdout
    for shown in [*names[:3], r"a\x1b[2Jb", r"c\u202ed"]:
        assert shown in printed
    assert "\x1b" not in printed


def test_a_terminal_gets_a_progress_bar(command, history):
    ours, theirs = pty.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([command, "replay", history, "--json"], **options) as process:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                drawn += chunk
        assert json.load(process.stdout)["readings"]["accepted"] == 5
    os.close(ours)
    assert "━" in drawn.decode()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent.csv"], "absent.csv"),
        (["history.csv", "--every", "60"], "--every and --beliefs go together"),
        (["history.csv", "--forecasts", "history.csv"], "would be overwritten"),
        (["history.csv", "--forecasts", "-", "--json"], "--json takes standard output"),
        (["history.csv", "--config", "absent.toml"], "absent.toml: No such file"),
    ],
)
def test_a_mistake_gets_one_line(stalewise, history, args, message):
    [line] = stalewise("replay", *args, status=1, cwd=history.parent).stderr.splitlines()
    assert message in line
    assert history.read_text() == HISTORY


@pytest.mark.parametrize("flags", [["--json"], []])
def test_a_closed_pipe_is_quiet(command, history, flags):
    history.write_text(fleet(1000, 2))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([command, "replay", history, *flags], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_ctrl_c_is_quiet(command, tmp_path):
    os.mkfifo(config := tmp_path / "never.toml")
    args = [command, "replay", "-", "--config", config]
    with subprocess.Popen(args, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        with config.open("w"):  # opens once the command is reading it
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b""
    assert process.returncode == 130


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a job in the background inherits "ignore"


def test_help_needs_no_heavy_library(stalewise, command):
    args = [sys.executable, "-X", "importtime", command, "replay", "--help"]
    imports = subprocess.run(args, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "numba", "pyarrow", "pandas", "aiohttp", "rich"}
    assert stalewise("--version").stdout == f"stalewise {version('stalewise')}\n"


@pytest.mark.slow
def test_every_real_feed_replays_with_every_row_accounted_for(stalewise, data):
    paths = sorted((data / "feeds").glob("*.csv.gz"))
    assert paths
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda path: stalewise("replay", path, "--json"), paths))
    for path, report in zip(paths, map(report_of, runs), strict=True):
        with gzip.open(path, "rt") as file:
            feeds = [row[1] for row in csv.reader(file)][1:]
        accepted, dropped = report["readings"]["accepted"], report["readings"]["dropped"]
        assert accepted + sum(dropped.values()) == len(feeds), path
        assert set(dropped) <= {"duplicate"}, path
        assert set(report["feeds"]) == set(feeds), path
        assert sum(feed["readings"] for feed in report["feeds"].values()) == accepted, path


def test_reading_can_begin_before_the_engine_is_imported():
    code = (
        "import sys, stalewise.cli.commands.replay, stalewise.cli.compile_notice as notice\n"
        "notice.announce_compiling(); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
