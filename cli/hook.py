"""Runs `skillkeep hook`. A client waits for it before every prompt, so it does without Typer, and it never fails."""

import asyncio
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from ..core import limits
from ..core.api import Actor, open_session
from ..core.api.hooks import EVENTS, HOOK_INPUT_BYTES, HOOK_SECONDS, PromptEvent, ask_team, read_event, reply
from ..core.clock import Clock
from ..tools.replies.suggestion_text import suggestion_text, under_server_name
from .spellings import command_first, options_then_text

_TAKES_VALUE: dict[str, bool] = dict.fromkeys(("--home", "--skills", "--url", "--token-env", "--name"), True)


@dataclass(frozen=True, slots=True)
class _Arguments:
    client: str
    options: list[tuple[str, str]]

    def every(self, option: str) -> list[str]:
        return [value for name, value in self.options if name == option]

    def last(self, option: str) -> str:
        values = self.every(option)
        return values[-1] if values else ""


def run_hook(argv: Sequence[str], clock: Clock) -> None:
    """Prints the client's JSON for a suggestion. With none, after an error or past the deadline, it prints nothing."""
    if sys.stdin.isatty():
        print("hook reads a client's JSON on stdin. `skillkeep connect CLIENT` installs it.", file=sys.stderr)
        return
    replies: list[str] = []

    def work() -> None:
        # Whatever is wrong, the prompt must go on. `doctor` is where a person learns of it.
        with suppress(Exception):
            replies.append(_answer(_parse(argv), clock))

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(HOOK_SECONDS)
    if any(replies):
        with suppress(OSError):
            print(replies[0], flush=True)


def _parse(argv: Sequence[str]) -> _Arguments:
    words = options_then_text(command_first(list(argv), ())[1:], _TAKES_VALUE)
    *options, _, client = words
    return _Arguments(client, [(name, value) for name, _, value in (option.partition("=") for option in options)])


def _answer(arguments: _Arguments, clock: Clock) -> str:
    client, data = arguments.client, _read_input()
    if client not in EVENTS or len(data) > HOOK_INPUT_BYTES or not (event := read_event(client, data)):
        return ""
    if url := arguments.last("--url"):
        text = ask_team(url, arguments.last("--token-env") or "SKILLKEEP_TOKEN", client, event)
    else:
        text = asyncio.run(_ask_home(arguments, event, clock))
    if text and (name := arguments.last("--name")):
        text = under_server_name(text, name)
    return reply(client, text) if text else ""


def _read_input() -> bytes:
    """Reads stdin up to just past the limit, unbuffered: a buffer's lock would block the exit after the deadline."""
    stream: BinaryIO = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    data = bytearray()
    while len(data) <= HOOK_INPUT_BYTES and (chunk := stream.read(limits.MIB)):
        data += chunk
    return bytes(data)


async def _ask_home(arguments: _Arguments, event: PromptEvent, clock: Clock) -> str:
    async with open_session(arguments.last("--home"), arguments.every("--skills"), clock) as person:
        session = person.for_agent(Actor("agent", arguments.client, client=arguments.client), local=True)
        session = session.in_folder(event.folder) if event.folder else session
        return suggestion_text(await session.suggestions.for_prompt(event.prompt, event.conversation or ""))
