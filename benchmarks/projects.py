"""What 200 projects in a home cost an agent in one of them: python -m benchmarks.projects [--cpu]

Both homes hold the same skills. In one they are all global, and the server starts outside any repository. In the other
most belong to projects, each with memory and a fact, and the server starts in a subfolder of one's checkout. The
servers take turns, so that other work on the machine weighs on both alike. It exits 1 if a ratio is over 1.2, or if the
server starts git.
"""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .speed.client import Server
from .speed.libraries import Made, made, skill_text, task

MOST_RATIO = 1.2
WITHOUT, WITH = "no projects", "projects"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def make_homes(scratch: Path, projects: int, each: int, shared: int) -> list[Made]:
    """Writes both homes and the checkout. Returns the skills that the agent sees in both."""
    skills = [made(number) for number in range(shared + projects * each)]
    for number, skill in enumerate(skills):
        folder = f"@p{(number - shared) // each}/" if number >= shared else ""
        write(scratch / WITHOUT / "home/skills" / skill.id / "SKILL.md", skill_text(skill))
        write(scratch / WITH / "home/skills" / folder / skill.id / "SKILL.md", skill_text(skill))
    for side in (WITHOUT, WITH):
        write(scratch / side / "home/memories/MEMORY.md", "Answer in British English.")
        write(scratch / side / "home/config.toml", "[curator]\nenabled = false\n")
        (scratch / side / "work/src/pages").mkdir(parents=True)
    for number in range(projects):
        fact = {"type": "host", "key": "staging", "value": f"p{number}.internal"}
        write(scratch / WITH / f"home/memories/@p{number}/MEMORY.md", f"Deploy by route {number}.")
        write(scratch / WITH / f"home/memories/@p{number}/facts.jsonl", json.dumps(fact) + "\n")
    listed = "".join(f'[p{number}]\nremote = "example.invalid/me/p{number}"\n' for number in range(projects))
    write(scratch / WITH / "home/projects.toml", listed)
    write(scratch / WITH / "work/.git/config", '[remote "origin"]\n\turl = git@example.invalid:me/p0.git\n')
    return skills[: shared + each]


def start(scratch: Path, side: str, cpu: bool) -> Server:
    command = [sys.executable, "-m", "skillkeep", "serve", "--home", str(scratch / side / "home")]
    environment = {"HOME": str(scratch / "user"), "PATH": str(scratch / "bin")}
    return Server(command, environment, scratch / side / "work/src/pages", cpu)


def measure(scratch: Path, skills: list[Made], rounds: int, calls: int, cpu: bool) -> dict[str, dict[str, list[float]]]:
    """The seconds of each kind of step, for each home. A first round builds the databases, and is not counted."""
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    rng = random.Random(0)

    def timed(kind: str, side: str, step: Callable[[], object]) -> None:
        began = servers[side].now()
        step()
        seconds[kind][side].append(servers[side].now() - began)

    for number in range(rounds + 1):
        with ExitStack() as stack:
            servers: dict[str, Server] = {}
            for side in rng.sample((WITHOUT, WITH), 2):
                server = servers[side] = stack.enter_context(start(scratch, side, cpu))
                server.greet()
                seconds["start-up"][side].append(server.now())
                assert ("Deploy by route 0." in server.call("skill_view")) == (side == WITH)
                seconds["start-up and the index"][side].append(server.now())
                server.call("skill_search", query=task(skills[0], rng))
            for skill in rng.choices(skills, k=calls):
                query = task(skill, rng)
                for side, server in rng.sample(list(servers.items()), 2):
                    timed("a view", side, partial(server.call, "skill_view", name=skill.name))
                    timed("a search", side, partial(server.call, "skill_search", query=query))
        if number == 0:
            seconds.clear()
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--each", type=int, default=5, help="skills of each project")
    parser.add_argument("--shared", type=int, default=200, help="global skills")
    parser.add_argument("--rounds", type=int, default=9, help="starts of each server")
    parser.add_argument("--calls", type=int, default=50, help="views and searches in each round")
    parser.add_argument("--cpu", action="store_true", help="take the servers' CPU time, on a busy machine")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write(scratch / "bin/git", f"#!/bin/sh\n: > '{scratch}/git-ran'\n")
        os.chmod(scratch / "bin/git", 0o755)
        skills = make_homes(scratch, options.projects, options.each, options.shared)
        seconds = measure(scratch, skills, options.rounds, options.calls, options.cpu)
        git_ran = (scratch / "git-ran").exists()
    print(f"| Median | No projects | {options.projects} projects | Ratio |\n|---|---|---|---|")
    ratios: list[float] = []
    for kind, taken in seconds.items():
        without, with_projects = (statistics.median(taken[side]) * 1000 for side in (WITHOUT, WITH))
        ratios.append(with_projects / without)
        print(f"| {kind.capitalize()} | {without:.1f} ms | {with_projects:.1f} ms | {ratios[-1]:.2f} |")
    print("The server started git." if git_ran else "No git process was started.")
    return int(git_ran or max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
