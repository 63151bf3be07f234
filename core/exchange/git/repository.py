"""Reading one commit of a git repository. Nothing is checked out, so no hook, filter or submodule ever runs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from ...errors import InvalidError, NotFoundError, StorageError
from ...text.credentials import mask
from ...text.phrases import some
from ..output import scratch_in
from ..packages import Incoming, Package
from ..unpack import Member, is_safe, read_tree, unpack

PATIENCE_SECONDS = 600

_REF = re.compile(r"(?!-)[^\x00-\x20~^:?*\[\\+][^\x00-\x20~^:?*\[\\]*")
_COMMIT = re.compile(r"[0-9a-fA-F]{4,64}")
_LOGIN = re.compile(r"(?<=://)[^/@]*@")
_REMOTE = re.compile(r"(https?|ssh|git|file)://.|[\w.@-]{2,}:[^:]")
# A git hook that runs Skillkeep passes these on, and they would point git at that hook's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")


@dataclass(frozen=True, slots=True)
class Fetched:
    commit: str
    folder: Path
    """Where its skills were unpacked."""
    incoming: Incoming

    def path_of(self, package: Package) -> str:
        """A skill's folder in the repository."""
        return package.place.relative_to(self.folder).as_posix()


def locate(given: str) -> str:
    """A URL as it is, or a local repository's absolute path."""
    if os.path.exists(local := os.path.expanduser(given)):
        return os.path.abspath(local)
    if not _REMOTE.match(given) or given.startswith("-") or not given.isprintable():
        raise InvalidError(
            f"{without_login(given)[:200]!r} is neither a git URL nor a folder.",
            "Give one like https://host/team/skills.git or git@host:team/skills.git.",
        )
    return given


def without_login(url: str) -> str:
    """The URL as it may be stored and shown. Over SSH the user's name is part of the address, and no secret."""
    return _LOGIN.sub("", url) if url.startswith("http") else url


async def fetch_skills(url: str, ref: str | None) -> Fetched:
    """The skills at a branch, tag or commit. With no ref, at the default branch."""
    with scratch_in(Path(tempfile.gettempdir()), f"fetch {without_login(url)}") as scratch:
        return await run_sync(_fetch, url, ref, scratch)


def _fetch(url: str, ref: str | None, scratch: Path) -> Fetched:
    if ref is not None and not _REF.fullmatch(ref):
        raise InvalidError(f"{ref[:100]!r} cannot be a branch, a tag or a commit.", "Check --ref.")
    git = _Git(scratch / "git", without_login(url))
    git.run("init", "--quiet", "--bare", "--template=")
    commit = _fetch_commit(git, url, ref)
    listing = git.run("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
    pipe = subprocess.PIPE
    with subprocess.Popen(git.command("cat-file", "--batch"), stdin=pipe, stdout=pipe, env=git.environment) as reader:
        members: list[Member] = []
        odd: list[str] = []
        for row in listing:
            about, _, path = row.partition(b"\t")
            mode, kind, name, size = about.split()
            if kind == b"blob" and is_safe(text := path.decode("utf-8", "surrogateescape")):
                members.append(Member(text, int(size), int(mode, 8), partial(_read_blob, reader, name)))
            elif kind == b"blob":
                odd.append(ascii(path.decode("utf-8", "replace")[:200]))
        incoming = unpack(members, scratch / "tree", git.shown, strict=False)
    if odd:
        incoming.warnings.append(f"Left out, because not every system could hold their names: {some(odd, 5)}.")
    if any(member.path == ".gitmodules" for member in members):
        incoming.warnings.append("Submodules are not fetched. Install from their own URLs if they hold skills.")
    incoming.add(read_tree(scratch / "tree", re.split(r"[/\\:]", url.rstrip("/"))[-1].removesuffix(".git") or "skill"))
    return Fetched(commit, scratch / "tree", incoming)


class _FailedError(StorageError):
    """git ran, and failed. `said` is its own message."""

    def __init__(self, shown: str, said: str) -> None:
        cause = f"Cannot fetch {shown}: {mask(_LOGIN.sub('', said))[:300].rstrip('.')}."
        super().__init__(cause, "Check the URL, and that `git clone` works with it.")
        self.said = said


class _Git:
    def __init__(self, folder: Path, shown: str) -> None:
        program = shutil.which("git")
        if program is None:
            raise StorageError(
                "git is not installed, or not on PATH.", "Install it, or download the skills and import them."
            )
        self.shown, self._program, self._folder = shown, program, folder
        self.environment = {key: value for key, value in os.environ.items() if key not in _INHERITED}
        self.environment |= {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "LC_ALL": "C"}
        if not (sys.stdin and sys.stdin.isatty()):
            self.environment["GIT_TERMINAL_PROMPT"] = "0"

    def command(self, *words: str) -> list[str]:
        settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]
        return [self._program, f"--git-dir={self._folder}", *settings, *words]

    def run(self, *words: str) -> bytes:
        try:
            done = subprocess.run(
                self.command(*words),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=self.environment,
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise StorageError(
                f"git did not finish with {self.shown} in {PATIENCE_SECONDS} seconds.",
                "Check the network, and try again.",
            ) from error
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or ["git failed"]
            said = next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")
            raise _FailedError(self.shown, said)
        return done.stdout


def _fetch_commit(git: _Git, url: str, ref: str | None) -> str:
    fetch = ("fetch", "--quiet", "--no-recurse-submodules", "--no-tags")
    try:
        git.run(*fetch, "--depth=1", "--", url, ref or "HEAD")
        return _commit_of(git, "FETCH_HEAD")
    except _FailedError as error:
        failure = error
    if "shallow" in failure.said:
        git.run(*fetch, "--", url, ref or "HEAD")
        return _commit_of(git, "FETCH_HEAD")
    if ref and _COMMIT.fullmatch(ref):
        # A short hash means nothing to a server, and some refuse a full one too.
        git.run(*fetch, "--", url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        with suppress(_FailedError):
            return _commit_of(git, ref)
    elif "find remote ref" not in failure.said:
        raise failure
    missing = f"branch, tag or commit {ref}" if ref else "default branch, or is empty"
    raise NotFoundError(f"{git.shown} has no {missing}.", "Name one that it has with --ref.")


def _commit_of(git: _Git, name: str) -> str:
    return git.run("rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()


def _read_blob(reader: "subprocess.Popen[bytes]", name: bytes) -> bytes:
    assert reader.stdin and reader.stdout
    reader.stdin.write(name + b"\n")
    reader.stdin.flush()
    header = reader.stdout.readline().split()
    if len(header) != 3:
        raise StorageError("git could not read a file that it had just fetched.", "Try again.")
    return reader.stdout.read(int(header[2]) + 1)[:-1]
