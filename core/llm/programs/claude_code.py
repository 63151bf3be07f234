"""Claude Code as the model."""

from pathlib import Path
from typing import Any

from ..backend import RoundTrip
from ..messages import Reply
from ..wire import sum_usage
from .base import Program, objects_in, written

# `--bare` would do much the same as `--safe-mode`, but it ignores a subscription's sign-in.
_FLAGS = (
    "--print",
    # Plain `json` changes its shape with the person's `verbose` setting.
    "--output-format=stream-json",
    "--verbose",
    "--tools=",
    "--safe-mode",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_ENV = {
    # Or `@path` in the text would put that file into the request, even with no tools.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # Its ten retries would turn a rate limit into a timeout.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    # A server that Claude Code started has this set, and some versions then refuse to run.
    "CLAUDECODE": "",
}
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeCodeProgram(Program):
    command, title, sign_in = "claude", "Claude Code", "claude auth login"

    async def _ask(self, rules: str, text: str, scratch: Path) -> RoundTrip:
        prompt = written(scratch / "rules.md", rules)
        ended = await self._run([*_FLAGS, *self._model_flag, "--system-prompt-file", prompt], text, _ENV)
        result = next((one for one in objects_in(ended.stdout) if one.get("type") == "result"), dict[str, Any]())
        answer = result.get("result")
        if result.get("is_error") or not isinstance(answer, str):
            raise self._failure(ended, answer)
        reply = Reply(answer.strip(), cut_off=result.get("stop_reason") == "max_tokens")
        return RoundTrip(reply, sum_usage([result.get("usage")], _INPUT, ["output_tokens"]))
