import re
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

from skillkeep.core.config import Config, load_config
from skillkeep.core.errors import InvalidError


def test_the_manual_gives_every_setting_with_its_default():
    page = (Path(__file__).parents[3] / "docs" / "settings.md").read_text(encoding="utf-8")
    assert tomllib.loads(re.search(r"## The defaults\s+```toml\n(.*?)```", page, re.DOTALL)[1]) == asdict(Config())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_file_is_read_however_it_was_saved(home, encoding, newline):
    (home / "config.toml").write_bytes(f'# my settings{newline}core = ["café"]{newline}'.encode(encoding))
    assert load_config(home).core == ["café"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("write = 'review'", "unknown key write. Did you mean writes?"),
        ("writes = 'never'", "writes has a wrong value"),
        ("model = 'gpt-5'", "Write [model] on a line of its own, and below it any of: client, name"),
        ("[curator]\nidle_hours = nan", "finite"),
        ("[curator]\nmax_tokens = true", "a whole number"),
        ("[guidance.clients]\ncodex = 5", "guidance.clients.codex has a wrong value"),
        ("[curator]\nenabled = 'no'", "curator.enabled has a wrong value"),
        ("[curator]\nstale_after_days = 100", "archive_after_days must not be less"),
        ("[memory]\nmemory_limit = 0", "memory.memory_limit"),
        ("[memory]\nmemory_limit = " + "9" * 5000, "not valid TOML"),
        ("[model]\nwrites = 'review'", "writes belongs above the first"),
        ("auto_apply = true", "auto_apply belongs under [curator]"),
        ('roots = ["C:\\Users\\me"]', "single quotes"),
        ('roots = ["C:\\temp\\new"]', "single quotes"),
        ('agent_paths = [""]', "agent_paths.0"),
        ("writes = “review”", "curly quotes"),
        ("writes =\xa0'review'", "no-break space"),
        ("core = []".encode("utf-16-le").decode(), "UTF-16 needs a byte order mark"),
        ("```toml\ncore = []\n```", "Markdown fence"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(home, text, said):
    (home / "config.toml").write_bytes(text.encode())
    with pytest.raises(InvalidError, match=re.escape(said)):
        load_config(home)


def test_a_key_put_where_its_variable_belongs_is_not_shown(home):
    (home / "config.toml").write_bytes(b'[model]\napi_key_env = "sk-Zq3vB8nK1xLw"\n')
    with pytest.raises(InvalidError, match="api_key_env") as refusal:
        load_config(home)
    assert "Zq3v" not in str(refusal.value)
