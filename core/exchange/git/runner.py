"""Running git on a bare repository of ours, so that no hook, filter or submodule ever runs."""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ... import limits
from ...errors import InvalidError, StorageError
from ...text.credentials import mask

PATIENCE_SECONDS = 600

_LOGIN = re.compile(r"(?<=://)[^/@]*@")
_HUNG_UP = "fatal: Could not read from remote repository."
# A git hook that runs Skillkeep passes these on, and they would point git at that hook's repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "0"}


def without_login(url: str) -> str:
    """The URL as it may be stored and shown. Over SSH the user's name is part of the address, and no secret."""
    return _LOGIN.sub("", url) if url.startswith("http") else url


class TreeEntry(NamedTuple):
    """One file, link or submodule of a commit."""

    path: str
    hash: str
    mode: int
    size: int

    @classmethod
    def parse(cls, row: bytes) -> "TreeEntry":
        """Reads a row of `Git.listing`."""
        about, _, path = row.decode(errors="surrogateescape").partition("\t")
        mode, _, hash, size = about.split()
        return cls(path, hash, int(mode, 8), int(size) if size.isdigit() else 0)


class GitError(StorageError):
    """git ran, and failed. `output` is all that it printed, `lines` those that say why, and `said` the chief one."""

    def __init__(self, shown: str, output: str) -> None:
        self.output = mask(_LOGIN.sub("", output))
        lines = [line for line in self.output.splitlines() if re.search(r"\w", line.removeprefix("remote:"))]
        if _HUNG_UP in lines[1:]:
            # Over SSH the cause is the line before, and what comes earlier may be the server's banner.
            lines = [lines[lines.index(_HUNG_UP, 1) - 1]]
        self.lines = lines = lines or ["git failed"]
        self.said = next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")
        cause = f"Cannot fetch {shown}: {self.said[:300].rstrip('.')}."
        super().__init__(cause, "Check the URL, and that `git clone` works with it.")


class Git:
    """The repository in `folder`. `shown` names its remote in errors. If `unattended`, git never prompts."""

    def __init__(self, folder: Path, shown: str, unattended: bool = False) -> None:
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
        if unattended:
            self.environment |= _NO_QUESTIONS
        self._unattended = unattended

    def create(self, hashed_with: str = "sha1") -> None:
        """Makes the repository, in place of any that is there. It must hash as its remote does: sha1 or sha256."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self.environment["GIT_DEFAULT_HASH"] = hashed_with
        self.run("init", "--quiet", "--bare", "--template=")

    def _command(self, *words: str) -> list[str]:
        settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]
        return [self._program, f"--git-dir={self._folder}", *settings, *words]

    def run(self, *words: str, input: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                self._command(*words),
                input=input,
                capture_output=True,
                env=self.environment,
                timeout=PATIENCE_SECONDS,
                # In a session of its own, ssh has no terminal to ask on.
                start_new_session=self._unattended,
            )
        except subprocess.TimeoutExpired as error:
            raise StorageError(
                f"git did not finish with {self.shown} in {PATIENCE_SECONDS} seconds.",
                "Check the network, and try again.",
            ) from error
        if done.returncode:
            raise GitError(self.shown, done.stderr.decode(errors="replace"))
        return done.stdout

    def listing(self, commit: str) -> list[bytes]:
        """The rows of `ls-tree`. They are read up to a limit, since a tiny repository can list billions of paths."""
        command, pipe = self._command("ls-tree", "-r", "-l", "-z", commit), subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=self.environment) as lister:
            assert lister.stdout and lister.stderr
            patience = threading.Timer(PATIENCE_SECONDS, lister.kill)
            patience.daemon = True
            patience.start()
            rows = lister.stdout.read(limits.GIT_LISTING_BYTES + 1)
            patience.cancel()
            if len(rows) > limits.GIT_LISTING_BYTES:
                lister.kill()
                raise InvalidError(
                    f"The list of the files in {self.shown} is past the limit of "
                    f"{limits.GIT_LISTING_BYTES // limits.MIB} MiB, so nothing was changed.",
                    "Use a repository with fewer files.",
                )
            said = lister.stderr.read()
        if lister.returncode:
            raise GitError(self.shown, said.decode(errors="replace"))
        return rows.split(b"\0")[:-1]

    @contextmanager
    def blobs(self) -> Generator[Callable[[str], bytes]]:
        """Gives a function that reads a blob by its hash. One process serves all of its calls."""
        command, pipe = self._command("cat-file", "--batch"), subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self.environment) as reader:

            def read(hash: str) -> bytes:
                assert reader.stdin and reader.stdout
                reader.stdin.write(f"{hash}\n".encode())
                reader.stdin.flush()
                header = reader.stdout.readline().split()
                if len(header) != 3:
                    raise StorageError("git could not read a file that it had just fetched.", "Try again.")
                return reader.stdout.read(int(header[2]) + 1)[:-1]

            yield read
