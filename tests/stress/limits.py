"""Tries each limit at ten times its size, in a real process that may use 1.5 GB of memory and 60 s of CPU.

    python tests/stress/limits.py [WORD]     only the cases whose title holds WORD

A case passes when the reply names the limit and, for a server, the next call still works. Linux only.
"""

import http.client
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

MIB = 2**20
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "limits", "version": "1"}}


def skill(name: str, head: str = "", body: str = "Go.\n") -> str:
    return f"---\nname: {name}\ndescription: Use for {name}.\n{head}---\n{body}"


def words(size: int) -> str:
    return ("plain words here\n" * (size // 17 + 1))[:size]


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (1536 * MIB, 1536 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


class Trial:
    """A scratch folder with a home in it, and what its last process used."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.seconds, self.megabytes = folder, 0.0, 0

    def put(self, path: str, text: str = "", size: int = 0) -> "Trial":
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        if size:
            os.truncate(file, size)
        return self

    @contextmanager
    def process(self, *args: str) -> Generator[Any]:
        argv = [sys.executable, "-m", "skillkeep", "--home", str(self.folder / "home"), *args]
        env = {"HOME": str(self.folder), "PATH": os.defpath}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(argv, cwd=self.folder / "work", env=env, preexec_fn=cap, **pipes) as child:
            try:
                yield child
            finally:
                status = Path(f"/proc/{child.pid}/status").read_text(encoding="ascii")
                os.kill(child.pid, 15)
                _, _, used = os.wait4(child.pid, 0)
                peak = re.search(r"VmHWM:\s*(\d+)", status)
                self.seconds = used.ru_utime + used.ru_stime
                self.megabytes = (int(peak[1]) if peak else used.ru_maxrss) // 1024

    def cli(self, *args: str) -> str:
        with self.process(*args) as child:
            return child.stdout.read().decode()

    def hook(self, size: int) -> str:
        """A hook says nothing of any fault, so here its silence stands for the limit."""
        with self.process("hook", "codex") as child:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(json.dumps({"prompt": "From now on, use pnpm. " + words(size)}).encode())
            return child.stdout.read().decode() or "silent past the limit"

    def joined(self) -> str:
        """Makes a remote of the folder `work/remote`, and joins it."""
        for step in ("init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm a"):
            subprocess.run(["git", *step.split()], cwd=self.folder / "work/remote", check=True)
        subprocess.run(["git", "clone", "-q", "--bare", "remote", "remote.git"], cwd=self.folder / "work", check=True)
        return self.cli("sync", "init", str(self.folder / "work/remote.git"), "--yes")

    def form(self, body: bytes) -> str:
        with self.process("ui", "--no-open", "--port", "0") as child:
            site, _, key = child.stdout.readline().decode().split()[-1].removeprefix("http://").partition("/?key=")
            replies: list[str] = []
            for method, sent in (("POST", body), ("GET", None)):
                connection = http.client.HTTPConnection(site, timeout=120)
                with suppress(ConnectionError):
                    headers = {"Origin": f"http://{site}", "Authorization": f"Bearer {key}"}
                    connection.request(method, "/memory", sent, headers)
                response = connection.getresponse()
                replies.append(f"{response.status} {response.read().decode()}")
                connection.close()
            assert replies[1].startswith("200"), replies[1]
            return replies[0]

    def tool(self, tool: str, /, times: int = 1, **arguments: object) -> str:
        """The reply to the last of `times` calls. `{n}` in a `text` argument is the call's number."""
        with self.process("serve") as child:

            def ask(method: str, params: object) -> Any:
                child.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode())
                child.stdin.write(b"\n")
                child.stdin.flush()
                line = b""
                for line in child.stdout:
                    if re.match(rb'\{.*"(result|error)":', line[:200]):
                        return json.loads(line)
                raise ConnectionError(line)

            ask("initialize", HELLO)
            child.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
            reply: Any = None
            for n in range(times):
                numbered = {"text": str(arguments["text"]).format(n=n)} if times > 1 else {}
                reply = ask("tools/call", {"name": tool, "arguments": arguments | numbered})
            after = ask("tools/call", {"name": "skill_view", "arguments": {"name": "using-skillkeep"}})
            assert not after["result"].get("isError"), after
            return json.dumps(reply, ensure_ascii=False)

    def post(self, size: int) -> str:
        with self.process("serve", "--http", "--port", "0") as child:
            port = next(int(found[1]) for line in child.stdout if (found := re.search(rb":(\d+)/mcp", line)))
            replies: list[str] = []
            for body in (b" " * size, json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})):
                connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
                headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
                with suppress(ConnectionError):
                    connection.request("POST", "/mcp", body, headers)
                response = connection.getresponse()
                replies.append(f"{response.status} {response.read(500).decode()}")
                connection.close()
            assert replies[1].startswith("200"), replies[1]
            return replies[0]


def many_files(trial: Trial, folder: str) -> Trial:
    for number in range(5120):
        trial.put(f"{folder}/references/{number}.md", "x")
    return trial.put(f"{folder}/SKILL.md", skill("big"))


def packed(trial: Trial, files: dict[str, bytes]) -> str:
    with zipfile.ZipFile(trial.folder / "work" / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {"SKILL.md": skill("big").encode(), **files}.items():
            with archive.open(f"big/{name}", "w") as file:
                for _ in range(160 if name == "assets/a" else 1):
                    file.write(data)
    return trial.cli("import", "big.zip")


def cases() -> Iterator[tuple[str, str, Callable[[Trial], str]]]:
    """Each with its title, and a pattern for the limit as the reply must name it."""
    main, deep = "home/skills/big/SKILL.md", "d/" * 160
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 100))
    create = {"action": "create", "name": "big"}
    for title, limit, text in (
        ("SKILL.md of 10 MiB", "1 MiB", lambda: skill("big", body=words(10 * MIB))),
        ("frontmatter of 640 KiB", "64 KiB", lambda: skill("big", "key: value\n" * 60_000)),
        ("alias bomb", "aliases", lambda: skill("big", bomb)),
    ):
        yield f"{title}, on disk", limit, lambda t, text=text: t.put(main, text()).tool("skill_view", name="big")
        yield f"{title}, written", limit, lambda t, text=text: t.tool("skill_manage", **create, content=text())

    def add_file(trial: Trial, path: str, content: str) -> str:
        write = {"action": "write_file", "name": "big", "file_path": path, "file_content": content}
        return trial.tool("skill_manage", operations=[{**create, "content": skill("big")}, write])

    yield "5,120 files, on disk", "512", lambda t: many_files(t, "home/skills/big").cli("doctor")
    yield "5,120 files, imported", "512", lambda t: many_files(t, "work/in/big").cli("import", "in")
    yield "5,120 files, zipped", "512", lambda t: packed(t, {f"assets/{n}": b"x" for n in range(5120)})
    yield "160 MiB, written", "MiB", lambda t: add_file(t, "assets/a", words(160 * MIB))
    yield "160 MiB, zipped", "16 MiB", lambda t: packed(t, {"assets/a": bytes(MIB)})

    def heavy(trial: Trial, folder: str) -> Trial:
        return trial.put(f"{folder}/SKILL.md", skill("big")).put(f"{folder}/assets/a", size=160 * MIB)

    yield "160 MiB, imported", "16 MiB", lambda t: heavy(t, "work/in/big").cli("import", "in")
    viewed = {"name": "big", "file_path": "assets/a"}
    yield "160 MiB, on disk", "16 MiB", lambda t: heavy(t, "home/skills/big").tool("skill_view", **viewed)
    yield "160 folders deep, on disk", "16 deep", lambda t: t.put(f"home/skills/{deep}SKILL.md", "Go.").cli("doctor")
    yield (
        "160 folders deep, a category",
        "16",
        lambda t: t.tool("skill_manage", **create, content=skill("big"), category=deep),
    )
    yield "160 folders deep, a file", "16", lambda t: add_file(t, f"{deep}a", "x")
    yield "a query of 200,000 characters", "20,000", lambda t: t.tool("skill_search", query=words(200_000))
    for tool in ("skill_manage", "memory"):
        yield f"1,000 operations of {tool}", "100", lambda t, tool=tool: t.tool(tool, operations=[create] * 1000)
    for target, size, limit in (("memory", 22_000, "2,200"), ("user", 13_750, "1,375"), ("fact", 10 * MIB, "1 MiB")):
        add = {"action": "add", "target": target}
        file = {"memory": "MEMORY.md", "user": "USER.md", "fact": "facts.jsonl"}[target]
        yield f"{file} × 10, written", limit, lambda t, add=add, size=size: t.tool("memory", **add, content=words(size))

        def grow(trial: Trial, add: dict[str, Any] = add, size: int = size, file: str = file) -> str:
            lines = "".join(f'{{"key": "k{n}", "type": "t", "value": "{"v" * 50}"}}\n' for n in range(size // 90))
            return trial.put(f"home/memories/{file}", lines).tool("memory", **add, content="More.")

        yield f"{file} × 10, on disk", limit, grow
    dream = ("dream", "create", "--source", "a.md")
    yield "a source of 640 MiB", "64 MiB", lambda t: t.put("work/a.md", words(9000), 640 * MIB).cli(*dream)
    markers = "".join(f"DREAM: fact: number {n}\n" for n in range(2000))
    yield "2,000 proposals, as markers", "200", lambda t: t.put("work/a.md", markers).cli(*dream)
    proposals = [{"action": "add", "target": "fact", "content": str(n), "reason": "r"} for n in range(2000)]
    yield "2,000 proposals, given", "200", lambda t: t.tool("dream_stage", proposals=proposals)
    yield (
        "2,000 pending dreams",
        "limit.*200|200.*limit",
        lambda t: t.tool("dream_stage", 2000, text="DREAM: fact: {n}"),
    )
    yield "an HTTP body of 40 MiB", "4 MiB", lambda t: t.post(40 * MIB)
    yield "a form of 80 MiB", "8 MiB", lambda t: t.form(b"text=" + b"x" * 80 * MIB)
    yield "a form of 10,000 fields", "1,000", lambda t: t.form(b"a=b&" * 10_000)
    yield "a hook's input of 160 MiB", "silent", lambda t: t.hook(160 * MIB)
    evals = "home/skills/big/evals/a.json"
    yield "evals of 10 MiB", "1 MiB", lambda t: t.put(main, skill("big")).put(evals, words(10 * MIB)).cli("check")
    for file in ("projects.toml", "cues.txt"):
        yield f"{file} of 10 MiB", "iB", lambda t, file=file: t.put(f"home/{file}", "# a\n" * 2_600_000).cli("doctor")
    line = '{"role": "user", "content": "' + words(9000).replace("\n", " ")
    harvest = ("dream", "harvest", "--source", "a.jsonl")
    yield "a message of 640 MiB", "64 MiB", lambda t: t.put("work/a.jsonl", line, 640 * MIB).cli(*harvest)
    remote = "work/remote/skills/big"
    yield "5,120 files, synced", "512", lambda t: many_files(t, remote).joined()
    yield "160 MiB, synced", "16 MiB", lambda t: heavy(t, remote).joined()
    yield (
        "SKILL.md of 10 MiB, synced",
        "1 MiB",
        lambda t: t.put(f"{remote}/SKILL.md", skill("big", body=words(10 * MIB))).joined(),
    )


def main() -> int:
    failures = 0
    for title, limit, attempt in (case for case in cases() if "".join(sys.argv[1:2]) in case[0]):
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(Path(folder)).put("work/README")
            try:
                said = attempt(trial)
                passed = bool(re.search(limit, said)) and "limit" in said and "Traceback" not in said
            except (AssertionError, OSError, ValueError) as error:
                said, passed = f"the server did not go on: {error!r}", False
        failures += not passed
        print(
            f"{'ok  ' if passed else 'FAIL'} {title:40} {trial.seconds:5.1f} s CPU {trial.megabytes:5} MB", flush=True
        )
        if not passed:
            print(f"     {said[:400]}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
