"""Real clients that stay open, so that a person can type a second message while the agent works."""

import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import termios
import threading
import time
from contextlib import suppress
from urllib.request import Request, urlopen

from real_clients.programs import CODEX_MODELS, INSTALLED, PROGRAMS


def wait_until(happened, seconds=150):
    end = time.monotonic() + seconds
    while not (result := happened()):
        assert time.monotonic() < end, "It did not happen in time. The client's output is in live.log."
        time.sleep(0.2)
    return result


class Live:
    """`say` starts the conversation the first time, and after that types into the turn that is under way."""

    arguments = ()

    def __init__(self, client):
        self._client, self._log = client, client.folder / "live.log"

    def __enter__(self):
        with open(self._log, "wb") as log:
            self._start(stdin=subprocess.PIPE, stdout=log, stderr=log)
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError), self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def wait_for_servers(self):
        """Takes the moments that a person would before typing, where a hook needs the server to be up."""

    def _start(self, **streams):
        words = [INSTALLED / PROGRAMS[self._client.name], *self.arguments]
        env = self._client.env | {"TERM": "xterm-256color"}
        self._process = subprocess.Popen(words, env=env, cwd=self._client.project, start_new_session=True, **streams)

    def _send(self, message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()


class ClaudeCode(Live):
    arguments = (
        *("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
        "--allowedTools=mcp__skillkeep,Bash(cat *),Skill",
    )

    def say(self, text):
        self._send({"type": "user", "message": {"role": "user", "content": text}})

    def wait_for_servers(self):
        def is_connected():
            turns = self.output.count('"type":"result"')
            self.say("Hello")
            wait_until(lambda: self.output.count('"type":"result"') > turns)
            return '"status":"connected"' in self.output

        wait_until(is_connected)


class Codex(Live):
    arguments = ("app-server",)
    _turn = None

    def say(self, text):
        said = {"input": [{"type": "text", "text": text}]}
        if self._turn:
            self._call("turn/steer", said | self._turn)
            return
        self._call("initialize", {"clientInfo": {"name": "runs", "version": "1"}})
        options = {"model": CODEX_MODELS["direct"], "approvalPolicy": "never", "sandbox": "danger-full-access"}
        thread = {"threadId": self._call("thread/start", options)["thread"]["id"]}
        self._turn = thread | {"expectedTurnId": self._call("turn/start", said | thread)["turn"]["id"]}

    def _call(self, method, params):
        self._send({"id": method, "method": method, "params": params})
        reply = wait_until(lambda: [line for line in self.output.split("\n")[:-1] if f'"id":"{method}"' in line])
        return json.loads(reply[0])["result"]


class OpenCode(Live):
    arguments = ("serve", "--hostname=127.0.0.1", "--port=0")
    _session = None

    def __enter__(self):
        # It needs ripgrep to open a skill, and would download it. Codex ships one.
        self._client.env["PATH"] += f":{next(INSTALLED.glob('node/node_modules/@openai/**/rg')).parent}"
        return super().__enter__()

    def say(self, text):
        self._session = self._session or json.loads(self._post("/session", {}))["id"]
        self._post(f"/session/{self._session}/prompt_async", {"parts": [{"type": "text", "text": text}]})

    def _post(self, path, body):
        url = wait_until(lambda: [word for word in self.output.split() if word.startswith("http://127.0.0.1:")])[0]
        request = Request(url + path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        with urlopen(request, timeout=240) as reply:
            return reply.read()


class InTerminal(Live):
    ready = ""
    """What the screen shows once it takes a prompt."""

    def __enter__(self):
        self._keys, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        self._log.touch()
        self._start(stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        threading.Thread(target=self._copy_screen, daemon=True).start()
        return self

    def say(self, text):
        wait_until(lambda: self.ready in self.output)
        for keys in (f"\x1b[200~{text}\x1b[201~", "\r"):
            # The text is pasted, and an Enter that came at once would be taken for part of it.
            time.sleep(5)
            os.write(self._keys, keys.encode())

    def _copy_screen(self):
        with open(self._keys, "rb", 0) as screen, open(self._log, "ab", 0) as log, suppress(OSError):
            while shown := screen.read(65536):
                log.write(shown)


class Gemini(InTerminal):
    arguments, ready = ("--model=gemini-2.5-pro", "--yolo"), "Type your message"

    def __enter__(self):
        settings = self._client.project / ".gemini" / "settings.json"
        settings.parent.mkdir(exist_ok=True)
        settings.write_text('{"experimental": {"modelSteering": true}}', encoding="utf-8")
        return super().__enter__()


class Hermes(InTerminal):
    arguments, ready = ("chat",), "❯"


LIVE = {"claude-code": ClaudeCode, "codex": Codex, "gemini": Gemini, "opencode": OpenCode, "hermes": Hermes}
