import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.skills import live_files, skill_text
from support.skills import make_skill as write_skill


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """editor(code) sets an editor that runs the code with `text`, and saves what that leaves in it."""
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def use(code):
        script = tmp_path / "an editor.py"
        read = "import sys\nfrom pathlib import Path\nfile = Path(sys.argv[1])\ntext = file.read_bytes().decode()"
        script.write_text(f"{read}\n{code}\nfile.write_bytes(text.encode())\n", encoding="utf-8")
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-S", str(script)]))

    return use


def kept(ran):
    return Path(re.search(r"Your text is kept in (.+)", ran.err)[1]).read_text(encoding="utf-8")


def test_a_copy_of_a_read_only_skill_is_the_persons_to_edit(cli, home, tmp_path):
    source = write_skill(tmp_path / "served", "pdf", files={"scripts/run": "go", "logo.png": b"\x89PNG\0"})
    write_skill(source, "inner")
    (source / "scripts/run").chmod(0o555)
    assert "inner/" in cli("--skills", tmp_path / "served", "copy", "pdf", "docs/my-pdf").err
    shown = cli("show", "docs/my-pdf", "--json").json
    assert (shown["name"], shown["origin"], shown["read_only"]) == ("my-pdf", "user", False)
    assert shown["files"] == ["SKILL.md", "logo.png", "scripts/run"]
    assert os.access(home / "skills/docs/my-pdf/scripts/run", os.X_OK | os.W_OK)
    assert "already exists" in cli("copy", "dreaming", "docs/my-pdf", code=1).err
    cli("undo", "--yes")
    assert not live_files(home)


def test_an_edit_is_a_change_that_keeps_the_files_encoding(cli, make_skill, editor, tmp_path):
    text = skill_text("deploy", "Café.").replace("\n", "\r\n")
    main = make_skill("deploy", text=text.encode("utf-16")) / "SKILL.md"
    editor("pass")
    assert cli("edit", "deploy", "--json").json["change"] is None
    editor("text += 'Then test.\\n'")
    cli("edit", "deploy")
    assert main.read_bytes() == f"{text}Then test.\r\n".encode("utf-16")
    cli("edit", "deploy", "references/new.md")
    assert cli("show", "deploy", "references/new.md").out == "Then test.\n"
    assert not list(tmp_path.glob("skillkeep-edit-*"))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("text = text.replace('description', 'about') + 'Typed.'", "needs a `description`"),
        ("file.write_text('Typed.'); sys.exit(3)", "exit code 3"),
    ],
)
def test_a_refused_text_is_kept(cli, home, make_skill, editor, code, cause):
    make_skill("deploy")
    files = live_files(home)
    editor(code)
    ran = cli("edit", "deploy", code=1)
    assert cause in ran.err
    assert kept(ran).endswith("Typed.")
    assert live_files(home) == files


def test_a_terminal_offers_the_editor_again(cli, make_skill, editor):
    make_skill("deploy")
    mend, spoil = "text.replace('about', 'description') + 'Two.'", "text.replace('description', 'about')"
    editor(f"text = {mend} if 'about' in text else {spoil}")
    assert "Edit it again?" in cli("edit", "deploy", tty=True, input="y\n").out
    assert cli("show", "deploy").out.endswith("Two.")


def test_what_was_written_meanwhile_is_merged_or_both_are_kept(cli, make_skill, editor):
    main = make_skill("deploy", body="One.\n\nTwo.\n\nThree.\n") / "SKILL.md"
    meanwhile = f"Path({str(main)!r}).write_text(text.replace('One', 'One of theirs'))"
    editor(f"{meanwhile}; text = text.replace('Three', 'Mine')")
    cli("edit", "deploy")
    assert main.read_text(encoding="utf-8").endswith("One of theirs.\n\nTwo.\n\nMine.\n")
    editor(f"{meanwhile}; text = text.replace('One', 'Typed')")
    assert "Typed" in kept(cli("edit", "deploy", code=1))
    assert "One of theirs of theirs" in main.read_text(encoding="utf-8")


def test_the_editor_does_not_open_for_what_cannot_be_saved(cli, make_skill, editor, monkeypatch):
    make_skill("deploy", files={"logo.png": b"\x89PNG\0", "scripts/go": "go"})
    editor("sys.exit(9)")
    assert "read-only" in cli("edit", "dreaming", code=1).err
    assert "not text" in cli("edit", "deploy", "logo.png", code=1).err
    assert "is a folder" in cli("edit", "deploy", "scripts", code=1).err
    assert "is not served" in cli("edit", "deploy", ".env", code=1).err
    monkeypatch.setenv("EDITOR", "no-such-editor")
    assert "Cannot edit with no-such-editor" in cli("edit", "deploy", code=1).err


@pytest.mark.slow
def test_memory_edit_is_validated_and_keeps_an_entry_added_meanwhile(cli, home, editor):
    cli("memory", "add", "Uses tabs.")
    memory = f"Path({str(home / 'memories/MEMORY.md')!r})"
    editor(f"{memory}.write_text(text + '\\n§\\nTheirs.', 'utf-8'); text = 'Uses spaces.'")
    cli("memory", "edit")
    assert cli("memory", "show", "--json").json["entries"] == ["Uses spaces.", "Theirs."]
    editor("text += 'x' * 3000")
    assert "is full" in cli("memory", "edit", code=1).err
    editor("text += '{\"key\": '")
    ran = cli("memory", "edit", "--target", "fact", code=1)
    assert "Line 1: The fact is not a valid JSON object" in ran.err
    assert kept(ran) == '{"key": '


async def test_an_agent_saves_a_script_by_its_path(home, connect, tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    for path, data in {"project/ship.sh": b"#!/bin/sh\nship\n", "project/.env": b"A=1", "outside.sh": b"x"}.items():
        (tmp_path / path).write_bytes(data)
    (project / "link.sh").symlink_to(tmp_path / "outside.sh")
    (home / "config.toml").write_text(f"agent_paths = ['{home}']", encoding="utf-8")
    monkeypatch.chdir(project)
    save = {"action": "write_file", "name": "deploy", "file_path": "scripts/ship.sh"}
    async with connect() as agent:
        create = {"action": "create", "name": "deploy", "content": skill_text("deploy")}
        await agent.ok("skill_manage", operations=[create, save | {"from_path": "ship.sh"}])
        for path, cause in [
            ("../outside.sh", "outside the folders"),
            ("link.sh", "outside the folders"),
            (".env", "no skill holds"),
            ("missing.sh", "Cannot read"),
            (str(home / "config.toml"), "a file of the library"),
        ]:
            assert cause in await agent.error("skill_manage", from_path=path, **save)
    assert (home / "skills/deploy/scripts/ship.sh").read_bytes() == b"#!/bin/sh\nship\n"
    assert os.access(home / "skills/deploy/scripts/ship.sh", os.X_OK)
