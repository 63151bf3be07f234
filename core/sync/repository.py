"""Our own bare repository in the home. It is only a cache of the remote, and can be thrown away at any time."""

import hashlib
import re
import shutil
import socket
import stat
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import Action, StorageError
from ..exchange.git.runner import Git, GitError, TreeEntry, without_login
from ..store.layout import SYNC

_HEAD, _OUTGOING = "refs/heads/remote", "refs/heads/outgoing"
_OFFLINE = re.compile(
    "could not resolve|connection (refused|reset|closed)|timed out|unreachable|(failed to|couldn't) connect|no route"
    "|too slow|does not appear to be a git repository|returned error: 50[234]",
    re.IGNORECASE,
)
_UNFIT = {
    "checked out branch": ("it has a work tree on that branch", "Use a bare repository: `git init --bare` makes one."),
    "hash algorithm|mismatched algorithms": ("it hashes with SHA-256", "Use a repository with git's default, SHA-1."),
}


class Blob(NamedTuple):
    hash: str
    executable: bool = False

    @classmethod
    def of(cls, entry: TreeEntry) -> "Blob":
        return cls(entry.hash, bool(entry.mode & stat.S_IXUSR))


class OfflineError(StorageError):
    """The remote cannot be reached at present."""


class SyncRepository:
    """Only `default_branch`, `fetch` and `push` use the network. All of its methods block."""

    def __init__(self, home: Path, url: str, unattended: bool = False) -> None:
        self.shown, self._url, self._folder = without_login(url), url, home / SYNC / "git"
        self._git = Git(self._folder, self.shown, unattended)
        self._git.environment |= {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
        self._ours: dict[str, bytes] = {}
        self._open = ExitStack()
        self._reader: Callable[[str], bytes] | None = None
        # The commits of one sync share nearly all their rows.
        self._parse = cache(TreeEntry.parse)

    def close(self) -> None:
        self._reader = None
        self._open.close()

    def wipe(self) -> None:
        self.close()
        # HEAD first: without it, whatever a kill leaves is no repository, and is made anew.
        with suppress(OSError):
            (self._folder / "HEAD").unlink()
        shutil.rmtree(self._folder, ignore_errors=True)

    def default_branch(self) -> str:
        """The branch that a clone of the remote gets, or would get once it exists."""
        with self._reaching("read"):
            listing = self._git.run("ls-remote", "--symref", "--", self._url).decode(errors="replace")
            if found := re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.MULTILINE):
                return found[1]
            if branches := re.findall(r"\trefs/heads/(\S+)", listing):
                return next((name for name in ("main", "master") if name in branches), branches[0])
            # Only a clone learns what an empty remote calls its first branch.
            self.wipe()
            self._git.run("clone", "--quiet", "--bare", "--no-local", "--template=", "--", self._url, str(self._folder))
            branch = self._git.run("symbolic-ref", "--short", "HEAD").decode(errors="replace").strip()
        self.wipe()
        return branch

    def fetch(self, branch: str) -> str:
        """Gives the branch's last commit, or nothing when the remote has no such branch."""
        self._prepare()
        with self._reaching("read"):
            try:
                self._fetch(branch)
            except GitError as error:
                if "find remote ref" in error.output:
                    return ""
                if not re.search("corrupt|bad object|is empty|not a git repository|necessary objects", error.output):
                    raise
                self.wipe()
                self._prepare()
                self._fetch(branch)
        return self._git.run("rev-parse", "--verify", _HEAD).decode().strip()

    def push(self, commit: str, branch: str) -> None:
        with self._reaching("publish to"):
            self._git.run("push", "--quiet", "--no-signed", "--", self._url, f"{commit}:refs/heads/{branch}")
        self._git.run("update-ref", _HEAD, commit)

    @property
    def is_shallow(self) -> bool:
        return (self._folder / "shallow").exists()

    def last_shared(self, one: str, other: str) -> str:
        """The last commit in the history of both, if there is any."""
        with suppress(GitError):
            return one if one == other else self._git.run("merge-base", "--", one, other).decode().strip()
        return ""

    def listing(self, commit: str) -> dict[str, TreeEntry]:
        """Every path of a commit. It raises `GitError` for one that we do not have."""
        return {entry.path: entry for entry in map(self._parse, self._git.listing(commit))}

    def ever_held(self, commit: str) -> set[str]:
        """The hashes of all that a commit and its history hold."""
        return {
            line[:40].decode(errors="replace") for line in self._git.run("rev-list", "--objects", commit).split(b"\n")
        }

    def add(self, data: bytes, executable: bool = False) -> Blob:
        """Keeps a file's content in memory, under the hash that git would give it."""
        hash = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
        self._ours[hash] = data
        return Blob(hash, executable)

    def read(self, blob: Blob) -> bytes:
        if blob.hash in self._ours:
            return self._ours[blob.hash]
        self._reader = self._reader or self._open.enter_context(self._git.blobs())
        return self._reader(blob.hash)

    def commit(self, parent: str, files: Mapping[str, Blob | None], message: str, now: float) -> str:
        """Makes a commit in which these paths are written or, for None, removed."""
        author = f"Skillkeep <skillkeep@{re.sub(r'[^a-zA-Z0-9.-]', '', socket.gethostname()) or 'localhost'}>"
        stream = [f"commit {_OUTGOING}\ncommitter {author} {int(now)} +0000\n".encode(), _data(message.encode())]
        stream += [f"from {parent}\n".encode()] if parent else []
        stream += [b"D %b\n" % _quoted(path) for path, blob in files.items() if blob is None]
        for path, blob in files.items():
            if blob is None:
                continue
            mode = b"100755" if blob.executable else b"100644"
            if blob.hash in self._ours:
                stream += [b"M %b inline %b\n" % (mode, _quoted(path)), _data(self._ours[blob.hash])]
            else:
                stream.append(b"M %b %b %b\n" % (mode, blob.hash.encode(), _quoted(path)))
        self._git.run("fast-import", "--quiet", "--force", "--done", input=b"".join([*stream, b"done\n"]))
        return self._git.run("rev-parse", "--verify", _OUTGOING).decode().strip()

    def keep_only(self, commit: str) -> None:
        """Drops all history before a commit. Later fetches do not bring it back."""
        self.close()
        self._git.run("update-ref", "-d", _OUTGOING)
        (self._folder / "shallow").write_bytes(f"{commit}\n".encode())
        self._git.run("gc", "--quiet", "--prune=now")

    def tidy(self) -> None:
        self.close()
        with suppress(GitError):
            self._git.run("-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")

    def _fetch(self, branch: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules")
        self._git.run("fetch", *options, "--", self._url, f"+refs/heads/{branch}:{_HEAD}")

    def _prepare(self) -> None:
        if not all((self._folder / part).exists() for part in ("HEAD", "objects", "refs")):
            self._git.create()
        # One sync runs at a time, so these were left by a git that was killed.
        for lock in [*self._folder.glob("*.lock"), *self._folder.glob("refs/heads/*.lock")]:
            lock.unlink(missing_ok=True)

    @contextmanager
    def _reaching(self, verb: str) -> Generator[None]:
        """Turns git's failure into an error that tells an unfit remote, an unreachable one and a refusal apart."""
        try:
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            yield
        except GitError as error:
            lines = [" ".join(line.split()) for line in error.lines if not line.startswith(("To ", "hint"))]
            said = ". ".join(line.rstrip(".:") for line in lines[:2]).replace("fatal: ", "")[:300].rstrip(". ")
            for sign, (cause, step) in _UNFIT.items():
                if re.search(sign, error.output):
                    raise StorageError(f"Cannot {verb} {self.shown}: {cause}.", step) from error
            if _OFFLINE.search(error.output):
                raise OfflineError(
                    f"Cannot reach {self.shown}: {said}.",
                    "Nothing is lost: {} goes on once it is back.",
                    Action("sync"),
                ) from error
            raise StorageError(
                f"Cannot {verb} {self.shown}: {said}.",
                "Check that git may pull from it and push to it, with a credential helper or an SSH key.",
            ) from error


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    escaped = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], path.encode(errors="surrogateescape"))
    return b'"%b"' % escaped
