"""Keeps text that an agent or a file wrote from passing for ours, wherever we write it.

Choose by the place: `visible` or `one_line` inside a line, `bullet` or `continued` for an entry of several lines,
`passage` for a document among our headings, `tagged` in a prompt, and `markdown_text` or `fenced` in a report.
"""

import re
from html import escape

# What ends a line for some reader, what a terminal acts on, and what reorders or hides text.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
# The tags that clients and chat templates put around what they tell a model.
_HOST_TAG = re.compile(
    r"<(?=\|\w{1,30}\|>|/?(?:system|[\w-]{0,30}(?:instructions|reminder|_context)|function_\w{1,20}"
    r"|tool_(?:call|use|result|response)|hook_prompt)[\s>])",
    re.IGNORECASE,
)
_OUR_TITLES = (
    r"(?:user profile|(?:project |global )?(?:memory|facts)|project instructions|tool-use guidance|core skills"
    r"|newest facts)"
)
_OUR_LINE = re.compile(
    rf"\W{{0,20}}(?:#\W{{0,20}}{_OUR_TITLES}\b|{_OUR_TITLES}\W{{0,20}}$|(?:notice|lesson|memory)[*_ ]{{0,4}}:"
    r"|general rule \(|left out for room)",
    re.IGNORECASE,
)
_CODE_OR_MARKUP = re.compile(r"(?<!`)(`++)(?:[^`]|(?!\1(?!`))`++)++\1(?!`)|[\\`*\[<~]|&(?=#?\w+;)|\b_|_\b")
_BLOCK_START = re.compile(r"^(?P<bullets>(?:\s*(?:[-+]|\d+[.)])\s)*\s*)(?=[#>=]|-[- ]*$)")


def visible(text: str) -> str:
    """The text with line breaks and hidden characters as escapes, such as `\\n`. For ids, names and paths."""
    shown = _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)
    return _HOST_TAG.sub("&lt;", shown) if "<" in shown else shown


def unhidden(text: str) -> str:
    """The text with its lines, and hidden characters as escapes. For a page that a person reads."""
    return _UNSEEN.sub(lambda match: match[0] if match[0] in "\r\n" else ascii(match[0])[1:-1], text)


def one_line(text: str, width: int = 2000) -> str:
    """Prose as one line of about `width` characters at most, in which every character can be seen."""
    line = " ".join(text.split())
    line = visible(line if len(line) <= width else line[: width - 1] + "…")
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in line)


def continued(text: str) -> str:
    """The text with each line after the first marked as a quotation, so that it belongs to the line that it starts."""
    return "\n  > ".join(visible(line) for line in text.splitlines() if line.strip())


def bullet(text: str) -> str:
    """The text as one item of a list, however many lines it has."""
    item = continued(text.strip().removeprefix("- "))
    return f"- \\{item}" if item.startswith("#") or _OUR_LINE.match(item) else f"- {item}"


def passage(text: str) -> str:
    """A document as it is, but for a backslash before each line that looks like one of our headings or notices."""
    lines = map(visible, text.splitlines())
    return "\n".join(f"\\{line}" if _OUR_LINE.match(line.strip()) else line for line in lines)


def tagged(tag: str, text: str, **attributes: str) -> str:
    """The text between `<tag>` and `</tag>`, neither of which it can hold."""
    opening = "".join(f' {name}="{escape(visible(value))}"' for name, value in attributes.items())
    inside = re.sub(rf"<(?=\s*/\s*{tag}\s*>|{tag}\s+\w+=)", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}{opening}>\n{inside}\n</{tag}>"


def markdown_text(line: str) -> str:
    """A line that Markdown shows as it is written, with no HTML, link, image or heading. Code and bullets stay."""
    escaped = _CODE_OR_MARKUP.sub(lambda match: match[0] if match[1] else f"\\{match[0]}", visible(line))
    return _BLOCK_START.sub(r"\g<bullets>\\", escaped)


def fenced(text: str, language: str = "") -> str:
    """The text in a Markdown code block that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    return "\n".join([fence + language, text.rstrip("\n"), fence])
