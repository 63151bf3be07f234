"""These tests pin what models and scripts rely on, so they use only the front ends and import none of the source.

Text is compared whole with a file in snapshots/. After a deliberate change, run
`pytest tests/released --inline-snapshot=fix` (without -n) and read the diff.
Flags and JSON keys may only grow, so nothing refreshes their lists: add to them by hand.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from inline_snapshot import external_file

from support.model import MockModel
from support.skills import make_skill

SNAPSHOTS = Path(__file__).parent / "snapshots"

DREAM_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
VARYING = {
    r"\d{8}T\d{6}Z|\d{8}-\d{6}": "<stamp>",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(\.\d+)?Z?": "<time>",
    r"\d{4}-\d\d-\d\d": "<date>",
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r"\d\d,\d{3} days": "<many> days",
    r"(skk|ghp)_[\w-]+": "<token>",
}

DEPLOY = """# Deploy the blog

1. Build the site with Hugo, and check that the public folder is not empty.
2. Upload it to the bucket.
"""
PNG = b"\x89PNG\r\n\x1a\n\0\0\0logo"


@pytest.fixture
def pin(tmp_path, user_home):
    """pin("name", part, ...) compares the parts with snapshots/name.txt, but for what differs from run to run."""
    places = {tmp_path: "<tmp>", user_home: "<user>", Path(sys.executable).parent: "<bin>"}

    def steady(text):
        for place, name in places.items():
            text = text.replace(str(place), name)
        for number, dream in enumerate(dict.fromkeys(re.findall(DREAM_ID, text)), 1):
            text = text.replace(dream, f"<dream-{number}>")
        for pattern, name in VARYING.items():
            text = re.sub(pattern, name, text)
        return text

    def compare(name, *parts):
        assert steady("\n\n".join(parts)) + "\n" == external_file(SNAPSHOTS / f"{name}.txt")

    return compare


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def full_home(home, make_skill, cli):
    """A person's skills, two twins that agents look after, memory, a profile, a fact and guidance."""
    files = {"references/hosts.md": "db1 and db2\n", "assets/logo.png": PNG, "assets/dump.bin": b"\0\1\2"}
    make_skill(
        "ops/backup-db", "Back up the Postgres database.", "Run ${CLAUDE_SKILL_DIR}/dump on $ARGUMENTS.\n", files
    )
    make_skill("release-notes", "Write the release notes.", "List what changed.\n", disable_model_invocation=True)
    make_skill("blog-deploy", "Deploy the Hugo blog to the production bucket.", DEPLOY)
    make_skill("ship-blog", "Deploy the Hugo blog to the production bucket.", DEPLOY + "3. Purge the cache.\n")
    (home / "guidance").mkdir()
    (home / "guidance" / "some-model.md").write_bytes(b"- Look before you delete.\n")
    cli("adopt", "blog-deploy", "ship-blog")
    cli("memory", "add", "The API uses UTC.")
    cli("memory", "add", "Prefers short answers.", "--target", "user")
    cli("memory", "add", '{"type": "preference", "key": "tone", "value": "casual"}', "--target", "fact")
    return home


@pytest.fixture
def model(home):
    """The home's model, which finds nothing until a test scripts it."""
    with MockModel({"merges": [], "fixes": []}) as mock:
        (home / "config.toml").write_text(mock.config(), encoding="utf-8")
        yield mock


@pytest.fixture
def repository(working_folder):
    """`team` in the working folder: a git repository whose tag v2 is one commit ahead of main. Its hashes are fixed."""
    folder = working_folder / "team"
    identity = {"NAME": "Test", "EMAIL": "test@example.invalid", "DATE": "2026-01-05T10:00:00Z"}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}

    def git(*commands):
        for command in commands:
            subprocess.run(["git", *command.split()], cwd=folder, env=os.environ | env, check=True, capture_output=True)

    make_skill(folder, "skills/review", body="Version one.\n")
    make_skill(folder, "skills/triage")
    git("init -b main", "add -A", "commit -m One", "checkout -b next")
    make_skill(folder, "skills/review", body="Version two.\n")
    git("commit -am Two", "tag v2", "checkout main")
    return folder
