"""A scripted model behind the chat and responses APIs, on loopback.

    with MockModel(Fail(429), Say(calls=[("lookup", {"id": 7})]), "Done.") as model:
        ...  # model.settings(), model.config() or model.env() point the product at it
    assert model.requests[0].system == "..."

Each step answers one request, and the last answers all the rest. A step is a Say, a Fail, a Raw, a Hang, a string
(said as it is), a dict (said as JSON), or a function from the Asked request to one of those.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from skillkeep.core.config import ModelSettings


@dataclass
class Say:
    """`calls` holds (name, arguments) pairs. Arguments given as a string are sent as they are."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    usage: tuple | None = (100, 10)


@dataclass
class Fail:
    status: int = 500
    message: str = "scripted failure"
    code: str | None = None
    retry_after: str | None = "0"


@dataclass
class Raw:
    """A 200 with exactly this body."""

    body: str


class Hang:
    """No answer until the mock is closed."""


@dataclass
class Turn:
    role: str
    text: str
    calls: list = field(default_factory=list)


@dataclass
class Asked:
    """One request, read the same way for both APIs."""

    api: str
    body: dict
    headers: dict
    path: str

    @property
    def turns(self):
        if self.api == "chat":
            return [
                Turn(m["role"], m["content"] or "", [_called(c["function"]) for c in m.get("tool_calls", [])])
                for m in self.body["messages"]
            ]
        turns = []
        for item in self.body["input"]:
            if item["type"] == "message":
                turns.append(Turn(item["role"], item["content"]))
            elif item["type"] == "function_call_output":
                turns.append(Turn("tool", item["output"]))
            elif item["type"] == "function_call":
                if turns[-1].role != "assistant":
                    turns.append(Turn("assistant", ""))
                turns[-1].calls.append(_called(item))
        return turns

    @property
    def system(self):
        return "\n".join(turn.text for turn in self.turns if turn.role == "system")

    @property
    def text(self):
        """All that was said, by every role."""
        return "\n".join(turn.text for turn in self.turns)

    @property
    def tools(self):
        return {tool.get("function", tool)["name"]: tool.get("function", tool) for tool in self.body.get("tools", [])}

    @property
    def format(self):
        """`json_schema`, `json_object` or None."""
        return (self.body.get("response_format") or self.body.get("text", {}).get("format") or {}).get("type")


def _called(function):
    return function["name"], json.loads(function["arguments"])


class MockModel:
    def __init__(self, *steps, name="mock-model"):
        self.name = name
        self.requests = []
        self._steps = list(steps) or [""]
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def script(self, *steps):
        """Replaces the steps that are left."""
        with self._lock:
            self._steps = list(steps)

    def settings(self, **more):
        return ModelSettings(**{"name": self.name, "base_url": self.url, **more})

    def config(self, **more):
        """The `[model]` table of a config.toml."""
        values = {"name": self.name, "base_url": self.url, **more}
        return "[model]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())

    def env(self):
        return {"SKILLKEEP_MODEL": self.name, "OPENAI_BASE_URL": self.url}

    def _answer(self, asked):
        with self._lock:
            self.requests.append(asked)
            serial = len(self.requests)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        if callable(step):
            step = step(asked)
        if isinstance(step, str | dict):
            step = Say(step if isinstance(step, str) else json.dumps(step))
        if isinstance(step, Hang):
            self._closed.wait()
            step = Fail(503)
        if isinstance(step, Raw):
            return 200, {}, step.body
        if isinstance(step, Fail):
            headers = {} if step.retry_after is None else {"Retry-After": step.retry_after}
            return step.status, headers, json.dumps({"error": {"message": step.message, "code": step.code}})
        return 200, {}, json.dumps((_chat if asked.api == "chat" else _responses)(step, serial))


def _calls(say, serial):
    for index, (name, arguments) in enumerate(say.calls):
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{serial}_{index}", {"name": name, "arguments": raw}


def _chat(say, serial):
    message = {"role": "assistant", "content": say.text or None}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    if say.calls:
        message["tool_calls"] = [{"id": id, "type": "function", "function": call} for id, call in _calls(say, serial)]
    finish = "length" if say.cut_off else "tool_calls" if say.calls else "stop"
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": say.usage and {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1]},
    }


def _responses(say, serial):
    output = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.append({"type": "reasoning", "id": f"rs_{serial}", "summary": summary, "encrypted_content": "sealed"})
    if say.text:
        output.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": say.text}]})
    output += [{"type": "function_call", "call_id": id, **call} for id, call in _calls(say, serial)]
    return {
        "object": "response",
        "status": "incomplete" if say.cut_off else "completed",
        "output": output,
        "usage": say.usage and {"input_tokens": say.usage[0], "output_tokens": say.usage[1]},
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client that timed out or was killed has hung up, which is what its test wanted.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        sent = self.rfile.read(size)
        if len(sent) < size:
            return
        api = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}.get(self.path.partition("?")[0])
        if api:
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, headers, text = self.server.model._answer(Asked(api, json.loads(sent), headers, self.path))
        else:
            status, headers, text = 404, {}, json.dumps({"error": {"message": "no such path"}})
        data = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
