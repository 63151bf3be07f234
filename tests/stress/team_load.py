"""Many HTTP clients read and write at once, while a backup is taken and restored.

    python tests/stress/team_load.py [--clients 50] [--seconds 60] [--python PATH]

Every client has its own token, and every other one speaks the older protocol era. All of them add lines to one shared
skill, so a lost update shows as a missing line. Exit 1 on any error, lost write or difference in the restored home.
`make bench` runs it on the last release too, and compares the writes a second.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import anyio

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.agent import http_server, over_http
from support.cli import SKILLKEEP, run_cli, run_process
from support.skills import make_skill, skill_text

END = "END OF LOG"


class Load:
    def __init__(self):
        self.seconds = defaultdict(list)
        self.errors = []
        self.written = []
        """Each write that the server acknowledged, in order: (file in the home, text that it added)."""
        self.writes_a_second = 0.0
        self.stop = False

    async def call(self, agent, kind, tool, adds=None, /, **arguments):
        started = time.perf_counter()
        result = await agent.call(tool, **arguments)
        self.seconds[kind].append(time.perf_counter() - started)
        if result.is_error:
            self.errors.append(f"{tool}: {result.content[0].text}")
        elif adds:
            self.written.append(adds)

    async def client(self, url, token, number):
        own = f"own-{number}"
        async with over_http(url, token, era=("legacy", "modern")[number % 2]) as agent:
            text = skill_text(own, body=END)
            made = (f"skills/{own}/SKILL.md", END)
            await self.call(agent, "write", "skill_manage", made, action="create", name=own, content=text)
            for turn in count():
                mark = f"mark-{number}-{turn}."
                await self.call(agent, "search", "skill_search", query=f"How do I work on topic {turn}?")
                for name in ("shared", own):
                    await self.call(agent, "view", "skill_view", name=name)
                    patch = {"action": "patch", "name": name, "old_string": END, "new_string": f"{mark}\n{END}"}
                    await self.call(agent, "write", "skill_manage", (f"skills/{name}/SKILL.md", mark), **patch)
                fact = {"action": "add", "target": "fact", "content": json.dumps({"mark": mark})}
                await self.call(agent, "write", "memory", ("memories/facts.jsonl", mark), **fact)
                if self.stop:
                    return


def cli(*args, **options):
    """Runs a command of the Skillkeep that is under load. This checkout's needs no new process."""
    return (run_cli if SKILLKEEP[0] == sys.executable else run_process)(*args, **options)


def missing(home, writes):
    texts = {file: (home / file).read_text(encoding="utf-8") for file, _ in set(writes) if (home / file).exists()}
    return [
        f"{home.name}/{file} holds {text} {n} times"
        for file, text in writes
        if (n := texts.get(file, "").count(text)) != 1
    ]


def differences(home, restored, before_backup):
    """The restored home must be the live one as it was at one moment: no later, no earlier, and no mixture."""
    found = missing(restored, before_backup)
    log, live_log = (cli("log", "--json", home=place).json for place in (restored, home))
    if log != live_log[-len(log) :]:
        found.append("the restored history is not the start of the live one")
    paths = [path for change in log for path in change["paths"]]
    for file in {file for file, _ in before_backup}:
        marks = len(re.findall(r"mark-\d+-\d+\.", (restored / file).read_text(encoding="utf-8")))
        if marks != paths.count(file) - file.endswith("SKILL.md"):
            found.append(f"the restored {file} has {marks} marks for {paths.count(file)} changes")
    skills, live = (
        {skill["id"]: (skill["origin"], skill["pinned"]) for skill in cli("list", "--json", home=place).json}
        for place in (restored, home)
    )
    if not skills.items() <= live.items() or any(not id.startswith("own-") for id in live.keys() - skills.keys()):
        found.append("the restored skills, origins or pins differ")
    return found


async def run(folder, clients, seconds, skills=200):
    """Gives the load's record, and all that went wrong."""
    home, restored, backup = folder / "home", folder / "restored", folder / "backup.tar.gz"
    for number in range(skills):
        make_skill(home / "skills", f"topics/topic-{number}")
    cli("pin", "topic-0", home=home)
    tokens = [cli("token", "create", f"c{n}", "--scope", "write", "--json", home=home).json for n in range(clients)]
    load = Load()
    with http_server(home) as server:
        async with over_http(server.url, tokens[0]["token"]) as agent:
            await agent.ok("skill_manage", action="create", name="shared", content=skill_text("shared", body=END))
        async with anyio.create_task_group() as tasks:
            for number, token in enumerate(tokens):
                tasks.start_soon(load.client, server.url, token["token"], number)
            started = time.monotonic()
            while time.monotonic() < started + seconds / 2 or len(load.written) + len(load.errors) < 4 * clients:
                await anyio.sleep(0.1)
            before_backup = list(load.written)
            await anyio.run_process([*SKILLKEEP, "backup", backup, "--home", home], stderr=subprocess.STDOUT)
            await anyio.sleep(max(0, started + seconds - time.monotonic()))
            load.stop, load.writes_a_second = True, len(load.written) / (time.monotonic() - started)
    cli("backup", "--restore", backup, home=restored)
    complaints = [line for line in server.output.splitlines() if line.startswith(("skillkeep: ", "Traceback"))]
    return load, load.errors + complaints + missing(home, load.written) + differences(home, restored, before_backup)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--python", default=sys.executable, help="one that has another Skillkeep installed")
    args = parser.parse_args()
    SKILLKEEP[0] = args.python
    os.environ.pop("SKILLKEEP_SKILLS", None)
    with tempfile.TemporaryDirectory() as folder:
        load, faults = anyio.run(run, Path(folder), args.clients, args.seconds)
    for kind, seconds in load.seconds.items():
        slow = statistics.quantiles(seconds, n=20)[-1]
        print(
            f"{kind}: {len(seconds):,} calls, p50 {statistics.median(seconds) * 1000:.0f} ms, p95 {slow * 1000:.0f} ms"
        )
    writes = f"{len(load.written):,} writes, {load.writes_a_second:.1f} a second"
    print(*faults[:20], f"{args.clients} clients, {writes}, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
