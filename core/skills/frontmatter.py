"""Finding a file's frontmatter and reading its keys: as YAML where it is YAML, else as its author meant it."""

import json
import re
import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from .. import limits
from ..errors import InvalidError
from ..text.encoding import with_line_feeds
from .toml_head import as_yaml
from .yaml_values import NotYamlError, Pair, Plain, Value, typed

if TYPE_CHECKING:
    from .yaml_reader import YamlReader

_KNOWN = "name|description|license|compatibility|metadata|allowed-tools|platforms|version|tags|author"
# Rich-text editors escape the dashes, or join them into a long one.
_DASHES = r"(?:\\?-{3,}+|\u2014-?)"
_OPENING = re.compile(rf"[ \t]*{_DASHES}(?:yaml|yml)?[ \t\r\xa0]*(?:#[^\n]*)?\n")
_CLOSING = re.compile(rf"^(?:{_DASHES}|\.\.\.)[ \t\r\xa0]*+(?:(?<=[ \t])#[^\n]*+)?(?:\n|\Z)", re.MULTILINE)
_LOOSE_CLOSING = re.compile(r"^[ \t]*+-{3,}+[ \t\r\xa0]*+(?:\n|\Z)|(?<![-\s|:])---[ \t\r]*+(?:\n|\Z)", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:[\s\ufeff\u200b]++|<!--.*?-->)*+", re.DOTALL)
_TITLE = re.compile(r"(?:(?:```|~~~)[^\n]*+\n|(?:#[^\n]*+\n\s*+){1,8}+)")
_NOTE = re.compile(r"(?:(?!```|~~~|---)[^\s][^\n]*+\n){1,8}+\s*+")
# Other marks around the keys. A doubled `---` is what pasting a whole YAML document between the fences leaves.
_OTHER_OPENING = re.compile(
    r"(?:(\+{3}|\*{3}|--)|(`{3}|~{3})(?i:ya?ml|toml)?|(---)(?:[ \t\r]*+\n---)?)[ \t\r]*+\n(?:[ \t\r]*+\n|#[^\n]*+\n)*+"
    r"(?=[\w-]++[ \t\xa0]*+([:=]))"
)
_PARAGRAPH = re.compile(r"""\n[ \t]*+\n(?:#[^\n]*+\n)*+(?![\w.-]++[ \t]*+:|- |["'])\S""")
_HEADING_THEN_PROSE = re.compile(r"\n\r?\n(?=(?:#{1,6} [^\n]*+\n(?:\r?\n)*+){1,4}+(\w[^\n]*+))")
_BARE_KEYS = re.compile(r"name:[^\n]*+\ndescription:[^\n]*+\n(?:[ \t]*+\S[^\n]*+\n)*+")
_BLANK_LINE = re.compile(r"[ \t\r]*+(?:\n|\Z)")
_OURS = re.compile(r"[ \t]*+(?:name|description)[ \t]*+:", re.IGNORECASE)
_OURS_GLUED = re.compile(r"(?:name|description)[:：]", re.IGNORECASE)
_KEY = re.compile(
    rf"""(?:"([^"\n]{{1,64}})"|'([^'\n]{{1,64}})'|(\w[\w./-]{{0,63}}))[ \t]*+:(?=\s|$)|((?i:{_KNOWN}))[ \t]*+[:：]"""
)
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_BLOCK_HEADER = re.compile(r"[|>][-+0-9]{0,2}(?:\s+#.*)?")
_QUOTED = re.compile(r'\s*+"(?:[^"\\]|\\.)*+', re.DOTALL)
# `"Plan B:\nwait"` means its line break, so a first `\n` counts only where the path goes on.
_DRIVE_PATH = re.compile(r"(?<![\w\\])[A-Za-z]:\\(?:[A-Za-mo-z0-9]|n\w*+\\[A-Za-mo-z])")
# `"Ship it" or "go"` starts and ends with a quote, but they are not a pair.
_TWO_QUOTATIONS = re.compile(r"""(["'])(?:(?!\1).)++(?<![\s\\])\1(?=[\s,;:]).*\s\1(?:(?!\1).)++\1""")
_HASH_WORD = re.compile(r"[ \t]#[^\s#]")
_TEXT_KEYS = ("name", "description")
_STATED = ("name:", "description:")

Reading = Literal["yaml", "unportable", "unindented", "misread", "loose"]
"""How a key was read. `unindented` is YAML only to lenient readers, `misread` YAML says what was not meant."""


class Parts(NamedTuple):
    before: str
    head: str | None
    """The lines between the fences, with line feeds, and as YAML if they were TOML. None without frontmatter."""
    body: str
    fenced: bool = True
    """Whether both fences are exactly `---`."""


@dataclass(frozen=True, slots=True)
class Field:
    key: str
    """The key, which is empty for lines that belong to none."""
    value: Value
    source: str
    reading: Reading = "yaml"


def split(text: str) -> Parts:
    return _between_other_marks(text) or _between_dashes(text)


def _between_other_marks(text: str) -> Parts | None:
    """Finds frontmatter between marks such as `+++`: only at the very top, with a description and no prose."""
    start = _past_preamble(text)
    opening = _OTHER_OPENING.match(text, start)
    if not opening or (opening[3] and opening[4] == ":" and not re.match(r"---\s*+---", opening[0])):
        return None
    mark, sign = opening[1] or opening[2] or opening[3], opening[4]
    inside = text.index("\n", start) + 1
    # `---` closes any of them, or the body would be taken for keys as far as the mark's next use.
    mark, line_end = re.escape(mark), r"[ \t\r]*+(?:\n|\Z)"
    closing = re.compile(rf"^(?:(?:---{line_end})?{mark}|---){line_end}", re.MULTILINE).search(text, opening.end())
    if not closing or (opening[2] and not text[closing.end() :].strip()):
        return None
    head = re.sub(r"\A---.*\n", "", with_line_feeds(text[inside : closing.start()]))
    if not re.search(rf"^description[ \t\xa0]*+{sign}", head, re.MULTILINE) or head.count('"""') % 2:
        return None
    _check_head(head)
    if sign == "=":
        _check_head(head := as_yaml(head))
    return None if _PARAGRAPH.search(head) else Parts(text[:start], head, text[closing.end() :], fenced=False)


def _between_dashes(text: str) -> Parts:
    if text.startswith(("---\n", "---\r\n")):
        start, inside = 0, text.index("\n") + 1
    elif found := _find_opening(text):
        start, inside = found
    else:
        return Parts("", None, text)
    closing = _CLOSING.search(text, inside) or _LOOSE_CLOSING.search(text, inside)
    if start == inside and (bare := _BARE_KEYS.match(text, start)) and not (closing and closing.start() <= bare.end()):
        closing = _BLANK_LINE.match(text, bare.end())
    head = text[inside : closing.start() if closing else len(text)]
    if not _has_keys(head, closed=bool(closing)) or (start == inside and (not closing or "\n\n" in head.strip())):
        return Parts("", None, text)
    if not closing:
        raise InvalidError("The frontmatter is never closed.", "Add a line of `---` after its last key.")
    end, fence = closing.end(), closing[0]
    if body_start := _swallowed_body(head):
        head, end, fence = head[:body_start], inside + body_start, ""
    _check_head(head)
    fences = (text[start:inside], fence)
    fenced = all(re.fullmatch(r"---[ \t]*(?:\r?\n)?", fence) for fence in fences) and head[-1:] in ("", "\n")
    if "\r" in head:
        fenced = fenced and head.count("\r") == head.count("\r\n")
        head = re.sub(r"\r+\n?", "\n", head)
    return Parts(text[:start], head if head[-1:] in ("", "\n") else head + "\n", text[end:], fenced)


def _check_head(head: str) -> None:
    if len(head) > limits.FRONTMATTER_BYTES // 4 and len(head.encode()) > limits.FRONTMATTER_BYTES:
        raise InvalidError(
            f"The frontmatter is {len(head.encode()):,} bytes, past the limit of "
            f"{limits.FRONTMATTER_BYTES // limits.KIB} KiB.",
            "Move the long values into the body.",
        )
    _refuse_conflict(head)


def _past_preamble(text: str) -> int:
    return match.end() if (match := _PREAMBLE.match(text)) else 0


def _find_opening(text: str) -> tuple[int, int] | None:
    """Where the opening fence starts and ends, past blank lines, comments, a title, a note or a chat's code fence."""
    start = _past_preamble(text)
    if opening := _OPENING.match(text, start):
        return start, opening.end()
    _refuse_conflict(text[start : start + 9])
    if _OURS.match(text, start):
        return start, start
    if (title := _TITLE.match(text, start)) and (opening := _OPENING.match(text, title.end())):
        return (title.end(), opening.end()) if _OURS.match(text, opening.end()) else None
    note = _NOTE.match(text, start)
    if note and (opening := _OPENING.match(text, note.end())) and text.startswith(_STATED, opening.end()):
        return (note.end(), opening.end()) if _CLOSING.search(text, opening.end()) else None
    return None


def _swallowed_body(head: str) -> int:
    """Returns where the body starts if a rule further down was taken for the closing fence, and otherwise 0."""
    found = _HEADING_THEN_PROSE.search(head)
    if not found or ":" in found[1] or re.search(r"^(?:name|description):", head[found.end() :], re.MULTILINE):
        return 0
    before = head[: found.start() + 1]
    return len(before) if _has_keys(before, closed=False) and before.count('"') % 2 == 0 else 0


def _has_keys(head: str, closed: bool) -> bool:
    """Whether the lines between the dashes hold keys, and are not just prose between two rules."""
    if _OURS.match(head):
        return True
    lines = [line.strip() for line in head[: limits.FRONTMATTER_BYTES].split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not lines or lines[0].startswith("{"):
        return closed or not head.strip()
    return bool(_KEY.match(lines[0])) or (closed and any(map(_OURS.match, lines)))


def _refuse_conflict(text: str) -> None:
    if ("<<<<<<<" in text or ">>>>>>>" in text) and _CONFLICT.search(text):
        raise InvalidError("The frontmatter holds merge conflict markers.", "Keep one side and remove the markers.")


def _reader() -> "YamlReader":
    """Imports the parser when it is first needed. A prompt hook reads no frontmatter, and should not wait for it."""
    from .yaml_reader import YamlReader

    return YamlReader()


def read_fields(head: str) -> list[Field]:
    """Every top-level key in order, repeats included, each with its own lines."""
    try:
        pairs = _reader().pairs(head)
    except NotYamlError:
        return _key_by_key(head)
    # To YAML, `description:Use when: late` is a key that begins with `description:`.
    if any(not pair.key or ((":" in pair.key or "：" in pair.key) and _OURS_GLUED.match(pair.key)) for pair in pairs):
        return _key_by_key(head)
    return _with_lines(pairs, head)


def _with_lines(pairs: list[Pair], source: str) -> list[Field]:
    lines = source.split("\n")[:-1]
    starts = [pair.line for pair in pairs] + [len(lines)]
    fields = [Field("", "", "\n".join(lines[: starts[0]]) + "\n")] if starts[0] else []
    for pair, end in zip(pairs, starts[1:], strict=True):
        fields.append(_as_meant(pair, "\n".join(lines[pair.line : end]) + "\n"))
    return fields


def _key_by_key(head: str) -> list[Field]:
    reader = _reader()
    fields: list[Field] = []
    for source in _pieces(_aligned(head)):
        key = _KEY.match(source)
        try:
            pairs = reader.pairs(source)
        except NotYamlError:
            pairs = None
        if not key:
            fields.append(Field("", "", source, "yaml" if pairs == [] else "loose"))
        elif pairs and pairs[0].key == _name(key) and all(pair.key for pair in pairs):
            fields += _with_lines(pairs, source)
        else:
            fields.append(Field(_name(key), _loose(_name(key), source[key.end() :], reader), source, "loose"))
    if all(field.reading in ("yaml", "misread") for field in fields):
        return [replace(field, reading="loose") for field in fields]
    return fields


def _aligned(head: str) -> str:
    """Takes out an indent that all lines share, and one before a name or description that can belong to no key."""
    head = textwrap.dedent(head)
    for key in _TEXT_KEYS:
        if not re.search(rf"^{key}:", head, re.MULTILINE):
            head = re.sub(rf"^([\w-]++: ++[^\s|>#].*+\n)[ \t]++(?={key}:)", r"\1", head, count=1, flags=re.MULTILINE)
    return head


def _name(key: re.Match[str]) -> str:
    return key[key.lastindex or 0]


def _pieces(head: str) -> list[str]:
    """Splits frontmatter by key. Other lines go with the key above, unless a blank line or a comment ended it."""
    pieces: list[list[str]] = []
    ended = False
    for line in head.split("\n")[:-1]:
        flush = bool(line[:1].strip())
        if not pieces or _KEY.match(line) or (flush and ended and not line.startswith(("#", "- "))):
            pieces.append([])
        pieces[-1].append(line + "\n")
        ended = not line.strip() or line.startswith("#")
    return ["".join(lines) for lines in pieces]


def _as_meant(pair: Pair, source: str) -> Field:
    """Reads a name or description as text, even where YAML sees a comment, a list, a tag or an escape in it."""
    reading = "unportable" if not pair.portable else "yaml" if pair.indented else "unindented"
    field = Field(pair.key, pair.value, source, reading)
    if pair.key.lower() not in _TEXT_KEYS or not (key := _KEY.match(source)) or _name(key) != pair.key:
        return field
    written = source[key.end() :]
    first = written.lstrip()[:2]
    if not isinstance(pair.value, str) and first[:1] != "*" and first != "- ":
        return Field(pair.key, _loose_text(written) if pair.value else "", source, "loose")
    if first[:1] == "!" and first != "!!":
        return Field(pair.key, _loose_text(written), source, "loose")
    cut = isinstance(pair.value, Plain) and pair.key.lower() == "description" and "#" in written
    quoted = _QUOTED.match(written)
    if (cut and _HASH_WORD.search(_uncommented(written))) or (quoted and _DRIVE_PATH.search(quoted[0])):
        valid = reading == "yaml" and isinstance(typed(pair.value), str)
        return Field(pair.key, _loose_text(written), source, "misread" if valid else "loose")
    return field


def _uncommented(written: str) -> str:
    first, *rest = written.split("\n")
    return "\n".join([first, *(line for line in rest if not line.lstrip().startswith("#"))])


def _loose(key: str, written: str, reader: "YamlReader") -> Value:
    first, _, rest = written.partition("\n")
    if key.lower() in _TEXT_KEYS or not rest.strip() or first.strip():
        if key.lower() not in _TEXT_KEYS and (listed := re.fullmatch(r"\[([^\[\]]*,[^\[\]]*)\]", written.strip())):
            return [_loose_text(item) for item in listed[1].split(",") if item.strip()]
        return _loose_text(written)
    block = textwrap.dedent(_uncommented("\n" + rest).expandtabs(2)).lstrip("\n")
    try:
        return reader.pairs("key:\n" + textwrap.indent(block, "  "))[0].value
    except NotYamlError:
        pass
    if block.startswith("- "):
        return [_loose_text(item) for item in re.split(r"^- ", block, flags=re.MULTILINE)[1:]]
    inner = [(_KEY.match(piece), piece) for piece in _pieces(block + "\n")]
    if inner and all(match for match, _ in inner):
        return {_name(match): _loose_text(piece[match.end() :]) for match, piece in inner if match}
    return _loose_text(written)


def _loose_text(written: str) -> str:
    """The words after a key, on one line, without the quotes or block sign around them."""
    first, _, rest = written.partition("\n")
    if _BLOCK_HEADER.fullmatch(first.strip()):
        return " ".join(rest.split())
    text = " ".join(_uncommented(written).split())
    text = re.sub(r"^[|>][-+]? ", "", text)
    quote = text[:1]
    if quote not in ('"', "'"):
        return text.partition(" # ")[0]
    if (comment := text.rfind(f"{quote} # ")) > 0:
        text = text[: comment + 1]
    if text.count(quote) == 1:
        return text[1:]
    if not text.endswith(quote) or _TWO_QUOTATIONS.fullmatch(text):
        return text
    if quote == "'":
        return text[1:-1].replace("''", "'").replace("\\'", "'")
    if not _DRIVE_PATH.search(text):
        try:
            return json.loads(text, strict=False).encode("utf-8", "replace").decode()
        except ValueError:
            pass
    return text[1:-1].replace('\\"', '"')
