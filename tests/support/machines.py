"""Several homes that sync through one bare repository."""

import subprocess

from support.cli import run_cli
from support.git import commit_all, git
from support.skills import make_skill


class Machine:
    def __init__(self, home, clock):
        self.home, self.clock = home, clock
        home.mkdir()

    def __call__(self, *args, **options):
        return run_cli(*args, home=self.home, clock=self.clock, **options)

    def sync(self, *args):
        return self("sync", "--json", *args).json

    def add(self, id, **parts):
        return make_skill(self.home / "skills", id, **parts)

    def read(self, path):
        return (self.home / path).read_text(encoding="utf-8")

    def replace(self, path, old, new):
        assert old in self.read(path)
        (self.home / path).write_bytes(self.read(path).replace(old, new).encode())

    def entries(self, target="memory"):
        return self("memory", "show", "--target", target, "--json").json["entries"]

    def skills(self):
        """What `list` says of each live and archived skill of the home, by id."""
        listed = self("list", "--json").json + self("list", "--state", "archived", "--json").json
        return {skill["id"]: skill for skill in listed if skill["origin"] != "bundled"}

    def files(self, *folders):
        folders = folders or ("skills", "memories", "guidance")
        paths = (path for folder in folders for path in (self.home / folder).rglob("*") if path.is_file())
        return {path.relative_to(self.home).as_posix(): path.read_bytes() for path in paths}

    def conflicts(self):
        return self("sync", "status", "--json").json["dreams"]

    def take(self, dream):
        self("dream", "apply", dream, "--approve", "all", "--yes")


class Remote:
    def __init__(self, folder):
        self.path, self._clone = folder / "remote.git", folder / "clone"
        git(folder, "init", "-q", "--bare", self.path)

    def __str__(self):
        return str(self.path)

    def git(self, *words):
        return git(self.path, *words)

    def paths(self):
        return self.git("ls-tree", "-r", "--name-only", "HEAD").splitlines()

    def commits(self):
        return int(self.git("rev-list", "--count", "HEAD"))

    def clone(self):
        """A person's clone, brought up to date. `push` publishes what they did in it."""
        if self._clone.exists():
            git(self._clone, "pull", "-q")
        else:
            git(self.path.parent, "clone", "-q", self.path, self._clone)
        return self._clone

    def push(self):
        commit_all(self._clone)
        git(self._clone, "push", "-q", "--force")

    def hook(self, script):
        path = self.path / "hooks/pre-receive"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        path.chmod(0o755)
        return path


def all_objects(repository):
    """The content of every object of a repository, whether anything leads to it or not."""
    command = ["git", f"--git-dir={repository}", "cat-file", "--batch", "--batch-all-objects"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def settle(*machines):
    """Syncs each, and then all but the last again."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
