"""State that an earlier build stored with another row."""

import itertools
import math
import shutil
from typing import Annotated

import numpy as np
import pytest
from msgspec.structs import replace

from stalewise.connectors.parsing.messages import MessageMapping
from stalewise.pipeline.beliefs.numeric.trackers import PROCESSES
from stalewise.pipeline.order.insertion import DEPTH
from stalewise.pipeline.readings import InputError
from stalewise.simd.lanes import Lanes
from stalewise.simd.records import Record
from stalewise.storage.checkpoints import format, schema, writer
from stalewise.storage.filesystem import FileSystem
from stalewise.storage.migrations import rows as migration

SETTINGS = "max_feeds = 6\nroles.room.feeds.door = {}"
PADDING = 7  # bytes, so that no field lies where it does today
TRACKERS = "model.levels.trackers"


def within(path, component):
    return f"{path}.".startswith(f"{component}.")


def added(layout, meanings, component):
    return [field for field in layout if not within(field.path, component)], meanings


def resized(layout, meanings, component):
    first = next(f for f in layout if within(f.path, component) and f.shape)
    return [f._replace(shape=(2,)) if f == first else f for f in layout], meanings


def redefined(layout, meanings, component):
    return layout, meanings | {f.path: "/v9" for f in layout if within(f.path, component)}


def renamed(layout, meanings, component):
    def old(path):
        return path.replace(component, "formerly", 1) if within(path, component) else path

    return [f._replace(path=old(f.path)) for f in layout], {old(p): m for p, m in meanings.items()}


def temperature(step):
    """Its first move is a hundredth of its usual ones, so a prior in that unit would be far off."""
    return 20 + 0.01 * step if step < 2 else 20 + 3 * math.sin(step / 3) + math.sin(step * step)


@pytest.fixture
def stored(reopen, send, monkeypatch):
    def store(change, component, spoil=True, steps=300):
        """Checkpoint as a build that differed in one component. Gives the fleet as it was."""
        service = reopen(SETTINGS)
        for name in "pqrstu":
            send(service, *((step, step % 3 + 2, {"feed": name}) for step in range(5)))
        send(service, *((60 * step, temperature(step)) for step in range(steps)))
        send(service, *((60 * step, step % 7 < 2, {"feed": "door"}) for step in range(300)))
        bank = MessageMapping(transfer_in="value")
        send(service, (0, 0.1, {"feed": "w"}), (1, 0.2, {"feed": "w"}), mapping=bank, source="bank")
        send(service, (0, "word"), position="41")
        assert service.view.evictions.evicted > 0
        layout, meanings = change(schema.SCHEMA.layout, schema.SCHEMA.meanings, component)
        layout = [field._replace(offset=field.offset + PADDING) for field in layout]
        rows_parts = writer.rows_parts

        def earlier_rows(rows):
            table = rows.table.copy()
            own = [name == ("door" if "switch" in component else "a") for name in rows.names]
            for field in schema.SCHEMA.layout:
                if spoil and within(field.path, component):
                    table[own, field.offset : field.end] = 0xFF  # NaN, if it were carried over
            buffers = {
                name: replace(each, base=each.base and bytes(PADDING) + each.base)
                for name, each in rows.buffers.items()
            }
            table = np.pad(table, ((0, 0), (PADDING, 0)))
            return rows_parts(rows._replace(table=table, buffers=buffers))

        with monkeypatch.context() as earlier:
            earlier.setattr(format, "SCHEMA", schema.Schema(layout, meanings, set()))
            earlier.setattr(writer, "rows_parts", earlier_rows)
            assert service.checkpoints.save()
        return facts(service)

    return store


def facts(service):
    """All that a migration may never change."""
    view, kept = service.view, ("readings", "dropped", "last_time", "last_value", "scores")
    now = service.engine.latest_time
    return {
        "feeds": {name: [repr(feed[key]) for key in kept] for name, feed in view.describe(now)},
        "roles": repr(view.roles(now)),
        "overall": repr(view.overall().json()),
        "accepted": view.counts.accepted,
        "position": service.shards.progress("push").position,
        "balances": dict(service.shards.held[""].keyed.balances),
    }


def row(service, name="a"):
    return service.engine.fleet.states[service.engine.fleet.slots[name]].copy()


@pytest.mark.parametrize("change", [added, resized, redefined])
@pytest.mark.parametrize("component", [TRACKERS, "model.levels.spread", "model.levels.analogues"])
def test_a_changed_component_starts_from_its_prior_and_forecasts_go_on(
    stored, reopen, send, change, component
):
    def pinball_of_the_next_readings(service):
        before = row(service)["tally"]["model"]["pinball"]
        send(service, *((60 * step, temperature(step)) for step in range(300, 340)))
        return row(service)["tally"]["model"]["pinball"] - before

    before, old = stored(change, component), row(reopen.service)["model"]["levels"]
    shutil.copytree(reopen.folder, copy := reopen.folder.with_name("copy"))
    undisturbed = pinball_of_the_next_readings(reopen.service)
    service = reopen(SETTINGS, copy)
    assert facts(service) == before
    new = row(service)["model"]["levels"]
    differing = [name for name in new.dtype.names if new[name].tobytes() != old[name].tobytes()]
    assert differing == [component.rpartition(".")[2]]
    assert pinball_of_the_next_readings(service) < 1.25 * undisturbed


def test_an_on_off_feed_gets_its_own_prior(stored, reopen, feed):
    before = stored(redefined, "model.on_off.switch.bernoulli")
    service = reopen(SETTINGS)
    assert facts(service) == before
    assert row(service, "door")["model"]["on_off"]["switch"]["bernoulli"]["slow"] == pytest.approx(
        1 / 16
    )
    assert 0 <= feed(service, "door")["belief"]["mean"] <= 1


def test_a_renamed_component_carries_over(stored, reopen, monkeypatch):
    stored(renamed, TRACKERS, spoil=False)
    old = row(reopen.service)
    with pytest.raises(InputError, match=r"stores formerly\.level in a way"):
        reopen(SETTINGS)
    monkeypatch.setitem(migration.MOVED, "formerly", TRACKERS)
    assert row(reopen(SETTINGS)).tobytes() == old.tobytes()


def test_a_late_reading_is_put_in_its_place_after_a_migration(stored, reopen, send, monkeypatch):
    """A reorder buffer rewinds its feed to a base row, which was stored in the old layout too."""
    stored(renamed, TRACKERS, spoil=False, steps=DEPTH + 9)
    engine = reopen.service.engine
    assert engine.reordering.buffers.stored(engine.fleet.find(["a"]))["a"].base
    shutil.copytree(reopen.folder, copy := reopen.folder.with_name("copy"))
    late = (60 * DEPTH + 30, 25.0)
    assert send(reopen.service, late) == ["accepted"]
    expected = row(reopen.service)
    monkeypatch.setitem(migration.MOVED, "formerly", TRACKERS)
    service = reopen(SETTINGS, copy)
    assert send(service, late) == ["accepted"]
    assert (row(service)["readings"], row(service).tobytes()) == (DEPTH + 10, expected.tobytes())


@pytest.mark.parametrize("change", [resized, redefined])
def test_scores_are_never_started_afresh(stored, reopen, change):
    stored(change, "tally")
    with pytest.raises(InputError, match=r"stores tally\..*Run the build that wrote it"):
        reopen(SETTINGS)


def test_a_kill_at_any_step_of_a_migration_loses_nothing(stored, reopen, monkeypatch):
    class Killed(BaseException):
        """No handler of a failed write tidies up after this."""

    def killed_in_turn(step):
        def attempt(*args):
            if next(steps) == fatal:
                raise Killed
            step(*args)

        return attempt

    before = stored(resized, TRACKERS)
    reopen.crash()
    for fatal in itertools.count():
        folder = shutil.copytree(reopen.folder, reopen.folder.with_name(f"copy{fatal}"))
        service, steps = reopen(SETTINGS, folder), itertools.count()
        migrated = row(service)
        with monkeypatch.context() as dying:
            dying.setattr(FileSystem, "write", killed_in_turn(FileSystem.write))
            dying.setattr(FileSystem, "delete", killed_in_turn(FileSystem.delete))
            try:
                service.coordinator.save()
                survived = True
            except Killed:
                survived = False
        service = reopen(SETTINGS, folder)
        assert (facts(service), row(service).tobytes()) == (before, migrated.tobytes())
        if survived:
            break
    assert fatal >= 4  # the rows, the index, the marker and the deletion


def test_reordering_the_trackers_changes_what_their_weights_mean():
    def meaning(**declared):
        class Weights(Record, **declared):
            weights: Annotated[Lanes, 16]

        return schema.describe(Weights).meanings["weights"]

    assert meaning(constants=PROCESSES) == schema.SCHEMA.meanings[f"{TRACKERS}.weights"]
    assert meaning(constants=PROCESSES) != meaning(
        constants=[PROCESSES[1], PROCESSES[0], *PROCESSES[2:]]
    )
    assert meaning(constants=PROCESSES) != meaning(constants=PROCESSES, version=2)
