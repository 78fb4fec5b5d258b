import json
import shutil
import socket
import subprocess
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


class Monitoring:
    """Prometheus and Alertmanager on the shipped files, with other addresses and shorter waits."""

    def __init__(self, folder, program, stack):
        self.folder, self.program, self.stack = folder, program, stack
        self.notified, self.processes = [], []

    def start(self, jobs, token_file):
        alertmanager = free_address()
        routing = self._read("alertmanager.yml")
        routing["route"] |= {"group_wait": "0s", "group_interval": "1s"}
        routing["receivers"][0]["webhook_configs"] = [{"url": self._webhook()}]
        flags = f"--web.listen-address={alertmanager}", "--cluster.listen-address="
        self._run("prometheus-alertmanager", routing, "--storage.path=silences", *flags)

        scraping = self._read("prometheus.yml")
        scraping["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        scraping["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager]}]
        [shipped] = scraping["scrape_configs"]
        shipped["authorization"]["credentials_file"] = str(token_file)
        scraping["scrape_configs"] = [
            shipped | {"job_name": job, "static_configs": [{"targets": [server.address]}]}
            for job, server in jobs.items()
        ]
        self.address = free_address()  # as late as can be, since any socket may take the port
        flags = f"--web.listen-address={self.address}", "--rules.alert.resend-delay=1s"
        self._run("prometheus", scraping, "--storage.tsdb.path=data", *flags)

    def query(self, promql):
        url = f"http://{self.address}/api/v1/query?{urlencode({'query': promql})}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=60) as answer:
                return json.load(answer)["data"]["result"]
        except URLError as error:  # it may still be starting
            assert not isinstance(error, HTTPError) or error.code == 503, promql
            assert all(process.poll() is None for process in self.processes)
            return []

    def _read(self, name):
        return yaml.safe_load((self.folder / name).read_text())

    def _run(self, name, config, *flags):
        (self.folder / f"{name}.json").write_text(json.dumps(config))
        command = [self.program(name), f"--config.file={name}.json", *flags]
        self.processes.append(self.stack.enter_context(subprocess.Popen(command, cwd=self.folder)))
        self.stack.callback(self.processes[-1].kill)

    def _webhook(self):
        notified = self.notified

        class Receiver(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                notified.extend(json.loads(body)["alerts"])
                self.send_response(204)
                self.end_headers()

        server = self.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        Thread(target=server.serve_forever, daemon=True).start()
        self.stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


@pytest.fixture(scope="module")
def monitoring(checkout, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitoring") / "prometheus"
    shutil.copytree(checkout / "dashboards" / "prometheus", folder)
    with ExitStack() as stack:
        yield Monitoring(folder, program, stack)


@pytest.fixture(scope="session")
def compose(checkout):
    """The services of docker-compose.yml."""
    return yaml.safe_load((checkout / "docker-compose.yml").read_text())["services"]


@pytest.fixture(scope="session")
def mounted(checkout, compose):
    """The file of the checkout that a container sees at a path."""

    def find(service, path):
        for volume in compose[service]["volumes"]:
            source, target = volume.split(":")[:2]
            if source.startswith("./") and f"{path}/".startswith(f"{target}/"):
                return checkout / (source + path.removeprefix(target))
        pytest.fail(f"{service} has nothing mounted at {path}")

    return find
