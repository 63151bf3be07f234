"""A regular expression that is compiled only once a text has the words that it needs.

Compiling all the cues takes a tenth of a second, which a hook would pay at every prompt. Few are ever needed.
"""

import re
from collections.abc import Iterator
from functools import cached_property

_TOKEN = re.compile(
    r"(?P<words>[\w' ]+)|(?P<open>\((?:\?:|(?!\?)))|(?P<special>\(\?)|(?P<close>\))|(?P<otherwise>\|)"
    r"|(?P<repeat>[?*+]|\{[^}]*\})|\[\^?\]?(?:\\.|[^\]\\])*\]|\\(?:[xuU]\w+|\d+|.)|."
)

Choices = list[list["str | Choices"]]
"""A text can match only if it has every part of one of the choices."""


class LazyPattern:
    def __init__(self, source: str) -> None:
        self._source = source

    def is_in(self, text: str) -> bool:
        lower = text.lower()
        may_be_in = any(map(lower.__contains__, self._signs)) and _has_one(self._needs, lower)
        return may_be_in and bool(self._compiled.search(text))

    @cached_property
    def _signs(self) -> set[str]:
        return _signs(self._needs)

    @cached_property
    def _needs(self) -> Choices:
        return _choices(_TOKEN.finditer(self._source))

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)


def _choices(tokens: Iterator[re.Match[str]]) -> Choices:
    """Reads up to the end of a group. Whatever is not plain words needs nothing, and stands as an empty string."""
    choices: Choices = [[""]]
    for token in tokens:
        parts = choices[-1]
        match token.lastgroup:
            case "close":
                break
            case "otherwise":
                choices.append([""])
            case "words":
                parts.append(token[0].lower())
            case "open":
                parts.append(_choices(tokens))
            case "special":
                _choices(tokens)
                parts.append("")
            case "repeat":
                # What is repeated may be absent: the last letter, or the whole group.
                parts[-1] = parts[-1][:-1] if isinstance(parts[-1], str) else ""
            case _:
                parts.append("")
    return choices


def _signs(choices: Choices) -> set[str]:
    """Returns words of which a text must have one. They rule most texts out, in a fraction of `_has_one`'s time."""
    signs: set[str] = set()
    for parts in choices:
        each = [{part} if isinstance(part, str) else _signs(part) for part in parts if part]
        signs |= max(each, key=lambda words: min(map(len, words)), default={""})
    return signs


def _has_one(choices: Choices, text: str) -> bool:
    for parts in choices:
        for part in parts:
            if not (part in text if isinstance(part, str) else _has_one(part, text)):
                break
        else:
            return True
    return False
