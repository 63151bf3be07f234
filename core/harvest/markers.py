"""The offline provider: each `DREAM: kind: text` line is one proposal."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator
from typing import cast

from ..changes.operations import MemoryOperation, Operation, SkillOperation
from ..dreams.records import Evidence, Idea, Skipped
from ..errors import InvalidError
from ..skills.links import Fences
from ..store.layout import MemoryTarget
from ..text.encoding import with_line_feeds
from .transcripts.base import Passage

KINDS = ("memory", "user", "fact", "skill")
LONGEST_MARKER = 20_000

_LEAD = r"[\s\ufeff\u200b]*+(?:(?:[*+]|\d{1,3}[.)])\s++|[-–—•◦▪‣·]\s*+)?(?:\[[ xX]\]\s++)?"
_KIND = "|".join(KINDS)
_MARKER = re.compile(rf"{_LEAD}dream\s*+:\s*+({_KIND})\s*+:(.*)", re.IGNORECASE | re.DOTALL)
_ATTEMPT = re.compile(
    rf"{_LEAD}[*_]*+(?:dream[*_]*+\s*+[:：][*_]*+\s*+(?P<kind>\w*+)|(?P<word>[a-z]{{4,7}}+)[*_:;\s]++(?:{_KIND})\s*+:)",
    re.IGNORECASE,
)
_SKILL = re.compile(r"(?:path|name)\s*+=\s*+([^|]*+)\|(.*)", re.IGNORECASE | re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,30}m")
_SKILL_FORM = "Write `DREAM: skill: path=skills/NAME.md | text`."
_FACT_FORM = 'Write one JSON object, such as {"key": "tone", "value": "casual"}.'


def find_markers(passages: Iterable[Passage]) -> Iterator[Idea | Skipped]:
    for passage in passages:
        if passage.quoted or (":" not in passage.text and "：" not in passage.text):
            continue
        fences = Fences()
        for line in with_line_feeds(_COLOUR.sub("", passage.text)).split("\n"):
            if not fences.holds(line) and (found := _read_line(passage, line)):
                yield found


def _read_line(passage: Passage, line: str) -> Idea | Skipped | None:
    try:
        if marker := _MARKER.match(line):
            operation = _operation(marker[1].lower(), marker[2].strip())
            evidence = Evidence(path=passage.path, line=passage.line, quote=line.strip())
            writer = "in the text" if passage.role == "note" else f"that the {passage.role} wrote"
            return Idea([operation], f"A marker {writer} asks for it.", [evidence])
        if attempt := _ATTEMPT.match(line):
            _explain(attempt["kind"], attempt["word"])
    except InvalidError as error:
        return Skipped(f"{passage.path}:{passage.line}", str(error))
    return None


def _explain(kind: str | None, word: str | None) -> None:
    """Raises for a line that was meant as a marker."""
    form = "Write `DREAM: kind: text`, where kind is memory, user, fact or skill."
    if kind and kind.lower() not in KINDS:
        near = difflib.get_close_matches(kind.lower(), KINDS, n=1)
        raise InvalidError(f"{kind[:20]!r} is not a kind of marker.", f"Did you mean {near[0]}?" if near else form)
    if word is None or difflib.SequenceMatcher(None, word.lower(), "dream").ratio() >= 0.8:
        raise InvalidError("This looks like a mistyped marker.", form)


def _operation(kind: str, text: str) -> Operation:
    if not text:
        raise InvalidError(f"This {kind} marker has no text.", "Put it on the same line.")
    if len(text) > LONGEST_MARKER:
        raise InvalidError(f"This marker is past the limit of {LONGEST_MARKER:,} characters.", "Shorten it.")
    if kind != "skill":
        content = fact_text(text) if kind == "fact" else text
        return MemoryOperation(action="add", target=cast(MemoryTarget, kind), content=content)
    parts = _SKILL.match(text)
    if not parts or not parts[2].strip():
        raise InvalidError("This skill marker lacks its path or its text.", _SKILL_FORM)
    return SkillOperation(action="append", name=skill_name(parts[1]), content=parts[2].strip())


def fact_text(text: str) -> str:
    """A fact as JSON. Plain words are wrapped; what only looks like JSON is an error."""
    if not text.startswith(("{", "[")):
        return json.dumps({"fact": text}, ensure_ascii=False)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"This fact is not valid JSON ({error}).", _FACT_FORM) from error
    if not isinstance(value, dict) or not value:
        raise InvalidError("This fact is not a JSON object with a field.", _FACT_FORM)
    return text


def skill_name(path: str) -> str:
    """Returns the skill that a path means: `review` for `skills/review.md` or `skills/review/SKILL.md`."""
    given = path.strip().strip("\"'`").replace("\\", "/")
    parts = [part for part in given.split("/") if part not in ("", ".")]
    if ".." in parts or re.match(r"[/~]|[A-Za-z]:", given):
        raise InvalidError(f"The path {given[:200]} leads outside the library's skills.", _SKILL_FORM)
    name = re.sub(r"(?i)^skills(?:/|$)|(?:^|/)skill\.md$|\.md$", "", "/".join(parts))
    if not name or name.lower() == "skill":
        raise InvalidError(f"The path {given[:200]!r} names no skill.", _SKILL_FORM)
    return name
