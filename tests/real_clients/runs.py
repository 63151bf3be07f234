"""The real clients against the real server."""

import pytest

from real_clients.programs import PROGRAMS
from real_clients.scripted import Call
from support.agent import http_server
from support.skills import skill_text

SKILL = "ops/rotate-db-password"
LOOK_UP = (
    Call("skill_search", {"query": "rotate the staging database password"}),
    Call("skill_view", {"name": SKILL}),
    Call("skill_view", {"name": SKILL, "file_path": "references/hosts.md"}),
)


@pytest.fixture(autouse=True)
def stocked(make_skill, home):
    make_skill(
        SKILL,
        description="Rotate a database password without downtime.",
        body="Add the second password first. The hosts are in references/hosts.md.\n",
        files={"references/hosts.md": "Staging is on heron-7.\n"},
    )
    (home / "memories").mkdir()
    (home / "memories" / "USER.md").write_text("Prefers terse answers.", encoding="utf-8")


def assert_looked_up(model):
    found, opened, reference = model.results[:3]
    assert f"- {SKILL}: Rotate a database password" in found
    assert "Add the second password first." in opened
    assert "Staging is on heron-7." in reference


@pytest.mark.parametrize(("name", "variant"), [*((name, "code-mode") for name in PROGRAMS), ("codex", "direct")])
def test_stdio(real, name, variant):
    """It is told to search, searches, opens a skill, reads a reference and saves a memory."""
    client = real(name, variant=variant)
    saved = Call("memory", {"action": "add", "target": "memory", "content": "Passwords rotate monthly."})
    model = client.converse(*LOOK_UP, saved)

    assert_looked_up(model)
    assert "Passwords rotate monthly." in client.skillkeep("memory", "show")
    assert_told_to_search(name, variant, model)
    assert "entry answers" in client.skillkeep("doctor")


def assert_told_to_search(name, variant, model):
    if name in ("claude-code", "codex", "hermes"):
        assert "Before a task, call `mcp__skillkeep__skill_search`" in model.first
    if name != "hermes" and (name, variant) != ("codex", "code-mode"):
        assert "Prefers terse answers." in model.first_connected, "the server's instructions did not arrive"
    if (name, variant) != ("codex", "code-mode"):
        assert any(tool.endswith("skill_search") for tool in model.offered_first)


def test_claude_code_when_the_server_starts_late(real, tmp_path):
    """Past the five seconds that it waits, its first request must still send the model to search."""
    client = real("claude-code")
    slow = "import sys, time\nif 'serve' in sys.orig_argv:\n    time.sleep(6)\n"
    (tmp_path / "sitecustomize.py").write_text(slow, encoding="utf-8")
    client.env["PYTHONPATH"] = str(tmp_path)
    # A prompt hook would wait five seconds more, and the server would not be late.
    model = client.converse(*LOOK_UP, connect=["--no-hooks"])

    assert model.waits
    assert_looked_up(model)
    assert_told_to_search("claude-code", "code-mode", model)


@pytest.mark.parametrize("name", PROGRAMS)
def test_http(real, name, home, cli):
    client = real(name)
    client.env["SKILLKEEP_TOKEN"] = cli("token", "create", name, "--scope", "read", "--json").json["token"]
    with http_server(home) as server:
        assert_looked_up(client.converse(*LOOK_UP, connect=["--url", server.url]))


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "opencode"])
def test_project(real, name):
    model = real(name).converse(*LOOK_UP, connect=["--project"])
    assert_looked_up(model)
    assert_told_to_search(name, "code-mode", model)


@pytest.mark.parametrize(("writer", "reader"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_shared(real, writer, reader):
    """A skill that one client saves is found by another, in the middle of its conversation."""
    content = skill_text("thaw-kafka-lag", description="Drain consumer lag on a stuck Kafka partition.")
    create = Call("skill_manage", {"action": "create", "name": "thaw-kafka-lag", "content": content})
    search = Call("skill_search", {"query": "kafka consumer lag"})

    before, after = real(reader).converse(search, lambda: real(writer).converse(create), search).results

    assert "thaw-kafka-lag" not in before
    assert "- thaw-kafka-lag: Drain consumer lag" in after


def test_hermes_beside_its_own_tools(real):
    hermes = real("hermes")
    hermes.command("config", "show")
    note = {"action": "add", "target": "memory"}
    model = hermes.converse(
        Call("memory", note | {"content": "Kept by Hermes."}, own=True),
        Call("memory", note | {"content": "Kept by Skillkeep."}),
        Call("skill_view", {"name": SKILL}, own=True),
        Call("skill_view", {"name": SKILL}),
        Call("skill_view", {"name": "skillkeep:dreaming"}, own=True),
    )

    assert {"skill_manage", "mcp__skillkeep__skill_manage"} <= set(model.offered_first)
    assert model.first.count("Before a task, call `mcp__skillkeep__skill_search`") == 1
    assert "skillkeep:begin" in (hermes.user / ".hermes/SOUL.md").read_text(encoding="utf-8")
    assert (hermes.user / ".hermes/memories/MEMORY.md").read_text(encoding="utf-8") == "Kept by Hermes."
    assert (hermes.home / "memories/MEMORY.md").read_text(encoding="utf-8").strip() == "Kept by Skillkeep."
    theirs, ours, bundled = model.results[2:]
    assert "not found" in theirs and "Add the second password first." in ours and "dream_stage" in bundled

    assert "discard" in hermes.command("dreaming", "--help")
    (hermes.project / "notes.md").write_text("DREAM: user: Works in UTC.\n", encoding="utf-8")
    hermes.command("dreaming", "create", "--source", "notes.md")
    assert "staged" in hermes.skillkeep("dream", "status")

    hermes.command("config", "set", "curator.enabled", "false")
    assert "DISABLED" in hermes.command("curator", "status")
    hermes.skillkeep("disconnect", "hermes")
    assert "skillkeep" not in (hermes.user / ".hermes/config.yaml").read_text(encoding="utf-8")
    assert not (hermes.user / ".hermes/plugins/skillkeep").exists()
