import os

import pytest

from skillkeep.core.clients.skill_folders import loaded_by_clients, skill_folders
from support.skills import make_skill as write_skill


async def loaded(library):
    found = await loaded_by_clients(library)
    return {skill.id: found[skill.key] for skill in await library.skills() if skill.key in found}


def test_each_folder_that_exists_is_named_once(user_home):
    assert skill_folders() == []
    for name in (".claude", ".agents"):
        (user_home / name / "skills").mkdir(parents=True)
    assert skill_folders() == [("claude-code", user_home / ".claude/skills"), ("codex", user_home / ".agents/skills")]


async def test_a_copy_of_the_same_name_counts_as_loaded(library, make_skill, user_home):
    make_skill("ops/deploy")
    make_skill("only-here")
    write_skill(user_home / ".claude" / "skills", "deploy")
    assert await loaded(library) == {"ops/deploy": ["claude-code"]}


async def test_hermes_loads_its_external_folders(library, make_skill, home, user_home, monkeypatch):
    make_skill("deploy")
    monkeypatch.setenv("HERMES_HOME", str(user_home))
    (user_home / "config.yaml").write_text(f"skills:\n  external_dirs: ['{home / 'skills'}']\n", encoding="utf-8")
    assert await loaded(library) == {"deploy": ["hermes"]}


@pytest.mark.skipif(os.name == "nt", reason="links")
async def test_a_link_into_a_projects_skills_counts(library, home, tmp_path):
    write_skill(tmp_path / "app" / ".cursor" / "skills", "lint")
    (home / "skills").mkdir(exist_ok=True)
    (home / "skills" / "lint").symlink_to(tmp_path / "app" / ".cursor" / "skills" / "lint")
    assert await loaded(library) == {"lint": ["cursor"]}
