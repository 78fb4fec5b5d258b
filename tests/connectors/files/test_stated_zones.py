"""A file that says where its clocks are."""

import json

import pytest

from stalewise.pipeline.readings import InputError

SIX = 1771308000  # 2026-02-17 06:00 UTC


@pytest.mark.parametrize(
    ("header", "clock"),
    [
        ("Time (UTC+1)", "07:00"),
        ('"Date Time, GMT-03:30"', "02:30"),
        ("Timestamp [+0530]", "11:30"),
        ("time (Asia/Tokyo)", "15:00"),
        ("time_utc", "06:00"),
    ],
)
@pytest.mark.parametrize("declared", [None, "America/Denver"])
def test_a_zone_in_the_header_is_heeded(read, header, clock, declared):
    found = read(f"{header},level\n2026-02-17 {clock},1\n", zone=declared)
    assert found.rows == [(SIX, "level", 1)]


def test_a_zone_may_stand_over_the_time_of_day(read):
    assert read("Date,Time (GMT+2),level\n2026-02-17,08:00,1\n").times == [SIX]


@pytest.mark.parametrize(
    ("name", "zones"),
    [
        ("Time Zone", ["Europe/Paris", "America/Lima"]),
        ("tz", ["+01:00", "-05:00"]),
        ("zone", ["UTC+1", "GMT-5"]),
        ("utc_offset", ["1", "-5"]),
        ("utcOffsetSeconds", ["3600", "-18000"]),
        ("Offset", ["+0100", "-0500"]),
    ],
)
def test_each_row_may_name_its_zone(read, name, zones):
    content = f"time,{name},level\n2026-02-17 07:00,{zones[0]},1\n2026-02-17 01:01,{zones[1]},2\n"
    assert read(content).rows == [(SIX, "level", 1), (SIX + 60, "level", 2)]


def test_a_column_of_zones_does_not_move_times_that_have_their_own(read):
    content = f"time,timezone,level\n{SIX},CST,1\n2026-02-17T06:01Z,Asia/Tokyo,2\n"
    assert read(content).times == [SIX, SIX + 60]


def test_a_heating_zone_is_no_time_zone(read):
    assert read("time,zone,level\n2026-02-17 06:00,EAST,1\n").times == [SIX]


@pytest.mark.parametrize(
    "titles",
    [
        "# Time zone: Europe/Paris",
        "All times are in UTC+1",
        "Site,Pond\nTimezone,+01:00",
        "latitude,timezone\n48.9,Europe/Paris\n",
    ],
)
def test_a_zone_above_the_table_is_heeded(read, titles):
    assert read(f"{titles}\ntime,level\n2026-02-17 07:00,1\n").rows == [(SIX, "level", 1)]


def test_the_time_of_the_export_says_nothing_of_the_rows(read):
    assert read("Exported at 10:00 PST\ntime,level\n2026-02-17 06:00,1\n").times == [SIX]


def test_a_zone_around_json_rows_is_heeded(read):
    document = {"timezone": "Asia/Tokyo", "hourly": {"time": ["2026-02-17T15:00"], "level": [1]}}
    assert read(json.dumps(document)).rows == [(SIX, "level", 1)]


@pytest.mark.parametrize(
    "content",
    [
        "time,tz_cd,level\n2026-02-17 00:00,CST,1\n",
        "time,TimeZone,level\n2026-02-17 00:00,Central Standard Time,1\n",
        "time,timezone_offset,level\n2026-02-17 00:00,360,1\n",
        "Time (Central Time),level\n2026-02-17 00:00,1\n",
        "Time (CST),level\n2026-02-17 00:00,1\n",
        "Time zone: (GMT-06:00) Central Time\ntime,level\n2026-02-17 00:00,1\n",
    ],
)
def test_a_zone_that_could_be_several_needs_the_flag(read, content):
    with pytest.raises(InputError, match=r"line [23]: .* which time zone .* --zone"):
        read(content)
    assert read(content, zone="America/Chicago").rows == [(SIX, "level", 1)]


def test_a_time_may_end_in_the_name_of_its_zone(read):
    cells = ["07:00 Europe/Paris", "15:01[Asia/Tokyo]", "07:02+01:00[Europe/Paris]", "06:03Z"]
    content = "time,level\n" + "".join(f"2026-02-17T{cell},1\n" for cell in cells)
    assert read(content).times == [SIX + 60 * n for n in range(4)]
