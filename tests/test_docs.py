"""The manual's links lead somewhere, and the README's example runs."""

import re
from urllib.parse import unquote, urlsplit

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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


def test_the_readmes_python_runs(checkout):
    blocks = FENCED.findall((checkout / "README.md").read_text("utf-8"))
    examples = [code for language, code in blocks if language == "python"]
    assert examples
    exec("\n".join(examples), {})
