"""Starting each real client headless: an empty environment, a scratch home, no telemetry and no updates."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from real_clients.scripted import TASK, Call, ScriptedModel

INSTALLED = Path(os.environ.get("CLIENTS_DIR", "."))
PROGRAMS = {
    "claude-code": "node/node_modules/.bin/claude",
    "codex": "node/node_modules/.bin/codex",
    "gemini": "node/node_modules/.bin/gemini",
    "opencode": "node/node_modules/.bin/opencode",
    "hermes": "hermes/bin/hermes",
}
# Codex shows the models in its catalogue no MCP tools, only a script runner that can reach them.
CODEX_MODELS = {"code-mode": "gpt-6.3-astra", "direct": "scripted"}

_QUIET = {
    "DO_NOT_TRACK": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "npm_config_offline": "true",
}
_SETTINGS = {
    "codex": (
        ".codex/config.toml",
        """\
# The user's own settings.
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, apps = false }

[model_providers.scripted]
name = "scripted"
base_url = "<model>/v1"
wire_api = "responses"
""",
    ),
    "gemini": (
        ".gemini/settings.json",
        """\
{
  // The user's own settings.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "privacy": { "usageStatisticsEnabled": false },
  "telemetry": { "enabled": false },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false }
}
""",
    ),
    "opencode": (
        ".config/opencode/opencode.jsonc",
        """\
{
  // The user's own settings.
  "$schema": "https://opencode.ai/config.json",
  "autoupdate": false,
  "share": "disabled",
  "model": "scripted/scripted",
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": { "baseURL": "<model>/v1", "apiKey": "none" },
      "models": { "scripted": {} },
    },
  },
}
""",
    ),
    "hermes": (
        ".hermes/config.yaml",
        """\
# The user's own settings.
model:
  provider: custom
  default: scripted
  base_url: <model>/v1
  api_key: none
  context_length: 200000
security:
  tirith_enabled: false
  allow_lazy_installs: false
""",
    ),
}


class RealClient:
    def __init__(self, name, folder, home, variant="code-mode"):
        self.name, self.folder, self.home, self.variant = name, folder, home, variant
        self.user, self.project = folder / "user", folder / "project"
        self.user.mkdir(parents=True)
        self.project.mkdir()
        node = Path(shutil.which("node")).parent
        self.env = {"HOME": str(self.user), "PATH": f"{node}:/usr/bin:/bin", "LANG": "C.UTF-8", **_QUIET}

    def skillkeep(self, *words):
        return self._run([sys.executable, "-m", "skillkeep", "--home", self.home, *words])

    def command(self, *words):
        return self._run([INSTALLED / PROGRAMS[self.name], *words])

    def point_at(self, url):
        """Gives the client the settings of a person whose model is at this address."""
        if self.name in _SETTINGS:
            file, text = _SETTINGS[self.name]
            (self.user / file).parent.mkdir(parents=True, exist_ok=True)
            (self.user / file).write_text(text.replace("<model>", url), encoding="utf-8")
        if self.name == "claude-code":
            self.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none"}
        if self.name == "gemini":
            self.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def converse(
        self, *steps, connect=(), task=TASK, command="", set_up=False, trust_hooks=False, after_connecting=None
    ):
        """Connects with `connect` or `setup`, gives the client a task, and lets the model take the steps.

        With a slash `command`, the task is the words that follow it.
        """
        with ScriptedModel(steps, self.folder, "" if command else task) as model:
            self.point_at(model.url)
            self.skillkeep(*(["setup", "--yes"] if set_up else ["connect", self.name, *connect]))
            if after_connecting:
                after_connecting()
            servers = sorted({"skillkeep", *(step.server for step in steps if isinstance(step, Call))})
            arguments = self._headless(f"{command} {task}".strip(), servers)
            if trust_hooks and self.name == "codex":
                self.trust_codex_hooks()
            model.output = self.command(*arguments)
        if model.errors:
            raise model.errors[0]
        assert model.requests, model.output
        return model

    def trust_codex_hooks(self):
        """Stands in for a person who approves every hook that Codex lists."""
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "runs", "version": "1"}}}
        asked = "".join(
            json.dumps(message) + "\n" for message in (hello, {"id": 2, "method": "hooks/list", "params": {}})
        )
        words, pipes = (
            [INSTALLED / PROGRAMS["codex"], "app-server"],
            dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
        )
        with subprocess.Popen(words, env=self.env, cwd=self.project, text=True, **pipes) as server:
            print(asked, end="", file=server.stdin, flush=True)
            listed = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        with open(self.user / ".codex" / "config.toml", "a", encoding="utf-8") as file:
            for hook in listed["result"]["data"][0]["hooks"]:
                file.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def _headless(self, task, servers):
        """The arguments, which also stand in for a person who allows our tools and trusts the folder."""
        if self.name == "claude-code":
            return ["-p", task, "--allowedTools", *(f"mcp__{server}" for server in servers)]
        if self.name == "codex":
            with open(self.user / ".codex" / "config.toml", "a", encoding="utf-8") as file:
                file.write(f'\n[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"\n')
            allow = [f'--config=mcp_servers.{server}.default_tools_approval_mode="approve"' for server in servers]
            return ["exec", "--skip-git-repo-check", "-m", CODEX_MODELS[self.variant], *allow, task]
        if self.name == "gemini":
            return ["-m", "gemini-2.5-pro", "--allowed-mcp-server-names", ",".join(servers), "-p", task]
        if self.name == "opencode" and task.startswith("/"):
            return ["run", "--command", *task[1:].split()]
        return ["run", task] if self.name == "opencode" else ["chat", "-q", task]

    def _run(self, words):
        log = self.folder / "output.log"
        with open(log, "ab") as output:
            start = output.tell()
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(words, env=self.env, cwd=self.project, start_new_session=True, **streams)
            try:
                process.wait(300)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        said = log.read_bytes()[start:].decode(errors="replace")
        assert process.returncode == 0, said
        return said
