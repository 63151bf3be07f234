import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeep.core.errors import InvalidError
from skillkeep.core.skills.links import code_blocks, links, mentioned_files
from skillkeep.core.text.encoding import decode, is_binary

TEXT = "A first line of text\nLe café est prêt – “très” bien\n"
FORMS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF8 * 2, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF16_LE * 2, "utf-16-le"),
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


@pytest.mark.parametrize("sound", ["Zürich → Genève\n", "请按照下面的步骤填写周报。\n"])
def test_a_utf8_file_with_a_stray_byte_takes_only_edits_that_cannot_garble_it(sound):
    data = sound.encode() + b"it\x92s\n"
    decoded = decode(data)
    assert decoded.is_doubtful
    assert decoded.encode(decoded.text + "More.\n") == data + b"More.\n"
    assert not decoded.holds(decoded.text + "é\n")
    with pytest.raises(InvalidError, match=r"encoding is unclear.*stray byte on line 2"):
        decoded.encode(decoded.text + "é\n")


@pytest.mark.parametrize(
    ("text", "edited", "encoding"),
    [
        ("请按照下面的步骤填写周报。\n", "一", "gbk"),
        ("A first line of text\ncafé – “naïve”\n", "A first line of text\ncafé – “naïve”\n€\n", "cp1252"),
    ],
)
def test_an_edit_that_would_be_read_as_another_text_is_saved_as_utf8(text, edited, encoding):
    decoded = decode(text.encode(encoding))
    assert decoded.text == text and decode(edited.encode(encoding)).text != edited
    assert not decoded.holds(edited)
    assert decoded.encode(edited) == edited.encode()


def test_an_untouched_line_keeps_the_rarer_of_two_spellings():
    data = "毎週金曜日に週報を書いて、上司の".encode("cp932") + b"\xfb\xfc" + "橋さんに送ります。\n".encode("cp932")
    decoded = decode(data)
    assert "髙橋" in decoded.text and decoded.text.encode("cp932") != data
    assert decoded.encode(decoded.text + "以上です。\n") == data + "以上です。\n".encode("cp932")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Цей об'єкт є частиною їхнього звіту.\n", "cp1251"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>Zürich</a>', "utf-8"),
        ('<?xml version="1.0" encoding="UTF-16"?><a>Grüße aus Zürich</a>', "cp1252"),
        ('Write <meta charset="gbk"> in the café’s page.', "utf-8"),
        ('Пишите <meta charset="utf-8"> в начале каждой страницы.', "cp1251"),
        ("Plain text, +AGEAYgBj- and ~{<:Ky~}.", "ascii"),
        ("", "utf-16"),
        ("", "utf-32"),
        pytest.param(
            "Run the tests before every commit.\n" * 9000 + "每周五下午填写周报。", "gbk", id="mostly English"
        ),
    ],
)
def test_what_a_text_says_or_resembles_does_not_mislead_the_reader(text, encoding):
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.is_doubtful) == (text, False)


def test_windows_1252_becomes_utf8_rather_than_lose_a_character():
    assert decode(b"caf\xe9").encode("café →") == "café →".encode()


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.sampled_from([mark for mark, _ in FORMS]), st.binary(max_size=40))
def test_bytes_come_back_whole(mark, data):
    decoded = decode(mark + b"a" + data + b"a")
    assert decoded.encode(decoded.text) == mark + b"a" + data + b"a"


def test_a_file_whose_bytes_fit_no_encoding_takes_no_edit():
    decoded = decode(codecs.BOM_UTF16_LE + "不要在周五发布。\n".encode("utf-16-le") + b"\x8d\x81\x9d")
    assert decoded.damaged and not decoded.holds(decoded.text + "More.\n")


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
