"""One round on one library: every server in turn, so that a slow minute of the machine slows them all."""

import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

from . import libraries
from .client import Server, ServerError
from .contenders import BARE, OURS, PROJECT, SKILLKEEP, Contender

ROWS = ("first", "start", "calls", "pause", "patch", "idle", "load")
"""The groups of rows that can be run apart."""
JUDGED = 10_000
CALLS, _BATCH = 1_000, 20
PEER_SECONDS = 8
"""A peer gets no more calls once they have taken this long."""
# One start of the same program can take twice as long as the next.
_STARTS, _FIRST_STARTS = 11, 3
_PATCHES, _PAUSES, _PAUSE_SECONDS, _IDLE_SECONDS = 40, 7, 3, 30

Samples = dict[tuple[int, str, str], list[float]]
"""By size, server and measure. Times are seconds."""
Servers = dict[Contender, Server]


class Round:
    def __init__(self, cache: Path, size: int, number: int, cpu: bool) -> None:
        self._cache, self._size, self._cpu = cache, size, cpu
        self._skills = libraries.library(cache, size)
        self._edited = libraries.made(0)
        self._rng = random.Random(number)
        self._scratch = Path()
        self.samples: Samples = defaultdict(list)

    def run(self, contenders: Sequence[Contender], rows: Collection[str]) -> Samples:
        self._tidy()
        with tempfile.TemporaryDirectory(dir=self._cache, prefix="scratch-") as scratch, ExitStack() as stack:
            stack.callback(self._tidy)
            self._scratch = Path(scratch)
            self._first_starts(contenders, _FIRST_STARTS if "first" in rows and self._size == JUDGED else 1)
            if "start" in rows:
                self._starts([contender for contender in contenders if contender in (BARE, *OURS)])
            servers: Servers = {}
            for contender in contenders:
                servers[contender] = stack.enter_context(self._start(contender))
                self._time_start(contender, servers[contender], "start")
                self._settle(servers[contender])
            steps = {"calls": self._calls, "pause": self._pauses, "patch": self._patches, "idle": self._idle}
            for name, step in steps.items():
                if name in rows:
                    step(servers)
        return self.samples

    def _first_starts(self, contenders: Sequence[Contender], times: int) -> None:
        # Whoever comes first must not pay for bringing the files into the system's cache.
        for path in self._skills.glob("*/*/SKILL.md"):
            path.read_bytes()
        for number in range(1, times):
            for contender in (contender for contender in contenders if contender in OURS):
                with self._start(contender, f"-new-{number}") as server:
                    self._time_start(contender, server, "first start")
        for contender in (contender for contender in contenders if contender.search):
            with self._start(contender) as server:
                self._time_start(contender, server, "first start")
                if contender in OURS:
                    # It stores a copy of every file in the background, once. Later starts meet a library seen before.
                    self._settle(server, quiet=3)

    def _starts(self, contenders: Sequence[Contender]) -> None:
        for number in range(_STARTS - 1 if self._size == JUDGED else 2):
            for contender in contenders:
                with self._start(contender) as server:
                    self._time_start(contender, server, "start")
            self._time_hook(libraries.made(number))

    def _time_start(self, contender: Contender, server: Server, measure: str) -> None:
        server.greet()
        self._note(contender, measure, server.now())
        if contender.search:
            found = contender.search(server, self._edited.description)
            self._note(contender, f"{measure} to search", server.now())
            if contender in OURS and self._edited.id not in found:
                raise ServerError(f"The first search did not find {self._edited.id}: {found}")

    def _time_hook(self, skill: libraries.Made) -> None:
        """Runs the hook on a prompt that the skill fits, with settings to read."""
        user = self._scratch / SKILLKEEP.name
        settings = user / ".skillkeep" / "config.toml"
        settings.write_text("[curator]\nstale_after_days = 30\n", encoding="utf-8")
        prompt = f"{skill.name.replace('-', ' ')}: {skill.description}"
        event = json.dumps({"prompt": prompt, "session_id": os.urandom(8).hex(), "cwd": str(user)})
        now = _cpu_of_children if self._cpu else time.perf_counter
        command, environment = [sys.executable, "-m", "skillkeep", "hook", "gemini"], {"HOME": str(user)}
        began = now()
        ran = subprocess.run(command, input=event, capture_output=True, text=True, env=environment, cwd=user)
        self._note(SKILLKEEP, "hook", now() - began)
        settings.unlink()
        if skill.id not in ran.stdout:
            raise ServerError(f"The hook did not suggest {skill.id}: {ran.stdout}{ran.stderr}")

    def _calls(self, servers: Servers) -> None:
        spent = dict.fromkeys(servers, 0.0)
        for _ in range(CALLS // _BATCH // 2):
            skills = [self._pick() for _ in range(_BATCH)]
            tasks = [libraries.task(skill, self._rng) for skill in skills]
            for contender, server in servers.items():
                if contender not in (BARE, *OURS) and spent[contender] > PEER_SECONDS:
                    continue
                began = time.perf_counter()
                for skill in skills * (1 if contender.search else 2):
                    text = self._time(contender, server, "view", contender.view, skill.id)
                    if contender is not BARE and "references/pitfalls.md" not in text:
                        raise ServerError(f"{contender.name} did not give {skill.id}: {text[:200]}")
                for skill, task in zip(skills, tasks, strict=True) if contender.search else ():
                    text = self._time(contender, server, "search", contender.search, task)
                    ids = list(dict.fromkeys(re.findall(r"[a-z]+/[a-z]+-[a-z]+-\d+", text)))
                    self._note(contender, "found", skill.id in ids[:5])
                spent[contender] += time.perf_counter() - began
        for contender, server in servers.items():
            self._note(contender, "memory", server.megabytes())
        for skill in [self._pick() for _ in range(_BATCH)]:
            for contender, server in servers.items():
                if contender.search:
                    self._time(contender, server, "keyword", contender.search, skill.own[0])
        self._suggestions(servers[SKILLKEEP])

    def _suggestions(self, server: Server) -> None:
        """Asks the same texts as searches and as prompts. Half are descriptions, which surely draw a suggestion."""

        def suggest(server: Server, prompt: str) -> str:
            return server.call("skill_search", query=prompt, suggest=True, conversation=os.urandom(8).hex())

        for number in range(10 * _BATCH):
            skill = self._pick()
            text = skill.description if number % 2 else libraries.task(skill, self._rng)
            for measure, call in self._rng.sample([("suggestion", suggest), ("same search", SKILLKEEP.search)], 2):
                self._time(SKILLKEEP, server, measure, call, text)

    def _pauses(self, servers: Servers) -> None:
        searchers = {contender: server for contender, server in servers.items() if contender.search}
        for _ in range(_PAUSES):
            self._search_after_a_pause(searchers, "search after a pause")
        for number in range(_PAUSES):
            added = f"Handwritten{number} addition{number} here{number}"
            with (self._skills / self._edited.id / "SKILL.md").open("a", encoding="utf-8") as file:
                file.write(f"{added}.\n")
            self._search_after_a_pause(searchers, "search after an edit")
            for contender, server in servers.items():
                # The search comes first, since a view would take the edit in by itself.
                is_found = not contender.search or self._edited.id in contender.search(server, added)
                if contender is not BARE:
                    self._note(contender, "fresh", is_found and added in contender.view(server, self._edited.id))

    def _search_after_a_pause(self, servers: Servers, measure: str) -> None:
        task = libraries.task(self._pick(), self._rng)
        time.sleep(_PAUSE_SECONDS)
        for contender, server in self._rng.sample(list(servers.items()), len(servers)):
            self._time(contender, server, measure, contender.search, task)
            # So that each meets a machine at rest.
            time.sleep(self._rng.uniform(0.1, 0.3))

    def _patches(self, servers: Servers) -> None:
        def patch(server: Server, step: int) -> str:
            old, new = f"Step {step} of", f"Step {step + 1} of"
            return server.call("skill_manage", action="patch", name=name, old_string=old, new_string=new)

        model = libraries.made(self._size)
        for contender in (contender for contender in servers if contender in OURS):
            name = f"bench-patched-{contender.name.lower()}"
            text = libraries.skill_text(model).replace(model.name, name).rpartition("See [")[0] + "Step 0 of 1.\n"
            servers[contender].call("skill_manage", action="create", name=name, content=text)
            for server in servers.values():
                self._settle(server)
            for step in range(_PATCHES):
                self._time(contender, servers[contender], "patch", patch, step)
            if f"Step {_PATCHES} of" not in (self._skills / name / "SKILL.md").read_text(encoding="utf-8"):
                raise ServerError("The patches did not reach the disk.")

    def _idle(self, servers: Servers) -> None:
        if self._size < JUDGED:
            return
        self._settle(servers[SKILLKEEP], quiet=6)
        before = {contender: server.cpu_seconds() for contender, server in servers.items()}
        time.sleep(_IDLE_SECONDS)
        for contender, server in servers.items():
            self._note(contender, "idle", (server.cpu_seconds() - before[contender]) / _IDLE_SECONDS)

    def _pick(self) -> libraries.Made:
        return libraries.made(self._rng.randrange(self._size))

    def _start(self, contender: Contender, home: str = "") -> Server:
        return contender.start(self._cache, self._scratch / (contender.name + home), self._skills, self._cpu)

    def _time(self, contender: Contender, server: Server, measure: str, call: Callable, argument: object) -> str:
        began = server.now()
        text = call(server, argument)
        self._note(contender, measure, server.now() - began)
        return text

    def _note(self, contender: Contender, measure: str, value: float) -> None:
        self.samples[self._size, contender.name, measure].append(value)

    def _settle(self, server: Server, quiet: float = 1) -> None:
        """Waits until a server has done next to nothing for `quiet` seconds."""
        for _ in range(self._size // 100 + 10):
            before = server.cpu_seconds()
            time.sleep(quiet)
            if server.cpu_seconds() - before < 0.05 * quiet:
                return

    def _tidy(self) -> None:
        """Leaves the library as it was made."""
        for folder in self._skills.glob("bench-patched*"):
            shutil.rmtree(folder)
        path, text = self._skills / self._edited.id / "SKILL.md", libraries.skill_text(self._edited)
        if path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def writes_a_second(contender: Contender, cache: Path) -> float:
    """Runs `make load` on a version of Skillkeep."""
    command = [sys.executable, PROJECT / "tests/stress/team_load.py", "--python", contender.python(cache)]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=cache)
    if not (found := re.search(r"([\d.]+) a second", ran.stdout)) or (ran.returncode and contender is SKILLKEEP):
        raise ServerError(f"The load on {contender.name} failed:\n{ran.stdout}{ran.stderr}")
    return float(found[1])


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
