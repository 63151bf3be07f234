"""A model on loopback that makes a fixed list of tool calls, in whichever API the client speaks."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from real_clients import dialects

TASK = "Please rotate the staging database password."


@dataclass
class Call:
    tool: str
    arguments: dict = field(default_factory=dict)
    own: bool = False
    """The client's own tool of that name, not Skillkeep's."""
    server: str = "skillkeep"


class ScriptedModel:
    """Each step is a Call, or a function that runs while the client waits for its answer."""

    def __init__(self, steps, log, task=TASK):
        self.requests, self.errors = [], []
        self.waits = 0
        """How many turns went to waiting for a slow server."""
        self.output = ""
        """What the client printed."""
        self._steps, self._log, self._task = list(steps), log, task
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                dialect = dialects.for_path(self.path)
                if dialect is None:
                    self.send_error(404)
                    return
                kind, data = dialect.answer(body, self.path, model._next(dialect, body), f"call_{len(model.requests)}")
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def first(self):
        return json.dumps(self.requests[0], ensure_ascii=False)

    @property
    def first_connected(self):
        return json.dumps(self.requests[self.waits], ensure_ascii=False)

    @property
    def offered_first(self):
        return self._dialect.offered(self.requests[self.waits])

    @property
    def results(self):
        """What the client showed the model after each call."""
        return self._dialect.results(self.requests[-1])[self.waits :]

    def _next(self, dialect, body):
        # Clients also ask for titles and the like, and offer no tools then.
        if not dialect.offered(body) or self._task not in json.dumps(body):
            return None
        self._dialect = dialect
        self.requests.append(body)
        (self._log / f"request-{len(self.requests)}.json").write_text(json.dumps(body, indent=1), encoding="utf-8")
        if self.waits < 3 and (wait := dialect.wait(body)):
            self.waits += 1
            return wait
        try:
            while self._steps and not isinstance(self._steps[0], Call):
                self._steps.pop(0)()
            return dialect.spell(body, self._steps.pop(0)) if self._steps else None
        except Exception as error:  # noqa: BLE001 - the test's own thread raises it
            self.errors.append(error)
            return None
