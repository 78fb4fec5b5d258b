"""What a group has learned is stored with its members."""

import numpy as np
import pytest

from stalewise.pipeline.readings import InputError
from stalewise.storage.journal.segments import Edit

T = 1_700_000_000
GROUP = 'groups.home.feeds = "*"'
WALK = np.random.default_rng(0).normal(size=400).cumsum()
NOISE = np.random.default_rng(1).random(800)


def twins(steps, names="ab"):
    return [
        (600 * step + place, round(WALK[step] + 0.1 * np.sin(7 * step * place), 3), {"feed": name})
        for step in steps
        for place, name in enumerate(names)
    ]


def described(service):
    return dict(service.view.describe(T + 600 * len(WALK)))


def test_a_restart_changes_nothing(reopen, another, send):
    steady, service = another(GROUP), reopen(GROUP)
    for steps in (range(200), range(200, 300), range(300, 400)):
        for each in (steady, service):
            send(each, *twins(steps)[:-1])
        if steps[0] != 200:  # that part comes back from the journal
            service.checkpoints.save()
        service = reopen(GROUP)
        assert described(service) == described(steady)
    assert [each["feed"] for each in described(service)["b"]["group"]["leans_on"]] == ["a"]


def test_feeds_keep_their_scores_as_they_join_a_group_and_leave_it(reopen, send):
    for turn, settings in enumerate(["", GROUP, 'groups.other.feeds = "b"', ""]):
        service = reopen(settings)
        send(service, *twins(range(100 * turn, 100 * turn + 100)))
        assert list(service.view.tallies()["scored"]) == [100 * turn + 99] * 2
        service.checkpoints.save()


def test_a_late_reading_leaves_a_members_scores_those_of_its_group(reopen, send):
    service, rows = reopen(GROUP), twins(range(300))
    late = rows.pop(-5)
    send(service, *rows)
    before = service.view.tallies()[1].copy()
    assert send(service, late) == ["accepted"]
    after = service.view.tallies()[1]
    assert after["scored"] == before["scored"] + 1
    assert after["model"]["pinball"] == pytest.approx(before["model"]["pinball"], rel=0.06)
    assert after["model"]["pinball"] < 0.7 * after["persistence"]["pinball"]


def test_a_group_moves_with_its_partition_and_is_refused_if_it_is_split(reopen, send):
    def claimed(*partitions):
        service = reopen(GROUP)
        service.checkpoints.claim("kafka.k", [f"kafka.k/{name}" for name in partitions])
        return service

    service = claimed("t-0")
    send(service, *twins(range(200))[:-1], source="kafka.k", partition="t-0", position="399")
    before = described(service)
    service.checkpoints.save()
    assert described(claimed("t-0")) == before
    with pytest.raises(InputError, match='group "home" has members on several partitions'):
        rows = twins([201], "c")
        send(claimed("t-0", "t-1"), *rows, source="kafka.k", partition="t-1", position="1")


def test_a_silent_members_belief_does_not_depend_on_the_order_of_arrival(reopen, another, send):
    rows = twins(range(380)) + twins(range(380, 400), "a")
    shuffled = [rows[row] for row in np.argsort(np.arange(len(rows)) + 20 * NOISE[: len(rows)])]
    in_order, out_of_order = another(GROUP), reopen(GROUP)
    for service, given in ((in_order, rows), (out_of_order, shuffled)):
        assert set(send(service, *given)) == {"accepted"}
    belief = described(in_order)["b"]["belief"]
    assert described(out_of_order)["b"]["belief"] == belief
    assert belief["q50"] == pytest.approx(WALK[-1], abs=0.5)
    assert abs(WALK[-1] - WALK[379]) > 1


def test_a_renamed_member_keeps_its_place_and_one_that_is_reset_starts_afresh(reopen, send):
    service = reopen(GROUP)
    send(service, *twins(range(300)))
    service.feeds.edit(Edit("rename", ["a"], "c"), False)
    send(service, *twins(range(300, 397), "cb"))
    assert [each["feed"] for each in described(service)["b"]["group"]["leans_on"]] == ["c"]
    service.feeds.edit(Edit("reset", ["b"]), False)
    send(service, *twins(range(397, 400), "cb"))
    assert described(reopen(GROUP))["b"]["scores"]["scored"] == 2
