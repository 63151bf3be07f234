"""The real clients, started in a project after a plain `connect`."""

import pytest

from real_clients.programs import PROGRAMS
from real_clients.scripted import Call
from support.git import git
from support.projects import make_repository


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_client_gets_its_projects_memory_and_its_own_switches(real, name, cli, make_skill, tmp_path, monkeypatch):
    client = real(name)
    git(client.project, "init", "-q")
    git(client.project, "remote", "add", "origin", "git@example.invalid:me/blog.git")
    for folder, entry in (
        (make_repository(tmp_path / "clone", "https://example.invalid/me/blog"), "Deploy by the zebra route."),
        (make_repository(tmp_path / "payments"), "Deploy by the quokka route."),
    ):
        monkeypatch.chdir(folder)
        cli("memory", "add", entry, "--scope", "project")
    make_skill("off-here")
    make_skill("off-elsewhere")
    cli("disable", "off-here", "--client", name)
    cli("disable", "off-elsewhere", "--client", "cursor")

    model = client.converse(Call("skill_view"))

    [index] = model.results
    assert "Deploy by the zebra route." in index
    assert "quokka" not in index + model.first_connected
    assert "off-elsewhere" in index
    assert "off-here" not in index
    # Codex and Hermes cut or drop a server's instructions, and Claude Code does not wait long for them.
    if name not in ("codex", "hermes") and "still connecting" not in model.first_connected:
        assert "Deploy by the zebra route." in model.first_connected
