"""The ways of writing a command line that we take and Typer does not. Each is rewritten as one that it does take."""

import re
from collections.abc import Collection, Mapping
from itertools import islice

_GLOBAL_TAKES_VALUE = {"--home": True, "--skills": True, "--yes": False, "--json": False}
_SEVERAL_VALUES = "--source="
_LOOKS_LIKE_AN_OPTION = re.compile(r"-(?!\d*\.?\d+$)[^ ]+")
"""A negative number is text, and so is anything with a space in it."""


def command_first(words: list[str], commands: Collection[str]) -> list[str]:
    """Moves options behind the command: `--json list`, `dream --live-root DIR status`. `help X` becomes `X --help`."""
    words, text = _split(words)
    rest: list[str] = []
    global_options: list[str] = []
    for word in (remaining := iter(words)):
        if word.partition("=")[0] in _GLOBAL_TAKES_VALUE:
            global_options += [word, *islice(remaining, 1)] if _GLOBAL_TAKES_VALUE.get(word) else [word]
        else:
            rest.append(word)
    if not rest:
        return []
    if rest[0] == "help":
        rest = [*rest[1:], "--help"]
    if rest[0].startswith("--") and rest[0] != "--help":
        for at, word in enumerate(rest):
            is_a_value = rest[at - 1].startswith("--") and "=" not in rest[at - 1]
            if word in commands and not is_a_value:
                rest.insert(0, rest.pop(at))
                break
    return [*rest, *global_options, *text]


def options_then_text(words: list[str], takes_value: Mapping[str, bool]) -> list[str]:
    """Gives `--option=value ... -- text ...`, in which no word can be mistaken. `--source a b` names two sources."""
    words, text = _split(words)
    options: list[str] = []
    positional: list[str] = []
    for word in words:
        last = options[-1] if options else ""
        if word.partition("=")[0] in takes_value or _LOOKS_LIKE_AN_OPTION.fullmatch(word):
            # Typer would take this option for the missing value, and `--category --dry-run` would be no dry run.
            if takes_value.get(last):
                break
            options.append(word)
        elif takes_value.get(last):
            options[-1] = f"{last}={word}"
        elif last.startswith(_SEVERAL_VALUES):
            options.append(_SEVERAL_VALUES + word)
        else:
            positional.append(word)
    # An option that lacks its value stays last, where Typer reports it.
    return options if options and takes_value.get(options[-1]) else [*options, "--", *positional, *text[1:]]


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """The words before `--`, and the rest, which is text whatever it looks like."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end:]
