"""Whether the remote is still the library that this home last synced with."""

from typing import NamedTuple

from ..errors import InvalidError, RefusedError
from ..exchange.git.runner import GitError
from .tree import FORMAT, LIBRARY_FILE, CommitTree, LibraryRecord


class YesNeeded(RefusedError):
    """The remote is not as this home left it. `question` says what a yes would do."""

    def __init__(self, cause: str, question: str) -> None:
        super().__init__(f"{cause} Nothing was changed.", "If that was meant, sync by hand and say yes.")
        self.question = f"{cause} {question}"


class Footing(NamedTuple):
    base: CommitTree
    """The commit to merge against."""
    doubt: YesNeeded | None = None


def library_record(remote: CommitTree) -> LibraryRecord | None:
    try:
        return remote.record(LIBRARY_FILE, LibraryRecord)
    except InvalidError:
        # Nobody can say which format it is.
        return LibraryRecord(format=FORMAT + 1)


def is_newer(remote: CommitTree) -> bool:
    return bool((record := library_record(remote)) and record.format > FORMAT)


def footing(remote: CommitTree, base: str) -> Footing:
    """Finds what to merge against, given the last shared commit, and any reason to ask the person first."""
    repository, shown = remote.repository, remote.repository.shown
    shared = repository.last_shared(base, remote.commit) if base and remote.commit else ""
    try:
        tree = remote if shared == remote.commit else CommitTree(repository, shared)
    except GitError:
        tree, shared = CommitTree(repository), ""
    if is_newer(remote):
        cause = f"{shown} was written by a newer Skillkeep, so upgrade this one."
        return Footing(
            tree if remote.skills else CommitTree(repository),
            YesNeeded(cause, "Take in what can be read, and publish nothing?"),
        )
    lost_its_mark = LIBRARY_FILE in tree.paths and LIBRARY_FILE not in remote.paths
    lost_its_skills = not remote.skills and len(tree.skills - remote.purged) > 1
    if (base and not remote.commit) or lost_its_mark or lost_its_skills:
        return Footing(
            CommitTree(repository), YesNeeded(f"{shown} was emptied.", "Publish this machine's library to it again?")
        )
    if shared != base:
        cause = f"The history of {shown} was rewritten, or it is another library's."
        return Footing(tree, YesNeeded(cause, "Merge what it holds now with this machine's library?"))
    return Footing(tree)
