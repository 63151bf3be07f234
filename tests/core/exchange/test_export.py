import os
import zipfile

import pytest

from skillkeep.core.skills.document import read_skill
from support.cli import run_cli
from support.skills import tree


@pytest.fixture(autouse=True)
def skills(make_skill):
    (make_skill("ops/deploy", files={"scripts/go.sh": "go"}) / "scripts/go.sh").chmod(0o755)
    make_skill("web/deploy")
    make_skill("ops/deploy/canary")
    make_skill("Odd Name", text="---\nname: Odd Name\ndescription: Use when: odd\n---\nBody.\n")


def test_folders_are_one_deep_with_legal_distinct_names(cli, home, tmp_path):
    before, out = tree(home / "skills"), tmp_path / "out"
    cli("export", out)
    assert sorted(os.listdir(out)) == ["canary", "odd-name", "ops-deploy", "web-deploy"]
    assert all(read_skill((each / "SKILL.md").read_bytes(), "x").name == each.name for each in out.iterdir())
    assert os.access(out / "ops-deploy/scripts/go.sh", os.X_OK)
    assert tree(home / "skills") == before


def test_a_repeat_overwrites_nothing(cli, tmp_path):
    cli("export", tmp_path / "out")
    (tmp_path / "out/canary/SKILL.md").write_bytes(b"Edited there.")
    report = cli("export", tmp_path / "out", "--json", code=1).json
    assert ([each["id"] for each in report["skipped"]], len(report["unchanged"])) == (["ops/deploy/canary"], 3)
    assert (tmp_path / "out/canary/SKILL.md").read_bytes() == b"Edited there."


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_an_exact_export_imports_to_the_same_bytes(cli, home, tmp_path, name):
    cli("export", tmp_path / name, "--exact")
    run_cli("import", tmp_path / name, home=tmp_path / "other")
    assert list(tree(tmp_path / "other/skills").values()) == list(tree(home / "skills").values())
    assert os.access(tmp_path / "other/skills/ops/deploy/scripts/go.sh", os.X_OK)


def test_a_skill_file_holds_one_skill_and_is_replaced_only_on_a_yes(cli, home, tmp_path):
    target = tmp_path / "one.skill"
    assert "holds one skill" in cli("export", target, "--category", "ops", code=1).err
    cli("export", target, "web/deploy")
    with zipfile.ZipFile(target) as archive:
        assert archive.namelist() == ["deploy/SKILL.md"]
    assert "--yes" in cli("export", target, "canary", code=1).err
    cli("export", target, "canary", "--yes")
    assert "this library serves" in cli("export", home / "skills/copy", code=1).err


def test_an_archive_of_another_kind_is_refused_rather_than_made_a_folder(cli, tmp_path):
    assert ".zip or .skill" in cli("export", tmp_path / "skills.tar.gz", code=1).err
    assert not (tmp_path / "skills.tar.gz").exists()


@pytest.mark.parametrize(("flags", "folder"), [([], "deploy"), (["--exact"], "ops/deploy")])
def test_a_named_skill_keeps_the_skills_inside_it(cli, tmp_path, flags, folder):
    cli("export", tmp_path / "out", "ops/deploy", *flags)
    assert (tmp_path / "out" / folder / "canary/SKILL.md").exists()
