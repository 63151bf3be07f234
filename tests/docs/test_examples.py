"""Each page's `console` blocks run in order on one scratch home, and print what the page shows."""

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


def examples(page):
    """Each command after `$ `, with its continuations and here-document, and the output that is shown below it."""
    command = r"[^\n]*<<-?'?(\w+)'?[^\n]*\n.*?^\2$|(?:[^\n]*\\\n)*[^\n]*"
    pattern = re.compile(rf"^\$ ({command})\n(.*?)(?=^\$ |\Z)", re.DOTALL | re.MULTILINE)
    return [(typed, shown) for block in blocks(page, "console") for typed, _, shown in pattern.findall(block)]


def is_shown_as(printed, shown):
    """`…` stands for any text, and the width of a space does not count."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("…"))
    return re.fullmatch(".*".join(parts), " ".join(printed.split()))


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the examples are for sh")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_commands_print_what_is_shown(page, tmp_path):
    script = "".join(f"{typed}\nprintf '\\0'\n" for typed, _ in examples(page))
    environment = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    done = subprocess.run(
        ["sh", "-ec", f"exec 2>&1\n{script}"],
        cwd=tmp_path,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    *outputs, failure = done.stdout.replace(str(Path.home()), "~").split("\0")
    assert done.returncode == 0, failure
    wrong = [
        f"$ {typed}\n{printed}"
        for (typed, shown), printed in zip(examples(page), outputs, strict=True)
        if not is_shown_as(printed, shown)
    ]
    assert not wrong, "".join(wrong)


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
