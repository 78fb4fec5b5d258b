"""Which messages a receiver gets, on a clock that the tests move."""

import msgspec
import pytest

from stalewise.pipeline.alerts.alert import Severity
from stalewise.service.notifications.incidents import STRAGGLER_WAIT, Grouper, Incidents
from stalewise.service.notifications.wording import IncidentAlert, alert_key


class Inbox:
    def __init__(self):
        self.now, self.silenced = 0.0, set()
        self.grouper = Grouper(Incidents(), 5.0, "http://page")

    def raise_(self, *feeds, cause=""):
        for feed in feeds:
            member = IncidentAlert(
                self.now, feed, "stale", Severity.WARNING, f"{feed} is stale.", cause
            )
            self.grouper.raise_alert(member, self.now)

    def clear(self, *feeds, reason="cleared"):
        for feed in feeds:
            self.grouper.clear_alert(alert_key("stale", feed), self.now, reason, self.now)

    def restart(self):
        stored = msgspec.msgpack.encode(self.grouper.state)
        self.grouper = Grouper(msgspec.msgpack.decode(stored, type=Incidents), 5.0, "http://page")

    def titles(self, seconds=10):
        for _ in range(int(seconds)):
            self.now += 1
            self.grouper.compose(self.now, lambda member: member.feed in self.silenced)
        self.messages, self.grouper.state.queue = self.grouper.state.queue, []
        return [message.title for message in self.messages]


@pytest.fixture
def receiver():
    return Inbox()


FEEDS = [f"device{number // 5}/{number % 5}" for number in range(200)]


def test_the_all_clear_of_a_renamed_feed_links_to_its_new_name(receiver):
    receiver.raise_("old")
    assert receiver.titles() == ["old: stale"]
    assert receiver.grouper.rename(alert_key("stale", "old"), "new") == alert_key("stale", "new")
    receiver.clear("new")
    assert receiver.titles() == ["Cleared: old: stale"]
    assert receiver.messages[0].body.splitlines()[1:] == ["http://page/#feed=new", "Feeds: new"]


def test_unrelated_alerts_get_a_message_each_with_evidence_and_a_link(receiver):
    receiver.raise_("a b/c", "d")
    assert receiver.titles() == ["a b/c: stale", "d: stale"]
    assert receiver.messages[0].body.splitlines() == [
        "a b/c is stale.",
        "Raised 1970-01-01 00:00 UTC.",
        "http://page/#feed=a%20b%2Fc",
    ]
    receiver.clear("d")
    assert receiver.titles() == ["Cleared: d: stale"]


def test_a_cause_is_told_once_though_its_feeds_go_and_return_over_minutes(receiver):
    told = []
    for first in range(0, 200, 50):
        receiver.raise_(*FEEDS[first : first + 50], cause="gateway")
        told += receiver.titles(120)
        receiver.restart()
    for first in range(0, 200, 50):
        receiver.clear(*FEEDS[first : first + 50])
        told += receiver.titles(120)
        receiver.restart()
    assert told == ["50 feeds: stale", "Cleared: 50 feeds: stale"]


def test_a_flood_of_unrelated_alerts_is_one_message_and_one_all_clear(receiver):
    receiver.raise_(*FEEDS)
    assert receiver.titles() == ["200 feeds: stale"]
    assert receiver.messages[0].body.endswith(" and 100 more")
    receiver.clear(*FEEDS)
    assert receiver.titles() == ["Cleared: 200 feeds: stale"]


def test_alerts_that_keep_coming_do_not_put_off_the_message(receiver):
    told = []
    for feed in FEEDS[:16]:
        receiver.raise_(feed)
        told += receiver.titles(2)
    assert len(told) == 15


def test_a_straggler_is_named_and_hides_no_second_outage(receiver):
    receiver.raise_(*FEEDS, cause="gateway")
    receiver.titles()
    receiver.clear(*FEEDS[1:])
    assert receiver.titles(STRAGGLER_WAIT + 1) == ["199 cleared, 1 left: 200 feeds: stale"]
    assert "Still active: device0/0\n" in receiver.messages[0].body
    receiver.raise_(*FEEDS[1:], cause="gateway")
    assert receiver.titles() == ["199 feeds: stale"]


def test_a_brief_alert_is_told_and_a_brief_recovery_is_not(receiver):
    receiver.raise_("brief", "flapping")
    receiver.clear("brief")
    assert receiver.titles(12) == ["brief: stale", "flapping: stale", "Cleared: brief: stale"]
    receiver.clear("flapping")
    assert receiver.titles(2) == []
    receiver.raise_("flapping")
    assert receiver.titles(60) == []


def test_only_an_alert_that_outlasts_its_silence_is_told(receiver):
    receiver.silenced = {"mended", "broken"}
    receiver.raise_("mended", "broken")
    assert receiver.titles() == []
    receiver.clear("mended")
    receiver.restart()
    receiver.silenced = set()
    assert receiver.titles(20) == ["broken: stale"]


def test_a_feed_that_was_removed_is_not_said_to_have_recovered(receiver):
    receiver.raise_("old", "elsewhere")
    receiver.titles()
    receiver.clear("old", reason="forgotten")
    receiver.clear("elsewhere", reason="moved")
    assert receiver.titles() == ["Ended: old: stale"]
    assert "old (forgotten)" in receiver.messages[0].body


def test_a_name_cannot_add_lines_to_a_message(receiver):
    receiver.raise_("a\nBcc: b")
    assert receiver.titles() == ["a\\nBcc: b: stale"]
    assert len(receiver.messages[0].body.splitlines()) == 3
