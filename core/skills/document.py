"""Reads a SKILL.md as its author meant it. Only a file that no person would expect to load is refused."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from .. import limits
from ..errors import InvalidError
from ..text.encoding import IF_UTF16, Decoded, decode, is_binary, with_line_feeds
from .frontmatter import Field, Parts, read_fields, split
from .links import prose_lines
from .yaml_values import Value, typed

DESCRIPTION_CHARACTERS = 1024
CODEX_FOLDER, CODEX_FILE = "agents", "agents/openai.yaml"

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufeff]")
_NOT_PROSE = re.compile(r"#{1,6}(?:\s|$)|[-=*_ ]{3,}$|\||\[?!\[|</?[A-Za-z][^>]*>$")
_PLATFORMS = {
    **dict.fromkeys(("darwin", "mac", "osx", "macosx"), "macos"),
    **dict.fromkeys(("win", "win32", "win64"), "windows"),
}
_SYSTEMS = {"linux", "macos", "windows", "android", "ios", "freebsd", "openbsd", "netbsd", "termux"}


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    description: str
    """The whole description on one line, or the body's first paragraph if the frontmatter has none."""
    platforms: tuple[str, ...]
    """The operating systems that the skill is for. It is empty for a skill that runs anywhere."""
    manual: bool
    """Whether `disable-model-invocation` is set, so that only a person starts the skill."""
    frontmatter: dict[str, Value]
    """The keys and their values, with scalars as text. A repeated key has its last value."""
    fields: list[Field]
    parts: Parts
    decoded: Decoded
    folder_name: str

    @property
    def body(self) -> str:
        return self.parts.body

    @property
    def when_to_use(self) -> str:
        """What Claude Code adds to the description. It is empty if the description says it already."""
        text = stated(self.frontmatter, "when_to_use") or stated(self.frontmatter, "when-to-use")
        return "" if text in self.description else text


# One edit's old and new version are each read by the editor, the validator and the catalogue.
@lru_cache(maxsize=2)
def read_skill(data: bytes, folder_name: str) -> Document:
    if len(data) > limits.SKILL_MD_BYTES:
        raise InvalidError(
            f"SKILL.md is {len(data):,} bytes, past the limit of {limits.SKILL_MD_BYTES // limits.MIB} MiB.",
            "Move the detail into files under references/.",
        )
    decoded = decode(data)
    text = decoded.text if "\n" in decoded.text else decoded.text.replace("\r", "\n")
    if not text or text.isspace():
        raise InvalidError("SKILL.md is empty.", "Write the skill, or remove its folder.")
    parts = split(text)
    if parts.head is None:
        _refuse_other_files(data)
    elif "\0" in parts.head:
        raise InvalidError("SKILL.md is not text: its frontmatter holds NUL bytes.", "Restore it from a copy.")
    fields = read_fields(parts.head) if parts.head else []
    frontmatter = {field.key: field.value for field in fields if field.key}
    name = unicodedata.normalize("NFC", stated(frontmatter, "name") or folder_name)
    return Document(
        name=name,
        description=stated(frontmatter, "description") or _first_paragraph(parts.body) or name,
        platforms=_platforms(frontmatter.get("platforms", "")),
        manual=_is_true(frontmatter.get("disable-model-invocation", "")),
        frontmatter=frontmatter,
        fields=fields,
        parts=parts,
        decoded=decoded,
        folder_name=folder_name,
    )


def is_manual_in_codex(data: bytes) -> bool:
    """Returns whether the bytes of an agents/openai.yaml say that only a person starts the skill."""
    policy = {field.key: field.value for field in read_fields(with_line_feeds(decode(data).text))}.get("policy")
    allowed = policy.get("allow_implicit_invocation") if isinstance(policy, dict) else None
    return isinstance(allowed, str) and allowed.strip().lower() in ("false", "no", "off", "0")


def stated(frontmatter: dict[str, Value], key: str) -> str:
    """A key's value as one line of text, whatever the key's letter case. Empty when it has none."""
    value = frontmatter.get(key)
    if value is None:
        value = next((value for other, value in frontmatter.items() if other.lower() == key), "")
    return "" if typed(value) is None else _one_line(flattened(value))


def flattened(value: Value, separator: str = " ") -> str:
    if isinstance(value, list):
        return separator.join(flattened(item, separator) for item in value)
    if isinstance(value, dict):
        return separator.join(f"{key}: {flattened(item, separator)}" for key, item in value.items())
    return str(value)


def _one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else _CONTROL.sub("", text)).split())


def _refuse_other_files(data: bytes) -> None:
    if is_binary(data):
        raise InvalidError(
            "SKILL.md is not text: it holds NUL bytes or other binary data, as after a crash.",
            f"Restore it from a copy. {IF_UTF16}",
        )
    if data.startswith(b"version https://git-lfs."):
        raise InvalidError("SKILL.md is a Git LFS pointer, not the file itself.", "Run `git lfs pull`.")


def _first_paragraph(body: str) -> str:
    paragraph: list[str] = []
    heading, last = "", 0
    for number, line in prose_lines(re.sub(r"<!--.*?(?:-->|\Z)", "", body[:32_768], flags=re.DOTALL)):
        line = line.strip()
        if paragraph and number == last + 1 and re.fullmatch(r"={2,}|-{2,}", line) and len(paragraph) == 1:
            heading, paragraph = heading or paragraph[0], []
        elif line and not _NOT_PROSE.match(line) and (not paragraph or number == last + 1):
            paragraph.append(line.removeprefix("> "))
            last = number
        elif paragraph:
            break
        elif line.startswith("#"):
            heading = heading or line.strip("# ")
    return shortened(_one_line(" ".join(paragraph) or heading), DESCRIPTION_CHARACTERS)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _platforms(value: Value) -> tuple[str, ...]:
    """Returns the operating systems named. Some skills list agents or chat services here, which hide no skill."""
    if not value:
        return ()
    words = [_PLATFORMS.get(word, word) for word in re.findall(r"\w+", flattened(value).lower())]
    if "all" in words or "any" in words:
        return ()
    if "unix" in words or "posix" in words:
        words += ["linux", "macos"]
    return tuple(dict.fromkeys(word for word in words if word in _SYSTEMS))


def _is_true(value: Value) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("true", "yes", "on", "1")
