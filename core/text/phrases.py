"""The small pieces of text that every listing shares."""

import json
from collections.abc import Sequence


def shorten(text: str, width: int) -> str:
    """One line of at most `width` characters. A cut is marked, and falls between words where it can."""
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    cut = line[: max(width - 1, 0)]
    if line[len(cut)] != " " and (space := cut.rfind(" ")) > width * 0.7:
        cut = cut[:space]
    return cut.rstrip(" ,;:") + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int) -> str:
    """The first names, and how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def tool_call(tool: str, **arguments: object) -> str:
    """A tool call as an agent should make it."""
    return f"{tool}({', '.join(f'{key}={json.dumps(value, ensure_ascii=False)}' for key, value in arguments.items())})"
