"""Reading one commit of a git repository. Nothing is checked out, so no hook, filter or submodule ever runs."""

import re
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync

from ...errors import InvalidError, NotFoundError
from ...text.phrases import some
from ..output import scratch_in
from ..packages import Incoming
from ..reading.find import FoundSkill
from ..reading.members import Member, MemberTree, is_safe
from ..reading.reader import Reader
from .address import GitAddress
from .runner import Git, GitError, TreeEntry, without_login

_REF = re.compile(r"(?!-)[^\x00-\x20~^:?*\[\\+][^\x00-\x20~^:?*\[\\]*")
_COMMIT = re.compile(r"[0-9a-fA-F]{4,64}")
_SUBMODULE_MODE = 0o160000


@dataclass(frozen=True, slots=True)
class Fetched:
    commit: str
    incoming: Incoming
    found: list[FoundSkill]
    """Every skill of the commit, whether it was read or not."""


async def fetch_skills(url: str, ref: str | None, read: Callable[[Reader], Incoming]) -> Fetched:
    """The skills that `read` picks at a branch, tag or commit. With no ref, at the default branch."""
    with _scratch_repository(url) as git:
        return await run_sync(_fetch, git, url, ref, read)


async def resolve_ref(address: GitAddress, warnings: list[str]) -> GitAddress:
    """Asks the repository which part of a browser's address is a ref."""
    if not (address.page or (address.ref and address.ref_may_be_anchor)):
        return address
    with _scratch_repository(address.url) as git:
        await run_sync(git.create)
        listed = await run_sync(git.run, "ls-remote", "--heads", "--tags", "--", address.url)
    refs = set(re.findall(r"\trefs/(?:heads|tags)/(.+)", listed.decode(errors="replace")))
    if address.page:
        parts = address.page.split("/")
        length = next((n for n in range(len(parts), 0, -1) if "/".join(parts[:n]) in refs), 1)
        return GitAddress(address.url, "/".join(parts[:length]), "/".join(parts[length:]))
    if address.ref in refs or re.fullmatch(r"[0-9a-f]{7,64}", address.ref or ""):
        return address
    warnings.append(f"#{address.ref} is no branch or tag, so it was taken for a place on the page.")
    return replace(address, ref=None)


def name_of(url: str) -> str:
    """`skills` of `git@host:team/skills.git`."""
    return re.split(r"[/\\:]", re.sub(r"[/\\]?\.git$", "", url.rstrip("/")))[-1] or "skill"


@contextmanager
def _scratch_repository(url: str) -> Generator[Git]:
    with scratch_in(Path(tempfile.gettempdir()), f"fetch {without_login(url)}") as scratch:
        yield Git(scratch / "git", without_login(url))


def _fetch(git: Git, url: str, ref: str | None, read: Callable[[Reader], Incoming]) -> Fetched:
    if ref is not None and not _REF.fullmatch(ref):
        raise InvalidError(f"{ref[:100]!r} cannot be a branch, a tag or a commit.", "Check --ref.")
    git.create()
    try:
        commit = _fetch_commit(git, url, ref)
    except GitError as error:
        if "mismatched algorithms" not in error.said:
            raise
        git.create("sha256")
        commit = _fetch_commit(git, url, ref)
    files = [entry for entry in map(TreeEntry.parse, git.listing(commit)) if entry.mode != _SUBMODULE_MODE]
    with git.blobs() as read_blob:
        members = [Member(f.path, f.size, f.mode, partial(read_blob, f.hash)) for f in files if is_safe(f.path)]
        reader = Reader(MemberTree(members, name_of(url), git.shown), git.shown, short_ids=True)
        incoming = read(reader)
    if odd := [ascii(file.path[:200]) for file in files if not is_safe(file.path)]:
        incoming.warnings.append(f"Left out, because not every system could hold their names: {some(odd, 5)}.")
    return Fetched(commit, incoming, reader.skills)


def _fetch_commit(git: Git, url: str, ref: str | None) -> str:
    fetch = ("fetch", "--quiet", "--no-recurse-submodules", "--no-tags")
    try:
        git.run(*fetch, "--depth=1", "--", url, ref or "HEAD")
        return _commit_of(git, "FETCH_HEAD")
    except GitError as error:
        failure = error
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
