"""Brokers that give rights by client id."""

import pytest


def settings(broker, topic):
    return f'[mqtt.a]\nurl = "mqtt://{broker.address}"\ntopics = ["{topic}"]\nclient_id = "plant7"'


@pytest.mark.slow
def test_a_check_passes_a_rule_on_prefixes_and_leaves_the_service_connected(
    start, stalewise, config, own_mosquitto, healthy, eventually
):
    broker, mqtt = own_mosquitto("allow_anonymous true\nclientid_prefixes plant")
    path = config(settings(broker, "#"))
    server = healthy(start("run", path, "--no-state"))
    mqtt.send(("level", 4), retain=True, client_id="plant-sender")
    assert "level = 4 at" in stalewise("check", path, "--messages", 1).stdout
    eventually(lambda: server.accepted == 1)
    assert server.metric("source_failures_total") == 0


@pytest.mark.slow
def test_a_check_under_the_very_id_leaves_queued_messages_to_the_service(
    start, stalewise, config, own_mosquitto, healthy, eventually, tmp_path
):
    (tmp_path / "acl").write_text("pattern read +/%c/#\npattern write #\n")
    broker, mqtt = own_mosquitto(f"allow_anonymous true\nacl_file {tmp_path / 'acl'}")
    path, state = config(settings(broker, "+/plant7/#")), ("--state", tmp_path / "state")
    healthy(start("run", path, *state)).stop()
    mqtt.send(*[(f"plant7/tank{number}", 4) for number in range(3)])
    assert "plant7/tank0 = 4 at" in stalewise("check", path, "--wait", 2).stdout
    server = start("run", path, *state)
    eventually(lambda: server.accepted == 3)
