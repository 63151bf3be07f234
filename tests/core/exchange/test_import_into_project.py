"""A repository's skills, and Claude Code's memory folder, imported into a project."""

import pytest

from support.git import commit_all
from support.projects import make_repository
from support.skills import live_files, make_skill

STEPS = "".join(f"{number}. Turn the zebra valve {number}.\n" for number in range(1, 30))
FOLDER = {
    "MEMORY.md": """\
# Memory

- [Building](building.md) - how the site is built
- [Releasing](release_steps.md) — the steps of a release
- [Who](user.md)
- [Lost](gone.md) - an old note
- Tests need Redis.
""",
    "building.md": "---\nname: building\ndescription: How the site is built\ntype: project\n---\nRun make twice.\n",
    "release_steps.md": f"---\nname: Release steps\ndescription: Releasing: by hand\ntype: project\n---\n{STEPS}",
    "user.md": "---\ndescription: The user\nmetadata:\n  type: user\n---\nWrites Go, and is new to CSS.\n",
    "unlinked.md": "The café closes at six.\n",
}


@pytest.fixture
def blog(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := make_repository(tmp_path / "blog", "git@example.invalid:me/blog.git"))
    return folder


def write(folder, files, encoding="utf-8", newline="\n"):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding=encoding, newline=newline)
    return folder


def entries(cli, *options):
    return cli("memory", "show", *options, "--json").json["entries"]


@pytest.mark.parametrize(
    ("place", "encoding", "newline"),
    [(".claude/projects/-blog/memory", "utf-8", "\n"), ("a copy", "utf-8-sig", "\r\n"), ("a copy", "utf-16", "\r\n")],
)
def test_claude_codes_topics_come_as_entries_and_skills(blog, cli, home, user_home, place, encoding, newline):
    folder = write(user_home / place, FOLDER, encoding, newline)
    done = cli("import", folder, "--scope", "project")
    assert "links to gone.md" in done.err
    assert entries(cli, "--scope", "project") == [
        "Lost - an old note",
        "Tests need Redis.",
        "Building - how the site is built: Run make twice.",
        "Releasing — the steps of a release. See the skill notes/release-steps.",
        "The café closes at six.",
    ]
    assert (entries(cli), entries(cli, "--target", "user")) == ([], ["Who: Writes Go, and is new to CSS."])
    shown = cli("show", "notes/release-steps", "--json").json
    assert (shown["id"], shown["description"]) == ("@blog/notes/release-steps", "Releasing: by hand")
    assert shown["content"].endswith(STEPS)

    assert "Nothing new" in cli("import", folder, "--scope", "project").out
    cli("undo")
    assert live_files(home) == {}


def test_what_memory_has_no_room_for_is_named_and_a_link_stays_in_the_folder(cli, user_home):
    topics = {f"topic-{number:02}.md": f"Rule {number}: {'x' * 280}" for number in range(10)}
    folder = write(user_home / ".claude/projects/-blog/memory", topics | {"MEMORY.md": "- [Keys](../keys.md)\n"})
    (folder.parent / "keys.md").write_text("Not a topic.", encoding="utf-8")
    done = cli("import", folder, "--json").json
    assert (done["memory_entries"], len(done["skipped"])) == (8, 3)
    assert "Raise memory_limit" in done["skipped"][0]["reason"]
    assert "Not a topic" not in str(entries(cli))


def test_a_folder_of_skills_with_an_index_of_its_own_is_still_one(cli, tmp_path):
    make_skill(write(tmp_path / "projects/site/memory", FOLDER), "ops/deploy")
    assert cli("import", tmp_path / "projects/site/memory", "--json").json["added"] == ["ops/deploy"]


def test_a_repositorys_skills_come_into_its_project_on_a_clash_too(blog, cli, home, tmp_path, monkeypatch):
    skills = make_skill(blog / ".claude/skills", "deploy").parent
    assert cli("import", skills, "--scope", "project", "--dry-run", "--json").json["added"] == ["@blog/deploy"]
    assert not (home / "projects.toml").exists()
    cli("import", skills, "--scope", "project")
    make_skill(skills, "deploy", body="Another way.\n")
    again = cli("import", skills, "--scope", "project", "--on-clash", "both", "--json").json
    assert again["added"] == ["@blog/claude/deploy"]

    make_skill(pack := make_repository(tmp_path / "pack"), "lint")
    commit_all(pack)
    assert cli("install", pack.as_uri(), "--scope", "project", "--json").json["added"] == ["@blog/lint"]
    monkeypatch.chdir(tmp_path)
    assert {each["project"] for each in cli("list", "--json").json if each["origin"] != "bundled"} == {"blog"}
    assert "needs a project" in cli("import", skills, "--scope", "project", code=1).err


@pytest.mark.parametrize("given", ["copy", "copy/MEMORY.md", ".claude/projects/site"])
def test_topics_come_when_the_index_names_them_with_no_link(cli, user_home, given):
    for place in ("copy", ".claude/projects/site/memory"):
        write(user_home / place, {"MEMORY.md": "- See `debugging.md`.\n", "debugging.md": "Run make twice.\n"})
    cli("import", user_home / given)
    assert entries(cli) == ["See `debugging.md`.", "Run make twice."]


@pytest.mark.slow
def test_a_skill_that_one_project_has_can_be_installed_for_another_and_for_all(blog, cli, tmp_path, monkeypatch):
    make_skill(pack := make_repository(tmp_path / "pack"), "lint")
    commit_all(pack)
    cli("install", pack, "--scope", "project")
    monkeypatch.chdir(make_repository(tmp_path / "shop", "git@example.invalid:me/shop.git"))
    assert cli("install", pack, "--scope", "project", "--json").json["added"] == ["@shop/lint"]
    assert cli("install", pack, "--scope", "project", "--json").json["unchanged"] == ["@shop/lint"]
    assert cli("install", pack, "--json").json["added"] == ["lint"]

    cli("move", "lint", "@shop/style")
    assert cli("install", pack, "--json").json["unchanged"] == ["@shop/style"]
    make_skill(pack, "lint", body="New.\n")
    commit_all(pack)
    assert len(cli("update", "--json").json["updated"]) == 3
