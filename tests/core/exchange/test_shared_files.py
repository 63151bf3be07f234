"""A skill works where it lands."""

import subprocess

import pytest

from skillkeep.core.skills.links import links
from support.skills import make_skill, put_files

PLAN = """Check [the list](../../references/done.md), and [review](../review/SKILL.md) with ../review/notes/how.md.
Run sh ${CLAUDE_PLUGIN_ROOT}/scripts/go.sh, then {baseDir}/own.sh.
"""


@pytest.fixture
def kit(tmp_path):
    kit = put_files(
        tmp_path / "kit",
        {
            ".claude-plugin/plugin.json": "{}",
            "references/done.md": "Done means [released](release.md).",
            "references/release.md": "Tag it.",
            "references/unused.md": "Nobody links here.",
            "scripts/go.sh": '. "$(dirname "$0")/../lib/say.sh"',
            "lib/say.sh": "echo went",
        },
    )
    make_skill(kit, "skills/plan", body=PLAN, files={"own.sh": "true"})
    make_skill(kit, "skills/review", files={"notes/how.md": "Slowly.", "private.md": "Not named."})
    return kit


async def test_shared_files_and_neighbours_open_by_the_paths_that_the_text_gives(cli, connect, home, kit):
    assert cli("import", kit, "--json").json["warnings"] == []
    assert (home / "skills/plan/SKILL.md").read_bytes() == (kit / "skills/plan/SKILL.md").read_bytes()
    assert not list(home.rglob("unused.md"))
    cli("move", "review", "quality/review")
    assert cli("doctor", "--json").json == []
    async with connect() as agent:
        for path, text in {
            "../../references/done.md": "Done means",
            "../../references/release.md": "Tag it.",
            "../review/SKILL.md": "name: review",
            "../review/notes/how.md": "Slowly.",
            "${CLAUDE_PLUGIN_ROOT}/scripts/go.sh": "say.sh",
        }.items():
            assert text in await agent.ok("skill_view", name="plan", file_path=path)
        assert "may not leave" in await agent.error("skill_view", name="plan", file_path="../quality/review/private.md")
        cli("disable", "review")
        await agent.error("skill_view", name="plan", file_path="../review/notes/how.md")


async def test_the_command_that_a_view_gives_runs_and_an_edit_keeps_the_placeholders(cli, connect, home, kit):
    cli("import", kit, "--adopt")
    async with connect() as agent:
        view = await agent.ok("skill_view", name="plan")
        line = next(line for line in view.splitlines() if line.startswith("Run "))
        script = line.removeprefix("Run sh ").partition(",")[0]
        assert subprocess.run(["sh", script], capture_output=True, text=True).stdout == "went\n"
        assert line.endswith(f"{home / 'skills/plan'}/own.sh.")
        await agent.ok("skill_manage", action="patch", name="plan", old_string=line, new_string=f"{line} Twice.")
    assert (home / "skills/plan/SKILL.md").read_text(encoding="utf-8").endswith(f"{PLAN[:-1]} Twice.\n")


def test_one_skill_brings_its_neighbours_files_and_names_the_neighbour(cli, kit):
    (warning,) = cli("import", kit / "skills/plan", "--json").json["warnings"]
    assert "skills that did not come: ../review" in warning
    assert cli("show", "plan", "../review/notes/how.md").out == "Slowly."
    assert "../review/SKILL.md" in cli("doctor").out


def test_what_lies_outside_the_source_or_is_private_is_named_and_never_copied(cli, home, tmp_path):
    put_files(tmp_path, {"outside.md": "Outside.", "client/.token": "Secret.", "client/.ssh/key.md": "Secret."})
    body = "[a](../../../outside.md) [b](../../.token) [c](../../.ssh/key.md) ${CLAUDE_PLUGIN_ROOT}/gone.sh"
    make_skill(tmp_path, "client/skills/nosy", body=body)
    (warning,) = cli("import", tmp_path / "client", "--json").json["warnings"]
    assert all(name in warning for name in ("outside.md", ".token", "key.md", "gone.sh"))
    assert [path.name for path in (home / "skills/nosy").iterdir()] == ["SKILL.md"]
    assert "gone.sh" in cli("doctor").out


@pytest.mark.parametrize("old", ["~/.claude/skills", "$HOME/.codex/skills", ".claude/skills", "/mnt/skills/user"])
async def test_a_path_to_a_skills_old_folder_leads_to_its_new_one(cli, connect, home, user_home, old):
    text = f"Run `{old}/mailer/scripts/send.sh`. To remove it: rm -r {old}/mailer\n"
    files = {"scripts/send.sh": "cat ~/.claude/skills/mailer/more.md", "more.md": text}
    source = make_skill(user_home, ".claude/skills/mailer", body=text, files=files).parent
    assert "scripts/send.sh may not work here" in cli("import", source, "--move").err
    assert "where they were before" in cli("doctor").out
    new = home / "skills/mailer/scripts/send.sh"
    async with connect() as agent:
        assert f"Run `{new}`. To remove it: rm -r {old}/mailer\n" in await agent.ok("skill_view", name="mailer")
        more = await agent.ok("skill_view", name="mailer", file_path="more.md")
    assert f"send.sh is {new}" in more
    assert more.endswith(text)


@pytest.mark.parametrize("old", ['"${HOME}"/.claude/skills/m/go.py', r"%USERPROFILE%\.claude\skills\m\go.py"])
async def test_an_old_path_is_known_in_quotes_on_windows_and_in_parts(cli, connect, home, tmp_path, old):
    files = {"go.py": "open(Path.home() / '.claude' / 'skills' / 'm' / 'data.txt')", "data.txt": "1"}
    assert "go.py may not work" in cli("import", make_skill(tmp_path, "m", body=f"Run {old} now.", files=files)).err
    async with connect() as agent:
        assert f"Run {home / 'skills/m/go.py'} now." in await agent.ok("skill_view", name="m")


def test_an_export_keeps_links_alive_or_names_them(cli, kit, tmp_path):
    make_skill(kit, "skills/review/deep", body="See [up](../notes/how.md) and [plan](../../plan/SKILL.md#top).\n")
    put_files(kit, {"references/release.md": "[Top](../TOP.md)", "TOP.md": "[Review](./skills/review/SKILL.md)"})
    cli("import", kit)
    assert cli("export", tmp_path / "all", "--json").json["warnings"] == []
    texts = {path: path.read_text(encoding="utf-8") for path in (tmp_path / "all").rglob("*.md")}
    targets = [path.parent / link for path, text in texts.items() for link in links(text)]
    assert (len(targets), [target for target in targets if not target.exists()]) == (9, [])
    assert "sh _shared/root/scripts/go.sh" in texts[tmp_path / "all/plan/SKILL.md"]
    assert "not exported: ../review/SKILL.md, " in cli("export", tmp_path / "one", "plan").err
    assert (tmp_path / "one/plan/_shared/review/notes/how.md").exists()
