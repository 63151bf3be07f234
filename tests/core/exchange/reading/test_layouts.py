"""Repositories as they are. Each layout must read the same from git, from a folder and from a downloaded archive."""

import json
import shutil

import pytest

from support.git import Repository
from support.skills import make_skill, put_files

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 48211\n"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "kit"


@pytest.fixture(params=["folder", "archive", pytest.param("git", marks=pytest.mark.slow)])
def bring(request, cli, source, tmp_path):
    def bring(*flags, code=0):
        if request.param == "git":
            Repository(source).commit()
            return cli("install", source, "--json", *flags, code=code)
        is_packed = request.param == "archive"
        path = shutil.make_archive(tmp_path / "kit", "zip", tmp_path, "kit") if is_packed else source
        return cli("import", path, "--json", *flags, code=code)

    return bring


def passed_over(report):
    return [path for each in report["passed_over"] for path in each["paths"]]


def test_skills_in_clients_folders_come_beside_the_others(bring, source):
    for folder in ("skills/a", ".claude/skills/b", ".github/plugins/py/skills/c", "packages/web/.agents/skills/d"):
        make_skill(source, folder)
    assert bring().json["added"] == ["a", "b", "packages/web/d", "py/c"]


@pytest.mark.parametrize("path", ["test/fixtures/tree/alpha", "src/__tests__/alpha", "skills/.trash/alpha", ".x/alpha"])
def test_what_merely_lies_in_a_source_is_named_and_comes_when_asked_for(bring, source, path):
    make_skill(source, "skills/tests/unit")
    make_skill(source, path)
    report = bring().json
    assert (report["added"], passed_over(report)) == (["tests/unit"], [path])
    assert f"--skill {path}" in report["passed_over"][0]["reason"]
    assert bring("--skill", "alpha").json["added"] == ["alpha"]


def test_fixtures_are_known_in_plugins_and_by_other_names(bring, source):
    fixtures = ["crates/test-resources/a", "integration_tests/b", "plugins/p/tests/c", "skills/__fixtures__/d"]
    for path in (*fixtures, "plugins/evals/skills/e", "skills/unit-tests/f"):
        make_skill(source, path)
    report = bring("--dry-run").json
    assert ([id[-1] for id in report["added"]], passed_over(report)) == (["e", "f"], fixtures)


def test_a_named_path_comes_wherever_it_lies(bring, source):
    make_skill(source, path := "node_modules/kit/.data/a/b/c/alpha")
    assert bring("--skill", path).json["added"] == ["alpha"]


def test_a_source_of_fixtures_alone_is_not_said_to_have_no_skills(bring, source):
    make_skill(source, "testdata/alpha")
    assert "--skill testdata/alpha" in bring(code=1).err


def test_one_build_comes_and_another_can_take_its_place(bring, home, source):
    for folder in (".cursor/skills", ".agents/skills", "cli/assets/.claude/skills"):
        make_skill(source, f"{folder}/design", body=f"For {folder}.\n")
    report = bring().json
    assert (report["added"], len(passed_over(report))) == (["design"], 2)
    assert "2 other builds of .agents/skills/design" in report["passed_over"][0]["reason"]
    assert bring("--skill", ".cursor/skills/design", "--on-clash", "replace").json["replaced"] == ["design"]
    assert b"For .cursor" in (home / "skills/design/SKILL.md").read_bytes()


def test_a_small_skill_at_the_top_of_a_large_source_comes_with_what_it_names(bring, home, source):
    bulk = {f"src/m{number}.py": "" for number in range(520)}
    used = {"docs/use.md": "Use it.", "bin/run.sh": "true", "bin/tool.sh": "true"}
    make_skill(source, "", body="Read [this](docs/use.md).\n", files=bulk | used)
    make_skill(source, "review", body="Run ~/.claude/skills/kit/bin/run.sh.\n")
    report = bring().json
    assert (report["added"], "512 files" in report["warnings"][0]) == (["kit", "kit/review"], True)
    files = {path.relative_to(home / "skills/kit").as_posix() for path in (home / "skills/kit").rglob("*.*")}
    assert files == {"SKILL.md", "review/SKILL.md", *used}


def test_a_named_skill_that_is_too_large_gives_that_cause(bring, source):
    make_skill(source, "skills/big", files={f"data/{number}": "" for number in range(520)})
    assert "past the limit of 512" in bring("--skill", "big", code=1).err


def test_submodules_and_other_peoples_plugins_are_named_with_their_command(bring, source):
    elsewhere = {"name": "far", "source": {"source": "github", "repo": "acme/far"}}
    submodule = '[submodule "c"]\n\tpath = skills/charts\n\turl = https://me:secret@example.com/charts.git\n'
    put_files(
        source, {".gitmodules": submodule, ".claude-plugin/marketplace.json": json.dumps({"plugins": [elsewhere]})}
    )
    said = bring(code=1).err
    assert "skills/charts is a submodule" in said
    assert "`skillkeep install https://example.com/charts.git`" in said
    assert "`skillkeep install acme/far`" in bring("--skill", "far", code=1).err


def test_a_submodule_is_named_for_a_skill_that_it_may_hold_and_from_a_subfolder(cli, source):
    put_files(source, {".git/HEAD": "", ".gitmodules": '[submodule "c"]\npath = skills/pack\nurl = acme/pack\n'})
    (source / "skills/pack").mkdir(parents=True)
    for words in ([source, "--skill", "charts"], [source / "skills"], [source / "skills/pack"]):
        assert "pack is a submodule" in cli("import", *words, code=1).err


def test_a_marketplace_that_cannot_be_read_is_named(cli, source):
    put_files(source, {".claude-plugin/marketplace.json": '{"plugins": [],}'})
    assert "marketplace.json is not valid JSON" in cli("import", source, code=1).err


def test_a_marketplaces_plugin_can_be_named(bring, source):
    plugins = [{"name": "documents", "source": "./", "skills": ["./skills/pdf"]}]
    put_files(source, {".claude-plugin/marketplace.json": json.dumps({"plugins": plugins})})
    make_skill(source, "skills/pdf")
    make_skill(source, "skills/art")
    assert bring("--skill", "documents").json["added"] == ["pdf"]


async def test_an_lfs_pointer_is_named_at_once_in_doctor_and_to_agents(bring, cli, connect, source):
    make_skill(source, "skills/brand", files={"assets/logo.png": POINTER})
    assert "assets/logo.png came as a Git LFS pointer" in bring().json["warnings"][0]
    assert "Git LFS pointer" in cli("doctor").out
    async with connect() as agent:
        assert "stayed in Git LFS" in await agent.ok("skill_view", name="brand", file_path="assets/logo.png")


def test_a_template_keeps_its_dot_folders_but_no_keys(bring, home, source):
    make_skill(source, "skills/new", files={"assets/app/.github/ci.yml": "on: push", "assets/app/.ssh/key": ""})
    assert "left out assets/app/.ssh" in bring().json["warnings"][0]
    assert (home / "skills/new/assets/app/.github/ci.yml").exists()


def test_links_within_a_source_lead_to_a_skill_once_and_to_copies_of_files(bring, home, source):
    put_files(source, {"docs/style.md": "Be brief."})
    (make_skill(source, "skills/a") / "style.md").symlink_to("../../docs/style.md")
    make_skill(source, ".agents/skills/b")
    (source / "skills/b").symlink_to("../.agents/skills/b")
    report = bring().json
    assert (report["added"], report["warnings"]) == (["a", "b"], [])
    assert (home / "skills/a/style.md").read_bytes() == b"Be brief."
