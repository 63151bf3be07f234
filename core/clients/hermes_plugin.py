"""Skillkeep's plugin for Hermes Agent. `skillkeep connect hermes` writes this folder, and `disconnect` removes it.

It runs in Hermes' own Python, so it uses only the standard library and starts Skillkeep as a program.
"""

import argparse
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


def register(ctx: Any) -> None:
    ctx.register_cli_command("dreaming", "Stage and review changes to skills and memory (Skillkeep)", _setup, _run)
    ctx.register_hook("pre_llm_call", _standing_instruction)
    for skill in sorted(_FOLDER.glob("skills/*/SKILL.md")):
        ctx.register_skill(skill.parent.name, skill)


def _settings() -> Any:
    return json.loads((_FOLDER / "skillkeep.json").read_text(encoding="utf-8"))


def _setup(parser: argparse.ArgumentParser) -> None:
    # With no prefix for options, every word is passed on, --help too.
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs=argparse.REMAINDER)


def _run(args: argparse.Namespace) -> None:
    settings = _settings()
    # The user's own --home or --live-root comes later, and wins.
    command = [*settings["program"], *settings["flags"], "dream", *(args.words or ["--help"])]
    try:
        code = subprocess.call(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}. Run `skillkeep connect hermes` again.")
    # Hermes ignores what a command returns.
    sys.exit(code)


def _standing_instruction(is_first_turn: bool = False, **_: Any) -> dict[str, str] | None:
    """For a Hermes that had no SOUL.md when it was connected. Making one would have replaced its default identity."""
    if not is_first_turn:
        return None
    settings = _settings()
    with suppress(OSError, ValueError):
        if settings["mark"] in (_FOLDER.parent.parent / "SOUL.md").read_text(encoding="utf-8"):
            return None
    return {"context": settings["instruction"]}
