"""From readings to a webhook."""

import itertools
import json
import math
import os
import random
import re
import time

import pytest

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands import check
from stalewise.connectors.parsing.messages import Envelope, MessageMapping, Messages
from stalewise.connectors.sinks.notify import Notification, NotifySettings
from stalewise.dashboards.health import SourceHealth
from stalewise.pipeline.readings import InputError
from stalewise.service.core import Service
from stalewise.service.notifications import notifier
from stalewise.service.settings import Config, load_config
from stalewise.storage.journal.segments import Edit
from stalewise.storage.silences import SilenceRule
from tests.helpers.webhook import KEY, Webhook

LIMIT = '[feeds."tank/*"]\nbelow = 10\n'


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def settings(tmp_path):
    def written(text):
        (tmp_path / "stalewise.toml").write_text(text)
        return tmp_path / "stalewise.toml"

    return written


def receiver(hook, name="ops", more="group_wait = 0.1"):
    return f'[notify.{name}]\nurl = "{hook.url}"\n{more}\n'


def level(server, feed, value):
    assert server.post(*[{"feed": feed, "value": value + n / 100} for n in range(3)]).status == 200


def run_check(*words):
    check.run(build_parser().parse_args(["check", *map(str, words)]))


@pytest.mark.slow
def test_messages_are_routed_and_outlast_an_outage_and_a_kill(
    start, settings, hook, eventually, tmp_path
):
    with Webhook() as other:
        routed = receiver(other, "b", 'group_wait = 0.1\nfeeds = "*/b"\nseverity = "critical"')
        page = '[service]\npublic_url = "https://example.org/feeds/"\n'
        path, hook.status = settings(LIMIT + page + receiver(hook) + routed), 503
        server = start("run", path, "--state", tmp_path / "state")
        level(server, "tank/a", 4)
        eventually(lambda: hook.attempts)
        level(server, "tank/b", 4)
        eventually(lambda: other.titles)
        eventually(lambda: server.metric("notifications_waiting", receiver="notify.ops") == 2)
        assert server.metric("receiver_up", receiver="notify.ops") == 0
        logged = server.kill()
        assert re.search(r"notify\.ops is down.*\b503\b", logged)

        hook.status, server = 200, start("run", path, "--state", tmp_path / "state")
        level(server, "tank/a", 500)
        eventually(lambda: len(hook.titles) == 3)
        logged += server.stop()
    assert hook.titles == ["tank/a: threshold", "tank/b: threshold", "Cleared: tank/a: threshold"]
    assert [message["type"] for message in hook.messages] == ["failure", "failure", "success"]
    assert "below 10" in hook.messages[0]["message"]
    assert "https://example.org/feeds/#feed=tank%2Fa" in hook.messages[0]["message"]
    assert other.titles == ["tank/b: threshold"]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("state/**/*") if path.is_file())
    assert KEY not in logged and KEY.encode() not in stored


@pytest.mark.slow
def test_kills_lose_no_notification_and_no_silence(start, settings, hook, eventually, tmp_path):
    kills, chance = int(os.environ.get("STALEWISE_KILLS", 2)), random.Random(17)
    path = settings(LIMIT + "[service]\ncheckpoint_every = 0.3\n" + receiver(hook))
    for turn in range(kills):
        server = start("run", path, "--state", tmp_path / "state")
        silence = json.dumps({"feeds": f"tank/quiet{turn}", "for": "2h"})
        headers = {"Content-Type": "application/json"}
        assert server.request("POST", "/silences", silence, headers).status == 201
        hook.status = chance.choice([200, 200, 503])
        level(server, f"tank/{turn}", 4)
        level(server, f"tank/quiet{turn}", 4)
        if turn:
            level(server, f"tank/{turn - 1}", 500)
        time.sleep(chance.uniform(0, 0.8))  # to be killed at any step of a delivery
        server.kill()
    hook.status, server = 200, start("run", path, "--state", tmp_path / "state")
    level(server, f"tank/{kills - 1}", 500)
    raised = [f"tank/{turn}: threshold" for turn in range(kills)]
    wanted = {*raised, *(f"Cleared: {title}" for title in raised)}
    eventually(lambda: wanted <= set(hook.titles))
    server.stop()
    assert {title for title in hook.titles if "threshold" in title} == wanted
    assert all(hook.titles.index(it) < hook.titles.index(f"Cleared: {it}") for it in raised)
    assert len(hook.titles) <= len(set(hook.titles)) + kills


@pytest.mark.slow
def test_a_gateways_outage_is_one_message_and_one_all_clear(start, settings, hook, eventually):
    server = start("run", settings(receiver(hook, more="")))
    chance, feeds = random.Random(3), [f"device{n // 5}/sensor{n % 5}" for n in range(200)]

    def report(*times):
        rows = itertools.product(times, feeds)
        server.post(*({"time": at, "feed": f, "value": chance.gauss(20, 1)} for at, f in rows))

    now = int(time.time())
    report(*range(now - 7200, now - 3600, 60))
    eventually(lambda: hook.titles)
    report(now)
    eventually(lambda: len(hook.titles) > 1)
    server.stop()
    assert hook.titles == ["200 feeds: stale", "Cleared: 200 feeds: stale"]


def test_a_source_that_stays_down_is_told(hook, monkeypatch):
    monkeypatch.setattr(notifier, "DOWN_FOR", 0.0)
    service = Service(Config())
    health = service.sources["mqtt.home"] = SourceHealth()
    telling = notifier.Notifier(service, "notify.a", NotifySettings(url=hook.url, group_wait=0), "")
    for health.up in (False, False, True):
        telling.look()
        while telling.deliver_next():
            pass
    service.close()
    assert hook.titles == ["mqtt.home: down", "Cleared: mqtt.home: down"]


def test_messages_follow_a_rename_and_a_new_feed_may_take_the_old_name(settings, hook):
    def send(feed, *values):
        payloads = [json.dumps({"feed": feed, "value": value}).encode() for value in values]
        for payload in payloads:
            service.take(handle, Messages([payload], lambda _: Envelope("", next(times), "")))
        telling.look()
        while telling.deliver_next():
            pass

    service, times = Service(load_config(settings(LIMIT))), itertools.count(1.7e9, 60)
    handle = service.register("push", MessageMapping())
    telling = notifier.Notifier(service, "notify.a", NotifySettings(url=hook.url, group_wait=0), "")
    service.silences.add(SilenceRule("quiet", "tank/new", 0, math.inf), 0)
    send("tank/new", 4)
    service.feeds.edit(Edit("rename", ["tank/new"], "tank/a"))
    send("tank/a")
    assert hook.messages[0]["message"].startswith("tank/a is")
    service.feeds.edit(Edit("rename", ["tank/a"], "tank/old"))
    send("tank/a", 3)
    assert hook.titles == ["tank/a: threshold"] * 2
    send("tank/old", 500, 500, 500)
    send("tank/a", 500, 500, 500)
    service.close()
    cleared = [each["message"].splitlines()[-1] for each in hook.messages[2:]]
    assert cleared == ["Feeds: tank/old", "Feeds: tank/a"]


def test_check_sends_a_trial_only_when_asked(settings, hook, capsys):
    path = settings(receiver(hook))
    run_check(path)
    assert hook.titles == []
    run_check(path, "--notify")
    assert hook.titles == ["stalewise: a trial"]
    hook.status = 404
    with pytest.raises(InputError, match=r"failed for notify\.ops"):
        run_check(path, "--notify")
    printed = capsys.readouterr().out
    assert re.search(r"notify\.ops.*\b404\b", printed) and KEY not in printed


@pytest.mark.parametrize(
    ("url", "remedy"),
    [(f"http://127.0.0.1:1/{KEY}", "json:// in place of"), (f"nosuch://{KEY}", "Write it like")],
)
def test_a_wrong_url_is_refused_and_not_shown(settings, url, remedy):
    with pytest.raises(InputError, match=rf"notify\.ops: .*{remedy}") as refused:
        run_check(settings(f'[notify.ops]\nurl = "{url}"'))
    assert KEY not in str(refused.value)


def test_a_name_calls_nobody_in_a_chat(hook):
    message = Notification("@everyone: stale", "<!channel> a@b", "info")
    NotifySettings(url=hook.url).open_receiver().send(message)
    [sent] = hook.messages
    assert (sent["title"], sent["message"]) == ("@\u2060everyone: stale", "<\u2060!channel> a@b")
