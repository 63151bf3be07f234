"""Putting the words of a slash command where a skill asks for them, with the placeholders that Claude Code defined."""

import re

from .document import Document
from .links import prose_lines

_WORD = re.compile(r"""(?<!\S)(?:"([^"]*)"|'([^']*)')(?!\S)|(\S+)""")
_PLACEHOLDER = re.compile(r"(?<!\\)\$(?:ARGUMENTS\[(?P<index>\d{1,4})\]|(?P<name>\w+))", re.ASCII)
_FIRST_WORD = re.compile(r"\$0\b(?!\.\d)")


def with_arguments(text: str, document: Document, arguments: str) -> str:
    """Fills the placeholders in a skill's text. Unless that takes up every word, all of them come last too."""
    words = ["".join(parts) for parts in _WORD.findall(arguments)]
    positions, unused = _positions(document, len(words)), set(range(len(words)))

    def fill(found: re.Match[str]) -> str:
        if found["name"] == "ARGUMENTS":
            unused.clear()
            return arguments
        if (position := int(found["index"]) if found["index"] else positions.get(found["name"])) is None:
            return found[0]
        unused.discard(position)
        return words[position] if position < len(words) else ""

    text = _PLACEHOLDER.sub(fill, text)
    return f"{text}\n\nARGUMENTS: {arguments}" if unused else text


def takes_single_words(document: Document) -> bool:
    """Whether a skill has placeholders besides `$ARGUMENTS`."""
    return "$ARGUMENTS[" in document.body or bool(_positions(document, 1))


def _positions(document: Document, count: int) -> dict[str, int]:
    """Maps each placeholder, such as the `0` of `$0` or a name under `arguments`, to the position of its word."""
    stated = document.frontmatter.get("arguments", "")
    names = stated.split() if isinstance(stated, str) else stated
    positions = {name: position for position, name in enumerate(names) if isinstance(name, str)}
    # In most skills, `$1` is a shell script's or a price. One that numbers its words has `$0`, or declares them.
    is_declared = positions or "argument-hint" in document.frontmatter
    lines = [document.body] if is_declared else (line for _, line in prose_lines(document.body))
    if positions or any(map(_FIRST_WORD.search, lines)):
        positions |= {str(position): position for position in range(count)}
    return positions
