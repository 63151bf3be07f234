import re
from contextlib import suppress
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from skillkeep.core.errors import InvalidError
from skillkeep.tools.calls.arguments import Arguments, Record, properties_of
from skillkeep.tools.calls.coerce import coerce
from skillkeep.tools.replies.paging import clip, page, page_bytes


class Sample(Arguments):
    action: Literal["add", "remove"] | None = None
    text: str = ""
    limit: int | None = Field(None, ge=1, le=50)
    dry_run: bool = False
    ids: list[str] = Field([], max_length=3)
    operations: list[Record] = Field([])


SCHEMA = properties_of(Sample)


@pytest.mark.parametrize(
    ("name", "sent", "read"),
    [
        ("limit", "5", 5),
        ("limit", 5.0, 5),
        ("dry_run", "false", False),
        ("dry_run", "No", False),
        ("dry_run", 1, True),
        ("action", " ADD ", "add"),
        ("text", 7, "7"),
        ("text", "", ""),
        ("text", "null", "null"),
        ("text", '["a"]', '["a"]'),
        ("ids", '["a", 2]', ["a", "2"]),
        ("ids", "a, b", ["a, b"]),
        ("operations", {"name": "a"}, [{"name": "a"}]),
        ("operations", '{"name": "a"}', [{"name": "a"}]),
        ("operations", ['{"name": "a"}'], [{"name": "a"}]),
    ],
)
def test_what_has_one_meaning_is_coerced(name, sent, read):
    assert coerce(SCHEMA, {name: sent}) == {name: read}


def test_null_and_blanks_are_absent_and_defaults_fill_in():
    assert coerce(SCHEMA, {"text": None, "limit": "", "ids": "null", "action": ""}) == {}
    assert coerce({"limit": {"type": "integer", "default": 5}}, {"limit": None}) == {"limit": 5}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"limt": 1}, "Unknown argument limt. Did you mean limit?"),
        ({"limit": "five"}, 'limit must be a whole number. Got "five"'),
        ({"limit": 2.5}, "whole number"),
        ({"limit": True}, "whole number"),
        ({"limit": float("inf")}, "whole number"),
        ({"limit": "9" * 5000}, "whole number"),
        ({"limit": 0}, "at least 1"),
        ({"dry_run": "maybe"}, "true or false"),
        ({"dry_run": 2}, "true or false"),
        ({"text": 1.10}, "must be a string"),
        ({"text": ["a"]}, "must be a string"),
        ({"text": "\ud83d"}, "surrogate"),
        ({"action": "ad"}, "one of: add, remove"),
        ({"ids": '["a",'}, "not valid JSON"),
        ({"ids": "[" * 100_000}, "nested too deeply"),
        ({"ids": list("abcd")}, "the limit is 3"),
        ({"operations": [{"name": "a"}, "b"]}, "operations[1] must be an object"),
        ([], "must be an object"),
    ],
)
def test_the_rest_is_an_error_that_names_the_argument(sent, cause):
    with pytest.raises(InvalidError, match=re.escape(cause)):
        coerce(SCHEMA, sent)


async def test_a_tool_is_called_with_coerced_arguments(connect, make_skill):
    for name in ("deploy-web", "deploy-api"):
        make_skill(name)
    async with connect() as agent:
        assert (await agent.ok("skill_search", query="deploy", limit="1", category=None)).count("- deploy") == 1
        assert "query is required" in await agent.error("skill_search")
        add = {"action": "add", "content": "Uses make."}
        assert "operations[1].action is required" in await agent.error("memory", operations=[add, {}])
        assert "Unknown argument operations[0].x" in await agent.error("memory", operations=[{**add, "x": 1}])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "all"]), inner),
    max_leaves=5,
)


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from(list(SCHEMA)), VALUES)
def test_any_value_is_refused_or_becomes_one_that_needs_no_more_coercion(name, value):
    with suppress(InvalidError):
        once = coerce(SCHEMA, {name: value})
        assert coerce(SCHEMA, once) == once


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text("a\n\ré語🎉", min_size=1, max_size=40), st.integers(1, 200))
def test_pages_fit_and_join_to_the_whole_text(piece, times):
    joined, arguments = "", {"name": "x"}
    while True:
        reply = page(piece * times, 300, "skill_view", arguments)
        assert len(reply.encode()) <= 300
        footer = re.search(r'\n\[\d+ more bytes. Next page: skill_view\(name="x", offset=(\d+)\)\]\Z', reply)
        joined += reply[: footer.start()] if footer else reply
        if not footer:
            break
        arguments["offset"] = int(footer[1])
    assert joined == piece * times
    assert len(clip(piece * times, 300, "See the log.").encode()) <= 300


def test_an_offset_past_the_end_is_an_error_and_codex_gets_short_pages():
    with pytest.raises(InvalidError, match="past the end"):
        page("short", 300, "skill_view", {"offset": 99})
    assert (page_bytes("codex-mcp-client"), page_bytes("claude-code")) == (10_000, 30_000)
