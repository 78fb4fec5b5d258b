"""Tables with a column for each time."""

import pytest

from stalewise.pipeline.readings import InputError

DAY, HOUR = 1767571200, 3600  # 2026-01-05
HEADINGS = {
    "ranges": (0, [f"{h:02}:00 - {(h + 1) % 24:02}:00" for h in range(24)]),
    "starts": (0, [f"{h}:00" for h in range(24)]),
    "ends": (1, [f"{h:02}:00" for h in range(1, 25)]),
    "ends at midnight": (1, [f"{h % 24:02}:00:00" for h in range(1, 25)]),
    "twelve hours": (0, [f"{h % 12 or 12}:00 {'AP'[h // 12]}M" for h in range(24)]),
    "numbered": (0, [f"H{h:02}" for h in range(1, 25)]),
    "bare numbers": (0, [str(h) for h in range(24)]),
    "four digits": (1, [f"{h:02}00" for h in range(1, 25)]),
}


def days(headings, dates=("2026-01-05", "2026-01-06"), name="Day"):
    rows = [[name, *headings, "Total"]]
    for number, date in enumerate(dates):
        rows.append([date, *(str(24 * number + hour) for hour in range(24)), "999"])
    return "\n".join(map(",".join, rows))


@pytest.mark.parametrize(("first", "headings"), HEADINGS.values(), ids=HEADINGS)
def test_a_row_for_each_day_is_one_series(read, first, headings):
    result = read(days(headings), name="flat.csv")
    assert result.rows == [(DAY + (first + hour) * HOUR, "flat", hour) for hour in range(48)]
    assert not result.dropped


@pytest.mark.parametrize("declared", [{}, {"time": ("ReadDate",)}])
def test_days_without_separators(read, small_blocks, declared):
    dates = [f"202601{day:02}" for day in range(5, 20)]
    result = read(days(HEADINGS["starts"][1], dates, "ReadDate"), **declared)
    assert result.times == [DAY + hour * HOUR for hour in range(15 * 24)]


def test_meters_and_directions_stay_apart_and_flags_are_left_out(read):
    result = read(
        "MPAN,Flow,Date,00:00 kWh,00:00 flag,12:00 kWh,12:00 flag\n"
        + "".join(
            f"{meter},{flow},2026-01-0{day},1.5,A,2.5,E\n"
            for day in (5, 6)
            for meter in (1200023305967, 1200023305968)
            for flow in ("import", "export")
        )
    )
    assert len(set(result.feeds)) == 4
    assert [row for row in result.rows if row[1] == "1200023305968/export"] == [
        (DAY + half * 12 * HOUR, "1200023305968/export", 1.5 + half % 2) for half in range(4)
    ]


def test_times_of_day_may_run_backwards(read):
    result = read("16:00,08:00,00:00,Date\n3,2,1,2026-01-05\n")
    assert (result.values, result.times[0]) == ([1, 2, 3], DAY)


def test_a_column_for_each_day(read):
    result = read("Tank,2026-01-05,2026-01-06\nnorth,1,2\nsouth,3,4\n")
    later = DAY + 24 * HOUR
    assert result.rows == [
        (DAY, "north", 1),
        (DAY, "south", 3),
        (later, "north", 2),
        (later, "south", 4),
    ]
    result = read("Time,2026-01-05,2026-01-06\n00:00,1,3\n12:00,2,4\n")
    assert (result.values, result.times[-1]) == ([1, 2, 3, 4], DAY + 36 * HOUR)


def test_numbered_channels_beside_full_times_stay_feeds(read):
    content = days(HEADINGS["bare numbers"][1], ["2026-01-05 00:00", "2026-01-05 00:10"], "time")
    assert len(set(read(content).feeds)) == 25


def test_declared_values_stay_feeds(read):
    assert read(days(HEADINGS["numbered"][1]), value=("Total",)).values == [999, 999]


def test_a_twenty_fifth_hour_is_not_guessed(read):
    header = ",".join(["Date", *(f"H{hour}" for hour in range(1, 26))])
    content = f"{header}\n2026-10-24{',1' * 24},\n"
    assert len(read(content).rows) == 24
    with pytest.raises(InputError, match=r'line 3: The day runs on into "H25"'):
        read(f"{content}2026-10-25{',1' * 25}\n")
