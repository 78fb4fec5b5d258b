from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from stalewise.pipeline.readings import InputError


def table(*cells, name="time"):
    return f"{name},feed,value\n" + "".join(f'"{cell}",a,{n}\n' for n, cell in enumerate(cells))


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


NOON = utc(2026, 3, 14, 12, 30)


@pytest.mark.parametrize("beside", [(), ("junk",)])
@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-14T12:30:00Z",
        "2026-03-14 12:30",
        "2026-03-14T18:00:00.000000000+05:30",
        "2026-03-14 07:30:00 -0500",
        "2026-03-14 12:30:00 UTC",
        "2026-03-14T13:30:00+01:00[Europe/Berlin]",
        "20260314T123000Z",
        "20260314123000",
        "2026/3/14 12:30",
        "14.03.2026 12:30:00",
        "14.03.26, 12:30",
        "14/03/2026 12.30.00",
        "3/14/2026 12:30 PM",
        "14 March 2026 12:30",
        "14-Mar-26 12:30",
        "March 14th, 2026 at 12:30\u202fpm",
        "Sat, 14 Mar 2026 12:30:00 GMT",
        "Sat Mar 14 12:30:00 2026",
        "Sat Mar 14 2026 13:30:00 GMT+0100 (Central European Standard Time)",
        *(int(NOON) * 1000**power for power in range(4)),
    ],
)
def test_one_instant_in_many_spellings(read, cell, beside):
    assert read(table(cell, *beside)).times == [NOON]


def test_fractions_of_a_second_agree_in_every_spelling(read):
    cells = ["2026-03-14T12:30:00.123Z", "14.03.2026 12:30:00,123", f"{NOON:.0f}123000000"]
    for some in [*zip(cells), cells]:
        assert set(read(table(*some)).times) == {float(f"{NOON:.0f}.123")}


def test_twelve_hour_clock(read):
    cells = ["1/13/2026 12:05 AM", "1/13/2026 1 pm", "1/13/2026 11:00 p.m."]
    assert read(table(*cells)).times == [utc(2026, 1, 13, *c) for c in [(0, 5), (13,), (23,)]]


def test_impossible_times_are_counted(read):
    bad = ["2026-02-30", "2026-01-05 25:00", "March 5", "9999-12-31", "", "42", "1e30"]
    result = read(table("2026-01-05", *bad))
    assert (len(result.rows), result.dropped) == (1, {"bad_time": len(bad)})


def test_far_dates_do_not_wrap_around_beside_nanoseconds(read):
    result = read(table("2026-01-05T00:00:00.000000001Z", "2500-01-01T00:00:00Z"))
    assert result.times == [utc(2026, 1, 5), utc(2500, 1, 1)]


def test_small_numbers_are_seconds_under_time_but_need_a_format_under_date(read):
    assert read(table(0, 60.5, 950400, 20260105)).times == [0, 60.5, 950400, 20260105]
    with pytest.raises(InputError, match=r'line 2: 960728 under "date" .* --time-format'):
        read(table(960728, name="date"))
    assert read(table(960728, name="date"), time_format="%y%m%d").times == [utc(1996, 7, 28)]
    assert read(table(20260105, name="date")).times == [utc(2026, 1, 5)]
    assert read(table(46027.5, name="date"), time_format="excel").times == [utc(2026, 1, 5, 12)]


def test_ten_digits_under_date_may_be_a_date_and_an_hour(read):
    assert read(table(2026031412, name="MESS_DATUM")).times == [utc(2026, 3, 14, 12)]
    assert read(table(1950000000, name="date")).times == [1950000000]


def test_a_declared_unit_is_used_and_named_when_absurd(read):
    assert read(table(0, 1500), time_unit="ms").times == [0, 1.5]
    for cell, unit in [(1790000000000, "s"), (1790000000, "ms")]:
        with pytest.raises(InputError, match=f"line 2: With --time-unit {unit},"):
            read(table(cell), time_unit=unit)


def test_a_unit_in_the_header_is_used(read):
    assert read(table(0, 1500, name="time_ms")).times == [0, 1.5]
    assert read(table(0, 1.5, name="Time (min)")).times == [0, 90]


def test_a_duration_is_no_time_of_day(read):
    assert read("Date,Duration,km\n2026-03-14,1:30,5\n").times == [utc(2026, 3, 14)]


def test_day_or_month_first_is_never_guessed(read):
    content = table("01/01/2026", "03/04/2026")
    with pytest.raises(InputError, match=r'line 3: "03/04/2026" could be 3 April or 4 March. Pass'):
        read(content)
    assert read(content, day_first=True).times[1] == utc(2026, 4, 3)
    assert read(content, day_first=False).times[1] == utc(2026, 3, 4)


def test_other_dates_settle_the_order(read, small_blocks):
    assert read(table("03/04/2026", "13/04/2026")).times[0] == utc(2026, 4, 3)
    assert set(read(table("01/13/2026", *["03/04/2026"] * 99)).times[1:]) == {utc(2026, 3, 4)}
    assert read(table("03.04.2026")).times == [utc(2026, 4, 3)]
    with pytest.raises(InputError, match=r"has the day first, but .* has the month first"):
        read(table("13/04/2026", "04/13/2026"))


@pytest.mark.parametrize(
    "row", ["14/03/2026;12.30.00", "2026-03-14;12:30", "2026-03-14 00:00:00;12:30 PM"]
)
def test_date_and_time_in_two_columns(read, row):
    assert read(f"Date;Time;x\n{row};1\n").rows == [(NOON, "x", 1)]


def test_an_hour_column_is_not_taken_for_a_feed(read):
    content = "date,hour,x\n2026-03-14,11,1\n2026-03-14,12,2\n"
    with pytest.raises(InputError, match='--time "date" --time "hour"'):
        read(content)
    assert read(content, time=("date", "hour"), time_format="%Y-%m-%d %H").times[1] == NOON - 1800


def test_offsets_win_over_the_declared_zone(read):
    times = read(table("2026-10-25 02:50+02:00", "2026-10-25 02:10+01:00"), zone="Asia/Tokyo").times
    assert times == [utc(2026, 10, 25, 0, 50), utc(2026, 10, 25, 1, 10)]


def test_a_zone_abbreviation_needs_the_zone(read):
    with pytest.raises(InputError, match=r'"CST" .* --zone'):
        read(table("2026-03-14 20:30 CST"))
    assert read(table("2026-03-14 20:30 CST"), zone="Asia/Shanghai").times == [NOON]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("day", [(2026, 3, 28), (2026, 10, 24)])
def test_local_times_across_a_change_of_clocks(read, day, minutes, direction):
    start = datetime(*day, 20, tzinfo=UTC)
    instants = [start + timedelta(minutes=step) for step in range(0, 600, minutes)]
    cells = [f"{one.astimezone(ZoneInfo('Europe/Berlin')):%F %T}" for one in instants]
    result = read(table(*cells[::direction]), zone="Europe/Berlin")
    assert result.times == [one.timestamp() for one in instants]
    assert result.values == list(range(len(cells)))[::direction]


def test_skipped_and_unsettled_local_times_are_reported(read):
    result = read(table("2026-03-29 02:30", "2026-10-25 02:30"), zone="Europe/Berlin")
    assert (result.times, result.dropped) == ([utc(2026, 10, 25, 0, 30)], {"bad_time": 1})
    assert "do not exist" in result.notes
    assert "came twice" in result.notes
