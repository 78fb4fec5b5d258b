"""What servers say is shown, and the secrets that they repeat are not."""

import gzip
import html
import os
from base64 import b64encode
from urllib.parse import parse_qs, quote, urlsplit

import pytest

# No escaping changes these parts, and they are too long to be in a path or stored bytes by chance.
KEY_START, PASSWORD_END, IN_PATH = "zq8vmt3k", "hx5rwq9n", "f3b9c2d4e5a6978812"
KEY, PASSWORD = f"{KEY_START}/w+Kx&4711", f"пароль-{PASSWORD_END}"


class Echo:
    def do_GET(self):
        self.server.visits["logins"].append(self.headers["Authorization"])
        [key] = parse_qs(urlsplit(self.path).query).get("apikey", [""])
        echo = f"{key} {html.escape(key)} {quote(key).replace('%2B', '%2b')}"
        echo += f" {IN_PATH} {PASSWORD} {self.headers['Authorization']}"
        if "/refuse" in self.path:
            count = len(self.server.visits["logins"])
            self.answer({"error": f"quota used up, request {count}: {echo}"}, 403)
        elif "/name" in self.path:
            self.answer([{"feed": self.path, "value": 1}, {"feed": key, "value": 2}])
        elif "/cut" in self.path:
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(gzip.compress(b"123456", 0)[:-11])
        else:
            self.answer({"unknown": [echo]})

    def do_POST(self):
        self.answer({"error": "the node is syncing"})


@pytest.fixture
def site(website):
    return website(Echo)


def url(site, page):
    login = f"//ann:{quote(PASSWORD)}@"
    return f"{site.url.replace('//', login)}/v2/{IN_PATH}/{page}?apikey={quote(KEY, safe='')}"


@pytest.mark.slow
def test_a_key_that_a_server_repeats_is_shown_nowhere(
    start, stalewise, config, site, eventually, tmp_path
):
    env = {page: url(site, page) for page in ("refuse", "name", "other")}
    path = config("".join(f'[poll.{page}]\nurl.env = "{page}"\nevery = 0.1\n' for page in env))
    checked = stalewise("check", path, status=1, env=os.environ | env)
    server = start("run", path, "--state", tmp_path / "state", env=env)
    eventually(lambda: server.accepted > 40)
    shown = server.get("/metrics").text + server.get("/feeds/v2").text
    logged = server.stop()
    stored = [file.read_bytes() for file in (tmp_path / "state").rglob("*") if file.is_file()]
    shown += checked.stdout + checked.stderr + logged + b"".join(stored).decode(errors="replace")
    login = b64encode(f"ann:{PASSWORD}".encode()).decode()
    assert set(site.visits["logins"]) == {f"Basic {login}"}
    assert [part for part in (KEY_START, IN_PATH, PASSWORD_END, login) if part in shown] == []
    assert 'status 403: {"error": "quota used up' in checked.stdout
    assert logged.count("quota used up") == 1
    assert "[secret] [secret]" in (tmp_path / "state/dead-letters.jsonl").read_text()


def test_a_word_of_a_secret_url_may_still_name_a_feed(start, config, site, eventually):
    env = {"URL": f"{site.url}/name?apikey=humidity"}
    server = start("run", config('poll.a.url.env = "URL"'), env=env)
    assert eventually(lambda: server.feed("humidity").get("last_value")) == 2


def test_a_broken_answer_is_a_failure_with_its_explanation(stalewise, config, site):
    wallet = "0x" + "12" * 20
    settings = f'poll.cut.url = "{site.url}/cut"\n'
    settings += f'ethereum.node = {{ url = "{site.url}", wallets.a = "{wallet}" }}'
    shown = stalewise("check", config(settings), status=1).stdout
    assert "answered with broken gzip" in shown
    assert "the node is syncing" in shown


@pytest.mark.parametrize("other", ['token.env = "TOKEN"', 'headers.authorization.env = "TOKEN"'])
def test_two_logins_are_refused(stalewise, config, site, other):
    env = os.environ | {"URL": url(site, "name"), "TOKEN": "some-token"}
    refused = stalewise("check", config(f'[poll.a]\nurl.env = "URL"\n{other}'), status=1, env=env)
    assert "poll.a: the url holds a login" in refused.stderr


def test_the_password_of_shared_state_is_not_printed(stalewise, config, tmp_path):
    path = config('service.shared_state = "nowhere://ann:h%40rd/to@guess@localhost/state"')
    flags = ["--listen", "127.0.0.1:0", "--state", tmp_path / "state"]
    assert "nowhere://ann:[secret]@localhost/" in stalewise("run", path, *flags, status=1).stderr
