import os

import pytest

TOKEN = "correct-horse-battery"
READING = {"feed": "door", "value": 1}


@pytest.fixture(scope="module")
def server(start):
    return start("run")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "site.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 403),
    ],
)
def test_a_page_of_another_site_cannot_post(server, headers, status):
    assert server.post(READING, headers=headers).status == status
    assert server.get("/feeds/door").status == 404


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]:80", 200), ("site.example", 403), ("127.0.0.1.example", 403)],
)
def test_without_a_token_it_answers_to_loopback_names_alone(server, host, status):
    answer = server.get("/metrics", {"Host": host})
    assert answer.status == status
    assert "Access-Control-Allow-Origin" not in answer.headers


def test_a_token_guards_all_but_the_health_check(start):
    server = start("run", token=TOKEN)
    for sent in ("", f"Bearer {TOKEN}x", "Bearer é", TOKEN):
        assert server.post(READING, headers={"Authorization": sent}).status == 401
    assert [server.get(path).status for path in ("/feeds/a", "/metrics", "/healthz")] == [
        401,
        401,
        200,
    ]
    proxied = {"Authorization": f"Bearer {TOKEN}", "Host": "beliefs.example"}
    assert server.post(READING, headers=proxied).json()["accepted"] == 1


@pytest.mark.parametrize(
    ("address", "token", "message"),
    [
        ("0.0.0.0:0", "", "Set STALEWISE_TOKEN"),
        ("127.0.0.1:0", "short", "at least 16"),
        ("8471", "", "HOST:PORT"),
        ("127.0.0.1:99999", "", "HOST:PORT"),
    ],
)
def test_an_unsafe_or_mistyped_address_is_refused(stalewise, address, token, message):
    environment = os.environ | {"STALEWISE_TOKEN": token}
    assert message in stalewise("run", "--listen", address, status=1, env=environment).stderr


def test_a_taken_address_from_the_settings_is_named(stalewise, server, tmp_path):
    config = tmp_path / "stalewise.toml"
    config.write_text(f'service.listen = "{server.address}"')
    assert f"{server.address}: Address already in use" in stalewise("run", config, status=1).stderr
