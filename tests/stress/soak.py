"""Kills a writing server at random moments, and checks after each that no change is lost or half made.

    python tests/stress/soak.py [--kills 200] [--seed 0]

Change number n patches two skills, adds one file and removes another, and creates a skill or archives the last one.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path


class Server:
    def __init__(self, home: Path) -> None:
        argv = [sys.executable, "-m", "skillkeep", "serve", "--home", str(home)]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        client = {"name": "soak", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def call(self, tool: str, **arguments: object) -> str:
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def _ask(self, method: str, params: dict) -> dict:
        self._send({"id": 1, "method": method, "params": params})
        while (line := self.process.stdout.readline()).endswith(b"\n"):
            if "id" in (message := json.loads(line)):
                return message["result"]
        raise BrokenPipeError

    def _send(self, message: dict) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def create(name: str, category: str | None = None) -> dict:
    content = f"---\nname: {name}\ndescription: Counts for {name}.\n---\nCount 0.\n"
    return {"action": "create", "name": name, "category": category, "content": content}


def change(n: int) -> list[dict]:
    return [
        *({"action": "patch", "name": s, "old_string": f"Count {n - 1}.", "new_string": f"Count {n}."} for s in "ab"),
        {"action": "write_file", "name": "a", "file_path": f"references/{n}.md", "file_content": f"{n}\n" * 1000},
        {"action": "remove_file", "name": "a", "file_path": f"references/{n - 1}.md"},
        create(f"s{n}", "made") if n % 2 else {"action": "delete", "name": f"made/s{n - 1}"},
    ]


def check(home: Path, server: Server, acknowledged: int) -> int:
    """The number of the last change, which must be whole."""
    n = int(re.search(r"Count (\d+)", server.call("skill_view", name="a"))[1])
    assert n in (acknowledged, acknowledged + 1), f"change {acknowledged} was acknowledged, and {n} is there"
    expected = {"skills/a/SKILL.md", "skills/b/SKILL.md", f"skills/a/references/{n}.md"}
    expected |= {f"{'skills' if made == n else 'archive'}/made/s{made}/SKILL.md" for made in range(1, n + 1, 2)}
    paths = [path for top in ("skills", "archive") for path in (home / top).rglob("*") if path.is_file()]
    found = {path.relative_to(home).as_posix() for path in paths}
    assert found == expected, f"change {n} is half made: {found ^ expected}"
    assert f"Count {n}." in (home / "skills/b/SKILL.md").read_text(encoding="utf-8")
    assert (home / f"skills/a/references/{n}.md").read_text(encoding="utf-8") == f"{n}\n" * 1000
    return n


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance, n, unacknowledged = random.Random(args.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = os.environ["USERPROFILE"] = scratch
        server = Server(home := Path(scratch, "home"))
        first = {"action": "write_file", "name": "a", "file_path": "references/0.md", "file_content": "0\n" * 1000}
        server.call("skill_manage", operations=[create("a"), create("b"), first])
        for _ in range(args.kills):
            # One change first, so that the kill meets a server that is writing and not one that is importing.
            server.call("skill_manage", operations=change(n := n + 1))
            threading.Timer(chance.uniform(0, 0.15), server.process.kill).start()
            with suppress(BrokenPipeError):
                while True:
                    server.call("skill_manage", operations=change(n + 1))
                    n += 1
            server.process.wait()
            found = check(home, server := Server(home), n)
            unacknowledged, n = unacknowledged + found - n, found
        server.process.stdin.close()
        server.process.wait()
        log = subprocess.check_output([sys.executable, "-m", "skillkeep", "log", "--json", "--home", str(home)])
        assert [entry["author"] for entry in json.loads(log)] == ["soak"] * (n + 1), "history differs from the disk"
    print(f"{args.kills} kills, {n} changes: none lost, none half made.")
    print(f"{unacknowledged} kills fell between a commit and its reply; those changes were found whole.")


if __name__ == "__main__":
    main()
