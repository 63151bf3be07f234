import errno
import os
import random
import shutil
import stat

import pytest

from skillkeep.core.changes.three_way import merge
from support.skills import live_files, skill_text


def exactly(home):
    """Every folder, file and link, with its mode."""
    found = {}
    for top in ("skills", "archive", "memories"):
        for path in (home / top).rglob("*"):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[path.relative_to(home).as_posix()] = (content, stat.S_IMODE(path.lstat().st_mode))
    return found


def rewrite(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def row(cli, id):
    return next(row for row in cli("list", "--all", "--json").json if row["id"] == id)


def test_an_undo_keeps_later_edits_and_can_be_undone(make_skill, cli):
    file = make_skill("db", body="one\ntwo\nthree\n") / "SKILL.md"
    for old, new in (("", ""), ("one", "ONE"), ("two", "TWO")):
        rewrite(file, old, new)
        cli("log")
    cli("undo", "1")
    assert file.read_text(encoding="utf-8").endswith("one\nTWO\nthree\n")
    assert "already undone by change 3" in cli("undo", "1", code=1).err
    cli("undo", "3")
    assert file.read_text(encoding="utf-8").endswith("ONE\nTWO\nthree\n")


def test_a_terminal_asks_before_a_bare_undo_takes_an_edit_by_hand(make_skill, cli):
    file = make_skill("db") / "SKILL.md"
    cli("log")
    before = file.read_bytes()
    file.write_bytes(before + b"Mine.\n")
    assert "Edit db by hand" in cli("undo", tty=True, input="n\n", code=1).out
    assert file.read_bytes().endswith(b"Mine.\n")
    cli("undo", tty=True, input="y\n")
    assert file.read_bytes() == before


def test_an_undo_refuses_rather_than_lose_an_edit(make_skill, cli, home):
    file = make_skill("db", body="one\n") / "SKILL.md"
    for old, new in (("", ""), ("one", "two"), ("two", "three")):
        rewrite(file, old, new)
        cli("log")
    before = live_files(home)
    assert "skills/db/SKILL.md was edited since" in cli("undo", "1", code=1).err
    assert live_files(home) == before


async def test_undoing_a_create_spares_later_files(connect, cli, home):
    async with connect() as agent:
        await agent.ok("skill_manage", action="create", name="db", content=skill_text("db"))
    (home / "skills/db/notes.md").write_text("mine", encoding="utf-8")
    assert "has gained notes.md" in cli("undo", "1", code=1).err
    cli("undo", "2")
    cli("undo", "1")
    assert os.listdir(home / "skills") == []
    cli("undo")
    assert row(cli, "db")["origin"] == "agent"


def test_undoing_a_memory_entry_keeps_the_others(cli, home):
    for note in ("First.", "Second.", "Third."):
        cli("memory", "add", note)
    cli("undo", "1")
    assert (home / "memories/MEMORY.md").read_text(encoding="utf-8") == "Second.\n§\nThird."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "later", "result"),
    [
        ("add C", "A2\n§\nB\n§\nC\n", "A2\n§\nB\n"),
        ("add C", "A\r\n§\r\nB\r\n§\r\nC\r\n", "A\r\n§\r\nB\r\n"),
        ("add C", "C\n§\nB\n§\nA", "B\n§\nA"),
        ("add C", "A\n§\nB\n§\nC\nMine.\n", "A\n§\nB\n§\nMine.\n"),
        ("add C", "A\n§\nB\n§\nC, not D", None),
        ("remove B", "A\n§\nD", "A\n§\nD\n§\nB"),
    ],
)
def test_an_undo_of_memory_collides_only_over_the_same_entry(cli, home, command, later, result):
    (home / "memories").mkdir()
    (file := home / "memories/MEMORY.md").write_bytes("A\n§\nB".encode())
    cli("memory", *command.split())
    file.write_bytes(later.encode())
    cli("undo", "1", code=0 if result else 1)
    assert file.read_bytes().decode() == (result or later)


def test_an_undo_never_leaves_two_facts_of_one_key(cli, home):
    for verb, text in (("add", '{"key": "a", "value": 1}'), ("add", '{"key": "b"}'), ("remove", '"a"')):
        cli("memory", verb, text, "--target", "fact")
    cli("memory", "add", '{"key": "a", "value": 2}', "--target", "fact")
    assert "edited since" in cli("undo", "3", code=1).err
    cli("undo", "2")
    assert (home / "memories/facts.jsonl").read_text(encoding="utf-8") == '{"key": "a", "value": 2}\n'


def test_an_undo_keeps_later_edits_of_a_utf16_file(make_skill, cli):
    file = make_skill("db") / "SKILL.md"
    for body in ("one\ntwo\n", "ONE\ntwo\n", "ONE\nTWO\n"):
        file.write_bytes(skill_text("db", body=body).encode("utf-16"))
        cli("log")
    cli("undo", "1")
    assert file.read_bytes() == skill_text("db", body="one\nTWO\n").encode("utf-16")


@pytest.mark.parametrize("target", ["notes/db.md", "skills/notes/db.md"])
async def test_an_undo_in_a_copy_of_the_home_leaves_the_original_alone(connect, cli, home, tmp_path, target):
    for path in (home / target, link := home / "skills/db/SKILL.md"):
        path.parent.mkdir(parents=True)
    (home / target).write_text(skill_text("db"), encoding="utf-8")
    link.symlink_to(f"../../{target}")
    cli("adopt", "db")
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="db", old_string="Steps", new_string="Moves")
    copy = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    assert "by hand" not in cli("log", home=copy).out
    cli("undo", "2", home=copy)
    assert "Steps" in (copy / target).read_text(encoding="utf-8") and "Moves" in link.read_text(encoding="utf-8")


def test_undoing_a_new_link_spares_the_file_that_it_led_to(make_skill, cli, tmp_path):
    file = make_skill("db") / "SKILL.md"
    cli("log")
    (far := tmp_path / "db.md").write_text(skill_text("db", body="Far."), encoding="utf-8")
    file.unlink()
    file.symlink_to(far)
    cli("undo")
    assert not file.is_symlink() and far.read_text(encoding="utf-8").endswith("Far.")


@pytest.mark.parametrize("folder", ["skills/ops", "skills/ops/db/assets", "memories"])
def test_a_folder_that_cannot_be_read_was_not_emptied_by_hand(make_skill, cli, home, monkeypatch, folder):
    make_skill("ops/db", files={"assets/a.txt": "a"})
    cli("memory", "add", "A note.")
    before = cli("log").out

    # Root reads a folder whatever its mode.
    def denied(real, inside):
        def look(path=".", **options):
            if f"{path}{inside}".startswith(f"{home / folder}/"):
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(path, **options)

        return look

    with monkeypatch.context() as patch:
        for name, inside in (("scandir", "/"), ("stat", ""), ("lstat", "")):
            patch.setattr(os, name, denied(getattr(os, name), inside))
        assert cli("log").out == before
    assert cli("log").out == before


def test_a_skill_removed_by_hand_comes_back_whole(make_skill, cli, home):
    folder = make_skill("ops/db", files={"scripts/go.sh": "#!/bin/sh\n", "assets/a.bin": b"\0\1"})
    (folder / "scripts/go.sh").chmod(0o750)
    (folder / "far").symlink_to("/nowhere/at/all")
    cli("pin", "db")
    before = exactly(home)
    shutil.rmtree(home / "skills/ops")
    assert cli("log", "db", "--json").json[0]["summary"] == "Remove ops/db by hand"
    cli("undo")
    assert exactly(home) == before and row(cli, "ops/db")["pinned"]


def test_a_relative_link_to_a_skill_survives_the_archive_and_a_removal(cli, home, tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/SKILL.md").write_text(skill_text("db"), encoding="utf-8")
    (home / "skills").mkdir()
    (link := home / "skills/db").symlink_to("../../repo")
    cli("archive", "db")
    cli("restore", "db")
    link.unlink()
    cli("undo")
    assert os.readlink(link) == "../../repo" and os.listdir(tmp_path / "repo") == ["SKILL.md"]
    assert len(cli("log", "--json").json) == 4


def test_every_archived_version_restores_and_no_prefix_matches(make_skill, cli, home):
    make_skill("git-helpers")
    for version in ("first", "second"):
        make_skill("vcs/git", body=version)
        cli("archive", "vcs/git")
    cli("archive", "git-helpers")
    cli("restore", "git")
    assert (home / "skills/vcs/git/SKILL.md").read_text(encoding="utf-8").endswith("second")
    assert "A live skill now has the id" in cli("restore", "archive/vcs/git", code=1).err
    cli("archive", "vcs/git")
    cli("restore", "archive/vcs/git")
    assert (home / "skills/vcs/git/SKILL.md").read_text(encoding="utf-8").endswith("first")
    assert row(cli, "git-helpers")["state"] == "archived"


@pytest.mark.slow
@pytest.mark.parametrize("order", [("a", "a/b"), ("a/b", "a")])
@pytest.mark.parametrize("together", [False, True])
def test_nested_skills_archive_and_restore_in_any_order(make_skill, cli, home, order, together):
    make_skill("a", files={"notes.md": "n"})
    make_skill("a/b")
    before = exactly(home)
    for command in ("archive", "restore"):
        for names in [order] if together else [[name] for name in order]:
            cli(command, *names)
        assert {row(cli, id)["state"] for id in order} == {"archived" if command == "archive" else "active"}
    assert exactly(home) == before


def test_a_row_follows_a_moved_folder_and_other_content_is_the_users(make_skill, cli, home):
    make_skill("db")
    cli("adopt", "db")
    (home / "skills/db").rename(home / "aside")
    cli("list")
    make_skill("db", body="Other content.")
    assert row(cli, "db")["origin"] == "user"
    (home / "aside").rename(home / "skills/moved")
    assert row(cli, "moved")["origin"] == "agent"


def test_diff_shows_edits_and_standing(make_skill, cli):
    file = make_skill("db", body="one\n") / "SKILL.md"
    cli("pin", "db")
    rewrite(file, "one", "two\x1b[2K")
    cli("log")
    assert "db: pin none -> locked" in cli("diff", "1").out
    assert "-one\n+two\\x1b[2K\n" in cli("diff", "2").out
    assert "no change 9" in cli("diff", "9", code=1).err


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a b c", "A b c", "a b C", "A b C"),
        ("a b", "a b c", "a", "a c"),
        ("a b", "a B", "a X", None),
        ("a b", "a x b", "a y b", None),
        ("a b c", "a b x c", "a", None),
    ],
)
def test_edits_merge_unless_they_collide(base, ours, theirs, merged):
    assert merge(base.encode(), ours.encode(), theirs.encode(), " ") == (merged and merged.encode())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
async def test_any_mix_of_changes_agrees_with_a_model_and_undoes_to_the_start(connect, make_skill, cli, home, seed):
    chance = random.Random(seed)
    for id in ("a", "ops/b"):
        folder = make_skill(id, files={"scripts/go.sh": "#!/bin/sh\n", "assets/x.bin": b"\0\xff"})
        (folder / "scripts/go.sh").chmod(0o750)
        (folder / "assets").chmod(0o700)
        (folder / "alias").symlink_to("scripts/go.sh")
        (folder / "references").mkdir()
    cli("adopt", "--all")
    start = exactly(home)

    def on_disk():
        return {path: content for path, (content, _) in exactly(home).items() if content is not False}

    model, earlier = on_disk(), []
    async with connect() as agent:
        for step in range(40):
            root, id = chance.choice(sorted(p.removesuffix("/SKILL.md").split("/", 1) for p in model if "SKILL" in p))
            place, before = f"{root}/{id}/", dict(model)
            extras = sorted(p for p in model if p.startswith(place) and p.endswith((".txt", ".bin")))
            action = chance.choice(
                ["create", "patch", "write", "remove", "hand", "unlink", "archive", "memory", "undo"]
            )
            if action == "undo" and earlier:
                cli("undo")
                model = earlier[-1]
            elif root == "archive" or action == "archive":
                await agent.ok("curate", action="archive" if root == "skills" else "restore", name=id)
                other = f"{'archive' if root == 'skills' else 'skills'}/{id}/"
                model = {other + p[len(place) :] if p.startswith(place) else p: c for p, c in model.items()}
            elif action == "create":
                name, category = f"s{step}", chance.choice(["ops", "new/deep"])
                await agent.ok("skill_manage", action="create", name=name, category=category, content=skill_text(name))
                model[f"skills/{category}/{name}/SKILL.md"] = skill_text(name).encode()
            elif action == "patch":
                await agent.ok("skill_manage", action="patch", name=id, old_string="Steps", new_string=f"{step}\nSteps")
                model[place + "SKILL.md"] = model[place + "SKILL.md"].replace(b"Steps", f"{step}\nSteps".encode())
            elif action == "write":
                path = chance.choice(["references/r.txt", "deep/er/d.txt"])
                await agent.ok("skill_manage", action="write_file", name=id, file_path=path, file_content=f"v{step}")
                model[place + path] = f"v{step}".encode()
            elif action == "remove" and extras:
                del model[path := chance.choice(extras)]
                await agent.ok("skill_manage", action="remove_file", name=id, file_path=path[len(place) :])
            elif action == "unlink" and place + "alias" in model:
                del model[place + "alias"]
                (home / place / "alias").unlink()
            elif action == "memory":
                await agent.ok("memory", action="add", content=f"Note {step}.")
                notes = [model.get("memories/MEMORY.md"), f"Note {step}.".encode()]
                model["memories/MEMORY.md"] = "\n§\n".encode().join(filter(None, notes))
            else:
                model[place + "SKILL.md"] += f"By hand {step}.\n".encode()
                (home / place / "SKILL.md").write_bytes(model[place + "SKILL.md"])
                (home / place / "SKILL.md").chmod(chance.choice([0o600, 0o644]))
            earlier.append(before)
            model = dict(model)
            await agent.library.store.track()
            assert on_disk() == model, (step, action)
    for change in cli("log", "--json").json[:-1]:
        cli("undo", str(change["id"]))
    assert exactly(home) == start
