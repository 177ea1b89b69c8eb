import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from basefit.cli.main import _command, _parser
from basefit.config.compose import Request, plan

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_work(cli, page):
    shutil.copytree(ROOT / "docs", "docs")
    commands = [
        shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()
    ]
    own = [words[1:] for words in commands if words[0] == "basefit"]
    assert own
    for words in own:
        ran = cli(*words)
        assert ran.status == 0, (words, ran.err)
    for script in blocks(page, "python"):
        exec(script, {})


def shown_commands():
    """Those in `text` blocks, which no test runs."""
    text = "".join(block for page in PAGES for block in blocks(page, "text")).replace("\\\n", "")
    return sorted(set(re.findall(r"^(?:\$ )?basefit (.+)", text, re.MULTILINE)))


@pytest.mark.parametrize("shown", shown_commands())
def test_a_shown_command_parses_and_its_config_composes(shown, monkeypatch):
    monkeypatch.setenv("DATA", "tables")  # for the example in hydra.md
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https://)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]
