"""Skillkeep's plugin for Hermes Agent. `skillkeep connect hermes` writes this folder, and `disconnect` removes it.

It runs in Hermes' own Python, so it uses only the standard library and starts Skillkeep as a program.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
_HOOK_SECONDS = 5


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", _context)
    # A second connection has a plugin too, and only one can own the command.
    if _FOLDER.name == "skillkeep":
        ctx.register_cli_command("dreaming", "Stage and review changes to skills and memory (Skillkeep)", _setup, _run)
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


def _context(is_first_turn: bool = False, user_message: Any = "", session_id: Any = "", **_: Any) -> Any:
    """What Hermes adds to the user's message. The tag keeps it from being harvested as the user's words."""
    settings = _settings()
    texts = [_standing_instruction(settings) if is_first_turn else "", _suggestion(settings, user_message, session_id)]
    text = "\n".join(filter(None, texts))
    return {"context": f"<skillkeep>\n{text}\n</skillkeep>"} if text else None


def _standing_instruction(settings: Any) -> str:
    """For a Hermes that had no SOUL.md when it was connected. Making one would have replaced its default identity."""
    with suppress(OSError, ValueError):
        if settings["mark"] in (_FOLDER.parent.parent / "SOUL.md").read_text(encoding="utf-8"):
            return ""
    return settings["instruction"]


def _suggestion(settings: Any, user_message: Any, session_id: Any) -> str:
    """Runs `skillkeep hook hermes` with what Hermes gives a shell hook. Any failure gives no text."""
    if not settings.get("hook") or not user_message:
        return ""
    with suppress(OSError, ValueError, LookupError, TypeError, subprocess.SubprocessError):
        folder = os.environ.get("TERMINAL_CWD") or os.getcwd()
        event = {"session_id": session_id, "cwd": folder, "extra": {"user_message": user_message}}
        ran = subprocess.run(
            settings["hook"], input=json.dumps(event).encode(), capture_output=True, timeout=_HOOK_SECONDS
        )
        return json.loads(ran.stdout)["context"].removeprefix("<skillkeep>\n").removesuffix("\n</skillkeep>")
    return ""
