"""A real MCP client, on a server in this process, over stdio or over HTTP."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import mcp_types as types
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from skillkeep.core.clock import system_clock
from support.cli import SKILLKEEP


class Agent:
    def __init__(self):
        self.client = None
        self.library = self.server = None
        self.questions = []
        """The parameters of each elicitation."""
        self.notifications = []

    async def call(self, tool, /, **arguments):
        return await self.client.call_tool(tool, arguments)

    async def ok(self, tool, /, **arguments):
        """The text of a call that must succeed."""
        result = await self.call(tool, **arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    async def error(self, tool, /, **arguments):
        """The text of a call that must fail."""
        result = await self.call(tool, **arguments)
        assert result.is_error, text_of(result)
        return text_of(result)

    async def read(self, uri):
        return (await self.client.read_resource(uri)).contents[0].text


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


@asynccontextmanager
async def _agent(target, era="modern", name="test-agent", answer=None, **options):
    """`answer` is what the person says when asked: True, False, "decline", "cancel", or a function of the message."""
    agent = Agent()

    async def elicit(context, params):
        agent.questions.append(params)
        said = answer(params.message) if callable(answer) else answer
        if isinstance(said, str):
            return types.ElicitResult(action=said)
        return types.ElicitResult(action="accept", content=dict.fromkeys(params.requested_schema["properties"], said))

    async def notified(message):
        agent.notifications.append(message)

    try:
        async with Client(
            target,
            mode="legacy" if era == "legacy" else "auto",
            client_info=types.Implementation(name=name, version="1"),
            elicitation_callback=None if answer is None else elicit,
            message_handler=notified,
            cache=None,
            **options,
        ) as agent.client:
            yield agent
    except BaseExceptionGroup as group:
        # A failed assertion reads better outside the client's task groups.
        while isinstance(group, BaseExceptionGroup) and len(group.exceptions) == 1:
            group = group.exceptions[0]
        raise group from None


@asynccontextmanager
async def in_process(home, *, roots=(), clock=system_clock, model=None, scope=None, local=None, **options):
    """A server with no background work. With `scope` it treats the caller as a remote client with such a token."""
    from skillkeep.core.api import Actor, open_session
    from skillkeep.server.app import SkillServer

    async with open_session(home, [str(root) for root in roots], clock) as session:
        actor = Actor("agent", options.get("name", "test-agent"), scope) if scope else None
        server = SkillServer(session, model, scope is None if local is None else local, actor)
        async with _agent(server, raise_exceptions=True, **options) as agent:
            agent.library, agent.server = session._library, server
            yield agent


def over_stdio(home, *args, cwd=None, env=None, **options):
    command, *rest = [*SKILLKEEP, "serve", "--home", str(home), *map(str, args)]
    return _agent(StdioServerParameters(command=command, args=rest, cwd=cwd, env=os.environ | (env or {})), **options)


@asynccontextmanager
async def over_http(url, token=None, **options):
    async with AsyncExitStack() as stack:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=120, verify=False))
        yield await stack.enter_async_context(_agent(streamable_http_client(url, http_client=http), **options))


@dataclass
class HttpServer:
    url: str
    process: subprocess.Popen
    log: Path

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")


@contextmanager
def http_server(home, *args):
    """`skillkeep serve --http` on a free port of loopback."""
    descriptor, log = tempfile.mkstemp(".log", "server-", Path(home).parent)
    with open(descriptor, "wb") as output:
        argv = [*SKILLKEEP, "serve", "--http", "--port", "0", "--home", str(home), *map(str, args)]
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        server = HttpServer("", process, Path(log))
        try:
            while not (found := re.search(r"http://\S+/mcp", server.output)):
                assert server.process.poll() is None, server.output
                time.sleep(0.05)
            server.url = found[0]
            yield server
        finally:
            server.process.terminate()
            try:
                server.process.wait(30)
            finally:
                server.process.kill()
