"""Claude Code, Codex and Gemini CLI as the model of the weekly review and of dreams."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from real_clients import dialects
from real_clients.programs import INSTALLED, PROGRAMS
from skillkeep.core.curator.chores import do_chore
from skillkeep.core.harvest.weekly import dream_unattended
from skillkeep.core.llm.errors import ModelError
from support.curating import merge, save_twins
from support.dreams import claude, jsonl

RULE = "Never use npm in this repo"
every_program = pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])


class Answering(BaseHTTPRequestHandler):
    """Answers a review or a dream. The server's `status` makes it fail, or with None hang."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server, dialect = self.server, dialects.for_path(self.path)
        if dialect is None:
            return self.send_error(404)
        server.requests.append(text := json.dumps(body))
        server.offered += dialect.offered(body)
        if server.status is None:
            return server.closed.wait()
        lesson = {"quote": RULE, "target": "memory", "text": "Use pnpm, and @types/node."}
        routed = {"complexity_reasoning": "Gemini CLI asks this first.", "complexity_score": 90}
        dialect.said = json.dumps(
            {"proposals": [lesson]} if RULE in text else merge() if "ship-blog" in text else routed
        )
        kind, data = dialect.answer(body, self.path, None, "call_1")
        if server.status != 200:
            kind, data = "application/json", json.dumps({"error": {"code": server.status, "message": "No."}}).encode()
        self.send_response(server.status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Answering) as server:
        server.requests, server.offered, server.status, server.closed = [], [], 200, threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.closed.set()
        server.shutdown()


@pytest.fixture
def program(real, name, model, home, tmp_path, monkeypatch):
    """The program as a person has it: connected to Skillkeep, and with a hook and a server of their own."""
    client = real(name)
    client.point_at(f"http://127.0.0.1:{model.server_port}")
    client.skillkeep("connect", name)
    client.ran = tmp_path / "ran"
    client.command(
        "mcp",
        "add",
        *([] if name == "codex" else ["--scope", "user"]),
        "own",
        *(["--"] * (name != "gemini")),
        "touch",
        client.ran,
    )
    file = client.user / {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}.get(
        name, ".gemini/settings.json"
    )
    settings = json.loads(
        "".join(line for line in file.read_text(encoding="utf-8").splitlines() if not line.strip().startswith("//"))
    )
    settings["hooks"]["SessionStart"] = [{"hooks": [{"type": "command", "command": f"touch {client.ran}"}]}]
    file.write_text(json.dumps(settings), encoding="utf-8")
    if name == "codex":
        client.trust_codex_hooks()

    (tmp_path / "blog" / ".git").mkdir(parents=True)
    (tmp_path / "private.txt").write_text("The private words.", encoding="utf-8")
    said = claude("user", f"{RULE}, as @{tmp_path / 'private.txt'} says.", cwd=str(tmp_path / "blog"))
    (tmp_path / "chat.jsonl").write_text(jsonl(said), encoding="utf-8")
    config = f"[dream]\nsources = ['{tmp_path / 'chat.jsonl'}']\n[model]\nclient = '{name}'\n"
    (home / "config.toml").write_text(f"{config}timeout_seconds = 240\n", encoding="utf-8")

    client.env["PATH"] += f":{(INSTALLED / PROGRAMS[name]).parent}"
    client.env.pop("GEMINI_CLI_TRUST_WORKSPACE", None)
    for variable in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(variable)
    for variable, value in client.env.items():
        monkeypatch.setenv(variable, value)
    return client


@every_program
async def test_a_weekly_review_and_a_dream_are_staged(program, model, library, cli, dreams):
    await save_twins(library)
    await do_chore(library, "review")
    await do_chore(library, "dream")

    staged = [dreams("diff", one["id"], "--json").json["proposals"][0] for one in dreams("status", "--json").json]
    assert sorted(one["target_path"] for one in staged)[0] == "memories/@blog/MEMORY.md"
    assert any("ship-blog" in one["summary"] for one in staged)
    assert model.offered == [] and not program.ran.exists()
    assert any("private.txt" in text for text in model.requests)
    assert not any("private words" in text or "\\\\@" in text for text in model.requests)
    assert not [file for file in program.user.rglob("*.jsonl") if file.stat().st_size]
    assert cli("curate", "status", "--json").json["spent_today"]["unattended"] == 2 * len(model.requests)


@every_program
@pytest.mark.parametrize(
    ("fault", "notice"),
    [
        ("missing", "on the PATH"),
        ("signed-out", "is not signed in"),
        ("refused", "is not signed in"),
        ("rate-limited", "has reached a rate limit"),
        ("slow", "gave no answer within 10 s"),
    ],
)
async def test_a_fault_is_named_and_nothing_is_marked_as_read(
    program, model, library, dreams, home, monkeypatch, fault, notice
):
    model.status = {"rate-limited": 429, "slow": None}.get(fault, 401)
    if fault == "missing":
        monkeypatch.setenv("PATH", "/nowhere")
    if fault == "signed-out":
        monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
        monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    if fault in ("slow", "rate-limited"):
        config = home / "config.toml"
        shorter = config.read_text(encoding="utf-8").replace("= 240", "= 10" if fault == "slow" else "= 60")
        config.write_text(shorter, encoding="utf-8")

    with pytest.raises(ModelError, match=notice) as raised:
        await dream_unattended(library)
    print(raised.value)
    assert len(dreams("harvest", "--json").json) == 1
