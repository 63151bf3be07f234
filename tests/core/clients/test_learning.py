"""`connect --learn` lets dreams read a client's transcripts."""

import pytest

from skillkeep.core.config import load_config


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\r\nwrites  = 'review'\r\n",
        "[dream]  # none yet\n\n[curator]\nenabled = false\n",
        "[dream]\nsources = []\n",
        "[dream]\nsources = [\n  'notes',  # my diary\n]\n",
        "dream.sources = ['notes']\nwrites = 'review'",
    ],
)
def test_the_transcripts_join_the_sources_and_the_file_comes_back(cli, home, user_home, text):
    (path := home / "config.toml").write_bytes(text.encode())
    listed = load_config(home).dream.sources
    cli("connect", "codex")
    assert path.read_bytes() == text.encode()

    assert "Dreams now read" in cli("connect", "codex", "--learn").out
    assert "already connected" in cli("connect", "codex", "--learn").out
    cli("connect", "codex")
    assert load_config(home).dream.sources == [*listed, str(user_home / ".codex" / "sessions")]
    assert {line for line in text.splitlines() if "sources" not in line} <= set(path.read_text("utf-8").splitlines())
    cli("disconnect", "codex")
    assert path.read_bytes() == text.encode()


def test_each_client_takes_only_its_own_source_away(cli, home, user_home):
    cli("connect", "gemini", "--learn")
    cli("connect", "opencode", "--learn")
    cli("disconnect", "gemini")
    assert load_config(home).dream.sources == [str(user_home / ".local" / "share" / "opencode" / "opencode.db")]
    cli("disconnect", "opencode")
    assert load_config(home).dream.sources == []


def test_a_source_that_the_person_listed_is_theirs(cli, home):
    (path := home / "config.toml").write_bytes(text := b"[dream]\nsources = ['~/.claude/projects']\n")
    cli("connect", "claude-code", "--learn")
    assert path.read_bytes() == text
    cli("disconnect", "claude-code")
    assert path.read_bytes() == text


def test_without_transcripts_to_read_it_is_refused(cli):
    assert "keeps no transcripts" in cli("connect", "claude-desktop", "--learn", code=1).err
    assert "--url" in cli("connect", "codex", "--learn", "--url", "http://127.0.0.1:1", code=2).err
