"""The manual's examples run, its links lead somewhere, and its reference is current.

A page's code blocks are taken in order, in a fresh folder that holds `docs/*.csv`:

- A block that starts with a path in a comment, such as `# conf/dataset/shop.yaml`, is written to that file.
- Each line of an `sh` block is a command. It must succeed, unless it ends in `# exits with N`.
- The `python` blocks are one script.
- In a `text` block, a `basefit` command is only parsed and composed. Other blocks are left alone.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from support import ROOT

from basefit.cli.main import _command, _parser
from basefit.config.compose import Request, plan

DOCS = sorted((ROOT / "docs").glob("*.md"))
MANUAL = [ROOT / "README.md", *(page for page in DOCS if page.name != "config.md")]
PAGES = [*sorted(ROOT.glob("*.md")), *DOCS]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str

    @property
    def path(self):
        named = re.match(r"# ([\w/.-]+\.\w+)\n", self.text)
        return named and Path(named[1])

    @property
    def lines(self):
        return self.text.replace("\\\n", "").splitlines()

    def write(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # A table has no comments, so its first line is not part of it.
        text = self.text.partition("\n")[2] if self.path.suffix == ".csv" else self.text
        self.path.write_text(text, encoding="utf-8")


def blocks(page):
    return [Block(*found) for found in FENCED.findall(page.read_text(encoding="utf-8"))]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def is_example(block):
    return bool(block.path) or block.language in ("sh", "python")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """The sample tables and a git identity. Modules that a page writes are forgotten afterwards."""
    shutil.copytree(ROOT / "docs", "docs", ignore=shutil.ignore_patterns("*.md", "*.py"))
    Path("gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    yield
    for file in tmp_path.rglob("*.py"):
        sys.modules.pop(file.stem, None)


def run_line(line, cli):
    words = shlex.split(line, comments=True)
    if not words or words[0] == "make":  # CI runs the Makefile's targets itself
        return
    if words[0] == "cd":
        os.chdir(words[1])
        return
    expected = re.search(r"# exits with (\d+)", line)
    if words[0] == "basefit":
        ran = cli(*words[1:])
        status, errors = ran.status, ran.err
    else:
        ran = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
        status, errors = ran.returncode, ran.stderr
    assert status == (int(expected[1]) if expected else 0), (line, errors)


@each(MANUAL)
def test_a_page_opens_with_a_question_and_an_example(page):
    opening = page.read_text(encoding="utf-8").partition("\n```")[0]
    assert page.name == "README.md" or re.match(r"# .+\?\n", opening)
    assert is_example(blocks(page)[0])
    assert any(block.language in ("sh", "python") and not block.path for block in blocks(page))


def test_the_readme_lists_every_page_by_its_question():
    readme = prose(ROOT / "README.md")
    for page in MANUAL[1:]:
        question = prose(page).partition("\n")[0].removeprefix("# ")
        assert f"(docs/{page.name}) | {question} |" in readme


@pytest.mark.slow
@pytest.mark.usefixtures("checkout")
@each(MANUAL)
def test_the_examples_work(cli, page):
    script = {}
    for block in blocks(page):
        if block.path:
            block.write()
        elif block.language == "python":
            exec(block.text, script)
        elif block.language == "sh":
            for line in block.lines:
                run_line(line, cli)


def shown_commands():
    """Those in `text` blocks, which no test runs."""
    return [
        pytest.param(page, shown[1], id=f"{page.name}: {shown[1]}")
        for page in PAGES
        for block in blocks(page)
        if block.language == "text"
        for line in block.lines
        if (shown := re.match(r"(?:\$ )?basefit (.+)", line))
    ]


@pytest.mark.parametrize(("page", "shown"), shown_commands())
def test_a_shown_command_parses_and_its_config_composes(page, shown, monkeypatch):
    monkeypatch.setenv("DATA", "tables")  # for an example of ${oc.env:DATA}
    for block in blocks(page):
        if block.path:
            block.write()
    name, words = _command(shlex.split(shown, comments=True))
    given = _parser(name).parse_intermixed_args(words)
    if name == "run":
        request = Request(tuple(given.overrides), given.multirun, given.config_dir, given.config_name)
        assert plan(request, lambda _, features=False: ["a", "b"]).jobs


def test_the_config_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "docs/generate_config.py"], capture_output=True, check=True
    )
    assert generated.stdout == (ROOT / "docs/config.md").read_bytes()


def anchors(page):
    """Of its headings, as GitHub spells them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert not broken
