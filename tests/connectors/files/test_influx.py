import pytest

from stalewise.pipeline.readings import InputError

HEADER = ",result,table,_time,_value,_field,_measurement"
ERROR = '#datatype,string,string\n#default,,\n,error,reference\n,"timeout, after 30s",\n'


def rows(result, value, count=1, tags=""):
    return "".join(
        f",{result},0,2026-01-05T00:00:{n:02}Z,{value},t,air{tags}\n" for n in range(count)
    )


def test_results_of_one_query_stay_apart(read):
    annotated = "".join(
        f"#default,{name},,,,,\n{HEADER}\n{rows('', value)}\n"
        for name, value in [("low", 1), ("high", 9)]
    )
    bare = f"{HEADER}\n{rows('low', 1)}{rows('high', 9)}"
    for content in (annotated, bare):
        assert read(content).feeds == ["air/t/low", "air/t/high"]


def test_a_long_first_result_remains_one_feed(read, small_blocks):
    result = read(f"{HEADER}\n{rows('low', 1, 50)}\n{HEADER}\n{rows('high', 9, 50)}")
    assert {(feed, value) for _, feed, value in result.rows} == {("air/t", 1), ("air/t/high", 9)}


def test_a_tag_that_only_later_tables_have_keeps_them_apart(read):
    tagged = rows("", 2, tags=",hall") + rows("", 3, tags=",loft")
    result = read(f"{HEADER}\n{rows('', 1)}\n{HEADER},room\n{tagged}")
    assert result.feeds == ["air/t", "air/t/hall", "air/t/loft"]


def test_a_tag_of_digits_in_a_pivoted_table_names_the_feed(read):
    result = read(
        ",result,table,_time,_measurement,sensor,temp\n"
        ",,0,2026-01-05T00:00:00Z,air,1,20\n,,1,2026-01-05T00:00:00Z,air,2,21\n"
    )
    assert (result.feeds, result.values) == (["air/1", "air/2"], [20, 21])


@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_query_that_failed_is_refused_with_its_error(read, small_blocks, count):
    before = f"{HEADER}\n{rows('', 1, count)}\n" if count else ""
    line = before.count("\n") + 3
    with pytest.raises(InputError, match=f'line {line}: .* "timeout, after 30s"'):
        read(before + ERROR)
