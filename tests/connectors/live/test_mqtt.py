import json
import os
import subprocess
import time

import pytest

TASMOTA = {"Time": "2021-06-01T12:00:00", "AM2301": {"Temperature": 23.4}, "TempUnit": "C"}
ZIGBEE = {"occupancy": True, "battery": 97, "channel": 11, "last_seen": "2026-01-01T01:00:00+01:00"}


def test_usual_payloads_need_no_mapping_and_a_retained_one_only_seeds(
    start, stalewise, mqtt, healthy, eventually, tmp_path
):
    root, arguments = mqtt.root, ("run", mqtt.url, "--state", tmp_path)
    mqtt.send(("old", "18"), retain=True)
    assert f"{root}/old = 18 at" in stalewise("check", mqtt.url, "--messages", 1).stdout
    server, before = healthy(start(*arguments)), time.time()
    devices = ("plug/SENSOR", json.dumps(TASMOTA)), ("hall", json.dumps(ZIGBEE))
    mqtt.send(("bare", "21.5"), ("bare", "21.5"), ("door", "ON"), ("junk", b"\xff"), *devices)
    eventually(lambda: server.accepted == 7)
    found = {
        name: server.feed(f"{root}/{name}")
        for name in ("bare", "door", "plug/SENSOR/AM2301.Temperature", "hall/occupancy")
    }
    assert [feed["last_value"] for feed in found.values()] == [21.5, 1, 23.4, 1]
    assert found["plug/SENSOR/AM2301.Temperature"]["last_time"] > before
    assert found["hall/occupancy"]["last_time"] == 1767225600
    assert server.metric("source_dead_letters_total") == 1
    seeded = server.feed(f"{root}/old")
    assert (seeded["last_value"], seeded["last_time"], seeded["readings"]) == (18, None, 0)

    mqtt.send(("old", "19"), retain=True)
    heard = eventually(lambda: server.feed(f"{root}/old")["last_time"])
    server.stop()
    server = start(*arguments)
    eventually(lambda: server.metric("readings_total", outcome="retained") == 2)
    old = server.feed(f"{root}/old")
    assert (old["last_value"], old["last_time"], old["readings"]) == (19, heard, 1)


@pytest.mark.slow
def test_tls_a_password_and_a_broker_that_restarts(
    start, stalewise, config, program, identity, own_mosquitto, healthy, eventually, tmp_path
):
    (certificate, key), passwords = identity, tmp_path / "passwords"
    add_user = [program("mosquitto_passwd"), "-c", "-b", passwords, "ann", "right-secret"]
    subprocess.run(add_user, check=True)
    broker, mqtt = own_mosquitto(
        f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}"
    )
    account = f'url = "mqtts://{broker.address}"\ntopics = ["#"]\nusername = "ann"\n'
    trusting = f'{account}tls.ca_file = "{certificate}"\n'
    faulty = config(
        f'[mqtt.doubting]\n{account}password.env = "RIGHT"\n'
        f'[mqtt.mistaken]\n{trusting}password.env = "WRONG"'
    )
    env = {"RIGHT": "right-secret", "WRONG": "wrong-secret"}
    shown = stalewise("check", faulty, status=1, env=os.environ | env).stdout
    assert "certificate verify failed" in shown
    assert "refused the connection: Not authorized" in shown

    server = healthy(start("run", config(f'[mqtt.a]\n{trusting}password.env = "RIGHT"'), env=env))
    broker.stop()
    eventually(lambda: server.get("/healthz").status == 503)
    broker.start()
    healthy(server)
    login = {"username": "ann", "password": "right-secret"}
    mqtt.send(*[("a", n) for n in range(300)], auth=login, tls={"ca_certs": str(certificate)})
    eventually(lambda: server.accepted == 300)
    assert server.metric("source_gaps_total") == server.metric("source_failures_total") == 1
    told = server.get("/metrics").text + server.stop()
    assert "has lost the session" in told
    assert "-secret" not in shown + told


def test_check_names_the_system_and_looks_past_its_settings(stalewise, mqtt):
    sent = ("z2m/bridge/info", "{}"), ("z2m/bridge/groups", "[]"), ("z2m/hall", '{"lux": 40}')
    mqtt.send(*sent, retain=True)
    shown = stalewise("check", mqtt.url, "--messages", 1).stdout
    assert "recognised as zigbee2mqtt, no reading\n" in shown
    assert f"recognised as zigbee2mqtt\n    {mqtt.root}/z2m/hall/lux = 40 at" in shown
