"""Where a caller works, which tells its project."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from ..core.api import Actor, Session

_ROOTS_SECONDS = 2


class Places:
    """Over HTTP each request says where it comes from. A stdio server has one client, whose folders it keeps."""

    def __init__(self, local: bool) -> None:
        self._local = local
        self._cwd: Path | None = None
        self._workdir: Path | None = None
        self._roots: list[str] | None = None
        self._asking = anyio.Lock()
        self._named = os.environ.get("CLAUDE_PROJECT_DIR", "") if local else ""
        if local:
            with suppress(OSError):
                self._cwd = Path.cwd()

    def session(self, owner: Session, actor: Actor, request: ServerRequestContext[Any, Any]) -> Session:
        http = request.request
        named = http and (http.headers.get("skillkeep-project") or http.query_params.get("project"))
        session = self.session_of(owner, actor)
        return session.in_project(named) if named else session

    def session_of(self, owner: Session, actor: Actor) -> Session:
        """The actor's session in the `workdir` that it gave, or else in the first of its folders that is a project."""
        workspace = tuple(filter(os.path.isabs, [self._named, *(self._roots or ())]))
        session = owner.for_agent(replace(actor, workspace=workspace), self._local, self._cwd)
        folders = [self._workdir] if self._workdir else [*workspace, *filter(None, [self._cwd])]
        sessions = [session.in_folder(folder) for folder in dict.fromkeys(map(str, folders))] or [session]
        return sessions[0] if len(sessions) == 1 else next((each for each in sessions if each.project), sessions[0])

    def work_in(self, session: Session, folder: Path) -> Session:
        """The session for a call that gave a `workdir`. A stdio server keeps that folder for later calls."""
        there = session.in_folder(folder)
        if self._local:
            self._workdir = folder
        return there if self._local or there.project else session

    async def learn_roots(self, request: ServerRequestContext[Any, Any]) -> None:
        """Asks a local client for its roots, once. One that fails to answer is taken to have none."""
        can = request.session.client_capabilities
        if self._roots is not None or self._named or not (self._local and can and can.roots):
            return
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return
        async with self._asking:
            if self._roots is None:
                roots: list[types.Root] = []
                with suppress(MCPError, ValidationError), anyio.move_on_after(_ROOTS_SECONDS):
                    roots = (await request.session.send_request(types.ListRootsRequest(), types.ListRootsResult)).roots
                self._roots = [_path_of(str(root.uri)) for root in roots]

    async def forget_roots(self) -> None:
        """Forgets a client's roots and its last `workdir`, because it has opened another folder."""
        self._roots = self._workdir = None


def _path_of(uri: str) -> str:
    # Imported here, since it costs a start 20 ms and few clients need it.
    from urllib.request import url2pathname

    return url2pathname(urlsplit(uri).path).replace("\0", "")
