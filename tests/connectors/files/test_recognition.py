"""Loggers' and meters' tables, with columns and rows that hold no readings."""

import random

import pytest

from stalewise.pipeline.readings import InputError

DAY, HOUR = 1767571200, 3600  # 2026-01-05


def table(header, *columns):
    rows = zip(*columns, strict=True)
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


HOURS = [f"2026-01-05 {hour:02}:00" for hour in range(24)]
LEVELS = [f"{hour % 7}.5" for hour in range(24)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("RecNo", range(900, 924)),
        ("No.", range(1, 25)),
        ("Sample", [*range(12), *range(12)]),
        ("Messung", range(24)),
        ("fCnt", range(0, 48, 2)),
        ("Zählernummer", [4711] * 24),
        ("orderid", range(50, 74)),
        ("Anschluss", [541448820012345671] * 24),
        ("Year", [2026] * 24),
    ],
)
def test_codes_and_counters_are_not_readings(read, name, cells):
    result = read(table(f"{name},time,level", cells, HOURS, LEVELS))
    assert result.feeds == ["level"] * 24
    assert f'Identifier columns left out: "{name}"' in result.notes


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("pulses", range(24)),
        ("count", range(24)),
        ("NO", range(24)),
        ("disk_total", [2000398934016] * 24),
        ("bytes_sent", range(10**13 + 1, 10**13 + 25)),
        ("Day", [3] * 24),
    ],
)
def test_quantities_that_resemble_them_are(read, name, cells):
    assert set(read(table(f"time,{name},level", HOURS, cells, LEVELS)).feeds) == {"level", name}


@pytest.mark.parametrize(
    ("name", "labels"),
    [("phase", "123"), ("Zählernummer", ["71", "72", "73"]), ("Unit", ["V", "A", "Hz"])],
)
def test_series_that_share_their_times_stay_apart(read, name, labels):
    times = [time for time in HOURS[:8] for _ in labels]
    result = read(table(f"time,{name},level", times, [*labels] * 8, LEVELS))
    assert result.feeds == [*labels] * 8


@pytest.mark.parametrize("name", ["serial", "MAC", "IMEI", "Register"])
def test_devices_that_never_share_a_time_stay_apart(read, name):
    result = read(table(f"time,{name},a,b", HOURS, ["k1", "k2"] * 12, LEVELS, LEVELS))
    assert set(result.feeds) == {"k1/a", "k1/b", "k2/a", "k2/b"}


def test_any_number_of_text_columns_tell_series_apart(read):
    rows = [f"{t},{a},{b},{c},1.5" for t in HOURS[:2] for a in "pq" for b in "rs" for c in "uv"]
    assert len(set(read("\n".join(["time,hall,rack,shelf,kg", *rows])).feeds)) == 8


def test_two_readings_a_day_are_not_taken_for_series(read):
    days = [f"2026-01-0{day}" for day in (5, 5, 6, 6, 7, 7)]
    result = read(table("date,pulse,kg", days, [60, 62, 61, 60, 64, 62], LEVELS[:6]))
    assert set(result.feeds) == {"pulse", "kg"}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time,x", "2026-01-05,{0}:00,1"),
        ("Date,Time,x", "20260105,{0}:00,1"),
        ("Year,Month,Day,Hour,x", "2026,1,5,{0},1"),
        ("#YY,MM,DD,hh,mm,x", "2026,01,05,0{0},00,1"),
        ("Day,Month,Year,Time,x", "5,1,2026,{0}:00,1"),
        ("Date,Start,x", "2026-01-05,2026-01-05 0{0}:00,1"),
        ("End time,Start date,Start time,x", "23:00,2026-01-05,{0}:00,1"),
        ("received_at,measured_at,x", "2026-02-01 0{0}:00,2026-01-05 0{0}:00,1"),
        ("Date,Read on,x", "2026-03-01,2026-01-05 0{0}:00,1"),
    ],
)
@pytest.mark.parametrize("declared", [{}, {"value": ("x",)}])
def test_the_time_is_the_one_of_the_reading(read, header, row, declared):
    result = read("\n".join([header, row.format(1), row.format(2)]), **declared)
    assert result.rows == [(DAY + HOUR, "x", 1), (DAY + 2 * HOUR, "x", 1)]


@pytest.mark.parametrize(
    ("name", "first", "count"), [("Hour", 0, 24), ("Hora", 1, 24), ("Settlement Period", 1, 48)]
)
def test_numbered_intervals_are_dated_by_their_start(read, name, first, count):
    numbers = range(first, first + count)
    result = read(table(f"Date,{name},MW", ["2026-01-05"] * count, numbers, numbers))
    assert result.rows == [(DAY + n * 86400 / count, "MW", first + n) for n in range(count)]


def test_hours_from_zero_follow_the_clock_when_it_changes(read):
    hours = [0, 1, *range(3, 24)]
    result = read(table("Date,Hour,MW", ["2026-03-29"] * 23, hours, hours), zone="Europe/Madrid")
    assert result.times == [1774738800 + n * HOUR for n in range(23)]


def test_a_day_of_25_numbered_hours_needs_its_zone(read):
    content = table("Date,Hour,MW", ["2026-10-25"] * 25, range(1, 26), [0.5] * 25)
    with pytest.raises(InputError, match=r"line 26: .*--zone"):
        read(content)
    assert read(content, zone="Europe/Madrid").times == [1792879200 + n * HOUR for n in range(25)]


def test_numbered_intervals_of_part_of_a_day_do_not_land_at_midnight(read):
    with pytest.raises(InputError, match='"Period" seems to number the intervals'):
        read(table("Date,Period,MW", ["2026-01-05"] * 24, range(7, 31), LEVELS))


@pytest.mark.parametrize("header", ["Time,a,Time,b", "a time,a,b time,b"])
def test_series_side_by_side_do_not_share_the_first_times(read, header):
    content = f"{header}\n2026-01-05 00:00,1,2026-01-05 01:00,2\n"
    with pytest.raises(InputError, match='--value "b"'):
        read(content)
    assert read(content, time=("3",), value=("b",)).rows == [(DAY + HOUR, "b", 2)]
    assert read(content.replace("01:00", "00:00")).values == [1, 2]


def test_a_second_table_is_not_read_as_more_of_the_first(read):
    first = "Date,Rain\n2026-01-05,1\n2026-01-06,2\n\n"
    with pytest.raises(InputError, match=r'line 5: Another table .* "Wind"'):
        read(first + "Date,Wind\n2026-01-05,40\n")
    assert read(first + "Date,Rain\n2026-01-07,3\n").values == [1, 2, 3]


def test_a_summary_with_a_header_of_its_own_is_a_title(read):
    result = read("Meter,Date,Least,Most\n7,2026-01-09,1,2\n\nDate,x\n2026-01-05,1\n2026-01-06,2\n")
    assert (result.feeds, result.dropped) == (["x", "x"], {})


@pytest.mark.parametrize("date", ["Date", "Wann"])
def test_a_long_footer_changes_nothing_above_it(read, date):
    footer = "Minimum,at night,low\nMaximum,at noon,high\nMade by: an app,,\nTotal,all,3\n"
    result = read(f"{date},Clock,x\n2026-01-05,01:00,1\n2026-01-05,02:00,2\n{footer}")
    assert result.rows == [(DAY + HOUR, "x", 1), (DAY + 2 * HOUR, "x", 2)]
    assert result.dropped == {"bad_time": 4}


@pytest.mark.parametrize(
    "units", [",°C,W/m2", "yyyy-mm-dd,[°C],[W/m2]\n,mean,max", "UTC,degC,W m-2", "20d,14n,10s"]
)
@pytest.mark.parametrize("declared", [{}, {"header_line": 1}])
def test_rows_of_units_are_headings(read, units, declared):
    result = read(f"time,a,b\n{units}\n2026-01-05,1,2\n", **declared)
    assert (result.rows, result.dropped) == ([(DAY, "a", 1), (DAY, "b", 2)], {})


def test_a_row_of_units_gives_the_unit_of_time(read):
    assert read("Time,Channel A\n(ms),(V)\n\n0,1.5\n500,2.5\n").times == [0, 0.5]


def test_a_feed_named_like_a_time_does_not_complete_the_date(read):
    assert read("time,feed,value\n2026-01-05,10:30,1\n").rows == [(DAY, "10:30", 1)]


def test_a_first_row_without_a_time_is_still_counted(read):
    assert read("time,feed,value\n,door,on\n5,door,off\n").dropped == {"bad_time": 1}


def test_details_as_wide_as_the_header_are_not_taken_for_it(read):
    result = read("Gas,hourly,m3\nFrom,2026-01-05\nPeriod,a,b\n2026-01-05,1,2\n2026-01-06,3,4\n")
    assert (result.feeds, result.dropped) == (["a", "b"] * 2, {})


APART = [f"{(5, 60)[hour % 2] + hour % 5}.5" for hour in range(24)]


@pytest.mark.parametrize(("name", "labels"), [("Point", ["SAT", "RAT"]), ("channel", ["3", "4"])])
@pytest.mark.parametrize("declared", [{}, {"value": ("level",)}])
def test_series_that_take_turns_stay_apart(read, name, labels, declared):
    assert read(table(f"time,{name},level", HOURS, labels * 12, APART), **declared).feeds == (
        labels * 12
    )


def test_series_of_one_name_that_take_turns_stay_apart(read):
    result = read(table("time,sensor,wing,value", HOURS, ["t"] * 24, "AB" * 12, APART))
    assert result.feeds == ["t/A", "t/B"] * 12


def test_numbered_sensors_that_take_turns_stay_apart_though_their_values_agree(read):
    assert read(table("time,sensor,level", HOURS, "123" * 8, LEVELS)).feeds == [*"123"] * 8


@pytest.mark.parametrize(
    ("name", "cells"), [("weekday", ["Sat", "Sun"] * 12), ("sensor", "01" * 12)]
)
def test_days_and_switches_that_take_turns_name_no_series(read, name, cells):
    assert set(read(table(f"time,{name},level", HOURS, cells, APART)).feeds) <= {"level", name}


def test_a_label_that_classes_a_value_names_no_series(read):
    degrees = random.Random(1).choices(range(360), k=200)
    points = [["N", "NE", "E", "SE", "S", "SW", "W", "NW"][it // 45] for it in degrees]
    times = range(DAY, DAY + 200)
    assert set(read(table("time,wind,degrees", times, points, degrees)).feeds) == {"degrees"}


@pytest.mark.parametrize(
    ("header", "row", "feeds"),
    [
        ("time,city,c", "{0},x{1},2.5", {"x1", "x2"}),
        ("time,node,c", "{0},{1},2.5", {"1", "2"}),
        ("time,sensor,wing,value", "{0},t,x{1},2.5", {"t/x1", "t/x2"}),
    ],
)
def test_series_one_below_another_stay_apart(read, header, row, feeds):
    clocks = ("9:{:02} AM", "10:{:02} AM", "1:{:02} PM")
    rows = [row.format("1/15/2026 " + it.format(n), n) for n in (1, 2) for it in clocks]
    assert set(read("\n".join([header, *rows])).feeds) == feeds


@pytest.mark.parametrize("name", ["location", "channel", "ESIID", "devEUI", "PacketCRC"])
def test_numbers_that_label_a_device_are_not_readings(read, name):
    result = read(table(f"time,{name},level", HOURS, [600] * 24, LEVELS))
    assert result.values == list(map(float, LEVELS))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("datetime,epoch,x", "2026-01-05 09:00,1767618000,1"),
        ("local_time,utc_time,x", "2026-01-05 08:00,2026-01-05 13:00,1"),
        ("time,iso,x", "2026-01-05 18:30,2026-01-05T13:00:00Z,1"),
        ("Date Local,Time Local,Date GMT,Time GMT,x", "2026-01-06,01:00,2026-01-05,13:00,1"),
        ("time,last_boot_time,x", "2026-01-05 13:00,1767617123,1"),
        ("time,x\nEurope/Paris (+02:00),V", "2026-01-05 14:00,1"),
        ("Date,Time,AM/PM,x", "2026-01-05,1:00,PM,1"),
        ("Date,Time,Half,x", "2026-01-05,13:00,PM,1"),
        ("dt,x", "1767618000,1"),
    ],
)
def test_all_that_a_file_says_of_a_time_counts(read, header, row):
    assert read(f"{header}\n{row}\n").rows == [(DAY + 13 * HOUR, "x", 1)]


def test_an_overdrawn_balance_is_negative(read):
    assert read(table("Date,Balance", HOURS[:2], ["50.00", "30.00 OD"])).values == [50, -30]
