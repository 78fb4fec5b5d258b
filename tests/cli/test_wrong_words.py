"""A newcomer's likely slips on the command line are answered with the way on."""

import pytest

from stalewise.cli.arguments import build_parser
from stalewise.cli.commands import advise
from stalewise.cli.targets import load_target
from stalewise.pipeline.readings import InputError


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("replay a.csv --forcasts=b.csv", "no flag --forcasts. Did you mean --forecasts?"),
        ("run mqtt://a/b kafka://me:secret@c/d", "Name several sources in a settings file."),
        ("check a.toml b.toml", "unrecognized arguments: b.toml"),
    ],
)
def test_unknown_words_get_their_commands_usage(capsys, words, answer):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(words.split())
    told = capsys.readouterr().err
    assert told.startswith(f"usage: stalewise {words.split()[0]}")
    assert answer in told
    assert "secret" not in told


def test_a_services_address_without_its_scheme_is_completed():
    with pytest.raises(InputError, match="write http://localhost:8471"):
        advise.run(build_parser().parse_args(["advise", "localhost:8471"]))


def test_a_history_or_an_endpoint_in_place_of_settings_is_redirected(tmp_path):
    (tmp_path / "history.csv").write_text("time,value\n1,2\n")
    with pytest.raises(InputError, match="stalewise replay"):
        load_target(str(tmp_path / "history.csv"))
    with pytest.raises(InputError, match=r"\[poll.NAME\]"):
        load_target("https://weather.example/now")
