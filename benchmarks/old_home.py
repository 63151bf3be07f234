"""What a server's start, the notice, the status of dreams and staging cost in an old home, against a new one.

Both homes have 20 skills and three waiting dreams. The old one's past is a real change and a real closed dream of
each kind, copied. Times are the server's CPU time. It exits with 1 if one is more than doubled. Linux only.

    python -m benchmarks.old_home [CHANGES] [CLOSED_DREAMS]
"""

import os
import re
import resource
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .speed.client import Server

SKILLS, WAITING, STARTS, CALLS = 20, 3, 3, 30
SKILLKEEP = [sys.executable, "-m", "skillkeep"]
DREAM_TABLES = {"dreams": "id", "proposals": "dream"}
CHANGE_TABLES = {"changes": "id", "edits": "change", "transitions": "change"}


def serve(home: Path) -> Server:
    return Server([*SKILLKEEP, "serve", "--home", str(home)], dict(os.environ), home.parent, cpu=True)


def stage(server: Server) -> str:
    reply = server.call("dream_stage", text=f'DREAM: fact: {{"key": "{os.urandom(6).hex()}"}}')
    return re.search(r"\d{8}T\d{6}Z-\w+", reply)[0]


def make_home(home: Path, changes: int, closed: int) -> None:
    home.mkdir()
    (home / "config.toml").write_text("[curator]\nenabled = false\n", encoding="utf-8")
    with serve(home) as server:
        server.greet()
        for number in range(SKILLS):
            text = f"---\nname: skill-{number}\ndescription: Use for task {number}.\n---\n\nStep {number}.\n"
            server.call("skill_manage", action="create", name=f"skill-{number}", content=text)
        patched = server.call("skill_manage", action="patch", name="skill-0", old_string="Step", new_string="Do")
        if closed:
            discarded, applied, rejected = stage(server), stage(server), stage(server)
            server.call("dream_stage", action="discard", id=discarded)
            server.call("dream_apply", id=applied, approve=["all"])
    if closed:
        run(home, "dream", "reject", rejected, "all")
        copy_past(home, int(re.search(r"change (\d+)", patched)[1]), changes, [discarded, applied, rejected], closed)
    with serve(home) as server:
        server.greet()
        for _ in range(WAITING):
            stage(server)


def copy_past(home: Path, change: int, changes: int, dreams: list[str], closed: int) -> None:
    with closing(sqlite3.connect(home / "skillkeep.db")) as db, db:

        def copy(tables: dict[str, str], old: object, new: object) -> None:
            for table, column in tables.items():
                found = db.execute(f"SELECT * FROM {table} WHERE {column} = ?", (old,))
                names = [name for name, *_ in found.description]
                for row in found.fetchall():
                    own = {column: new, "folder": f"dreams/{new}", "key": str(new)}
                    values = [own.get(name, value) for name, value in zip(names, row, strict=True)]
                    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

        ((last,),) = db.execute("SELECT max(id) FROM changes")
        for id in range(last + 1, changes + 1):
            copy(CHANGE_TABLES, change, id)
        for number in range(closed - len(dreams)):
            old = dreams[number % len(dreams)]
            new = f"{old[:-8]}{number:08x}"
            copy(DREAM_TABLES, old, new)
            if old == dreams[1]:
                db.execute("INSERT INTO tags VALUES (?, ?)", (f"dream:{new}:p1", min(last + 1 + number, changes)))
            (home / "dreams" / new).mkdir()
            for file in (home / "dreams" / old).glob("*.*"):
                (home / "dreams" / new / file.name).write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def run(home: Path, *words: str) -> float:
    """Runs a command, and gives its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*SKILLKEEP, "--home", str(home), *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(home: Path) -> dict[str, float]:
    starts: list[float] = []
    for _ in range(STARTS):
        with serve(home) as server:
            server.greet()
            starts.append(server.now())
    with serve(home) as server:

        def cost(call: Callable[[], object], after: Callable[[object], object] = lambda result: None) -> float:
            times: list[float] = []
            for _ in range(CALLS):
                before, result = server.now(), call()
                times.append(server.now() - before)
                after(result)
            return statistics.median(times)

        server.greet()
        time.sleep(2)
        return {
            "Start-up, to `tools/list`": statistics.median(starts),
            "`skill_view()`, with the notice": cost(lambda: server.call("skill_view")),
            "`dream_stage` status": cost(lambda: server.call("dream_stage", action="status")),
            "Staging": cost(lambda: stage(server), lambda id: server.call("dream_stage", action="discard", id=id)),
            "`skillkeep dream status`": min(run(home, "dream", "status") for _ in range(STARTS)),
        }


def main(changes: int = 20_000, closed: int = 2_000) -> int:
    with tempfile.TemporaryDirectory() as folder:
        make_home(new_home := Path(folder, "new"), 0, 0)
        make_home(old_home := Path(folder, "old"), changes, closed)
        new, old = measure(new_home), measure(old_home)
    print(f"| CPU time | New home | {changes:,} changes, {closed:,} closed dreams | Ratio |\n|---|--:|--:|--:|")
    for name in new:
        print(f"| {name} | {new[name] * 1000:,.1f} ms | {old[name] * 1000:,.1f} ms | {old[name] / new[name]:.2f} |")
    return int(any(old[name] > 2 * new[name] for name in new))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
