"""Each transfer counts once, and its outcome says whether this delivery added it."""

import json

import pytest

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands.replay import run
from stalewise.connectors.files import sorting
from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.storage.wallets import balances as wallets

T = 1_700_000_000
DAY = 86_400
PLAIN = MessageMapping(transfer_in="value")
NAMED = MessageMapping(transfer_in="value", transfer_id="id")
REQUEST = {"mapping": PLAIN, "together": True}
JANUARY = [(0, 100), (DAY, -30), (2 * DAY, -10), (2 * DAY, -10)]
FEBRUARY = [(31 * DAY, -5), (31 * DAY, -5)]


@pytest.fixture
def replay(reopen, tmp_path, capsys):
    def replayed(rows, *flags):
        """The summary of a replay into the state. A row is a time after T, an amount and an id."""
        reopen.crash()
        lines = (f"{T + time},a,{amount},{''.join(more)}\n" for time, amount, *more in rows)
        (path := tmp_path / "export.csv").write_text("time,feed,amount,ref\n" + "".join(lines))
        flags += "--feed", "feed", "--transfer-in", "amount", "--state", str(reopen.folder)
        run(build_parser().parse_args(["replay", str(path), "--json", *flags]))
        return json.loads(capsys.readouterr().out)

    return replayed


@pytest.fixture
def balance(reopen, feed):
    return lambda: feed(reopen())["last_value"]


def test_a_request_that_is_sent_again_whole_or_in_part_counts_once(start, tmp_path):
    def post(*rows, **headers):
        body = json.dumps([{"time": time, "feed": "a", "amount": a} for time, a in rows])
        headers["Content-Type"] = "application/json"
        answer = server.request("POST", "/readings/bank", body, headers).json()
        return answer, server.feed("a")["last_value"]

    (tmp_path / "bank.toml").write_text('push.bank.transfer_in = "amount"')
    server, rows = start("run", tmp_path / "bank.toml"), [(T, 100), (T + 9, -30), (9 * T, 1)]
    assert post(*rows)[1] == 70
    answer, balance = post(*rows)
    assert (answer["dropped"], balance) == ({"duplicate": 2, "future": 1}, 70)
    answer, balance = post(rows[0])
    assert (answer["dropped"], balance) == ({"duplicate": 1}, 70)
    assert "transfer_id" in answer["note"]
    for time in (T + 20, None):
        balances = [post((time, -1), **{"Idempotency-Key": key})[1] for key in "xyx"]
        assert balances == [balance - 1, balance - 2, balance - 2]
        balance -= 2
    assert server.stop().count("taken to be sent again") == 1


@pytest.mark.parametrize("saved", [False, True])
def test_resends_are_known_after_a_crash_and_other_records_are_not_resends(
    reopen, send, balance, saved
):
    send(reopen(), (0, 100), (5, -3), (5, -3), **REQUEST)
    if saved:
        reopen.service.checkpoints.save()
    again = [(0, 100), (5, -3), (5, -3), (5, -3), (5, -3, {"memo": "tea"})]
    assert send(reopen(), *again, **REQUEST) == ["duplicate"] * 3 + ["accepted"] * 2
    assert balance() == 88


@pytest.mark.parametrize("settings", ["", 'service.reorder_allowance = "1h"'])
def test_a_late_transfer_is_accepted_and_in_the_balance_at_once(reopen, send, feed, settings):
    service = reopen(settings)
    for row, outcome in [((10, 100), "accepted"), ((5, -30), "accepted"), ((5, -30), "duplicate")]:
        assert send(service, row, **REQUEST) == [outcome]
        service.shards.release_due(service.clock.wall() + 3600)
    assert (feed(service)["last_value"], feed(service)["last_time"]) == (70, T + 10)


@pytest.mark.parametrize("size", [1, 7])
def test_a_stream_counts_equal_records_unless_it_goes_back_to_repeat_them(
    reopen, send, balance, size
):
    rows = [(0, 100), (5, -3), (5, -3)] * 2 + [(6, 1)]
    for first in range(0, len(rows), size):
        send(reopen(), *rows[first : first + size], mapping=PLAIN)
    assert balance() == 95


def test_polls_that_list_the_latest_transfers_add_only_the_new_ones(reopen, send, balance):
    rows = [(0, 100), (5, -3), (5, -3), (9, 1)]
    for seen, listed in enumerate([rows[:2], rows[:3], rows[1:]]):
        send(reopen(), *((*row, {"seen": seen}) for row in listed), listing=True, **REQUEST)
    assert balance() == 95


def test_a_refused_transfer_moves_nothing_and_may_come_again(reopen, send, balance):
    service, row = reopen("max_feeds = 1\nfeeds.b.pinned = true"), (1, 5, {"id": "x"})
    send(service, (0, 1, {"feed": "b"}))
    assert send(service, row, mapping=NAMED) == ["feed_limit"]
    service.checkpoints.save()
    assert send(reopen(), (0, 1e200), row, mapping=NAMED) == ["out_of_range", "accepted"]
    assert balance() == 5


def test_a_resend_too_old_to_be_known_is_not_added(reopen, send, replay, balance, monkeypatch):
    monkeypatch.setattr(wallets, "MOST_TRANSFERS", 2)
    rows = [(0, 1), (0, 2), (0, 4), (0, 8), (1, 16), (2, 32), (3, 64)]
    for _ in range(2):
        replay(rows)
        assert balance() == 127
    send(reopen(), (4, 1), (5, 1), (6, 1), **REQUEST)
    assert send(reopen(), (4, 1), (6, 1), **REQUEST) == ["late", "duplicate"]
    assert balance() == 130


def test_a_checkpoint_holds_only_the_transfers_that_are_remembered(reopen, send, monkeypatch):
    monkeypatch.setattr(wallets, "MOST_TRANSFERS", 3)
    service = reopen()
    for first in (0, 100):
        send(service, *((time, 1) for time in range(first, first + 100)), **REQUEST)
        assert len(service.shards.held[""].keyed.changes.transfers) <= 6
        service.checkpoints.save()
    kept = reopen().shards.held[""].keyed.transfers
    assert [time - T for _, time, _ in kept] == [197, 198, 199]


@pytest.mark.parametrize(
    "exports",
    [
        [JANUARY, FEBRUARY],
        [FEBRUARY, JANUARY],
        [JANUARY, JANUARY, FEBRUARY, FEBRUARY],
        [JANUARY[:3], JANUARY[1:] + FEBRUARY[:1], FEBRUARY],
        [JANUARY[:1] + FEBRUARY, JANUARY],
    ],
    ids=["in turn", "out of turn", "repeated", "overlapping", "with a gap filled later"],
)
def test_exports_add_up_in_the_state(replay, balance, exports, monkeypatch):
    for name in ("BATCH_ROWS", "_PAGE_ROWS"):
        monkeypatch.setattr(sorting, name, 1)
    for rows in exports:
        summary = replay(rows)
    assert (balance(), summary["readings"]["accepted"]) == (40, 6)


def test_an_opening_balance_applies_once_and_holds_all_before_it(replay, balance):
    replay(FEBRUARY, "--opening-balance", "50")
    summary = replay([*JANUARY, (60 * DAY, 1)], "--opening-balance", "50")
    assert (balance(), summary["readings"]["dropped"]) == (41, {"late": 4})
    assert "not from --opening-balance" in " ".join(summary["notes"])


def test_ids_hold_across_exports_and_live_transfers(replay, reopen, send, balance):
    replay([(0, 100, "p"), (DAY, -5, "q")], "--transfer-id", "ref")
    replay([(DAY, -5, "r"), (2 * DAY, -5, "q")], "--transfer-id", "ref")
    live = (3 * DAY, -5, {"id": "r"}), (3 * DAY, -1, {"id": "s"})
    assert send(reopen(), *live, mapping=NAMED) == ["duplicate", "accepted"]
    replay([(4 * DAY, -1, "s")], "--transfer-id", "ref")
    assert balance() == 89


@pytest.mark.parametrize("transport", [{"together": True}, {"partition": "t-0", "position": "1"}])
def test_live_transfers_go_on_from_an_export(replay, reopen, send, feed, transport):
    replay(JANUARY)
    service = reopen()
    service.checkpoints.claim("kafka.k", ["kafka.k/t-0"])
    rows = [(2 * DAY, -10), (2 * DAY, -2), (3 * DAY, 1), (DAY + 60, -30)]
    outcomes = [send(service, row, mapping=PLAIN, source="kafka.k", **transport) for row in rows]
    assert outcomes == [["duplicate"], ["accepted"], ["accepted"], ["late"]]
    assert feed(service)["last_value"] == 49


def test_an_export_of_days_that_came_live_does_not_count_again(replay, reopen, send, balance):
    send(reopen(), (60, 100), (DAY + 60, -30), **REQUEST)
    replay(JANUARY)
    assert balance() == 50


def test_the_sender_is_told_of_a_repeat_only_if_it_had_no_id(start, tmp_path):
    def second_answer(**fields):
        body = json.dumps({"time": T, "feed": "a", **fields})
        for _ in range(2):
            answer = server.request(
                "POST", "/readings/b", body, {"Content-Type": "application/json"}
            )
        assert answer.json()["dropped"] == {"duplicate": 1}
        return answer.json()

    (tmp_path / "bank.toml").write_text('push.b = { transfer_in = "amount", transfer_id = "id" }')
    server = start("run", tmp_path / "bank.toml")
    assert "note" not in second_answer(amount=5, id="x")
    assert "Idempotency-Key" in second_answer(amount=7)["note"]
    assert server.stop().count("taken to be sent again") == 1
