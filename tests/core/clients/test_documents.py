"""Whatever a settings file holds, an entry goes in and out without a trace."""

import json
from pathlib import Path

import pytest
import tomlkit
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeep.core.clients.settings.settings_file import SettingsFile

words = st.text('ab é😀"\\/*#:,{}[]-\n', max_size=6)
keys = st.text("abc.", min_size=1, max_size=3)
values = st.recursive(
    words | st.integers(0, 9) | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
tables = st.dictionaries(keys, values, min_size=1, max_size=3)
writers = st.sampled_from(
    [
        ("a.json", json.dumps),
        ("a.json", lambda data: json.dumps(data, indent=4, ensure_ascii=False).replace("\n", " // c\n")),
        ("a.yaml", lambda data: yaml.safe_dump(data, sort_keys=False, allow_unicode=True)),
        ("a.yaml", lambda data: yaml.safe_dump(data, default_flow_style=True)),
        ("a.toml", tomlkit.dumps),
    ]
)


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(writers, tables, tables, words)
def test_put_then_drop_gives_back_the_text(writer, servers, rest, word):
    name, write = writer
    document = SettingsFile.parse(Path(name), write({"servers": servers} | rest))
    entry = {"command": word, "args": [word], "env": {"A": word}}

    edited = document.put(("servers", "ours"), {"url": "u"}).put(("servers", "ours"), entry)

    assert edited.data == {"servers": servers | {"ours": entry}} | rest
    assert edited.drop(("servers", "ours")).text == document.text
