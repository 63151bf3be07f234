import os
import stat
import struct
import warnings
import zipfile
import zlib

import pytest

from skillkeep.core.exchange.reading import gather
from support.skills import live_files, skill_text

GOOD = ("good/SKILL.md", skill_text("good"))
LINK = stat.S_IFLNK | 0o777


def zipped(path, *members):
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data, *mode in members:
            info = zipfile.ZipInfo(name)
            info.external_attr = (mode[0] if mode else 0) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return path


def test_an_archive_brings_its_skills_with_modes_and_inner_links(cli, home, tmp_path):
    members = [("good/", ""), GOOD, ("good\\scripts\\go.sh", "go", 0o755), ("good/run", "scripts/go.sh", LINK)]
    archive = zipped(tmp_path / "pack.zip", *members, ("__MACOSX/good/._SKILL.md", "\0"), ("README.md", "x"))
    assert cli("import", archive, "--json").json["added"] == ["good"]
    assert os.access(home / "skills/good/scripts/go.sh", os.X_OK)
    assert (home / "skills/good/run").read_bytes() == b"go"
    assert cli("import", archive, "--json").json["unchanged"] == ["good"]


@pytest.mark.parametrize(("text", "id"), [(skill_text("stated"), "stated"), ("Only prose.", "pack")])
def test_a_skill_at_the_top_goes_by_its_name_or_the_files(cli, tmp_path, text, id):
    assert cli("import", zipped(tmp_path / "pack.skill", ("SKILL.md", text)), "--json").json["added"] == [id]


@pytest.mark.parametrize(
    ("members", "says"),
    [
        ([("../escaped.md", "x")], "could lead outside"),
        ([("good/../../escaped.md", "x")], "could lead outside"),
        ([("..\\escaped.md", "x")], "could lead outside"),
        ([("{tmp}/escaped.md", "x")], "could lead outside"),
        ([("good/key", "../../private", LINK)], "a link that leads to no file"),
        ([("good/key", "{tmp}/private", LINK)], "a link that leads to no file"),
        ([("good/a", "b", LINK), ("good/b", "a", LINK)], "a link that leads to no file"),
        ([("good/up", "..", LINK), ("good/up/escaped.md", "x")], "both a folder and a file or link"),
        ([("good/up", "..", LINK)], "a link that leads to no file"),
        ([("good/" + "d/" * 200 + "x", "x")], "too long"),
        ([GOOD], "twice"),
    ],
)
def test_one_bad_path_or_link_refuses_the_whole_archive(cli, home, tmp_path, members, says):
    (tmp_path / "private").write_bytes(b"private")
    members = [[part.replace("{tmp}", str(tmp_path)) if isinstance(part, str) else part for part in m] for m in members]
    assert says in cli("import", zipped(tmp_path / "pack.zip", GOOD, *members), code=1).err
    assert live_files(home) == {}
    assert not (tmp_path / "escaped.md").exists()


def test_sizes_are_checked_before_anything_is_unpacked(cli, home, tmp_path, monkeypatch):
    large = zipped(tmp_path / "large.zip", GOOD, ("good/assets/zeros", bytes(17 * 2**20)))
    many = zipped(tmp_path / "many.zip", GOOD, *((f"good/references/{n}", "") for n in range(512)))
    opened, open_member = [], zipfile.ZipFile.open
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda zip, info: opened.append(info) or open_member(zip, info))
    assert "limit of 16 MiB" in cli("import", large, code=1).out
    assert "limit of 512" in cli("import", many, code=1).out
    assert {info.filename for info in opened} == {"good/SKILL.md"}
    assert live_files(home) == {}


def test_a_damaged_or_foreign_file_is_named(cli, home, tmp_path):
    whole = zipped(tmp_path / "pack.zip", GOOD).read_bytes()
    for data in (b"plain text", whole[:-30], whole[10:], whole[:50] + b"????" + whole[54:]):
        (tmp_path / "pack.zip").write_bytes(data)
        assert "is damaged, or is not a zip" in cli("import", tmp_path / "pack.zip", code=1).err
    assert live_files(home) == {}


def test_a_file_of_another_kind_is_not_called_damaged(cli, tmp_path):
    (tmp_path / "notes.md").write_bytes(b"Notes.")
    assert "is not a .zip or .skill file" in cli("import", tmp_path / "notes.md", code=1).err


def test_a_downloaded_repository_comes_with_short_ids_and_its_linked_folders(cli, home, tmp_path):
    archive = zipped(
        tmp_path / "team-main.zip",
        ("team-main/skills/good/SKILL.md", GOOD[1]),
        ("team-main/skills/good/references", "../../shared", LINK),
        ("team-main/skills/good/Icon\r", ""),
        ("team-main/shared/style.md", "Be brief."),
        ("team-main/.claude/skills", "../skills", LINK),
    )
    report = cli("import", archive, "--json").json
    assert (report["added"], report["warnings"]) == (["good"], [])
    assert (home / "skills/good/references/style.md").read_bytes() == b"Be brief."


def test_what_an_archive_loses_or_hides_is_named(cli, tmp_path):
    members = [("good/.env", "A=1"), ("good/.config/rc", ""), ("good/.DS_Store", ""), ("good/a.md", "Hi\u202e there")]
    left, hazard = cli("import", zipped(tmp_path / "pack.zip", GOOD, *members), "--json").json["warnings"]
    assert left.startswith("good: left out .config, .env (")
    assert hazard.startswith("skills/good/a.md: ")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("周报模板.md", "gbk"), ("手順.md", "cp932"), ("отчёт.md", "cp866"), ("café.md", "cp437"), ("周报.md", "utf-8")],
)
def test_names_in_a_local_code_page_are_recovered(cli, home, tmp_path, name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    archive = zipped(tmp_path / "pack.zip", GOOD, (f"good/references/{stand_in}", "Text."))
    archive.write_bytes(archive.read_bytes().replace(stand_in.encode(), name.encode(encoding)))
    assert (name in cli("import", archive).err) == (encoding != "utf-8")
    assert (home / "skills/good/references" / name).read_bytes() == b"Text."


def test_a_name_that_is_given_in_unicode_as_well_is_no_damage(cli, home, tmp_path):
    """WinRAR and Info-ZIP add the name in an extra field, which Python reads from 3.12 on."""
    name = "good/references/周报模板.md"
    local, stand_in = name.encode("gbk"), "x" * len(name.encode("gbk"))
    info = zipfile.ZipInfo(stand_in)
    info.extra = struct.pack("<HHBL", 0x7075, 5 + len(name.encode()), 1, zlib.crc32(local)) + name.encode()
    with zipfile.ZipFile(path := zipped(tmp_path / "pack.zip", GOOD), "a") as archive:
        archive.writestr(info, "Text.")
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), local))
    cli("import", path)
    assert (home / "skills" / name).read_bytes() == b"Text."


def test_a_name_that_windows_cannot_hold_stops_no_other(cli, home, tmp_path, monkeypatch):
    members = [("good/why?.md", ""), ("good/README.md", "A"), ("good/readme.md", "B"), ("aux/SKILL.md", GOOD[1])]
    monkeypatch.setattr(gather, "PLATFORM", "windows")
    report = cli("import", zipped(tmp_path / "pack.zip", GOOD, *members), "--json").json
    assert "left out readme.md, why?.md" in report["warnings"][0]
    assert [each["id"] for each in report["skipped"]] == ["aux"]
    assert sorted(os.listdir(home / "skills/good")) == ["README.md", "SKILL.md"]
