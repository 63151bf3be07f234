"""Codex as the model. It has no one switch for its tools, so each source of them is turned off."""

import json
from pathlib import Path
from typing import Any

from ..backend import RoundTrip
from ..messages import Reply
from ..wire import sum_usage
from .base import Program, objects_in, written

_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only")
_FEATURES = (
    "apps browser_use code_mode code_mode_only computer_use daemon_auto_start goals hooks image_generation memories "
    "multi_agent multi_agent_v2 plugins request_permissions_tool shell_snapshot shell_tool sleep_tool "
    "standalone_web_search tool_suggest unbounded_connection_retries unified_exec view_image"
)
# Given as settings, since `--disable` refuses a feature that this version does not know.
_SETTINGS = (
    *(f"features.{name}=false" for name in _FEATURES.split()),
    "agents.enabled=false",
    "approval_policy='never'",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search='disabled'",
)
# A model's entry in the catalogue brings tools of its own, whatever the settings say.
_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "tool_mode": None,
}
# It sends its instructions twice to some models, so they are kept short, and the rules go with the text.
_INSTRUCTIONS = "You have no tools. Do what the last message asks, and answer in the form that it gives."


class CodexProgram(Program):
    command, title, sign_in = "codex", "Codex", "codex login"

    async def _ask(self, rules: str, text: str, scratch: Path) -> RoundTrip:
        files = {
            "model_instructions_file": written(scratch / "rules.md", _INSTRUCTIONS),
            "model_catalog_json": written(scratch / "models.json", await self._catalogue()),
        }
        own = [*(f"{name}={_toml(path)}" for name, path in files.items()), await self._servers_off()]
        ended = await self._run([*_FLAGS, *self._model_flag, *_configured(*own), "-"], f"{rules}\n\n{text}")
        answer = ""
        for event in objects_in(ended.stdout):
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                    answer = said.strip()
                case {"type": "turn.completed"}:
                    return RoundTrip(
                        Reply(answer), sum_usage([event.get("usage")], ["input_tokens"], ["output_tokens"])
                    )
                case {"type": "turn.failed", "error": {"message": str(said)}}:
                    raise self._failure(ended, said)
                case _:
                    pass
        raise self._failure(ended)

    async def _catalogue(self) -> str:
        ended = await self._run(["debug", "models"])
        try:
            models: list[Any] = json.loads(ended.stdout)["models"]
            return json.dumps({"models": [model | _WITHOUT_TOOLS for model in models]})
        except (ValueError, LookupError, TypeError) as error:
            raise self._failure(ended) from error

    async def _servers_off(self) -> str:
        """Names each MCP server. An empty table would only be merged with the person's own."""
        ended = await self._run(["mcp", "list", "--json", *_configured()])
        try:
            off = [f"{_toml(server['name'])}={{enabled=false}}" for server in json.loads(ended.stdout)]
        except (ValueError, LookupError, TypeError) as error:
            raise self._failure(ended) from error
        return f"mcp_servers={{{','.join(off)}}}"


def _configured(*more: str) -> list[str]:
    return [word for setting in (*_SETTINGS, *more) for word in ("--config", setting)]


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
