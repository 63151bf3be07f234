"""Reading one commit of a git repository. Nothing is checked out, so no hook, filter or submodule ever runs."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from ...errors import InvalidError, NotFoundError
from ...text.phrases import some
from ..output import scratch_in
from ..packages import Incoming, Package
from ..unpack import Member, is_safe, read_tree, unpack
from .runner import Git, GitError, without_login

_REF = re.compile(r"(?!-)[^\x00-\x20~^:?*\[\\+][^\x00-\x20~^:?*\[\\]*")
_COMMIT = re.compile(r"[0-9a-fA-F]{4,64}")
_REMOTE = re.compile(r"(https?|ssh|git|file)://.|[\w.@-]{2,}:[^:]")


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


async def fetch_skills(url: str, ref: str | None) -> Fetched:
    """The skills at a branch, tag or commit. With no ref, at the default branch."""
    with scratch_in(Path(tempfile.gettempdir()), f"fetch {without_login(url)}") as scratch:
        return await run_sync(_fetch, url, ref, scratch)


def _fetch(url: str, ref: str | None, scratch: Path) -> Fetched:
    if ref is not None and not _REF.fullmatch(ref):
        raise InvalidError(f"{ref[:100]!r} cannot be a branch, a tag or a commit.", "Check --ref.")
    git = Git(scratch / "git", without_login(url))
    git.create()
    commit = _fetch_commit(git, url, ref)
    listing = git.run("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]
    with git.blobs() as read:
        members: list[Member] = []
        odd: list[str] = []
        for row in listing:
            about, _, path = row.partition(b"\t")
            mode, kind, name, size = about.split()
            if kind == b"blob" and is_safe(text := path.decode("utf-8", "surrogateescape")):
                members.append(Member(text, int(size), int(mode, 8), partial(read, name)))
            elif kind == b"blob":
                odd.append(ascii(path.decode("utf-8", "replace")[:200]))
        incoming = unpack(members, scratch / "tree", git.shown, strict=False)
    if odd:
        incoming.warnings.append(f"Left out, because not every system could hold their names: {some(odd, 5)}.")
    if any(member.path == ".gitmodules" for member in members):
        incoming.warnings.append("Submodules are not fetched. Install from their own URLs if they hold skills.")
    incoming.add(read_tree(scratch / "tree", re.split(r"[/\\:]", url.rstrip("/"))[-1].removesuffix(".git") or "skill"))
    return Fetched(commit, scratch / "tree", incoming)


def _fetch_commit(git: Git, url: str, ref: str | None) -> str:
    fetch = ("fetch", "--quiet", "--no-recurse-submodules", "--no-tags")
    try:
        git.run(*fetch, "--depth=1", "--", url, ref or "HEAD")
        return _commit_of(git, "FETCH_HEAD")
    except GitError as error:
        failure = error
    if "mismatched algorithms" in failure.said and git.environment["GIT_DEFAULT_HASH"] == "sha1":
        git.create("sha256")
        return _fetch_commit(git, url, ref)
    if "shallow" in failure.said:
        git.run(*fetch, "--", url, ref or "HEAD")
        return _commit_of(git, "FETCH_HEAD")
    if ref and _COMMIT.fullmatch(ref):
        # A short hash means nothing to a server, and some refuse a full one too.
        git.run(*fetch, "--", url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        with suppress(GitError):
            return _commit_of(git, ref)
    elif "find remote ref" not in failure.said:
        raise failure
    missing = f"branch, tag or commit {ref}" if ref else "default branch, or is empty"
    raise NotFoundError(f"{git.shown} has no {missing}.", "Name one that it has with --ref.")


def _commit_of(git: Git, name: str) -> str:
    return git.run("rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()
