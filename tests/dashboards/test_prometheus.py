"""One Prometheus watches the demo, the compose file's service, and one that is pushed to."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.helpers.brokers import MockKafka
from tests.helpers.webhook import Webhook

ODD_NAME = 'a"} 1\nfake{b="\\ü\r\x00.'
FAULTS = {
    ("garden/temperature", "stale"),
    ("greenhouse/temperature", "jumped"),
    ("study/occupied", "saturated"),
    ("upstairs/attic", "parted"),
    ("upstairs/nursery", "stale"),
    ("wallet/relayer", "approaching"),
}


@pytest.fixture(scope="module")
def token_file(tmp_path_factory):
    return tmp_path_factory.mktemp("token") / "value"


@pytest.fixture(scope="module")
def token(compose, mounted, token_file):
    shell, script, _ = compose["stalewise"]["entrypoint"]
    command = [shell, mounted("stalewise", script), token_file, "printenv", "STALEWISE_TOKEN"]
    first, again = (subprocess.check_output(command, text=True).strip() for _ in range(2))
    assert first == again == token_file.read_text()
    return first


@pytest.fixture(scope="module")
def kafka():
    cluster = MockKafka()
    cluster.create("readings", 4)  # the mock keeps only about 5 MB of a partition
    return cluster


@pytest.fixture(scope="module")
def producing(command, compose, kafka):
    @contextmanager
    def produce():
        *words, url = compose["producer"]["command"]
        url = url.replace("kafka:19092", kafka.address) + "?api_version=2.3"
        with subprocess.Popen([command, *words, url], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline()
            finally:
                process.kill()

    return produce


@pytest.fixture(scope="module")
def composed(start, compose, mounted, kafka, producing, token, tmp_path_factory):
    _, run, config, *_ = compose["stalewise"]["command"]
    here = tmp_path_factory.mktemp("compose") / "stalewise.toml"
    address = f'{kafka.address}"\napi_version = "2.3"'
    here.write_text(mounted("stalewise", config).read_text().replace('kafka:19092"', address))
    with producing() as printed:
        assert re.match(r"Sent \d\d,\d\d\d readings", printed)
    with producing():  # started again, it must carry on
        yield start(run, here, token=token)


@pytest.fixture(scope="module")
def demo(start):
    server = start("demo")
    assert server.post({"feed": ODD_NAME, "value": 7}).json()["accepted"] == 1
    return server


@pytest.fixture(scope="module")
def hook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture(scope="module")
def pushed(start, hook, tmp_path_factory):
    config = tmp_path_factory.mktemp("pushed") / "stalewise.toml"
    role = '[roles.hall]\nkind = "unitary"\nfeeds = { pir = {} }'
    config.write_text(f'{role}\n[notify.hook]\nurl = "{hook.url}"')
    server = start("run", config)
    gone = ({"feed": f"plug{number}/LWT", "value": "Offline"} for number in range(3))
    assert server.post(*gone).json()["accepted"] == 3
    return server


@pytest.fixture(scope="module")
def query(monitoring, composed, demo, pushed, token_file, eventually):
    jobs = {"stalewise": composed, "stalewise-demo": demo, "stalewise-pushed": pushed}
    monitoring.start(jobs, token_file)
    moving = "rate(stalewise_feed_forecasts_total{feed='market/price'}[1m]) > 0"
    eventually(lambda: len(monitoring.query(moving)) == 2)
    return monitoring.query


def test_promtool_finds_nothing_to_mend(demo, program):
    page = demo.get("/metrics").text.encode()
    done = subprocess.run(
        [program("promtool"), "check", "metrics"], input=page, capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


@pytest.mark.slow
def test_prometheus_scrapes_the_demo_and_a_name_stays_one_label(query):
    assert query("min_over_time(up{job='stalewise-demo'}[5m]) == 1")
    values = {
        each["metric"]["feed"]: each["value"][1] for each in query("stalewise_feed_last_value")
    }
    assert values[ODD_NAME] == "7"
    assert "kitchen/temperature" in values


@pytest.mark.slow
def test_a_saturated_role_reaches_a_webhook_and_resolves(query, monitoring, pushed, eventually):
    def told(status):
        wanted = {"alertname": "StalewiseSaturated", "job": "stalewise-pushed", "feed": "hall"}
        ours = (each for each in monitoring.notified if wanted.items() <= each["labels"].items())
        return [each for each in ours if each["status"] == status]

    now = time.time()
    pushed.post(*({"feed": "pir", "value": "ON", "time": now - 60 * n} for n in range(60)))
    firing = eventually(lambda: told("firing"))[0]
    assert firing["annotations"]["summary"] == "hall is pinned at a pole"
    assert not told("resolved")
    pushed.post({"feed": "pir", "value": "OFF"})
    assert eventually(lambda: told("resolved"))[0]["fingerprint"] == firing["fingerprint"]


@pytest.mark.slow
def test_a_silence_stops_the_rules_for_its_feeds_alone(query, pushed, eventually):
    def seen():
        """The feeds that the rules for single feeds read, and whether their outage fires."""
        active = query("job_feed_alert:stalewise_alert:active{job=~'.*pushed', alert='offline'}")
        outage = query("ALERTS{job='stalewise-pushed', alertname='StalewiseOutage'}")
        return sorted(each["metric"]["feed"] for each in active), bool(outage)

    def silence(feeds):
        body, headers = {"feeds": feeds, "for": "2h"}, {"Content-Type": "application/json"}
        return pushed.request("POST", "/silences", json.dumps(body), headers).json()["id"]

    plugs = [f"plug{number}/LWT" for number in range(3)]
    eventually(lambda: seen() == (plugs, True))
    keys = [silence("plug1/*")]
    eventually(lambda: seen() == (plugs[::2], True))
    keys.append(silence("plug*"))
    eventually(lambda: seen() == ([], False))
    for key in keys:
        pushed.request("DELETE", f"/silences/{key}")
    eventually(lambda: seen() == (plugs, True))


@pytest.mark.parametrize("job", ["stalewise", "stalewise-demo"])
@pytest.mark.slow
def test_the_demos_faults_fire_and_nothing_else(query, eventually, job):
    def firing():
        alerts = query(f"ALERTS{{job='{job}', alertstate='firing'}}")
        return {(each["metric"].get("feed"), each["metric"].get("alert")) for each in alerts}

    # At some hours of the day, the attic's drift also shows against its own past.
    eventually(lambda: firing() - {("upstairs/attic", "drifted")} == FAULTS)
    assert not query(f"stalewise_readings_total{{job='{job}', outcome!='accepted'}} > 0")


def interpolated(promql, chosen):
    """As Grafana fills in its variables."""

    def filled(found):
        if found[1]:
            return chosen[found[1]]
        return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", chosen[found[2]])

    return re.sub(r"\$(\w+)|\$\{(\w+):regex\}", filled, promql)


@pytest.mark.slow
def test_grafana_finds_a_feed_whose_name_has_quotes_and_backslashes(query, checkout):
    dashboard = json.loads((checkout / "dashboards/grafana/json/feed.json").read_text())
    [panel] = (panel for panel in dashboard["panels"] if panel["title"] == "Last reading")
    chosen = {"job": "stalewise-demo", "feed": ODD_NAME}
    [found] = query(interpolated(panel["targets"][0]["expr"], chosen))
    assert (found["metric"]["feed"], found["value"][1]) == (ODD_NAME, "7")


@pytest.mark.parametrize("job", ["stalewise", "stalewise-demo"])
@pytest.mark.parametrize("board", ["fleet", "feed", "pipeline"])
@pytest.mark.slow
def test_every_query_of_grafana_returns_data(query, checkout, eventually, board, job):
    dashboard = json.loads((checkout / f"dashboards/grafana/json/{board}.json").read_text())
    chosen = {"job": job, "feed": "market/price", "__range": "6h", "__rate_interval": "1m"}

    def ask(promql):
        """Rates need a fast feed, and scores by age an old one."""
        feeds = (chosen["feed"], "kitchen/temperature")
        return [
            row for feed in feeds for row in query(interpolated(promql, chosen | {"feed": feed}))
        ]

    for variable in dashboard["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert chosen[variable["name"]] in {each["metric"][label] for each in ask(series)}
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 15
    for promql in queries:
        print(promql)
        eventually(lambda promql=promql: any(each["value"][1] != "NaN" for each in ask(promql)))


@pytest.mark.slow
def test_every_metric_that_a_rule_names_is_exported(query, checkout):
    rules = "".join(path.read_text() for path in checkout.glob("dashboards/prometheus/rules/*"))
    names = set(re.findall(r"(?<![:\w])stalewise_\w+", rules))
    assert len(names) > 10
    assert [name for name in names if not query(name)] == []


@pytest.mark.slow
def test_every_query_in_the_reference_returns_data(query, checkout):
    page = (checkout / "docs/reference/metrics.md").read_text()
    [examples] = re.findall(r"```promql\n(.*?)```", page, re.DOTALL)
    for example in examples.split("\n\n"):
        assert query(example), example
