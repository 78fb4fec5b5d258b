import re
from typing import get_args

import msgspec
import pytest

from stalewise.pipeline.readings import InputError
from stalewise.pipeline.settings import FeedSettings
from stalewise.pipeline.wording import duration
from stalewise.service.settings import Config, load_config


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        path = tmp_path / "stalewise.toml"
        path.write_text(text, encoding)
        return load_config(str(path))

    return loaded


def test_patterns_apply_in_order_and_take_durations(load):
    text = """
        max_feeds = 7
        service.future_allowance = "1h"
        [feeds."*"]
        hold = 90
        class = "event"
        [feeds."door/*"]
        hold = "1h30m"
    """
    config = load(text, "utf-8-sig")
    settings = config.engine_settings()
    assert settings.for_feed("door/front") == FeedSettings(hold=5400, feed_class="event")
    assert settings.for_feed("hall").hold == 90
    assert (settings.max_feeds, config.service.future_allowance) == (7, 3600)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_feed = 1", 'max_feed: unknown key. Did you mean "max_feeds"?'),
        ("[servce]", 'Did you mean "service"?'),
        ('[feeds."a/*"]\nhodl = 1', 'feeds."a/*".hodl: unknown key. Did you mean "hold"?'),
        ('[feeds.a]\nreports = "on-change"', 'Did you mean "on_change"?'),
        ('[feeds.a]\nclass = "Event"', 'Did you mean "event"?'),
        ('[feeds.a]\nhold = "soon"', 'feeds.a.hold: "soon" is not a duration'),
        ("[feeds.a]\nhold = -1", "feeds.a.hold: -1 will not do"),
        ("[feeds.a]\nhold = nan", "feeds.a.hold: NaN will not do"),
        ('[feeds.a]\ncounter = "yes"', "neither true nor false"),
        ('listen = "localhost:1"', '"listen" belongs under [service]'),
        ("[service]\nmax_feeds = 3", '"max_feeds" belongs above the first table'),
        ("[feeds]\nhold = 3", "feeds.hold: this key belongs under [feeds.PATTERN]"),
        ("[feeds.sensor.kitchen]\nhold = 3", "needs quotes"),
        ("[[feeds]]\nhold = 3", "feeds: expected a table"),
        ("\n[feeds.a]\nhold = 10m", "line 3"),
        ("[mqtt.a]\nurl = 'mqtt://h'", 'mqtt.a: the key "topics" is missing'),
        ("[mqtt]\nurl = 'mqtt://h'", "mqtt.url: this key belongs under [mqtt.NAME]"),
        ("[mqtt.a]\nurl = 'h:1883'\ntopics = ['a']", "mqtt.a: url should be like mqtt://"),
        ("[mqtt.a]\nurl = 'mqtt://h'\ntopics = ['#/a']", "with # only at the end"),
        ("[kafka.a]\nurl = 'kafka://h'", "kafka.a: give either topics or pattern"),
        ("[kafka.a]\ntopic = 't'", 'Did you mean "topics"?'),
        ("[push.a]\nzone = 'Mars'", "Give zone a name such as"),
        ("[push.'../a']", "a name takes letters"),
        ("[publish]\nurl = 'kafka://h'\nforecast = 't'", 'Did you mean "forecasts"?'),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(InputError, match=f"stalewise.toml.*{re.escape(message)}"):
        load(text)


def test_another_encoding_is_named(load):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load("max_feeds = 1", "utf-16")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("250ms", 0.25), ("10 min", 600), ("1.5h", 5400), ("1w 1d", 691_200)],
)
def test_durations(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize(
    "line",
    ["url = 'mqtt://h'\npassword = 'hunter2'", "url = 'mqtt://ann:hunter2@h'", "url = ['hunter2']"],
)
def test_a_secret_in_the_file_is_refused_without_being_quoted(load, line):
    with pytest.raises(InputError) as refusal:
        load(f"[mqtt.a]\ntopics = ['t']\n{line}")
    assert "hunter2" not in str(refusal.value)


def keys_of(kind):
    """At any depth."""
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            yield field.encode_name
            yield from keys_of(field.type)
    for inner in get_args(kind):
        yield from keys_of(inner)


def test_the_docs_list_every_key_and_their_examples_load(load, checkout):
    pages = "\n".join(page.read_text() for page in checkout.glob("docs/*/*.md"))
    tables = re.findall(r"^\| key \|.*?\n\n", pages + "\n\n", re.MULTILINE | re.DOTALL)
    cells = re.findall(r"^\| (`.*?) \|", "".join(tables), re.MULTILINE)
    listed = set(re.findall(r"`(\w+)`", "".join(cells)))
    headed = set(re.findall(r"^\[(\w+)[].]", pages, re.MULTILINE))
    assert listed <= set(keys_of(Config)) <= listed | headed
    examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert examples
    assert all(load(example) != Config() for example in examples)
