"""Cells that look like something they are not."""

from datetime import datetime

import pytest

from stalewise.pipeline.readings import InputError


def at(text):
    return datetime.fromisoformat(text + "Z").timestamp()


def values(*cells):
    return "time,feed,value\n" + "".join(f'{n},a,"{cell}"\n' for n, cell in enumerate(cells))


def times(*cells, header="time"):
    return f"{header},level\n" + "".join(f'"{cell}",{n}\n' for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ("2026-02-17 06:00 to 2026-02-17 06:30", "2026-02-17 06:30 to 2026-02-17 07:00"),
        ("17.02.2026 06:00 - 17.02.2026 06:30 (UTC)", "17.02.2026 06:30 - 17.02.2026 07:00 (UTC)"),
        ("2026-02-17 06:00 \N{EN DASH} 06:30", "2026-02-17 06:30\N{EN DASH}07:00"),
        ("2026-02-17 06:00-06:30", "2026-02-17 06:30-07:00"),
        ("2026-02-17T06:00-06:30", "2026-02-17T06:30-07:00"),
        ("2/17/2026 6:00 AM - 6:30 AM", "2/17/2026 6:30 AM to 7:00 AM"),
        ("2026-02-17T07:00+01:00/2026-02-17T07:30+01:00", "2026-02-17T06:30Z/2026-02-17T07:00Z"),
        ("2026-02-17 07:00 - 07:30 +01:00", "2026-02-17 06:30-2026-02-17 07:00"),
    ],
)
def test_a_span_of_time_is_read_as_its_start(read, cells):
    assert read(times(*cells)).times == [at("2026-02-17T06:00"), at("2026-02-17T06:30")]


@pytest.mark.parametrize("cell", ["2026-02-01 - 2026-02-28", "Feb 1, 2026 to Feb 28, 2026"])
def test_a_span_of_days_is_read_as_its_first(read, cell):
    assert read(times(cell)).times == [at("2026-02-01T00:00")]


def test_an_offset_after_the_minutes_is_no_span(read):
    found = read(
        times("2026-03-08 00:00-05:00", "2026-03-08 01:00-05:00", "2026-03-08 03:00-04:00")
    )
    assert found.times == [at(f"2026-03-08T0{hour}:00") for hour in (5, 6, 7)]


def test_a_zone_in_brackets_behind_the_time_is_heeded(read):
    assert read(times("2026-02-17 08:00 (UTC+2)")).times == [at("2026-02-17T06:00")]
    with pytest.raises(InputError, match=r'line 2: "CET" does not say .* --zone'):
        read(times("2026-02-17 08:00 (CET)"))


@pytest.mark.parametrize("order", [list, reversed])
def test_the_repeated_hour_may_be_sorted_by_the_clock(read, order):
    clocks = ["00:40", "01:00", "01:00", "01:20", "01:20", "01:40", "01:40", "02:00"]
    lines = [f"2026-11-01 {clock},{n}" for n, clock in enumerate(clocks)]
    found = read("\n".join(["time,level", *order(lines)]), zone="America/Chicago")
    assert found.times == [at("2026-11-01T05:40") + 1200 * n for n in range(8)]
    assert found.values == [0, 1, 3, 5, 2, 4, 6, 7]


@pytest.mark.parametrize("odd", ["\xa0", "\u202f", "\u2009", " \u200b", "\u200e "])
def test_names_that_look_the_same_are_one_feed(read, odd):
    content = f"time,feed,value\n0,Cold store,1\n1,Cold{odd}store,2\n2,\ufeffCold store{odd},3\n"
    assert read(content).feeds == ["Cold store"] * 3


@pytest.mark.parametrize(
    "pair",
    [("open", "close"), ("Opened", "Shut"), ("Home", "Not home"), ("Detected", "Not detected")],
)
def test_both_words_of_a_pair_are_read(read, pair):
    assert read(values(*pair)).values == [1, 0]


@pytest.mark.parametrize("mark", ", ")
def test_lists_are_not_numbers_with_thousands(read, mark):
    lists = ["98,101,99", "104,102,103", "101,100,100,107"]
    found = read(values(4.5, *(cell.replace(",", mark) for cell in lists)))
    assert (found.values, found.dropped) == ([4.5], {"not_a_number": 3})


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (("3 XRP", "0.5XRP"), [3, 0.5]),
        (("7 QNT", "1.25 QNT", "-2 QNT"), [7, 1.25, -2]),
        (("0.5 stETH", "1,200.5 stETH"), [0.5, 1200.5]),
        (("100 QNT", "1200 QNT"), [100, 1200]),
        (("$950", "$1.2K", "$3M", "$1.5B"), [950, 1200, 3e6, 1.5e9]),
        (("950", "1.2k", "3 Mil"), [950, 1200, 3e6]),
        (("€5", "6 EUR"), [5, 6]),
        (("20 °C", "21° C", "22 ℃", "23 degC"), [20, 21, 22, 23]),
        (("900 W", "1.5 kw"), [900, 1500]),
        (("45 s", "2 mins", "1 hour"), [45, 120, 3600]),
        (("5.5", "404 ERROR", "500 ERROR", "\u200e-6"), [5.5, -6]),
    ],
)
def test_units_and_tickers_are_taken_off(read, cells, numbers):
    assert read(values(*cells)).values == numbers


@pytest.mark.parametrize("cells", [("1.5 QNT", "2.5 ETH"), ("1.5 QNT", "2.5 GRT")])
def test_two_assets_in_one_feed_are_refused(read, cells):
    with pytest.raises(InputError, match=r"line 3: .* from QNT to .*--feed"):
        read(values(*cells))


@pytest.mark.parametrize(
    ("name", "cell"), [("notes", "512,130,977"), ("volts", "229,231,230"), ("recent", "7,12,9")]
)
def test_a_column_of_lists_is_left_out(read, name, cell):
    assert read(f'time,level,{name}\n0,1.5,\n1,2.5,"{cell}"\n').values == [1.5, 2.5]


def test_a_column_of_large_numbers_is_kept(read):
    assert read('time,supply\n0,"512,130,977"\n1,"512,515,513"\n').values == [512130977, 512515513]


def test_a_spreadsheets_days_are_not_taken_for_seconds(read):
    content = times(46070.25, 46070.5, header="Timestamp")
    with pytest.raises(InputError, match=r"line 2: 46070.25 .* --time-format excel, or --time-un"):
        read(content)
    assert read(content, time_format="excel").times[0] == at("2026-02-17T06:00")
    assert read(content, time_unit="s").times == [46070.25, 46070.5]


@pytest.mark.parametrize(
    ("header", "cells"), [("time", [0, 46070]), ("time", [43200, 43260]), ("time (s)", [46070.5])]
)
def test_seconds_of_that_size_are_still_seconds(read, header, cells):
    assert read(times(*cells, header=header)).times == cells


@pytest.mark.parametrize("cells", [("offline", 4.5, 5.5), (4.5, "Off", 5.5), (4.5, 5.5, "true")])
def test_a_word_among_a_files_numbers_is_no_reading(read, cells):
    found = read(values(*cells))
    assert (found.values, found.dropped) == ([4.5, 5.5], {"not_a_number": 1})


def test_a_switch_whose_other_word_is_unknown_needs_the_flag(read):
    content = values("open", "latched", "open", "latched")
    with pytest.raises(InputError, match=r'line 3: "a" would always be on.*"latched".*--off-word'):
        read(content)
    assert read(content, off=("latched",)).values == [1, 0, 1, 0]


def test_among_other_text_states_such_a_switch_is_left_out_whole(read):
    found = read(values("off", "latched", "off") + "0,mode,eco\n0,temp,20.5\n")
    assert (found.rows, found.dropped) == ([(0, "temp", 20.5)], {"not_a_number": 4})


def test_one_stray_word_does_not_unsettle_a_switch(read):
    assert read(values(*["off"] * 11, "error")).values == [0] * 11


def test_a_name_padded_with_nul_is_the_same_feed(read):
    assert read("time,feed,value\n0,tank,1\n1,tank\0\0,2\n").feeds == ["tank"] * 2


def test_norway_is_not_a_switch_that_is_off(read):
    assert read("time,level,country\n0,1.5,NO\n").rows == [(0, "level", 1.5)]
