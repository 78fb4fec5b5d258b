"""The manual's links lead somewhere, its examples run, and it lists what the code has."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from msgspec.structs import asdict

from stalewise.cli.arguments import build_parser
from stalewise.pipeline.readings import Outcome
from stalewise.service.settings import Config

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def manual(checkout):
    """Each page's text, by its path."""
    pages = [checkout / "README.md", *checkout.glob("docs/**/*.md")]
    return {page.relative_to(checkout).as_posix(): page.read_text("utf-8") for page in pages}


@pytest.fixture(scope="module")
def reference(manual):
    return {Path(path).stem: text for path, text in manual.items() if "/reference/" in path}


@pytest.fixture(scope="module")
def flags():
    """Each command's, by its name."""
    commands = build_parser()._subparsers._group_actions[0].choices
    return {
        name: set(parser._option_string_actions) - {"-h", "--help"}
        for name, parser in commands.items()
    }


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub names them: a repeated heading gets a number."""
    headings = re.findall(r"^#+ +(.*?) *$", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {
        f"{name}-{earlier}" if (earlier := names[:place].count(name)) else name
        for place, name in enumerate(names)
    }


def links(page):
    found = re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in found if not urlsplit(link).scheme]


def leads_somewhere(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_resolves(checkout):
    pages = [*checkout.glob("*.md"), *checkout.glob("docs/**/*.md")]
    linked = [(page, link) for page in pages for link in links(page)]
    assert len(linked) > 50
    assert not [f"{page.name}: {link}" for page, link in linked if not leads_somewhere(page, link)]


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `[a.B]` key\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[1](#the-ab-key) [2](page.md#twice-1) [3](https://example.org) `[4](code)`\n"
        "[5](#comment) [6](page.md#twice-2) ![7](gone.png)\n"
    )
    broken = [link for link in links(page) if not leads_somewhere(page, link)]
    assert broken == ["#comment", "page.md#twice-2", "gone.png"]


def test_the_python_blocks_run(manual):
    blocks = FENCED.findall("\n".join(manual.values()))
    examples = [code for language, code in blocks if language == "python"]
    assert examples
    for example in examples:
        exec(example, {})


def test_every_command_line_shown_is_accepted(manual):
    text = "\n".join(manual.values()).replace("\\\n", "")
    lines = re.findall(r"^(?:    |\$ |    \$ )(?:.*\| )?stalewise ([a-z]+\b.*)", text, re.MULTILINE)
    examples = [re.split(r" [#|&>]", line)[0] for line in lines if " [" not in line]
    assert len(examples) > 25
    for example in examples:
        build_parser().parse_args(shlex.split(example))


def test_every_command_and_flag_is_in_the_reference(reference, flags):
    assert set(re.findall(r"^\| \[`stalewise (\w+)", reference["commands"], re.MULTILINE)) == {
        *flags
    }
    pages = {"advise": "decisions", "sweep": "sweep", "run": "service", "check": "sources"}
    for command, known in flags.items():
        own = pages.get(command, "commands")
        text = "".join(reference[page] for page in ("commands", "files", "columns", "cells", own))
        text += reference["operations"] if "--url" in known else ""
        assert known <= set(re.findall(r"--[a-z-]+", text)), command


def test_no_table_lists_a_flag_that_does_not_exist(manual, flags):
    cells = re.findall(r"^\| (`--.*?) \|", "\n".join(manual.values()), re.MULTILINE)
    assert cells
    assert set(re.findall(r"--[a-z-]+", " ".join(cells))) <= {"--help"}.union(*flags.values())


def test_every_make_target_and_reason_for_a_drop_is_listed(reference, checkout):
    [targets] = re.findall(r"^\.PHONY: (.*)", (checkout / "Makefile").read_text(), re.MULTILINE)
    contributing = (checkout / "CONTRIBUTING.md").read_text("utf-8")
    assert set(re.findall(r"`make ([\w-]+)`", contributing)) == set(targets.split())
    listed = set(re.findall(r"^\| `(\w+)`", reference["drops"], re.MULTILINE))
    assert listed == {outcome.label for outcome in Outcome} - {"accepted"}


def test_every_named_table_has_an_example_and_the_readme_links_every_page(manual, reference):
    examples = "\n".join(reference.values())
    kinds = {key for key, value in asdict(Config()).items() if isinstance(value, dict)}
    assert set(re.findall(r"^\[(\w+)\.", examples, re.MULTILINE)) == kinds
    linked = set(re.findall(r"\((docs/[\w/-]+\.md)", manual["README.md"]))
    assert linked == manual.keys() - {"README.md"}
