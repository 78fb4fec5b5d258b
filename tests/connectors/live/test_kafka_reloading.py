import signal

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("keeping", [[], ["--no-state"]])
def test_a_reload_reads_each_record_once(start, config, kafka, history, eventually, keeping):
    topic, readings = kafka.topic(2), history(400)
    publish = f'[publish]\n{kafka.connection}forecasts = "{kafka.topic()}"\n'
    server = start("run", config(kafka.source(topic) + publish), *keeping)
    kafka.send(topic, readings.messages(0, 200))
    eventually(lambda: server.accepted == 200)
    server.process.send_signal(signal.SIGHUP)
    for line in server.process.stderr:
        assert "Traceback" not in line
        if "were reloaded" in line:
            break
    kafka.send(topic, readings.messages(200))
    eventually(lambda: server.accepted == 400)
    assert server.metric("source_messages_total", source="kafka.test") == 200
    readings.assert_held_by(server)
    server.stop()
