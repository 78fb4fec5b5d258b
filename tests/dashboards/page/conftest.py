import socket
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

# As people first write it: under a path, and with the Host header changed to the service's own.
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /stalewise/ {{ proxy_pass http://{address}/; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


def _harmless(said):
    return said.type not in ("error", "warning") or "Failed to load" in said.text


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error or dialog, break no policy, and call nobody else.

    The browser is in Berlin, unless a test names another zone.
    """
    faults, contexts = [], []

    def opened(url, width=1280, **options):
        options = {"timezone_id": "Europe/Berlin", "ignore_https_errors": True} | options
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page, site = contexts[-1].new_page(), url.partition("#")[0]
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda said: _harmless(said) or faults.append(said))
        page.on("request", lambda sent: sent.url.startswith(site) or faults.append(sent))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def serve(start, tmp_path_factory):
    """Runs a service with these settings."""

    def served(settings="", *args, **options):
        path = tmp_path_factory.mktemp("settings") / "stalewise.toml"
        path.write_text(settings)
        return start("run", path, *args, **options)

    return served


@pytest.fixture(scope="module")
def behind_tls(program, tmp_path_factory, eventually):
    """Puts nginx before a service, and gives the page's address there."""
    with ExitStack() as stack:

        def proxied(server):
            folder = tmp_path_factory.mktemp("nginx")
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            (folder / "nginx.conf").write_text(_NGINX.format(port=port, address=server.address))
            request = (
                "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
            )
            openssl = [program("openssl"), *request.split()]
            subprocess.run(openssl, cwd=folder, check=True, capture_output=True)
            command = [program("nginx"), "-p", f"{folder}/", "-c", "nginx.conf", "-e", "stderr"]
            nginx = stack.enter_context(subprocess.Popen(command))
            stack.callback(nginx.kill)
            eventually(lambda: nginx.poll() is not None or (folder / "nginx.pid").exists())
            assert nginx.poll() is None
            return f"https://127.0.0.1:{port}/stalewise/"

        yield proxied
