"""Reading trigger evals: the requests that a skill's author says should, or should not, lead to it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, cast

import yaml

from ..errors import InvalidError
from ..text.encoding import decode

SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")

_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_REQUEST_KEYS = ("query", "prompt", "question")
_GROUP_KEYS = ("trigger", "triggers", "trigger_tests", "evals", "cases", "queries")
_LIST_KEYS = {
    **dict.fromkeys(("should_trigger", "should_trigger_prompts", "positive"), True),
    **dict.fromkeys(("should_not_trigger", "should_not_trigger_prompts", "negative"), False),
}
_DEEPEST = 4
# By what stands where the parser stopped. Python stops at a trailing comma since 3.13, and before that behind it.
_JSON_SLIPS = {r"```|~~~": "a Markdown fence", r"/[/*]|#": "a comment", r",\s*[\]}]": "a trailing comma"}


class Trigger(NamedTuple):
    query: str
    wanted: bool
    """False for a request that should not lead to the skill."""
    top: int = 1
    """The skill must be among so many of the first hits."""
    alternatives: tuple[str, ...] = ()
    """The names of other skills that may come before it."""


def read_triggers(data: bytes, file: str, names: set[str]) -> list[Trigger]:
    """Returns the cases of one file, for a skill with these names. A case that says nothing of routing is left out."""
    text = decode(data).text
    try:
        if file.lower().endswith((".yaml", ".yml")):
            # Scalars stay text, so that no date or tag can fail to be built.
            value = yaml.load(text, yaml.BaseLoader)
        elif file.lower().endswith(".jsonl"):
            value = [_json(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        else:
            value = _json(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else _cause(error)
        raise InvalidError(f"{file} cannot be read, so its cases were left out: {cause}.", "Mend it.") from error
    return list(dict.fromkeys(_cases(value, None, names, set(), 0)))


def _json(text: str, first_line: int = 1) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        before = text[: error.pos].rstrip()
        at = len(before) - 1 if before.endswith(",") and text.startswith(("]", "}"), error.pos) else error.pos
        slips = (f"JSON does not allow {slip}" for start, slip in _JSON_SLIPS.items() if re.match(start, text[at:]))
        line = first_line + text.count("\n", 0, at)
        raise ValueError(f"{next(slips, error.msg)}: line {line}") from error


def _cause(error: Exception) -> str:
    """Returns a parser's complaint without the text that it quotes."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem}: line {error.problem_mark.line + 1}"
    return str(error).partition("\n")[0]


def _cases(value: Any, wanted: bool | None, names: set[str], seen: set[int], depth: int) -> Iterator[Trigger]:
    """Gives the cases in a value. `wanted` is what the list that holds it says of them, if anything."""
    if isinstance(value, str):
        value = {"query": value}
    elif depth > _DEEPEST or id(value) in seen:
        # YAML's aliases can make a few lines stand for billions of values.
        return
    else:
        seen.add(id(value))
    if isinstance(value, list):
        for item in cast(list[object], value):
            yield from _cases(item, wanted, names, seen, depth + 1)
    elif isinstance(value, dict):
        fields = {re.sub("[-_ ]+", "_", str(key)).lower(): item for key, item in cast(dict[Any, Any], value).items()}
        if case := _case(fields, wanted, names):
            yield case
            return
        for key, item in fields.items():
            if (key in _LIST_KEYS or key in _GROUP_KEYS) and isinstance(item, (list, dict)):
                yield from _cases(item, _LIST_KEYS.get(key, wanted), names, seen, depth + 1)


def _case(fields: dict[str, Any], wanted: bool | None, names: set[str]) -> Trigger | None:
    query = next((text.strip() for key in _REQUEST_KEYS if isinstance(text := fields.get(key), str)), "")
    if isinstance(flag := fields.get("should_trigger"), (str, int)):
        wanted = _WORDS.get(str(flag).strip().lower(), wanted)
    elif isinstance(expected := fields.get("expected_skill", ()), str | None):
        wanted = expected in names
    if not query or wanted is None:
        return None
    top = 1
    with suppress(TypeError, ValueError, OverflowError):
        top = max(1, int(fields.get("top_k", 1)))
    listed: object = fields.get("acceptable_skills") or fields.get("acceptable_alternates")
    others = cast(list[object], listed) if isinstance(listed, list) else []
    return Trigger(
        query.encode(errors="replace").decode(), wanted, top, tuple(name for name in others if isinstance(name, str))
    )
