import hashlib
import json
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from skillkeep.core import limits
from skillkeep.core.dreams.records import Idea
from skillkeep.core.harvest.markers import find_markers
from skillkeep.core.harvest.reading.reader import SourceReader, text_passages
from support.dreams import claude, codex, jsonl, quotes

YES, ALSO, NO = "DREAM: memory: Yes.", "DREAM: user: Also.", "DREAM: memory: No."


def found(text):
    """Each marker's operation, or the complaint about it."""
    return [one.operations[0] if isinstance(one, Idea) else one.why for one in find_markers(text_passages(text, "t"))]


def markers_in(path):
    return [(idea.evidence[0].line, idea.evidence[0].quote) for idea in find_markers(SourceReader(path))]


@pytest.mark.parametrize(
    "start",
    [
        "DREAM: memory:",
        "dream: Memory:",
        "\t  Dream :memory : ",
        "- DREAM: memory:",
        "  * DREAM: memory:",
        "2. DREAM: memory:",
        "- [ ] DREAM: memory:",
        "◦ DREAM: memory:",
    ],
)
def test_a_marker_has_any_letter_case_and_an_optional_indent_or_bullet(start):
    (operation,) = found(f"{start} Keep: it | short. ")
    assert (operation.target, operation.content) == ("memory", "Keep: it | short.")


@pytest.mark.parametrize(
    "path", ["skills/review.md", "skills/review/SKILL.md", "./skills/review", "review", r"skills\review.md"]
)
def test_every_spelling_of_a_path_means_the_skill(path):
    (operation,) = found(f"DREAM: skill: path={path} | Use a | b.")
    assert (operation.name, operation.content) == ("review", "Use a | b.")


@pytest.mark.parametrize(
    "text",
    [
        f"I wrote {NO}",
        f"> {NO}",
        f"`{NO}`",
        f"~~~\n{NO}\n~~~",
        f"````md\n```\n{NO}\n```\n{NO}\n````",
        f"- ```\n  {NO}\n  ```",
        f"```\n> ```\n- ```\n{NO}\n```",
        f"> ```\n> {NO}",
        "Dreams are reviewed by a user: always.",
        "Total memory: 4 GB",
    ],
)
def test_prose_quotations_and_code_hold_no_marker(text):
    assert [operation.content for operation in found(f"{text}\n{YES}")] == ["Yes."]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("DREAM: skil: x", "Did you mean skill?"),
        ("DREAM: memory Keep it.", "mistyped"),
        ("DREAM memory: Keep it.", "mistyped"),
        ("DRAEM: memory: Keep it.", "mistyped"),
        ("**DREAM:** memory: Keep it.", "mistyped"),
        ("DREAM: memory:", "no text"),
        ("DREAM: fact: [1]", "not a JSON object"),
        ("DREAM: skill: Keep it.", "lacks its path"),
        ("DREAM: skill: path=skills/a.md |", "lacks its path or its text"),
        ("DREAM: skill: path=skills/../../a.md | x", "outside"),
        ("DREAM: skill: path=/tmp/a.md | x", "outside"),
        ("DREAM: skill: path=skills/SKILL.md | x", "names no skill"),
    ],
)
def test_a_mistyped_marker_says_what_is_wrong(line, says):
    (why,) = found(line)
    assert says in why


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("utf-32", "\n"),
        ("cp1252", "\r\n"),
        ("utf-8", "\r"),
    ],
)
def test_text_and_transcripts_are_read_as_editors_save_them(dreams, encoding, newline):
    marker = "DREAM: user: Works in Zürich."
    text = dreams.source(f"{marker}{newline}Notes{newline}{marker}".encode(encoding))
    record = json.dumps(claude("user", marker), ensure_ascii=False)
    transcript = dreams.source(f"{record}{newline}{newline}{record}".encode(encoding), ".jsonl")
    assert markers_in(text) == markers_in(transcript) == [(1, marker), (3, marker)]


def test_a_log_that_mixes_encodings_is_read_line_by_line(dreams):
    first, second = "DREAM: user: 用中文回答问题。", "DREAM: user: Works in Zürich."
    path = dreams.source(f"{first}\n".encode() + f"{second}\n".encode("cp1252") + "周".encode()[:2])
    assert markers_in(path) == [(1, first), (2, second)]


def test_a_broken_json_document_is_reported_with_its_place(dreams):
    text = "\n".join(json.dumps(message, indent=2) for message in HERMES)[:-5]
    created = dreams.create(text, suffix=".json")
    assert quotes(created) == [YES]
    assert "broken or cut short" in created["skipped"][0] and "line 24" in created["skipped"][0]


def test_in_claude_code_only_what_the_user_and_the_agent_said_counts(dreams):
    blocks = [
        {"type": "thinking", "thinking": NO},
        {"type": "tool_use", "id": "t", "name": "Write", "input": {"x": NO}},
    ]
    transcript = jsonl(
        {"type": "summary", "summary": NO},
        claude("user", f"Remember:\n{YES}\n<system-reminder>\n{NO}\n</system-reminder>"),
        claude("assistant", [*blocks, {"type": "text", "text": f"```\n{NO}"}]),
        claude("user", [{"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": NO}]}]),
        claude("user", [{"type": "tool_result", "tool_use_id": "t", "content": NO}], toolUseResult={"stdout": NO}),
        claude("user", f"<bash-stdout>\n{NO}</bash-stdout>"),
        claude("user", NO, isMeta=True),
        claude("user", NO, isCompactSummary=True),
        claude("assistant", [{"type": "text", "text": f"Run show <skill>.\n{ALSO}"}]),
    )
    assert markers_in(dreams.source(transcript, ".jsonl")) == [(2, YES), (9, ALSO)]


def test_in_codex_each_turn_counts_once(dreams):
    def message(role, text):
        return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    transcript = jsonl(
        codex("session_meta", id="s", instructions=NO),
        message("developer", NO),
        message("user", f"# AGENTS.md instructions for /repo\n\n<INSTRUCTIONS>\n{NO}\n</INSTRUCTIONS>"),
        message("user", YES),
        codex("event_msg", type="user_message", message=YES),
        codex("response_item", type="function_call", name="shell", call_id="c", arguments=NO),
        codex("response_item", type="function_call_output", call_id="c", output=NO),
        codex("response_item", type="custom_tool_call_output", call_id="c", output=NO),
        codex("event_msg", type="agent_message", message=ALSO),
        message("assistant", ALSO),
    )
    assert markers_in(dreams.source(transcript, ".jsonl")) == [(4, YES), (9, ALSO)]


HERMES = [
    {"role": "user", "content": YES, "active": 1},
    {"role": "tool", "content": NO, "active": 1},
    {"role": "user", "content": NO, "active": 0},
    {"role": "assistant", "content": None, "active": 1},
    {"role": "assistant", "content": ALSO, "active": 1},
]


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (jsonl({"id": "s", "system_prompt": NO, "messages": HERMES}), ".jsonl"),
        (json.dumps({"system_prompt": NO, "messages": HERMES}, indent=2), ".json"),
        (json.dumps(HERMES), ".json"),
        (jsonl(*HERMES), ".txt"),
        ("\n".join(json.dumps(message, indent=2) for message in HERMES), ".jsonl"),
        (jsonl(HERMES[:2], HERMES[2:]), ".jsonl"),
        ("\ufeff".join(map(json.dumps, HERMES)), ".jsonl"),
        (f'{{"id": "s",\n"messages": {json.dumps(HERMES)}}}', ".json"),
    ],
    ids=["export", "session log", "list", "gateway log", "through jq", "lists", "joined", "wrapped"],
)
def test_hermes_exports_are_read(dreams, text, suffix):
    assert [quote for _, quote in markers_in(dreams.source(text, suffix))] == [YES, ALSO]


def test_notes_that_start_with_a_line_of_json_are_still_notes(dreams):
    assert markers_in(dreams.source(f'{{"type": "preference"}}\n{YES}\n')) == [(2, YES)]


def test_a_log_whose_second_line_is_no_json_is_still_a_transcript(dreams):
    created = dreams.create(jsonl(HERMES[0]) + "Warning: retrying\n" + jsonl(*HERMES[1:]), suffix=".log")
    assert quotes(created) == [YES, ALSO]
    assert ".log:2: this line is not valid JSON" in created["skipped"][0]


def test_a_role_has_any_letter_case_and_an_unknown_one_is_reported(dreams):
    said = {"system": NO, " User ": YES, "narrator": NO, "TOOL": NO, "ASSISTANT": ALSO}
    created = dreams.create(jsonl(*({"role": role, "content": text} for role, text in said.items())), suffix=".jsonl")
    assert quotes(created) == [YES, ALSO]
    assert ["the role 'narrator' were left out" in one for one in created["skipped"]] == [True]


def test_the_database_of_hermes_is_read_and_left_as_it_is(dreams, tmp_path):
    path = tmp_path / "state.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, active)")
        db.executemany("INSERT INTO messages VALUES (NULL, 's', :role, :content, NULL, :active)", HERMES)
    before = path.read_bytes()
    assert quotes(dreams("create", "--source", path, "--json").json) == [YES, ALSO]
    assert path.read_bytes() == before
    assert "state.db" in dreams("create", "--source", dreams.home / "skillkeep.db", code=1).err


def test_a_broken_line_and_an_open_fence_are_reported_and_cost_nothing_else(dreams):
    transcript = jsonl(claude("user", YES)) + '{"type": "user", "mess\n[1]\n' + jsonl(claude("user", ALSO + "\ud800"))
    created = dreams.create(transcript, "--source", dreams.source(f"Notes\n```\n{NO}\n"), suffix=".jsonl")
    assert quotes(created) == [YES, ALSO + "\ufffd"]
    assert ".jsonl:2: this line is not valid JSON" in created["skipped"][0]
    assert ".md:2: this code fence is never closed" in created["skipped"][1]


def test_sources_are_read_once_in_order_and_recorded_by_hash_alone(dreams, tmp_path):
    notes = tmp_path / "notes"
    files = {"b/2.txt": "Private prose.\nDREAM: memory: B.", "a.md": "DREAM: memory: A.", ".git/x.md": NO, "x.py": NO}
    for name, text in files.items():
        (notes / name).parent.mkdir(parents=True, exist_ok=True)
        (notes / name).write_text(text, encoding="utf-8")
    (notes / "b/loop").symlink_to(tmp_path)
    first = dreams.source(YES)
    created = dreams("create", "--source", first, "--source", notes, notes / "a.md", "--json").json
    assert quotes(created) == [YES, "DREAM: memory: A.", "DREAM: memory: B."]
    recorded = dreams.read(f"dreams/{created['id']}/sources.jsonl")
    assert [(one["path"], one["sha256"]) for one in map(json.loads, recorded.splitlines())] == [
        (str(path), hashlib.sha256(path.read_bytes()).hexdigest())
        for path in (first, notes / "a.md", notes / "b/2.txt")
    ]
    assert "Private" not in recorded


def test_a_source_that_is_missing_binary_or_too_large_is_an_error(dreams, tmp_path):
    large = dreams.source(YES)
    with large.open("ab") as file:
        file.truncate(limits.DREAM_SOURCE_BYTES + 1)
    for path, says in (
        (tmp_path / "gone", "does not exist"),
        (dreams.source(b"\x89PNG\0"), "not text"),
        (large, "64 MiB"),
    ):
        assert says in dreams("create", "--source", dreams.source(YES), path, code=1).err
    assert dreams("status", "--json").json == []


def test_dreams_never_read_their_own_output(dreams, make_skill, tmp_path):
    make_skill("example", body=f"{NO}\n")
    source = dreams.source("DREAM: skill: path=example | More.\n")
    id = dreams("create", "--source", source, "--artifact-root", tmp_path / "artifacts", "--json").json["id"]
    dreams("apply", id, "--approve", "all", "--backup-root", tmp_path / "backups")
    report = tmp_path / "artifacts" / id / "REPORT.md"
    report.write_bytes(report.read_bytes() + NO.encode())
    source.write_bytes(report.read_bytes())
    assert dreams("create", "--source", tmp_path, report, "--json").json["proposals"] == []


def _many_lines(file, filler):
    record = jsonl(claude("user", [{"type": "tool_result", "tool_use_id": "t", "content": filler}]))
    file.writelines([record] * 600)
    file.write(jsonl(claude("user", YES)))


def _much_text(file, filler):
    file.writelines([f"> {filler}\n"] * 600)
    file.write(YES)


@pytest.mark.slow
@pytest.mark.parametrize(("write", "name"), [(_many_lines, "large.jsonl"), (_much_text, "large.md")])
def test_a_source_of_60_mb_in_many_lines_is_never_held_whole(tmp_path, write, name):
    path = tmp_path / name
    with path.open("w", encoding="utf-8") as file:
        write(file, f"{NO}\n" + "x" * 100_000)
    tracemalloc.start()
    try:
        assert [quote for _, quote in markers_in(path)] == [YES]
        assert tracemalloc.get_traced_memory()[1] < 20_000_000 < 60_000_000 < path.stat().st_size
    finally:
        tracemalloc.stop()
        path.unlink()


@pytest.mark.slow
def test_a_marker_is_found_at_the_end_of_a_long_message_in_a_long_session(dreams):
    messages = [{"role": "tool", "content": "x" * 2_000_000}, {"role": "user", "content": "x\n" * 600_000 + YES}]
    assert markers_in(dreams.source(json.dumps({"messages": messages}), ".json")) == [(1, YES)]
