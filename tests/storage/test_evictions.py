"""A service at its budget of feeds."""

import asyncio
import gc
import json
from collections import Counter
from types import FunctionType, ModuleType

import pytest

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.pipeline.engine.core import Engine
from stalewise.pipeline.readings import Batch
from stalewise.pipeline.retention.table import EVICTIONS
from stalewise.pipeline.settings import Settings
from stalewise.service.core import Service
from stalewise.service.http.scrapes import Scrapes
from stalewise.service.settings import Config
from stalewise.service.sources.intake import NotTaken
from stalewise.service.warming import warming
from stalewise.storage import evictions
from stalewise.storage.wallets import balances

T = 1_700_000_000
TRANSFERS = MessageMapping(transfer_in="value", opening_balance=100)
OFTEN = "service = { checkpoint_every = 0.05, max_metric_feeds = 1 }"
KAFKA = {"source": "kafka.k", "partition": "t-0", "position": "1"}


def logged(folder):
    return list(map(json.loads, (folder / "evictions.jsonl").read_text().splitlines()))


def flood(time, size=20, value=1):
    return [(time, value, {"feed": f"once/{time}/{number}"}) for number in range(size)]


def established(names):
    return [(time, time * 1.5, {"feed": name}) for name in names for time in range(4)]


@pytest.mark.slow
def test_totals_and_the_audit_log_outlive_a_flood_and_kills(start, tmp_path):
    (tmp_path / "often.toml").write_text("max_feeds = 50\n" + OFTEN)
    arguments = "run", tmp_path / "often.toml", "--state", tmp_path / "state"
    totals = "readings", "forecasts", "evictions", "eviction_returns", "eviction_loss"
    before, logs = None, ""
    for life in range(2):
        server = start(*arguments)
        assert before in (None, [server.metric(f"{name}_total") for name in totals])
        for time in range(10 * life, 10 * life + 10):
            names = (
                ["steady"] * 3
                + [f"once/{time}/{n // 2}" for n in range(120)]
                + [f"once/{time - 2}/0"]
            )
            rows = [
                {"time": T + time + n / 200, "feed": f, "value": n} for n, f in enumerate(names)
            ]
            assert server.post(*rows).json()["accepted"] == len(rows)
        before = [server.metric(f"{name}_total") for name in totals]
        assert server.feed("steady")["readings"] == 30 * (life + 1)
        assert server.metric("feeds") <= server.metric("max_feeds") == 50
        logs += server.kill()
    assert min(before) > 0
    lines = logged(tmp_path / "state")
    assert len(lines) == len({(line["feed"], line["last_time"]) for line in lines}) == before[2]
    assert (list(lines[0]), lines[0]["reason"]) == (EVICTIONS.names, "newcomer")
    assert logs.count("max_feeds (50) is reached") == 2


def test_a_balance_and_its_unit_outlive_the_belief_and_move_with_the_partition(
    reopen, another, send, feed, tmp_path
):
    settings = f'max_feeds = 3\nservice.shared_state = "{tmp_path}/shared"'
    first, second = reopen(settings), another(settings)
    first.checkpoints.claim("kafka.k", ["kafka.k/t-0"])
    send(first, (0, "1 kWh"), (1, "2 kWh"), mapping=TRANSFERS, **KAFKA)
    send(first, *flood(2))
    assert "a" not in first.view.slots
    assert send(first, (3, 5), mapping=TRANSFERS) == ["other_source"]
    first.checkpoints.save()
    first.checkpoints.claim("kafka.k", [])
    second.checkpoints.claim("kafka.k", ["kafka.k/t-0"])
    assert [worker.view.fleet_tally()["scored"] for worker in (first, second)] == [0, 1]
    assert [worker.health().wallets for worker in (first, second)] == [0, 1]
    send(second, (4, "500 Wh"), mapping=TRANSFERS, **KAFKA)
    assert (feed(second)["readings"], feed(second)["last_value"]) == (1, 103.5)


@pytest.mark.parametrize("budget", [1, 2])
def test_a_wallet_from_history_that_is_evicted_before_its_first_transfer_goes_on(
    reopen, send, feed, budget
):
    with warming(reopen.folder, engine := Engine(Settings(max_feeds=budget)), False, wallets=True):
        engine.ingest(Batch.of(["a", "b"], [0, 1], [T + 10, T + 10.5], [520, 1]))
        assert ("a" in engine.fleet.slots) == (budget == 2)
    service = reopen("max_feeds = 3")
    send(service, *flood(11))
    service.checkpoints.save()
    service = reopen("max_feeds = 30")
    assert ("a" in service.view.slots, service.health().wallets) == (False, 2)
    assert send(service, (10, 20), (20, 5), mapping=TRANSFERS) == ["late", "accepted"]
    assert (feed(service)["last_value"], service.health().wallets) == (525, 2)


def test_a_flood_too_large_for_rows_is_logged_and_keeps_its_balances(reopen, send, monkeypatch):
    for module in ("engine.admission", "retention.budget"):
        monkeypatch.setattr(f"stalewise.pipeline.{module}.OVERFLOW", 4)
    send(reopen("max_feeds = 2"), *flood(0), mapping=TRANSFERS)
    reopen.service.checkpoints.save()
    service = reopen("max_feeds = 2")
    assert (len(logged(reopen.folder)), service.health().wallets) == (18, 20)


def test_wallets_past_the_limit_are_refused_and_known_ones_go_on(reopen, send, feed, monkeypatch):
    monkeypatch.setattr(balances, "MOST_WALLETS", 3)
    service = reopen()
    send(service, (0, 1), mapping=TRANSFERS)
    outcomes = send(service, *flood(1, 5), (2, 1), mapping=TRANSFERS)
    assert Counter(outcomes) == {"accepted": 3, "feed_limit": 3}
    assert (feed(service)["last_value"], service.health().wallets) == (102, 3)


@pytest.mark.parametrize(("settings", "left"), [("max_feeds = 4", 4), ("max_feeds = 1", 1)])
def test_a_lowered_budget_evicts_on_the_record(reopen, send, settings, left):
    service = reopen()
    send(service, *established("bcdefga"))
    service.checkpoints.save()
    for _ in range(2):
        service = reopen(f"{settings}\nfeeds.a.pinned = true")
    kept, gone = service.view.names, [line["feed"] for line in logged(reopen.folder)]
    assert (len(kept), "a" in kept, sorted(kept + gone)) == (left, True, list("abcdefg"))
    assert service.view.fleet_tally()["scored"] == 7 * 3


def test_a_partition_too_large_for_the_budget_is_taken_over(reopen, send):
    service = reopen()
    service.checkpoints.claim("kafka.k", ["kafka.k/t-0"])
    send(service, *established("abcdef"), **KAFKA)
    service.checkpoints.save()
    for budget in (2, 100):
        service = reopen(f"max_feeds = {budget}")
        assert service.checkpoints.claim("kafka.k", ["kafka.k/t-0"]) == ["1"]
        assert (len(service.view.names), service.view.fleet_tally()["scored"]) == (2, 6 * 3)
        service.checkpoints.save()
    assert len(logged(reopen.folder)) == service.view.evictions.evicted == 4


def test_no_checkpoint_forgets_a_feed_that_the_log_lacks(reopen, send, monkeypatch):
    monkeypatch.setattr(evictions, "MOST_UNWRITTEN", 100)
    service, path = reopen("max_feeds = 5"), reopen.folder / "evictions.jsonl"
    path.mkdir()
    send(service, *flood(0))
    assert not service.checkpoints.save()
    with pytest.raises(NotTaken, match="log of evictions"):
        send(service, *flood(1))
    path.rmdir()
    assert service.checkpoints.save()
    assert len(logged(reopen.folder)) == 15


def test_the_log_can_be_moved_away_and_a_torn_line_is_mended(reopen, send):
    service, path = reopen("max_feeds = 5"), reopen.folder / "evictions.jsonl"
    send(service, *flood(0))
    path.rename(reopen.folder / "archived")
    service.checkpoints.save()
    send(service, *flood(1))
    whole = path.read_text()
    path.write_text(whole[:-200])
    reopen("max_feeds = 5")
    assert (path.read_text(), len(logged(reopen.folder))) == (whole, 20)


def test_without_state_the_services_log_tells_of_evictions(send, caplog):
    service = Service(Config(max_feeds=5))
    for time in range(3):
        send(service, *flood(time))
        service.tick()
    service.close()
    assert caplog.text.count("Evicted") == 1
    assert 'Evicted 15 as newcomer; most lately "once/0/' in caplog.text


@pytest.mark.parametrize("transport", [{}, KAFKA], ids=["pushed", "Kafka"])
def test_nothing_in_the_service_holds_on_to_an_evicted_name(reopen, send, transport):
    service = reopen("max_feeds = 30")
    service.checkpoints.claim("kafka.k", ["kafka.k/t-0"])
    scrapes = Scrapes(service)
    for time in range(5):
        rows = flood(time, value="5 W")
        send(service, *rows, *rows, **transport)  # with a unit and a drop
        asyncio.run(scrapes.page())
        service.checkpoints.save()
    reached, seen = [service, scrapes], set()
    for holder in reached:
        for held in [*gc.get_referents(holder), *(holder if isinstance(holder, dict) else ())]:
            if id(held) not in seen and not isinstance(held, type | ModuleType | FunctionType):
                seen.add(id(held))
                reached.append(held)
    names = {held for held in reached if type(held) is str and held.startswith("once/")}
    # The history of plots notes who last had each of its rings.
    assert names - set(service.engine.history._owners) == set()
    assert names >= set(service.view.names) != set()
