"""Each client's transcript gives what the person typed, with its project, and nothing that others wrote."""

import json
import sqlite3
from contextlib import closing

import pytest

from skillkeep.core import limits
from skillkeep.core.harvest.reading.reader import SourceReader
from support.dreams import claude, jsonl, quotes
from support.transcripts import CLIENTS, FOREIGN, MENDED, MID_TURN, RULE, cursor, database, put


@pytest.fixture
def blog(tmp_path):
    (tmp_path / "my_code" / "blog" / ".git").mkdir(parents=True)
    return tmp_path / "my_code" / "blog"


@pytest.mark.parametrize("write", CLIENTS)
def test_a_clients_transcripts_give_only_the_persons_words_and_their_project(dreams, user_home, blog, write):
    source = write(user_home, blog)
    ran = dreams("harvest", "--source", source, "--json")
    expected = [RULE, MID_TURN] if write is cursor else [RULE, MID_TURN, MENDED]
    assert [(moment["quote"], moment["project"]) for moment in ran.json] == [(quote, "blog") for quote in expected]
    assert ran.err == ""
    created = dreams("create", "--source", source, "--json").json
    assert (created["proposals"], created["skipped"]) == ([], [])


def test_what_is_new_in_a_database_is_read_and_the_rest_stays(dreams, tmp_path):
    def rows(*texts):
        return [{"session_id": "s", "role": "user", "content": text} for text in texts]

    path = database(tmp_path / "state.db", messages=rows(RULE, *["Go on."] * 300))
    dreams("harvest", "--source", path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE messages SET content = ? WHERE rowid = 2", (FOREIGN,))
    database(path, messages=rows(MID_TURN))
    found = dreams("harvest", "--source", path, "--json").json
    assert [(moment["line"], moment["quote"]) for moment in found] == [(1, RULE), (302, MID_TURN)]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.jsonl", jsonl({"speaker": "me", "words": RULE}), "no message of Claude Code"),
        ("a.jsonl", jsonl({"role": "user", "body": RULE}), "no message of Claude Code"),
        ("a.json", '{\n"messages": [', "broken or cut short"),
        ("a.jsonl", jsonl(claude("user", "Hello.")) + "{oops\n", "a.jsonl:2: this line is not valid JSON"),
        (".codex/sessions/a.jsonl.zst", "(\0\0\0", "not text"),
        ("state.db", "SQLite format 3\0" + "x" * 200, "cannot be read as"),
        ("a.md", RULE, "it holds notes"),
    ],
    ids=range(7),
)
def test_a_file_that_was_not_read_is_reported_every_time(dreams, tmp_path, name, content, says):
    folder = put(tmp_path / "sources" / name, content).parent
    assert all(says in dreams("harvest", "--source", folder, code=None).err for _ in range(2))


def test_the_size_limit_is_on_one_json_value_and_not_on_the_transcript(dreams, monkeypatch):
    monkeypatch.setattr(limits, "DREAM_SOURCE_BYTES", 300_000)
    lines = [claude("assistant", "x" * 200_000), claude("user", "x" * 900_000), claude("user", "DREAM: memory: Yes.")]
    created = dreams.create(jsonl(*lines), suffix=".jsonl")
    assert quotes(created) == ["DREAM: memory: Yes."] and created["proposals"][0]["evidence"][0]["line"] == 3
    assert ".jsonl:2: this line is past the limit" in created["skipped"][0]
    document = json.dumps({"messages": [{"role": "user", "content": "x" * 900}] * 900}, indent=1)
    assert "past the limit" in dreams.create(document, suffix=".json", code=1)["skipped"][0]


@pytest.mark.parametrize("argument", ["command", "path"])
def test_only_the_ends_of_a_tools_long_call_and_output_are_held(dreams, argument):
    long = f"First {'x' * 1_000_000} last"
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {argument: "make", "text": long}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": long}
    source = dreams.source(jsonl(claude("assistant", [call]), claude("user", [result])), ".jsonl")
    texts = [passage.text for passage in SourceReader(source)]
    assert ["First" in text and "last" in text and len(text) < 21_000 for text in texts] == [True, True]
