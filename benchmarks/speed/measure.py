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
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from . import libraries
from .client import Server, ServerError
from .contenders import BARE, SKILLKEEP, Contender

CALLS, _BATCH = 1_000, 20
PEER_SECONDS = 8
"""A peer gets no more calls once they have taken this long."""
# One start of the same program can take twice as long as the next.
_STARTS, _PATCHES = 15, 40
_PATCHED = "bench-patched"

Samples = dict[tuple[int, str, str], list[float]]
"""By size, server and measure. Times are seconds."""


def time_hook(user: Path, skill: libraries.Made, cpu: bool) -> float:
    """Runs the hook on a prompt that the skill fits, with settings to read, and returns its seconds."""
    settings = user / ".skillkeep" / "config.toml"
    settings.write_text("[curator]\nstale_after_days = 30\n", encoding="utf-8")
    prompt = f"{skill.name.replace('-', ' ')}: {skill.description}"
    event = json.dumps({"prompt": prompt, "session_id": os.urandom(8).hex(), "cwd": str(user)})
    now = _cpu_of_children if cpu else time.perf_counter
    command, environment = [sys.executable, "-m", "skillkeep", "hook", "gemini"], {"HOME": str(user)}
    began = now()
    ran = subprocess.run(command, input=event, capture_output=True, text=True, env=environment, cwd=user)
    seconds = now() - began
    settings.unlink()
    if skill.id not in ran.stdout:
        raise ServerError(f"The hook did not suggest {skill.id}: {ran.stdout}{ran.stderr}")
    return seconds


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Round:
    def __init__(self, cache: Path, size: int, number: int, cpu: bool) -> None:
        self._cache, self._size, self._number, self._cpu = cache, size, number, cpu
        self._skills = libraries.library(cache, size)
        self._rng = random.Random(number)
        self._scratch = Path()
        self.samples: Samples = defaultdict(list)

    def run(self, contenders: Sequence[Contender]) -> Samples:
        self._tidy()
        with tempfile.TemporaryDirectory(dir=self._cache, prefix="scratch-") as scratch, ExitStack() as stack:
            stack.callback(self._tidy)
            self._scratch = Path(scratch)
            for contender in contenders:
                if contender.search:
                    self._first_start(contender)
            for number in range(_STARTS - 1):
                with self._start(SKILLKEEP, f"-new-{number}") as server:
                    server.greet()
                    self._note(SKILLKEEP, "first start", server.now())
                for contender in (BARE, SKILLKEEP):
                    with self._start(contender) as server:
                        self._time_start(contender, server, "start")
                user = self._scratch / SKILLKEEP.name
                self._note(SKILLKEEP, "hook", time_hook(user, libraries.made(number), self._cpu))
            servers: dict[Contender, Server] = {}
            for contender in contenders:
                servers[contender] = stack.enter_context(self._start(contender))
                self._time_start(contender, servers[contender], "start")
                self._settle(servers[contender])
            self._calls(servers)
            for contender, server in servers.items():
                self._note(contender, "memory", server.megabytes())
            self._patch(servers[SKILLKEEP])
            if self._number == 0:
                self._idle(servers)
            self._edit_by_hand(servers)
        return self.samples

    def _first_start(self, contender: Contender) -> None:
        # Whoever comes first must not pay for bringing the files into the system's cache.
        for path in self._skills.glob("*/*/SKILL.md"):
            path.read_bytes()
        with self._start(contender) as server:
            self._time_start(contender, server, "first start")
            if contender is SKILLKEEP:
                for _ in range(CALLS // 2):
                    skill = self._pick()
                    contender.view(server, skill.id)
                    contender.search(server, libraries.task(skill, self._rng))
                # It stores a copy of every file in the background, once. Later starts meet a library seen before.
                self._settle(server, quiet=6)
                self._note(contender, "memory, first start", server.megabytes())
                index = server.request("resources/read", {"uri": "skillkeep://index"})["contents"][0]["text"]
                self._note(contender, "index", len(index))

    def _time_start(self, contender: Contender, server: Server, measure: str) -> None:
        server.greet()
        self._note(contender, measure, server.now())
        if contender.search:
            skill = self._first
            found = contender.search(server, skill.description)
            self._note(contender, f"{measure} to search", server.now())
            if contender is SKILLKEEP and skill.id not in found:
                raise ServerError(f"The first search did not find {skill.id}: {found}")

    def _calls(self, servers: dict[Contender, Server]) -> None:
        spent = dict.fromkeys(servers, 0.0)
        for _ in range(CALLS // _BATCH // 2):
            skills = [self._pick() for _ in range(_BATCH)]
            tasks = [libraries.task(skill, self._rng) for skill in skills]
            for contender, server in servers.items():
                if contender.requirements and spent[contender] > PEER_SECONDS:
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
        for skill in [self._pick() for _ in range(_BATCH)]:
            for contender, server in servers.items():
                if contender.search:
                    self._time(contender, server, "keyword", contender.search, skill.own[0])

    def _patch(self, server: Server) -> None:
        model = libraries.made(self._size)
        text = libraries.skill_text(model).replace(model.name, _PATCHED).rpartition("See [")[0] + "Step 0 of 1.\n"
        server.call("skill_manage", action="create", name=_PATCHED, content=text)

        def patch(server: Server, step: int) -> str:
            old, new = f"Step {step} of", f"Step {step + 1} of"
            return server.call("skill_manage", action="patch", name=_PATCHED, old_string=old, new_string=new)

        for step in range(_PATCHES):
            self._time(SKILLKEEP, server, "patch", patch, step)
        if f"Step {_PATCHES} of" not in (self._skills / _PATCHED / "SKILL.md").read_text(encoding="utf-8"):
            raise ServerError("The patches did not reach the disk.")

    def _idle(self, servers: dict[Contender, Server]) -> None:
        self._settle(servers[SKILLKEEP], quiet=6)
        # Up to 10,000 skills, long enough to hold one of an idle Skillkeep's looks at the disk.
        seconds = 125 if 1_000 < self._size <= 10_000 else 15
        before = {contender: server.cpu_seconds() for contender, server in servers.items()}
        time.sleep(seconds)
        for contender, server in servers.items():
            self._note(contender, "idle", (server.cpu_seconds() - before[contender]) / seconds)

    def _edit_by_hand(self, servers: dict[Contender, Server]) -> None:
        skill = self._first
        with (self._skills / skill.id / "SKILL.md").open("a", encoding="utf-8") as file:
            file.write("Handwritten addition.\n")
        time.sleep(3)
        for contender, server in servers.items():
            if contender.search:
                self._time(contender, server, "search after a pause", contender.search, skill.description)
                self._note(contender, "edit in search", skill.id in contender.search(server, "handwritten addition"))
            if contender is not BARE:
                self._note(contender, "edit in view", "Handwritten" in contender.view(server, skill.id))

    @property
    def _first(self) -> libraries.Made:
        return libraries.made(0)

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
        shutil.rmtree(self._skills / _PATCHED, ignore_errors=True)
        path, text = self._skills / self._first.id / "SKILL.md", libraries.skill_text(self._first)
        if path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
