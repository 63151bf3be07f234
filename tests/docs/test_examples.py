"""Each page's `console` blocks run in order on one scratch home, and its settings blocks load."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from skillkeep.core.config import load_config

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(block):
    """The lines after `$ `, with their continuations and here-documents."""
    pattern = r"^\$ ([^\n]*<<-?'?(\w+)'?[^\n]*\n.*?^\2$|(?:[^\n]*\\\n)*[^\n]*)"
    return [command for command, _ in re.findall(pattern, block, re.DOTALL | re.MULTILINE)]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the examples are for sh")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    script = "\n".join(command for block in blocks(page, "console") for command in commands(block))
    environment = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    done = subprocess.run(
        ["sh", "-exc", script], cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert script and done.returncode == 0, done.stderr


@each_page
def test_the_settings_load(page, home):
    for block in blocks(page, "toml"):
        if block.startswith("# config.toml"):
            (home / "config.toml").write_text(block, encoding="utf-8")
            assert load_config(home)


@each_page
def test_the_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
