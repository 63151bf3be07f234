"""From the words of a command line to a command and its arguments."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from ..core.version import VERSION
from .command import COMMANDS, Argument, Command, arg, load, not_empty

GLOBAL = (
    arg("--home", metavar="DIR", type=not_empty, help="the home (default: $SKILLKEEP_HOME, else ~/.skillkeep)"),
    arg(
        "--skills", metavar="DIR", type=not_empty, action="append", help="one more skill folder, read-only; repeatable"
    ),
    arg("--yes", action="store_true", help="answer yes where a command would ask; it never approves a proposal"),
    arg("--json", action="store_true", help="print the result as JSON"),
)
_ABOUT = "One shared library of skills and memory for every AI agent."
_START = "Start with `skillkeep connect CLIENT`. `skillkeep COMMAND --help` says more about each command."


class Parser(argparse.ArgumentParser):
    def __init__(self, words: Sequence[str], description: str = "", usage: str | None = None, help: bool = True):
        super().__init__(
            prog=" ".join(["skillkeep", *words]),
            usage=usage,
            description=description,
            add_help=help,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def add(self, arguments: Iterable[Argument], title: str = "") -> "Parser":
        section = self.add_argument_group(title) if title else self
        for argument in arguments:
            # Without a default, argparse names an optional list among the arguments that are missing.
            default: dict[str, Any] = {"default": []} if argument.options.get("nargs") == "*" else {}
            section.add_argument(*argument.names, **(default | argument.options))
        return self

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.format_usage()}{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def parser_for(command: Command) -> Parser:
    return Parser(command.words, command.description).add(command.arguments).add(GLOBAL, "for every command")


def parse(argv: Sequence[str]) -> tuple[Command, argparse.Namespace]:
    """Exits with 2 on wrong usage, and with 0 after help."""
    # The global flags are taken out first, so they may stand anywhere and `--skills` adds up across the line.
    given, rest = Parser([], help=False).add(GLOBAL).parse_known_args(argv)
    if rest[:1] == ["help"]:
        rest = [*rest[1:], "--help"]
    name = _choose([], _ABOUT, {name: listed.summary for name, listed in COMMANDS.items()}, rest)
    commands = {" ".join(command.words[1:]): command for command in load(name)}
    if "" in commands:
        command = commands[""]
    else:
        _move_word_first(rest, commands)
        summaries = {word: command.summary for word, command in commands.items()}
        command = commands[_choose([name], COMMANDS[name].summary, summaries, rest)]
    parser = parser_for(command)
    # Intermixed parsing lets an option stand between two positionals, but it loses a `--`.
    return command, parser.parse_args(rest, given) if "--" in rest else parser.parse_intermixed_args(rest, given)


def _move_word_first(rest: list[str], words: Iterable[str]) -> None:
    """Lets a group's options stand before its command: `dream --live-root DIR status`."""
    if rest and rest[0].startswith("--") and rest[0] != "--help":
        for at, word in enumerate(rest):
            if word in words and (not rest[at - 1].startswith("--") or "=" in rest[at - 1]):
                rest.insert(0, rest.pop(at))
                return


def _choose(words: list[str], about: str, summaries: dict[str, str], rest: list[str]) -> str:
    """Takes the next word off `rest`."""
    if rest and rest[0] in summaries:
        return rest.pop(0)
    width = max(map(len, summaries))
    listing = "\n".join(f"  {word:{width}}  {summary}" for word, summary in summaries.items())
    parser = Parser(words, f"{about}\n\ncommands:\n{listing}", "%(prog)s COMMAND [options]")
    if not words:
        parser.epilog = _START
        parser.add_argument("--version", action="version", version=f"skillkeep {VERSION}")
    parser.add(GLOBAL, "for every command")
    if not rest:
        parser.exit(2, parser.format_help())
    if rest[0].startswith("-"):
        parser.parse_args(rest[:1])
    import difflib

    near = difflib.get_close_matches(rest[0], summaries, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(summaries)}."
    return parser.error(f"there is no command {rest[0]!r}. {hint}")
