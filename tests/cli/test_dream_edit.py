"""Editing a proposal, giving a reason, and approving many dreams in one sitting."""

import shlex
import sys

import pytest

from skillkeep.core.api import Actor, open_session
from skillkeep.core.errors import ConflictError, RefusedError
from support.dreams import id_in

pytestmark = pytest.mark.slow


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """editor(old, new) sets an editor that replaces words and ends the last line. It gives the file of what it saw."""

    def install(old, new):
        script, seen = tmp_path / "editor.py", tmp_path / "seen.txt"
        script.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\ntext = file.read_bytes().decode()\n"
            f"pathlib.Path({str(seen)!r}).write_bytes(text.encode())\n"
            f"file.write_bytes((text.replace({old!r}, {new!r}).removesuffix('\\n') + '\\n').encode())\n",
            encoding="utf-8",
        )
        monkeypatch.delenv("VISUAL", raising=False)
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-S", str(script)]))
        return seen

    return install


async def patch(agent, name, new):
    return id_in(await agent.ok("skill_manage", action="patch", name=name, old_string="the work", new_string=new))


async def test_the_editor_gets_the_text_itself_and_the_edit_needs_a_new_yes(dreams, connect, make_skill, editor):
    make_skill("mine", body="Do the work now.\n")
    async with connect() as agent:
        id = await patch(agent, "mine", 'teh "work",\nand check it')
    dreams("approve", id, "p1")
    seen = editor("teh", "all the")
    assert '+Do all the "work",' in dreams("edit", id, "p1").out
    assert seen.read_text("utf-8") == 'teh "work",\nand check it'
    assert dreams.status(id) == ["staged", "pending"]
    dreams("apply", id, "--approve", "all")
    assert dreams.read("skills/mine/SKILL.md").endswith('Do all the "work",\nand check it now.\n')
    assert "already applied" in dreams("edit", id, "p1", code=1).err


def test_the_key_e_edits_and_later_proposals_still_apply(dreams, editor):
    id = dreams.stage("memory: Use teh cache.", "memory: B.", "skill: path=notes | Read teh log.")
    editor("teh", "the")
    assert "Use the cache." in dreams("review", tty=True, input="eaaeay").out
    assert dreams.status(id) == ["applied"] * 4
    assert dreams.read() == "Use the cache.\n§\nB."
    assert "Read the log." in dreams.read("skills/notes/SKILL.md")


@pytest.mark.parametrize(("new", "why"), [("", "empty"), ("x" * 3000, "2,200"), ("One.\n§\nTwo.", "separates entries")])
def test_a_refused_edit_changes_nothing_and_is_kept(dreams, editor, new, why, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    id = dreams.stage("memory: Mine.")
    editor("Mine.", new)
    assert why in dreams("edit", id, "1", code=1).err
    assert [file.read_text("utf-8") for file in tmp_path.glob("skillkeep-edit-*/*")] == [f"{new}\n"]
    assert "+Mine." in dreams("diff", id).out


@pytest.mark.parametrize("keys", ["rNo longer true\n", "reject\nNo longer true\n"])
def test_a_reason_for_a_rejection_is_told_to_whoever_proposes_it_again(dreams, keys):
    dreams.stage("memory: A.")
    dreams("review", tty=True, input=keys)
    assert "(No longer true)" in dreams.create("DREAM: memory: A.")["skipped"][0]


async def test_twenty_edits_by_agents_take_three_keys(dreams, connect, make_skill):
    names = [f"skill-{number}" for number in range(21)]
    for name in names:
        make_skill(name, body="Do the work.\n")
    async with connect() as agent:
        ids = [await patch(agent, name, f"{name} well") for name in names]
    dreams.cli("pin", names[0])
    shown = dreams("review", tty=True, input="lysy").out
    assert all(f"+Do {name} well." in shown for name in names)
    assert "Approve the 20 proposals shown?" in shown
    assert all(f"{name} well" in dreams.read(f"skills/{name}/SKILL.md") for name in names[1:])
    assert dreams.status(ids[0]) == ["staged", "conflict"]


async def test_a_yes_holds_only_for_what_was_shown(dreams, home):
    first, second = dreams.stage("memory: A."), dreams.stage("memory: B.")
    async with open_session(home) as session:
        review = session.dreams.review
        seen = [up.seen for id in (first, second) for up in await review.show(id, ["p1"])]
        (text,) = await review.texts(first, "p1")
        await review.edit(first, "p1", text, "Something else.")
        with pytest.raises(ConflictError):
            await review.edit(first, "p1", text, "A second editor's.")
        done = await review.approve(seen)
        assert (done.approved, len(done.refusals)) == (seen[1:], 1)
        with pytest.raises(RefusedError):
            await session.for_agent(Actor("agent", "bot"), True, None).dreams.review.approve(seen)
    assert (dreams.status(first)[1], dreams.status(second)[1]) == ("pending", "approved")
