"""Skills, memory and sources in the encodings that people's editors save, through the CLI and an MCP client."""

from typing import NamedTuple

import pytest

from support.dreams import quotes
from support.skills import live_files, skill_text


class Sample(NamedTuple):
    encoding: str
    word: str
    """A word of `first` to search for."""
    first: str
    second: str
    third: str

    def saved(self, text):
        return text.replace("\n", "\r\n").encode(self.encoding)

    def skill(self, *lines):
        return skill_text("weekly", self.first, "".join(f"{line}\n\n" for line in lines))


SAMPLES = [
    Sample("gbk", "周报", "每周五下午填写周报并发给经理。", "先列出本周完成的工作。", "然后说明下周的计划和风险。"),
    Sample("cp950", "週報", "每週五下午填寫週報並寄給經理。", "先列出本週完成的工作。", "然後說明下週的計畫與功能。"),
    Sample(
        "cp932", "週報", "毎週金曜日に週報を書いて上司に送る。", "今週の作業を表にまとめる。", "次に来週の予定を書く。"
    ),
    Sample(
        "cp949", "보고서", "금요일마다 주간 보고서 작성하기.", "이번 주에 끝낸 일을 적는다.", "다음 주 계획을 설명한다."
    ),
    Sample(
        "cp1250", "piątek", "W każdy piątek wyślij raport.", "Wypisz ukończone części.", "Opisz też przyszłą środę."
    ),
    Sample("cp1251", "отчёт", "Каждую пятницу пишите отчёт.", "Перечислите готовые задачи.", "Затем опишите планы."),
    Sample(
        "cp1252", "résumé", "Écrire le résumé à la fin.", "Lister les tâches déjà faites.", "Décrire l’été à venir."
    ),
    Sample("utf-16", "周报", "每周五下午填写周报。", "Перечислите готовые задачи.", "Décrire l’été à venir."),
]
in_each_encoding = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.encoding)


def write_memory(home, data):
    (home / "memories").mkdir(exist_ok=True)
    (home / "memories" / "MEMORY.md").write_bytes(data)
    return home / "memories" / "MEMORY.md"


@pytest.mark.slow
@in_each_encoding
async def test_a_skill_is_read_found_patched_and_undone(sample, make_skill, cli, connect):
    file = make_skill("weekly", text=sample.saved(sample.skill(sample.second, "End."))) / "SKILL.md"
    assert cli("show", "weekly", "--json").json["description"] == sample.first
    cli("adopt", "weekly")
    async with connect() as agent:
        assert sample.first in await agent.ok("skill_search", query=sample.word)
        assert sample.second in await agent.ok("skill_view", name="weekly")
        await agent.ok("skill_manage", action="patch", name="weekly", old_string=sample.second, new_string=sample.third)
    assert file.read_bytes() == sample.saved(sample.skill(sample.third, "End."))
    patch = cli("log", "--json").json[0]["id"]
    assert f"-{sample.second}\r\n+{sample.third}" in cli("diff", patch).out
    file.write_bytes(sample.saved(sample.skill(sample.third, "End.", sample.first)))
    cli("undo", patch, "--yes")
    assert file.read_bytes() == sample.saved(sample.skill(sample.second, "End.", sample.first))


@pytest.mark.slow
@in_each_encoding
async def test_memory_is_read_edited_and_undone(sample, home, cli, connect):
    file = write_memory(home, sample.saved(f"{sample.first}\n§\n{sample.second}"))
    assert cli("memory", "show", "--json").json["entries"] == [sample.first, sample.second]
    async with connect() as agent:
        assert sample.second in await agent.ok("memory", action="read")
        await agent.ok("memory", action="add", content=sample.third)
        added = cli("log", "--json").json[0]["id"]
        await agent.ok("memory", action="replace", old_text=sample.second, content="Plain.")
    assert file.read_bytes() == sample.saved(f"{sample.first}\n§\nPlain.\n§\n{sample.third}")
    cli("undo", added, "--yes")
    assert file.read_bytes() == sample.saved(f"{sample.first}\n§\nPlain.")


@pytest.mark.slow
@in_each_encoding
def test_export_and_fix_save_the_real_text_as_utf8(sample, make_skill, home, cli, tmp_path):
    skill, notes = sample.skill(sample.second), f"{sample.first}\n§\n{sample.third}"
    file = make_skill("weekly", text=sample.saved(skill)) / "SKILL.md"
    memory, before = write_memory(home, sample.saved(notes)), live_files(home)
    cli("export", tmp_path / "out", "weekly")
    cli("doctor", "--fix")
    for path, text in ((tmp_path / "out/weekly/SKILL.md", skill), (file, skill), (memory, notes)):
        assert path.read_bytes() == text.replace("\n", "\r\n").encode()
    assert cli("diff", cli("log", "--json").json[0]["id"]).out.count(" -> UTF-8\n") == 2
    cli("undo", "--yes")
    assert live_files(home) == before


@in_each_encoding
def test_a_source_is_read(sample, dreams):
    marker = f"DREAM: memory: {sample.third}"
    assert quotes(dreams.create(sample.saved(f"{sample.first}\n{sample.second}\n{marker}\n"))) == [marker]


async def test_text_that_the_encoding_lacks_turns_a_skill_into_utf8_and_is_refused_by_memory(
    make_skill, home, cli, connect
):
    sample = SAMPLES[0]
    file = make_skill("weekly", text=sample.saved(sample.skill(sample.second, "End."))) / "SKILL.md"
    memory = write_memory(home, sample.saved(sample.first))
    cli("adopt", "weekly")
    async with connect() as agent:
        await agent.ok("skill_manage", action="patch", name="weekly", old_string="End.", new_string="😀")
        assert "is not UTF-8 and cannot hold" in await agent.error("memory", action="add", content="😀")
    assert file.read_bytes() == sample.skill(sample.second, "😀").replace("\n", "\r\n").encode()
    assert memory.read_bytes() == sample.saved(sample.first)


def test_an_undo_merges_across_a_change_of_encoding(make_skill, cli):
    sample = SAMPLES[5]
    file = make_skill("weekly", text=sample.saved(sample.skill(sample.second, "End."))) / "SKILL.md"
    cli("doctor", "--fix")
    fix = cli("log", "--json").json[0]["id"]
    file.write_bytes(file.read_bytes().replace(b"End.", sample.third.encode()))
    cli("undo", fix, "--yes")
    assert file.read_bytes() == sample.saved(sample.skill(sample.second, sample.third))


@pytest.mark.parametrize(
    "line", ["每周五下午填写周报。".encode() + b" It\x92s due.", "IPv4 或 IPv6".encode("gbk")], ids=["mixed", "short"]
)
def test_a_file_that_may_be_misread_is_reported_and_keeps_its_bytes(line, make_skill, home, cli, tmp_path):
    data = skill_text("weekly", body="").encode() + line
    make_skill("weekly", text=data)
    write_memory(home, line)
    before = live_files(home)
    assert cli("doctor", "--fix").out.count("may be misread") == 2
    cli("memory", "add", "More.", code=1)
    assert live_files(home) == before
    cli("export", tmp_path / "out", "weekly")
    assert (tmp_path / "out/weekly/SKILL.md").read_bytes() == data


def test_a_stray_byte_is_named_with_its_line_and_a_pipe_gets_the_bytes(make_skill, cli):
    data = skill_text("weekly", body="Zürich → Genève\n").encode() + b"It\x92s due.\n"
    make_skill("weekly", text=data, files={"notes.md": "→\r\n\r\n".encode() + b"\x92"})
    cause = f"SKILL.md looks like UTF-8 with a stray byte on line {len(data.splitlines())}"
    shown = cli("show", "weekly")
    assert cause in shown.err and shown.data == data
    assert cause in cli("doctor").out
    assert "notes.md looks like UTF-8 with a stray byte on line 3" in cli("show", "weekly", "notes.md", "--json").err


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line", ["Plain.", SAMPLES[0].first])
def test_utf16_without_its_mark_is_named_as_a_cause(make_skill, cli, encoding, line):
    data = skill_text("weekly", body=line).encode(encoding)
    make_skill("weekly", text=data)
    make_skill("other", files={"notes.md": data})
    assert "UTF-16 with no byte order mark" in cli("doctor", code=1).out
    assert "UTF-16 with no byte order mark" in cli("show", "other", "notes.md").err
    assert "UTF-16 with no byte order mark" in cli("edit", "other", "notes.md", code=1).err


async def test_an_agent_and_memory_are_told_the_cause_too(make_skill, home, cli, connect):
    make_skill("weekly", text=skill_text("weekly", body="Zürich\n").encode() + b"\x92")
    async with connect() as agent:
        assert "stray byte" in await agent.ok("skill_view", name="weekly")
    memory = write_memory(home, "Zürich\n".encode() + b"\x92")
    assert "It looks like UTF-8 with a stray byte on line 2" in cli("doctor").out
    memory.write_bytes("Uses tabs.".encode("utf-16-le"))
    assert "UTF-16 with no byte order mark" in cli("memory", "show", code=1).err
