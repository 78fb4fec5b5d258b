"""InfluxDB line protocol in files, messages and streams."""

import time

import pytest

from stalewise.connectors.live.lines import Lines
from stalewise.connectors.parsing.messages import Decoder, MessageMapping
from tests.helpers.messages import readings

T = 1_771_308_000
POINTS = [
    (
        f"tank,site=north\\ yard,bay=2 level=3.5,full=F,n=-4i {T}000000000",
        {"tank/level/2/north yard": 3.5, "tank/full/2/north yard": 0, "tank/n/2/north yard": -4},
    ),
    (f"a\\,b,k\\==v\\,w x\\ y=1e3,z=7u {T}000", {"a,b/x y/v,w": 1000, "a,b/z/v,w": 7}),
    (f'log text="a=1, \\"b\\"\nc d",n=2 {T}', {"log/n": 2}),
    (f'm p\\\\="a, b",q=+1.5E1,r=.5,s="on"  {T}', {"m/q": 15, "m/r": 0.5, "m/s": 1}),
]


@pytest.mark.parametrize(("line", "expected"), POINTS)
def test_a_file_and_a_message_give_the_same_readings(read, line, expected):
    found = read(f"# DDL\nCREATE DATABASE d\n# DML\n{line}\r\n", "export.txt")
    assert found.rows == [(T, feed, value) for feed, value in expected.items()]
    assert readings("t", line.encode()) == {feed: (it, T) for feed, it in expected.items()}


def test_feeds_are_named_as_in_an_export_of_annotated_csv(read):
    export = ",result,table,_time,_value,_field,_measurement,site,bay\n"
    export += ",,0,2026-02-17T06:00:00Z,3.5,level,tank,dock,2\n"
    assert read(export).rows == read(f"tank,site=dock,bay=2 level=3.5 {T}\n").rows


def test_a_broken_line_costs_only_itself(read):
    text = f"m v=1 {T}\nm v= {T}\nm v=2\nm v=3 {T + 1}\nm v=4 {T + 2}\n"
    found = read(text, "m.lp")
    assert (found.values, found.dropped) == ([1, 3, 4], {"malformed": 1, "bad_time": 1})
    assert "malformed: line 2" in found.notes
    assert readings("t", text.encode())[""] == "malformed"


def test_a_fault_names_its_line_across_blocks_and_strings(read, small_blocks):
    found = read(f'm s="a\nb" {T}\n' + f"m v=1 {T}\n\n# note\n" * 100 + "m v=\n", "m.lp")
    assert (len(found.rows), found.dropped) == (100, {"not_a_number": 1, "malformed": 1})
    assert "malformed: line 303 " in found.notes


def test_a_string_leaves_no_doubt_about_the_numbers_beside_it(read):
    found = read(f'm text="2,5",level=1.234,count={2**63 + 1}u {T}\n', "m.lp")
    assert found.values == [2.5, 1.234, 2.0**63]


def test_an_open_string_does_not_reach_into_the_next_message():
    sent = b'a s="open', b"b v=1\nb w=2", b"21.5", b'c s=" shut",v=3'
    expected = {"t": 21.5, "b/v": 1, "b/w": 2, "c/v": 3, "c/s": 0}
    assert readings("t", *sent) == expected


def test_a_title_that_looks_like_a_point_leaves_a_table_a_table(read):
    assert read(f"Logger id=7\ntime,value\n{T},5\n").values == [5]


def test_many_tags_still_give_feeds_of_their_own(read):
    found = read("".join(f"m,a={'x' * 300},b={number} v=1 {T}\n" for number in (1, 2)))
    assert len(set(found.feeds)) == 2


def test_a_stream_of_points_is_not_taken_for_csv():
    lines = Lines("stdin", MessageMapping(), time.time)
    batch = Decoder(MessageMapping()).read(lines.take(b"m,a=b v=1,w=2 %d\n" % T)).batch
    assert (list(batch.names), batch.values.tolist()) == (["m/v/b", "m/w/b"], [1, 2])
