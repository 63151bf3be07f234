import os
from functools import partial

import pytest

from support.cli import run_cli
from support.clock import SettableClock
from support.dreams import Dreams
from support.skills import make_skill as write_skill

_OUTSIDE_SETTINGS = ("SKILLKEEP_", "OPENAI_", "XDG_", "HERMES_", "CODEX_", "CLAUDE_", "GEMINI_", "OPENCODE_", "GOOSE_")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """No test sees the real user's files, settings, keys or proxies."""
    folder = tmp_path_factory.mktemp("user")
    for name in list(os.environ):
        if name.startswith(_OUTSIDE_SETTINGS) or name.lower().endswith("_proxy") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
    monkeypatch.setenv("TERM", "xterm")
    # Else every test would run in the project of this checkout.
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return folder


@pytest.fixture(autouse=True)
def patient_suggestions(monkeypatch):
    """A suggestion that is late is dropped in silence, which on a busy machine would look like a wrong one."""
    monkeypatch.setattr("skillkeep.cli.hook.HOOK_SECONDS", 60)
    monkeypatch.setattr("skillkeep.core.api.suggestions._PATIENCE_SECONDS", 20)


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "home"
    folder.mkdir()
    return folder


@pytest.fixture
def clock():
    return SettableClock()


@pytest.fixture
def make_skill(home):
    """make_skill("ops/deploy", description=..., body=..., files={...}) writes a skill into the home by hand."""
    return partial(write_skill, home / "skills")


@pytest.fixture
def cli(home, clock):
    """cli("list") runs a command in this process, on the home and the clock."""
    return partial(run_cli, home=home, clock=clock)


@pytest.fixture
def connect(home, clock):
    """`async with connect() as agent` gives a real MCP client on a server in this process."""
    from support.agent import in_process

    return partial(in_process, home, clock=clock)


@pytest.fixture
async def library(home, clock):
    from skillkeep.core.library.library import open_library

    async with open_library(home, clock=clock) as opened:
        yield opened


@pytest.fixture(params=["legacy", "modern"])
def era(request):
    return request.param


@pytest.fixture
def dreams(cli, home, tmp_path):
    return Dreams(cli, home, tmp_path)
