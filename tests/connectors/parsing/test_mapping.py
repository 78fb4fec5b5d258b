"""The mapping as a live source uses it: one Mapper, and a few messages at a time."""

from stalewise.connectors.parsing import Columns, Mapper, Rules
from stalewise.connectors.parsing.cells.records import flatten, to_columns
from stalewise.pipeline.readings import Outcome
from stalewise.storage.wallets.transfers import TransferIds, running_balances


def table(*messages):
    records = list(map(flatten, messages))
    return to_columns(records, list(records[0]))


def test_a_lenient_mapper_drops_only_the_ambiguous_rows():
    mapper = Mapper(rules=Rules(strict=False))
    cells = [(1790000000, "1,234"), ("03/04/2026", "1"), ("2026-01-05", "ON")]
    batch = mapper.read(table(*({"time": t, "feed": "a", "value": v} for t, v in cells)))
    assert batch.outcomes.tolist() == [Outcome.NOT_A_NUMBER, Outcome.BAD_TIME, Outcome.ACCEPTED]
    assert "--day-first" in " ".join(mapper.notes)


def test_balances_and_a_bounded_number_of_ids_carry_over_between_messages():
    columns = Columns(time=("at",), feed=("to",), transfer_in=("tx.wei",), transfer_id="tx.id")
    mapper = Mapper(columns, Rules(decimals=18), transfer_ids=TransferIds(most=2))
    seen, balances = [], {}
    for tx in "abac":
        message = {"at": 1, "to": "w", "tx": {"id": tx, "wei": hex(10**17)}}
        batch = running_balances(mapper.read(table(message)), balances)
        seen.append(Outcome(batch.outcomes[0]).label if batch.outcomes[0] else batch.values[0])
    assert seen == [0.1, 0.2, "duplicate", 0.3]
    assert len(mapper.transfer_ids.seen) == 2
