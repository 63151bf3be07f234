"""How fast each screen of the page is served, as a multiple of a `skill_view` on the same HTTP server.

Every skill is an agent's, a year of use is recorded, and twenty proposals wait. Sixty changes go through the write
path, and the rest of the history is copies of their rows, spread over the skills and the year. Each request for a
screen follows an agent's `skill_view`, and in the second column an agent's patch.
It exits 1 if a screen is past the bar.

    python -m benchmarks.page [--skills 10000] [--changes 20000] [--rounds 15] [--cpu]
"""

import argparse
import json
import os
import random
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

from .speed import libraries

CACHE = Path(__file__).parent.parent / ".cache" / "bench"
BAR, DAY = 20, 86_400
SKILLKEEP = [sys.executable, "-m", "skillkeep"]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Site:
    """One connection to `serve --http`, as an agent and as a person's browser."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._http = HTTPConnection(parts.netloc, timeout=900)
        self._headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        self.get(f"/?{parts.query}", 303)
        self._post({"id": 0, "method": "initialize", "params": HELLO})
        self._post({"method": "notifications/initialized"})

    def get(self, path: str, status: int = 200) -> str:
        return self._request("GET", path, None, status)

    def call(self, tool: str, **arguments: object) -> str:
        reply = self._post({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
        if '"isError":true' in reply:
            sys.exit(f"{tool} failed: {reply}")
        return reply

    def _post(self, message: dict) -> str:
        return self._request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", **message}), 200 if "id" in message else 202)

    def _request(self, method: str, path: str, body: str | None, status: int) -> str:
        self._http.request(method, path, body, self._headers)
        response = self._http.getresponse()
        text = response.read().decode()
        if response.status != status:
            sys.exit(f"{path} gave {response.status}: {text[-2000:]}")
        for given, kept in (("set-cookie", "Cookie"), ("mcp-session-id", "Mcp-Session-Id")):
            if value := response.getheader(given):
                self._headers[kept] = value.partition(";")[0]
        return text


def patch(skill: libraries.Made) -> dict:
    return {"action": "patch", "name": skill.id, "old_string": "\nSee [usage]", "new_string": "\nMore.\nSee [usage]"}


def live_a_year(site: Site, home: Path, skills: list[libraries.Made], changes: int) -> None:
    for number, skill in enumerate(skills[:60]):
        site.call("skill_manage", **patch(skill))
        site.call("skill_search", query=libraries.task(skill, random.Random(number)))
    for number in range(10):
        site.call("memory", action="add", content=f"Entry {number} of the memory.")
        text = libraries.skill_text(new := libraries.made(10**6 + number))
        create = {"action": "create", "name": new.name, "content": text}
        site.call("dream_stage", proposals=[one | {"reason": "r"} for one in (patch(skills[-1 - number]), create)])
    chance, now = random.Random(0), time.time()
    with closing(sqlite3.connect(home / "skillkeep.db", timeout=60)) as db, db:
        keys = [key for (key,) in db.execute("SELECT key FROM skills WHERE root = 'skills'")]
        real = [id for (id,) in db.execute("SELECT id FROM changes WHERE summary LIKE 'Patched%'")]
        for left in range(changes - db.execute("SELECT count(*) FROM changes").fetchone()[0], 0, -1):
            like, key = chance.choice(real), chance.choice(keys)
            copy = "INSERT INTO changes SELECT NULL, ?, kind, ?, summary, 1, '[]', '{}', '{}' FROM changes WHERE id = ?"
            id = db.execute(copy, (now - left * 365 * DAY / changes, f"agent-{left % 8}", like)).lastrowid
            for table in ("edits", "transitions"):
                for row in db.execute(f"SELECT * FROM {table} WHERE change = ?", (like,)).fetchall():
                    db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", (id, key, *row[2:]))
        for key in chance.choices(keys, k=2 * len(keys)):
            db.execute("REPLACE INTO uses_by_day VALUES (?, ?, 1)", (int(now // DAY) - chance.randrange(365), key))
            db.execute("REPLACE INTO usage VALUES (?, ?, ?)", (key, chance.randint(1, 40), now))
        # The copies are dated in the past, which must not pass for a clock that was set back.
        db.execute("DELETE FROM days_seen")


def screens(skill: libraries.Made, changes: int) -> dict[str, str]:
    task = quote(libraries.task(skill, random.Random(0)))
    return {
        "Overview": "/",
        "Inbox": "/inbox",
        "Skills": "/skills",
        "Skills, by use, page 50": "/skills?order=uses&page=50",
        "Skills, half a word": f"/skills?q={skill.name[:4]}",
        "Skills, a sentence": f"/skills?q={task}&origin=agent",
        "A skill": f"/skills/{skill.id}",
        "Its history": f"/skills/{skill.id}?tab=history",
        "Its use": f"/skills/{skill.id}?tab=use",
        "Editor": f"/edit/{skill.id}",
        "Memory": "/memory",
        "History": "/history",
        "History, one author, page 50": "/history?author=agent-3&page=50",
        "History, the last page": f"/history?page={changes}",
        "A change": f"/history/{changes}",
        "Curator": "/curator",
        "Reports": "/curator/reports",
        "Guidance": "/guidance",
        "Try a prompt": f"/try?prompt={task}",
        "Overlaps, once found": "/curator/overlaps",
    }


def measure(site: Site, skills: list[libraries.Made], options: argparse.Namespace, clock: Callable[[], float]) -> bool:
    def timed(request: Callable[[], object]) -> float:
        started = clock()
        request()
        return 1000 * (clock() - started)

    chance, ratios = random.Random(1), []
    print("| Screen | After a use, ms | After a write, ms | `skill_view`, ms | Ratios |\n|---|--:|--:|--:|--:|")
    for title, path in screens(skills[0], options.changes).items():
        if options.only and title not in options.only:
            continue
        while "data-unfinished" in site.get(path):
            time.sleep(2)
        views, after_use, after_write = [], [], []
        for _ in range(options.rounds):
            views.append(timed(partial(site.call, "skill_view", name=chance.choice(skills).id)))
            after_use.append(timed(partial(site.get, path)))
        for _ in range(options.rounds):
            site.call("skill_manage", **patch(chance.choice(skills[:-10])))
            after_write.append(timed(partial(site.get, path)))
        view, *times = map(statistics.median, (views, after_use, after_write))
        ratios += [one / view for one in times]
        print(
            f"| {title} | {times[0]:.1f} | {times[1]:.1f} | {view:.1f} | {ratios[-2]:.1f}, {ratios[-1]:.1f} |",
            flush=True,
        )
    print(f"\nThe slowest is {max(ratios):.1f} times a skill_view. The bar is {BAR}.")
    return max(ratios) <= BAR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("--skills", 10_000), ("--changes", 20_000), ("--rounds", 15)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--cpu", action="store_true", help="time the server's CPU, for a busy machine (Linux)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the home here, or use the one that is")
    parser.add_argument("--only", nargs="+", metavar="SCREEN", help="measure these alone, such as Overview")
    options = parser.parse_args()
    skills = [libraries.made(number) for number in range(options.skills)]
    with tempfile.TemporaryDirectory() as scratch:
        home = options.keep or Path(scratch, "home")
        run = {"env": os.environ | {"HOME": scratch, "SKILLKEEP_HOME": str(home)}, "cwd": scratch}
        if is_new := not home.exists():
            shutil.copytree(libraries.library(CACHE, options.skills), home / "skills")
            for command in (["adopt", "--all"], ["curate", "pause"], ["search", "everything"]):
                subprocess.run([*SKILLKEEP, *command], check=True, stdout=subprocess.DEVNULL, **run)
        serve = [*SKILLKEEP, "serve", "--http", "--port", "0"]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, **run) as server:
            try:
                site = Site(next(found[0] for line in server.stdout if (found := re.search(r"http\S+key=\S+", line))))
                if is_new:
                    live_a_year(site, home, skills, options.changes)
                # The clock is the one that clock_getcpuclockid(3) gives.
                clock = partial(time.clock_gettime, ~server.pid << 3 | 2) if options.cpu else time.perf_counter
                return 0 if measure(site, skills, options, clock) else 1
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
