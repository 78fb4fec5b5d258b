import shutil
import subprocess

import pytest

from stalewise.connectors.live.lines import Lines
from stalewise.connectors.parsing.messages import Decoder, MessageMapping
from stalewise.pipeline.readings import InputError

T, NOON, ARRIVAL = 1_767_268_800, "2026-01-01 12:00:00", 1_800_000_000


def read(text, **keys):
    mapping = MessageMapping(**keys)
    messages = Lines("stdin", mapping, lambda: ARRIVAL).take(text.encode(), last=True)
    batch = Decoder(mapping).read(messages).batch
    assert not batch.outcomes.any()
    names = [batch.names[feed] for feed in batch.feeds]
    return list(zip(names, batch.times, batch.values, strict=True))


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        (f"{NOON},hall,21\n{T + 5},yard,3", [("hall", T, 21), ("yard", T + 5, 3)]),
        (f"hall;{NOON};ON", [("hall", T, 1)]),
        ("hall,21\nyard,3", [("hall", ARRIVAL, 21), ("yard", ARRIVAL, 3)]),
        (f"{T},7", [("stdin", T, 7)]),
        ("2026-01-01,12:00:00,hall,7", [("hall", T, 7)]),
        (f"{T},1.5,2.5", [("stdin/column 2", T, 1.5), ("stdin/column 3", T, 2.5)]),
        (f"{T},a,1\nvalue,time,feed\n2,{T + 1},a", [("a", T, 1), ("a", T + 1, 2)]),
        ("a,b\n1,2\na,b", [("stdin/a", ARRIVAL, 1), ("stdin/b", ARRIVAL, 2)]),
        (f"time,open,101\n{NOON},1,2", [("stdin/open", T, 1), ("stdin/101", T, 2)]),
        (f"time,a,a\n{T},1,2", [("stdin/a", T, 1), ("stdin/a (2)", T, 2)]),
        ("a,a\na,a\n1,2", [("stdin/a", ARRIVAL, 1), ("stdin/a (2)", ARRIVAL, 2)]),
        (f"time,a,\r\n{T},1,\r\n{T + 1},2,,", [("stdin/a", T, 1), ("stdin/a", T + 1, 2)]),
        (f"time,room,c\n{T},a,1\n{T},b,2", [("stdin/a/c", T, 1), ("stdin/b/c", T, 2)]),
        (f"time,room,yard\n{T},21,2", [("stdin/room", T, 21), ("stdin/yard", T, 2)]),
        (f"Datum,kWh\n{NOON},4", [("stdin/kWh", T, 4)]),
        ("Date,Time,kWh\n2026-01-01,12:00,4", [("stdin/kWh", T, 4)]),
    ],
)
def test_csv_is_read_with_its_times_whether_or_not_it_has_a_header(text, readings):
    assert read(text) == readings


def test_a_decimal_comma_parts_no_columns():
    assert read("21,5", decimal_mark=",") == [("stdin", ARRIVAL, 21.5)]


@pytest.mark.parametrize(
    ("row", "keys"), [(f"{T},17,21.5", {}), (f"{T},a,b,1", {}), (f"{T},a,1", {"value": "kWh"})]
)
def test_columns_in_doubt_are_refused_with_the_remedy(row, keys):
    with pytest.raises(InputError, match=r"stdin begins with a row of data.*tail -n \+1 -f"):
        read(row, **keys)


def test_the_tail_of_a_file_loses_no_row(start, eventually):
    server = start("run", "-", stdin=subprocess.PIPE)
    server.process.stdin.write("".join(f"hall,{T + 60 * n},{n}.5\n" for n in range(10)))
    server.process.stdin.flush()
    eventually(lambda: server.accepted == 10)
    assert server.feed("hall")["last_time"] == T + 540


@pytest.mark.parametrize(
    ("seen", "rotate"), [(0, shutil.move), (10, shutil.move), (10, shutil.copy)]
)
@pytest.mark.slow
def test_a_file_that_had_no_row_yet_is_finished_after_a_rotation(
    start, config, healthy, eventually, tmp_path, seen, rotate
):
    def rows(*minutes):
        return "time,watt\n" + "".join(f"2026-01-01 12:{n:02}:00,{n + 2}\n" for n in minutes)

    log = tmp_path / "meter.csv"
    (tmp_path / "meter.csv.2").write_text(rows(50))  # from before the service
    log.write_text(rows()[:seen])
    arguments = "run", config(f'follow.log.path = "{log}"'), "--state", tmp_path / "state"
    healthy(start(*arguments)).kill()
    log.write_text(rows(0, 1, 2))
    rotate(log, f"{log}.1")
    log.write_text(rows(3, 4))
    server = start(*arguments)
    eventually(lambda: server.feed("meter/watt").get("last_time") == T + 240)
    assert (server.accepted, server.metric("readings_total")) == (5, 5)
    assert server.metric("source_gaps_total") == 0
