import re
import subprocess
import sys

import yaml

from stalewise.connectors.simulator import SETTINGS
from stalewise.dashboards.rules import feed_rules, rule_name
from stalewise.pipeline.alerts.table import ALERTS
from stalewise.service.settings import load_config


def succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_pass_their_unit_tests(checkout, program):
    tests = sorted(checkout.glob("dashboards/prometheus/tests/*.yml"))
    assert len(tests) == 3
    succeeds(program("promtool"), "test", "rules", *tests)


def test_the_rules_for_feeds_are_current(checkout):
    committed = (checkout / "dashboards/prometheus/rules/feeds.yml").read_text()
    assert committed == feed_rules(), "run: make dashboards"


def test_each_alert_fires_its_rule_for_its_own_feed_until_it_clears(checkout, program, tmp_path):
    def case(alert):
        name, labels = rule_name(alert), {"job": "stalewise", "feed": "hall", "alert": alert.label}
        series = f'{{job="stalewise", instance="a", feed="hall", alert="{alert.label}"}}'
        fired = {
            "exp_labels": labels | {"severity": str(alert.severity)},
            "exp_annotations": {
                "summary": alert.summary.format(feed="hall"),
                "description": alert.remedy,
                "runbook": f"docs/how-to/runbook.md#{name.lower()}",
            },
        }
        return {
            "input_series": [
                {"series": f"stalewise_alert{series}", "values": "1x6 stale"},
                {"series": 'stalewise_feeds{job="stalewise", instance="a"}', "values": "1x9"},
            ],
            "alert_rule_test": [
                {"eval_time": alert.wait, "alertname": name, "exp_alerts": [fired]},
                {"eval_time": "8m", "alertname": name, "exp_alerts": []},
            ],
        }

    rules = checkout / "dashboards/prometheus/rules"
    tests = {
        "rule_files": [str(rules / "recording.yml"), str(rules / "feeds.yml")],
        "group_eval_order": ["stalewise-recording", "stalewise-feeds"],
        "tests": list(map(case, ALERTS)),
    }
    (tmp_path / "tests.yml").write_text(yaml.safe_dump(tests))
    succeeds(program("promtool"), "test", "rules", tmp_path / "tests.yml")


def test_every_alert_has_a_rule_and_every_rule_a_test_and_a_runbook_entry(checkout):
    def text(pattern):
        return "".join(path.read_text() for path in checkout.glob(pattern))

    rules = set(re.findall(r"- alert: (\w+)", text("dashboards/prometheus/rules/*")))
    tested = set(re.findall(r"alertname: (\w+)", text("dashboards/prometheus/tests/*")))
    assert tested | set(map(rule_name, ALERTS)) == rules
    assert set(re.findall(r"^### (\w+)", text("docs/how-to/runbook.md"), re.MULTILINE)) == rules


def test_the_dashboards_are_current(checkout, tmp_path):
    succeeds(sys.executable, "-m", "stalewise.dashboards.grafana", tmp_path)
    committed, made = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (checkout / "dashboards/grafana/json", tmp_path)
    )
    assert committed == made, "run: make dashboards"


def test_the_compose_file_is_valid(checkout, program):
    succeeds(program("docker-compose"), "config", "--quiet", cwd=checkout)


def test_containers_are_pinned_checked_and_on_loopback_and_their_mounts_exist(checkout, compose):
    for name, service in compose.items():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"]), name
        assert "build" in service or service["healthcheck"]["test"], name
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", [])), name
        for volume in service.get("volumes", []):
            if volume.startswith("."):
                assert (checkout / volume.split(":")[0]).exists() and volume.endswith(":ro")


def test_the_containers_find_each_other_and_their_files(compose, mounted):
    def read(service, path):
        return yaml.safe_load(mounted(service, path).read_text())

    def serves(address):
        host, port = address.split(":")
        return any(published.endswith(f":{port}") for published in compose[host]["ports"])

    scraping = read("prometheus", "/etc/prometheus/prometheus.yml")
    [job], [alertmanager] = scraping["scrape_configs"], scraping["alerting"]["alertmanagers"]
    assert all(serves(each["static_configs"][0]["targets"][0]) for each in (job, alertmanager))
    assert job["authorization"]["credentials_file"] == compose["stalewise"]["entrypoint"][-1]
    [source] = read("grafana", "/etc/grafana/provisioning/datasources/prometheus.yml")[
        "datasources"
    ]
    assert serves(source["url"].removeprefix("http://"))
    [boards] = read("grafana", "/etc/grafana/provisioning/dashboards/stalewise.yml")["providers"]
    home = compose["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert mounted("grafana", home) in mounted("grafana", boards["options"]["path"]).iterdir()


def test_the_composed_service_has_the_demos_declarations(compose, mounted):
    config = load_config(mounted("stalewise", compose["stalewise"]["command"][2]))
    assert config.engine_settings() == SETTINGS
