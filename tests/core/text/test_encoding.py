import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeep.core.skills.links import code_blocks, links, mentioned_files
from skillkeep.core.text.encoding import decode, is_binary

TEXT = "A first line of text\ncafé – “naïve”\n"
FORMS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF8 * 2, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
    (b"", "cp1252"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), FORMS)
def test_an_edit_keeps_the_mark_the_encoding_and_the_line_endings(mark, encoding, newline):
    data = mark + TEXT.replace("\n", newline).encode(encoding)
    decoded = decode(data)
    assert decoded.text == TEXT.replace("\n", newline)
    assert not is_binary(data)
    assert decoded.encode(decoded.text + "€\n") == data + f"€{newline}".encode(encoding)


def test_one_stray_byte_does_not_garble_a_utf8_file_and_survives_an_edit():
    data = "Zürich → Genève\n".encode() + b"it\x92s\n"
    decoded = decode(data)
    assert decoded.text == "Zürich → Genève\nit’s\n"
    assert decoded.encode(decoded.text + "é\n") == data + "é\n".encode()


def test_windows_1252_becomes_utf8_rather_than_lose_a_character():
    assert decode(b"caf\xe9").encode("café →") == "café →".encode()


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.binary(max_size=40))
def test_bytes_come_back_whole(data):
    decoded = decode(b"a" + data + b"a")
    assert decoded.encode(decoded.text) == b"a" + data + b"a"


@pytest.mark.parametrize("data", [bytes(64), bytes(range(256)), b"%PDF-1.7\n1 0 obj", b"\x89PNG\r\n\x1a\n"])
def test_binaries_are_told_from_text(data):
    assert is_binary(data)


def test_links_are_relative_paths_outside_code():
    text = (
        "[a](references/a%20b.md#top) ![b](<./assets/c d.png>) [c](plan_(2).md 'title') [web](https://x.org/y)\n"
        "`[d](inline.md)` [e](#here)\n[ref]: ../other/SKILL.md\n[^1]: note\n```\n[f](fenced.md)\n```\n"
    )
    assert links(text) == ["references/a b.md", "assets/c d.png", "plan_(2).md", "../other/SKILL.md"]


def test_support_paths_are_found_in_commands_but_not_in_urls():
    text = "Run `python ./scripts/a.py`, ${CLAUDE_SKILL_DIR}/assets/b.png, references/c.md. See x.org/scripts/d.sh"
    assert mentioned_files(text) == ["scripts/a.py", "assets/b.png", "references/c.md"]


def test_a_longer_fence_holds_a_shorter_one():
    assert code_blocks("````md\n```\nx\n```\n````\n1. ~~~\n   y\n   ~~~\n") == ["```\nx\n```", "   y"]
