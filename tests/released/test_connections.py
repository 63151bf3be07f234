"""What `connect` writes into each client's settings, and that what the release wrote still starts a server."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from support.skills import make_skill

CLIENTS = ["claude-code", "claude-desktop", "codex", "cursor", "vscode", "gemini", "goose", "opencode", "hermes"]
WAYS = {
    "local": ["--model", "some-model", "--skills", "."],
    "project": ["--project"],
    "remote": ["--url", "https://skills.example.test/mcp", "--token-env", "TEAM_TOKEN"],
}
PLUGIN_SOURCE = ("__init__.py", "plugin.yaml")
"""The code and version of the Hermes plugin may change, so only their places are pinned."""

PROGRAMS = {
    "script": [os.path.join(sysconfig.get_path("scripts"), "skillkeep")],
    "module": [sys.executable, "-P", "-m", "skillkeep"],
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="The settings are in other folders elsewhere.")
@pytest.mark.parametrize("client", CLIENTS)
def test_the_files_that_connect_writes(cli, pin, client):
    parts = []
    for way, flags in WAYS.items():
        ran = cli("connect", client, *flags, "--json", code=None)
        if ran.code:
            parts.append(f"=== {way}: exit {ran.code}\n{ran.err}")
            continue
        for path in (Path(file["path"]) for file in ran.json["files"]):
            text = "" if path.name in PLUGIN_SOURCE else path.read_text(encoding="utf-8")
            parts.append(f"=== {way}: {path}\n{text}")
        cli("disconnect", client, *(flags if way == "project" else []))
    pin(f"connect-{client}", *parts)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
async def test_the_command_line_of_a_released_entry_starts_a_server(full_home, working_folder, program):
    make_skill(working_folder, "elsewhere")
    flags = ["--home", str(full_home), "--skills", str(working_folder), "--model", "some-model"]
    command, *args = [*PROGRAMS[program], "serve", *flags]
    async with Client(StdioServerParameters(command=command, args=args, env=dict(os.environ))) as client:
        assert "Look before you delete." in client.instructions
        assert not (await client.call_tool("skill_view", {"name": "elsewhere"})).is_error
