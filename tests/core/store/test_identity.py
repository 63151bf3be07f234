"""Which skill a folder is, after a person or git has moved, swapped or replaced it."""

import shutil

import pytest

from skillkeep.core.library.library import open_library
from support.git import commit_all, git
from support.skills import make_skill as write_skill
from support.skills import skill_text, tree

pytestmark = pytest.mark.slow

GUESS = "Push the branch and hope that the site comes up.\n"
CAREFUL = "Run every test, tag a release, then watch the error rate.\n"


@pytest.fixture
def skills(home):
    (home / "skills").mkdir()
    return home / "skills"


@pytest.fixture
def repository(skills, make_skill):
    """A repository in skills/, on `main`, with a branch `old` at its first commit."""
    make_skill("other")
    git(skills, "init", "-qb", "main")
    commit_all(skills)
    git(skills, "branch", "old")


@pytest.fixture
def standing(cli):
    def look():
        rows = [row for row in cli("list", "--all", "--json").json if row["origin"] != "bundled"]
        return {row["id"]: row["origin"] + (" pinned" if row["pinned"] else "") for row in rows}

    return look


@pytest.fixture
def log(cli):
    return lambda *name: [change["summary"] for change in cli("log", *name, "--json").json]


@pytest.fixture
def create(connect):
    async def create(id, body=GUESS):
        category, _, name = id.rpartition("/")
        async with connect() as agent:
            content = skill_text(name, body=body)
            await agent.ok("skill_manage", action="create", name=name, category=category, content=content)

    return create


def replace_in(folder, old, new):
    file = folder / "SKILL.md"
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def swap(a, b):
    a.rename(aside := a.with_name(".aside"))
    b.rename(a)
    aside.rename(b)


async def identities(home):
    async with open_library(home) as library:
        await library.fresh(force=True)
        return {skill.id: skill.identity for skill in library.catalogue.rows.values() if skill.in_home}


@pytest.mark.parametrize("returning", [CAREFUL, CAREFUL + "Tell the team.\n", "Nothing like either.\n"])
async def test_a_pinned_skill_returns_over_an_agents_twin(
    repository, skills, make_skill, cli, connect, create, standing, returning
):
    make_skill("deploy", body=CAREFUL)
    cli("pin", "deploy")
    make_skill("deploy", body=returning)
    commit_all(skills)
    git(skills, "checkout", "-q", "old")
    await create("deploy")
    commit_all(skills)
    async with connect() as agent:
        await agent.ok("skill_view", name="deploy")
        git(skills, "checkout", "-q", "main")
        patch = {"old_string": returning, "new_string": "Mine."}
        assert "is pinned" in await agent.error("skill_manage", action="patch", name="deploy", **patch)
    assert standing()["deploy"] == "user pinned"


async def test_twins_on_two_branches_each_keep_their_own_standing(repository, skills, home, make_skill, cli, create):
    make_skill("deploy", body=CAREFUL)
    cli("pin", "deploy")
    commit_all(skills)
    seen = {"main": (await identities(home))["deploy"]}
    git(skills, "checkout", "-q", "old")
    await create("deploy")
    commit_all(skills)
    seen["old"] = (await identities(home))["deploy"]
    assert seen["main"] != seen["old"]
    for branch in ("main", "old", "main"):
        git(skills, "checkout", "-q", branch)
        (row,) = [row for row in cli("list", "--json").json if row["id"] == "deploy"]
        assert (row["origin"], row["pinned"]) == (("user", True) if branch == "main" else ("agent", False))
        assert (await identities(home))["deploy"] == seen[branch]


async def test_a_text_that_may_be_an_edit_of_either_twin_is_pinned(skills, make_skill, cli, create, standing):
    make_skill("deploy", body=CAREFUL + "Ask first.\n")
    cli("pin", "deploy")
    shutil.rmtree(skills / "deploy")
    await create("deploy", CAREFUL)
    make_skill("deploy", body=CAREFUL + "Twice.\n")
    assert standing() == {"deploy": "user pinned"}


async def test_a_few_words_in_common_do_not_make_an_edit(make_skill, create, standing):
    await create("deploy", "Written by the agent.\n")
    make_skill("deploy", body="Written by the person.\n")
    assert standing() == {"deploy": "user"}


async def test_an_agent_that_makes_the_very_text_of_a_pinned_skill_makes_it_pinned(make_skill, cli, create, standing):
    folder = make_skill("deploy", body=CAREFUL)
    cli("pin", "deploy")
    shutil.rmtree(folder)
    await create("deploy", CAREFUL)
    assert standing() == {"deploy": "user pinned"}


async def test_history_survives_a_fresh_clone(repository, skills, home, tmp_path, cli, connect, create, standing, log):
    await create("beta")
    commit_all(skills)
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="beta", old_string=GUESS, new_string=CAREFUL)
    history, known = log("beta"), await identities(home)
    skills.rename(tmp_path / "was")
    assert standing() == {}
    git(home, "clone", "-q", tmp_path / "was", "skills")
    assert log("beta") == ["Bring back beta by hand", "Remove beta by hand", *history]
    assert standing() == {"beta": "agent", "other": "user"} and await identities(home) == known
    assert [row["uses"] for row in cli("list", "--json").json if row["id"] == "beta"] == [1]


@pytest.mark.parametrize(("body", "origin"), [(GUESS + "Then check.\n", "agent"), (CAREFUL, "user")])
@pytest.mark.parametrize("vanishes", [False, True])
async def test_an_edit_stays_the_agents_and_another_text_is_the_persons(
    skills, make_skill, create, standing, log, body, origin, vanishes
):
    await create("deploy")
    if vanishes:
        shutil.rmtree(skills / "deploy")
        assert standing() == {}
    make_skill("deploy", body=body)
    assert standing() == {"deploy": origin} and log("deploy")[-1].startswith("Created")


async def test_undoing_a_replacement_gives_the_skill_back_to_agents(make_skill, cli, create, standing):
    await create("deploy")
    make_skill("deploy", body=CAREFUL)
    assert standing() == {"deploy": "user"} and "origin agent -> user" in cli("diff", "2").out
    cli("undo")
    assert standing() == {"deploy": "agent"} and GUESS in cli("show", "deploy").out


@pytest.mark.parametrize(("body", "origin"), [(GUESS + "Then check.\n", "agent"), (CAREFUL, "user")])
async def test_a_file_caught_half_saved_is_judged_once_it_is_whole(skills, make_skill, create, standing, body, origin):
    await create("deploy")
    (skills / "deploy/SKILL.md").write_bytes(b"")
    standing()
    make_skill("deploy", body=body)
    assert standing() == {"deploy": origin}


async def test_a_persons_file_copied_over_an_agents_skill_brings_its_standing(
    skills, make_skill, cli, create, standing
):
    make_skill("mine", body=GUESS + "But carefully.\n")
    cli("pin", "mine")
    await create("deploy")
    shutil.copy(skills / "mine/SKILL.md", skills / "deploy/SKILL.md")
    assert standing() == {"mine": "user pinned", "deploy": "user pinned"}


async def test_a_copy_of_an_agents_skill_is_the_persons_and_leaves_the_original_alone(skills, home, create, standing):
    await create("deploy")
    shutil.copytree(skills / "deploy", skills / "copy")
    assert standing() == {"deploy": "agent", "copy": "user"}
    skills.rename(home / "away")
    standing()
    (home / "away").rename(skills)
    assert standing() == {"deploy": "agent", "copy": "user"}


async def test_a_pinned_skill_moved_over_its_twin_keeps_the_pin(skills, cli, create, standing):
    await create("deploy")
    shutil.copytree(skills / "deploy", skills / "copy")
    cli("pin", "copy")
    shutil.rmtree(skills / "deploy")
    (skills / "copy").rename(skills / "deploy")
    assert standing()["deploy"].endswith("pinned")


@pytest.mark.parametrize("renamed", [False, True])
async def test_swapped_folders_swap_their_rows(skills, home, make_skill, cli, connect, create, standing, renamed):
    make_skill("mine", body=CAREFUL)
    cli("pin", "mine")
    await create("theirs")
    known = await identities(home)
    async with connect() as agent:
        await agent.ok("skill_search", query="release")
        swap(skills / "mine", skills / "theirs")
        if renamed:
            replace_in(skills / "mine", "name: theirs", "name: mine")
            replace_in(skills / "theirs", "name: mine", "name: theirs")
        patch = {"old_string": "every", "new_string": "no"}
        assert "is pinned" in await agent.error("skill_manage", action="patch", name="theirs", **patch)
    assert standing() == {"theirs": "user pinned", "mine": "agent"}
    assert await identities(home) == {"mine": known["theirs"], "theirs": known["mine"]}


@pytest.mark.parametrize(("old", "new", "origin"), [("name: beta", "name: gamma", "agent"), ("beta", "gamma", "user")])
async def test_renaming_the_folder_and_the_name_is_one_change(skills, cli, create, standing, log, old, new, origin):
    await create("beta")
    cli("pin", "beta")
    before, history = tree(skills), log("beta")
    replace_in((skills / "beta").rename(skills / "gamma"), old, new)
    assert standing() == {"gamma": f"{origin} pinned"} and log("gamma") == ["Move gamma by hand", *history]
    cli("undo")
    assert tree(skills) == before and standing() == {"beta": "agent pinned"}


async def test_a_new_skill_takes_nothing_from_an_unrelated_one_that_went(
    skills, make_skill, cli, create, standing, log
):
    await create("beta")
    cli("pin", "beta")
    shutil.rmtree(skills / "beta")
    make_skill("gamma", body=CAREFUL)
    assert standing() == {"gamma": "user"} and log("gamma") == []


def test_a_category_moved_by_hand_is_one_change(skills, make_skill, cli, log):
    for id in ("ops/a", "ops/a/inner", *(f"ops/deep/s{number}" for number in range(70))):
        make_skill(id, files={"notes.md": id})
    before = tree(skills)
    assert log() == []
    (skills / "ops").rename(skills / "infra")
    assert log() == log("infra/a/inner") == ["Move 72 skills from skills/ops to skills/infra by hand"]
    cli("undo")
    assert tree(skills) == before


async def test_a_checkout_beside_an_archived_twin_is_the_persons(repository, skills, cli, create):
    await create("deploy")
    commit_all(skills)
    cli("archive", "deploy")
    git(skills, "checkout", "-q", ".")
    rows = [row for row in cli("list", "--all", "--json").json if row["id"] == "deploy"]
    assert sorted((row["state"], row["origin"]) for row in rows) == [("active", "user"), ("archived", "agent")]


async def test_a_skill_that_the_person_took_back_stays_theirs_in_older_versions(make_skill, cli, standing):
    make_skill("deploy", body=GUESS)
    cli("adopt", "deploy")
    make_skill("deploy", body=GUESS + "More.\n")
    cli("undo", "1")
    make_skill("deploy", body=GUESS)
    assert standing() == {"deploy": "user"}


def test_an_installed_skill_that_returns_changed_can_still_update(skills, tmp_path, cli, standing):
    source = write_skill(tmp_path / "team", "deploy", body=GUESS, files={"a.md": "One.\n"}).parent
    git(source, "init", "-qb", "main")
    commit_all(source)
    cli("install", source.as_uri())
    (skills / "deploy").rename(tmp_path / "aside")
    assert standing() == {}
    replace_in((tmp_path / "aside").rename(skills / "deploy"), GUESS, CAREFUL)
    (source / "deploy/a.md").write_text("Two.\n", encoding="utf-8")
    commit_all(source)
    cli("update")
    assert (skills / "deploy/a.md").read_text(encoding="utf-8") == "Two.\n" and standing() == {"deploy": "installed"}
