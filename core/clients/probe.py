"""For `doctor`: starts each client's entry as that client would, and says what happened."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, cast

import anyio

from ..config import find_home, load_config
from ..errors import Action, SkillkeepError
from ..text.credentials import mask
from .entries import Launch, described, needs_key, references
from .files import read, text_of
from .hooks.handlers import hook_file
from .hooks.status import is_installed, when_fired, why_not_run
from .known import CLIENTS, NAME, Client, Connection
from .parts import CODEX_GRACE
from .receipts import all_receipts
from .settings.settings_file import SettingsFile, table

PATIENCE_SECONDS = 30


class ProbeResult(NamedTuple):
    path: str
    level: Literal["ok", "warning", "error"]
    message: str


@dataclass(frozen=True, slots=True)
class ClientState:
    name: str
    title: str
    found: bool
    """The client is on this machine."""
    entries: list[str]
    """The home or the URL that each of our entries leads to."""
    hook: str
    """What `doctor` would say of their hooks."""


@dataclass(frozen=True, slots=True)
class _Entry:
    connection: Connection
    path: Path
    launch: Launch
    is_awaited: bool
    """Whether Codex would wait for the server before its first turn."""

    @property
    def client(self) -> Client:
        return self.connection.client

    @property
    def title(self) -> str:
        return f"{self.client.title}'s entry{_for(self.connection)}"

    @property
    def again(self) -> str:
        """The command that writes it afresh."""
        words = [self.client.name, *self.connection.name_flags]
        words += ["--url", mask(self.launch.url)] if self.launch.url else []
        project = self.connection.project
        return f"{Action('connect', *words, '--project')} in {project}" if project else str(Action("connect", *words))

    def expand(self, value: str) -> str:
        return references(self.client).sub(lambda found: os.environ.get(found[1], ""), value)

    @property
    def env(self) -> dict[str, str]:
        """What the server would find in its environment, besides the few variables that every client passes."""
        given = dict(os.environ) if self.client.environment == "inherited" else {}
        if self.client.environment == "desktop":
            given["PATH"] = os.defpath
        given |= {name: os.environ[name] for name in self.launch.passed_on if name in os.environ}
        return given | {name: self.expand(value) for name, value in self.launch.env.items()}


async def probe_clients(home: Path) -> list[ProbeResult]:
    """Tries the user's entries, and those of the projects that were connected to this home."""
    found = list(_entries(home))
    verdicts: dict[int, ProbeResult] = {}
    limiter = anyio.CapacityLimiter(min(4, os.cpu_count() or 1))

    async def check(index: int, entry: _Entry) -> None:
        async with limiter:
            verdicts[index] = await _check(home, entry)

    async with anyio.create_task_group() as group:
        for index, entry in enumerate(found):
            if isinstance(entry, ProbeResult):
                verdicts[index] = entry
            else:
                group.start_soon(check, index, entry)
    return [verdicts[index] for index in sorted(verdicts)]


def probe_hooks(home: Path, asked: Mapping[str, float]) -> list[ProbeResult]:
    """Says of each entry's prompt hook whether it is installed, whether the client will run it, and when it did."""
    found = (_probe_hook(entry, home, asked) for entry in _entries(home) if isinstance(entry, _Entry))
    return list(filter(None, found))


def client_states(home: Path, asked: Mapping[str, float]) -> list[ClientState]:
    """What each client's settings say. No entry is started."""
    entries = [entry for entry in _entries(home) if isinstance(entry, _Entry)]
    states: list[ClientState] = []
    for client in CLIENTS.values():
        own = [entry for entry in entries if entry.client is client]
        hooks = " ".join(hook.message for entry in own if (hook := _probe_hook(entry, home, asked)))
        addresses = [entry.launch.address for entry in own]
        states.append(ClientState(client.name, client.title, client.is_installed, addresses, hooks))
    return states


def _probe_hook(entry: _Entry, home: Path, asked: Mapping[str, float]) -> ProbeResult | None:
    if (path := hook_file(connection := entry.connection)) is None:
        return None
    hook = f"{entry.client.title}'s prompt hook{_for(connection)}"
    try:
        if not is_installed(connection, path):
            return ProbeResult(str(path), "ok", f"{hook} is not installed. {entry.again} adds it.")
        if reason := why_not_run(connection, path):
            return ProbeResult(str(path), "warning", f"{hook} is installed, but {reason}")
    except SkillkeepError as error:
        return ProbeResult(str(path), "warning", str(error))
    state = "installed and trusted" if entry.client.name == "codex" else "installed"
    return ProbeResult(str(path), "ok", f"{hook} is {state}. {when_fired(connection, entry.launch, home, asked)}")


def _connections(home: Path) -> dict[Connection, str]:
    """Each place where an entry may be. A project's comes with the hash of what `connect` wrote there."""
    found = {Connection(client): "" for client in CLIENTS.values()}
    for receipt in all_receipts(home):
        if client := CLIENTS.get(receipt.client):
            project = Path(receipt.project) if receipt.project else None
            found |= {Connection(client, project, name): launch for name, launch in receipt.launches.items()}
    return found


def _entries(home: Path) -> Iterator[_Entry | ProbeResult]:
    for connection, written in _connections(home).items():
        for path in connection.settings_files:
            data = None
            try:
                is_named = (data := read(path)) and connection.name.encode() in data
                settings = SettingsFile.parse(path, text_of(path, data) if is_named else "")
            except SkillkeepError as error:
                if data:
                    yield ProbeResult(str(path), "warning", str(error))
                continue
            if not (written_there := table(settings.get(connection.keys))):
                continue
            launch = described(connection.client, written_there)
            entry = _Entry(connection, path, launch, launch.required or CODEX_GRACE in settings.data)
            if not launch.enabled:
                off = f"{connection.client.title} has Skillkeep switched off{_for(connection)}."
                yield ProbeResult(str(path), "warning", f"{off} Switch it on there.")
            elif connection.project and launch.digest != written:
                # A project's file can change with a pull, and doctor must not run whatever it then says.
                problem = f"{entry.title} has changed since it was connected, so it was not started."
                yield ProbeResult(str(path), "warning", f"{problem} Read it, then run {entry.again}.")
            else:
                yield entry


def _for(connection: Connection) -> str:
    return "" if connection.name == NAME else f" for {connection.name}"


async def _check(home: Path, entry: _Entry) -> ProbeResult:
    path, title = str(entry.path), entry.title
    served = Path(entry.env.get("SKILLKEEP_HOME") or "~/.skillkeep")
    served = find_home(entry.expand(str(entry.launch.home or served)))
    ours = not entry.launch.url and os.path.realpath(served) == os.path.realpath(home)
    if problem := await _try(entry):
        advice = "Check the server and the token." if entry.launch.url else f"Mend that, or run {entry.again} again."
        message = f"{title} does not answer: {problem}. {advice}"
        return ProbeResult(path, "error" if ours else "warning", message)
    if entry.launch.url:
        return ProbeResult(path, "ok", f"{title} answers, at {mask(entry.launch.url)}.")
    answers = f"{title} answers" + ("" if ours else f" for another home, {served}")
    if entry.client.name == "codex" and not entry.is_awaited:
        return ProbeResult(path, "warning", f"{answers}, but Codex does not wait for it. Run {entry.again} again.")
    return _model_verdict(entry, served, answers)


def _model_verdict(entry: _Entry, served: Path, answers: str) -> ProbeResult:
    path, env = str(entry.path), entry.env
    try:
        model = load_config(served).model
    except SkillkeepError as error:
        return ProbeResult(path, "warning", f"{answers}, but its settings are wrong: {error}")
    if model.client:
        return ProbeResult(path, "ok", f"{answers}. Its model is {model.label}, so it needs no key.")
    if model.name == os.environ.get("SKILLKEEP_MODEL") and not env.get("SKILLKEEP_MODEL"):
        advice = f"Set name under [model] in {served / 'config.toml'}."
        return ProbeResult(path, "warning", f"{answers}, but does not see SKILLKEEP_MODEL. {advice}")
    model = model.filled_in(env.get("SKILLKEEP_MODEL", ""), env.get("OPENAI_BASE_URL", ""))
    if not model.name:
        return ProbeResult(path, "ok", f"{answers}. No model is set, so it needs no key.")
    if env.get(key := model.api_key_env):
        return ProbeResult(path, "ok", f"{answers}, and has the model's key ({key}).")
    if not needs_key(model):
        return ProbeResult(path, "ok", f"{answers}. It has no key for the model, which a local one may not need.")
    advice = {
        "inherited": f"Set it where {entry.client.title} starts.",
        "filtered": f"Set it where {entry.client.title} starts, and run {entry.again} again.",
        "desktop": "Add it under `env` in the entry.",
    }[entry.client.environment]
    return ProbeResult(path, "warning", f"{answers}, but lacks the model's key ({key}). {advice}")


async def _try(entry: _Entry) -> str:
    """Starts an entry, and says why it does not list our tools. Empty when it does."""
    # The SDK is slow to import, and `connect`, `setup` and the page load this file without needing it.
    from mcp import Client as McpClient

    if not (entry.launch.url or entry.launch.command):
        return "it has neither a command nor a URL"
    statuses: list[int] = []
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            with anyio.fail_after(PATIENCE_SECONDS):
                async with AsyncExitStack() as stack:
                    transport = await _transport(entry, stack, log, statuses)
                    connection = await stack.enter_async_context(McpClient(transport, mode="legacy"))
                    tools = {tool.name for tool in (await connection.list_tools()).tools}
        except Exception as error:  # noqa: BLE001 - however it fails, the failure is the finding
            log.seek(0)
            return _cause(entry, error, log.read(), statuses)
    return "" if "skill_search" in tools else "what answers there is not Skillkeep"


async def _transport(entry: _Entry, stack: AsyncExitStack, log: IO[str], statuses: list[int]) -> Any:
    # Late for the same reason as in `_try`.
    import httpx2
    from mcp.client.stdio import StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    launch = entry.launch
    if not launch.url:
        command, *args = map(entry.expand, launch.command)
        return stdio_client(StdioServerParameters(command=command, args=args, env=entry.env), cast(Any, log))

    async def note(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    headers = {name: entry.expand(value).strip() for name, value in launch.headers.items()}
    if token := os.environ.get(launch.token_variable, "").strip():
        headers["Authorization"] = f"Bearer {token}"
    http = httpx2.AsyncClient(headers=headers, timeout=PATIENCE_SECONDS, event_hooks={"response": [note]})
    return streamable_http_client(entry.expand(launch.url), http_client=await stack.enter_async_context(http))


def _cause(entry: _Entry, error: BaseException, log: str, statuses: list[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = cast(BaseExceptionGroup[BaseException], error).exceptions[0]
    if isinstance(error, TimeoutError):
        return f"nothing came in {PATIENCE_SECONDS} seconds"
    if isinstance(error, OSError) and not entry.launch.url:
        return f"{entry.launch.command[0]} cannot be started ({error.strerror})"
    if statuses and statuses[0] >= 300:
        return f"the server said {statuses[0]}" + (", so the token is missing or wrong" if statuses[0] == 401 else "")
    said = log.strip().splitlines()[-1] if log.strip() else str(error) or type(error).__name__
    return mask(said)[:300].rstrip(".")
