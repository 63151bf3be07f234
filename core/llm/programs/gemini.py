"""Gemini CLI as the model."""

import json
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..backend import RoundTrip
from ..messages import Reply
from ..wire import sum_usage
from .base import Program, objects_in, written

_NOTHING = "none"
"""It takes lists of what to allow, and an empty list would allow everything."""
_SETTINGS: dict[str, object] = {
    "context": {"fileName": _NOTHING, "includeDirectoryTree": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "general": {"maxAttempts": 2},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "tools": {"core": [], "discoveryCommand": ""},
}
_POLICY = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
# It takes `@word` in a prompt for a file to read, and leaves an escape in the text. So all goes in the system prompt.
_PROMPT = "Carry out the task in your instructions with care, and answer in the form that they give."


class GeminiProgram(Program):
    command, title, sign_in = "gemini", "Gemini CLI", "gemini"

    async def _ask(self, rules: str, text: str, scratch: Path) -> RoundTrip:
        self._write_settings()
        session = str(uuid.uuid4())
        flags = [
            "--output-format=json",
            f"--extensions={_NOTHING}",
            f"--allowed-mcp-server-names={session}",
            f"--policy={written(scratch / 'policy.toml', _POLICY)}",
            f"--session-id={session}",
        ]
        env = {
            "GEMINI_SYSTEM_MD": written(scratch / "task.md", f"{rules}\n\n{text}"),
            # Only a trusted folder's settings are read, and this folder holds nothing but ours.
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "NO_BROWSER": "true",
        }
        try:
            ended = await self._run([*flags, *self._model_flag], _PROMPT, env)
        finally:
            _remove_transcript(session)
        for result in objects_in(f"{ended.stdout}\n{ended.stderr}"):
            match result:
                case {"error": {"message": said}, "session_id": _}:
                    raise self._failure(ended, f"{said} ({result['error'].get('code', ended.code)})")
                case {"response": str(answer)}:
                    return RoundTrip(Reply(answer.strip()), _usage(result))
                case _:
                    pass
        raise self._failure(ended)

    def _write_settings(self) -> None:
        """Writes them whole or not at all, since another process may be starting the program just now."""
        folder = self._folder / ".gemini"
        folder.mkdir(exist_ok=True)
        os.replace(written(folder / f"{os.getpid()}.tmp", json.dumps(_SETTINGS)), folder / "settings.json")


def _usage(result: dict[str, Any]) -> tuple[int, int] | None:
    """Adds up all models, since it may ask a small one which large one to use."""
    try:
        tokens = [model["tokens"] for model in result["stats"]["models"].values()]
    except (LookupError, TypeError, AttributeError):
        return None
    return sum_usage(tokens, ["prompt"], ["candidates", "thoughts"])


def _remove_transcript(session: str) -> None:
    """It cannot be told to keep none. One that a killed process leaves is not harvested either."""
    kept = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "tmp"
    with suppress(OSError):
        for file in kept.glob(f"*skillkeep-model*/chats/session-*-{session[:8]}.json*"):
            file.unlink()
