"""The weekly review is one machine's: the one that reviewed last, or at first the one that began the remote."""

from ..curator.state import load_state, note_review, save_state
from ..library.library import Library
from .repository import Blob
from .tree import FORMAT, LIBRARY_FILE, CommitTree, LibraryRecord
from .trust import library_record


async def share_review(library: Library, remote: CommitTree, machine: str) -> dict[str, Blob]:
    """Tells the curator of another machine's turn. Gives the library's record, if it has news of this one's."""
    record, state, now = library_record(remote), await load_state(library), library.clock().timestamp()
    if record is None or (state.reviewed_at or 0) > record.reviewed_at:
        await save_state(library, review_elsewhere_since=None)
        own = LibraryRecord(format=FORMAT, reviewer=machine, reviewer_since=now, reviewed_at=state.reviewed_at or 0)
        return {LIBRARY_FILE: remote.repository.add(own.dumped())}
    if record.reviewed_at > (state.reviewed_at or 0):
        await note_review(library, at=record.reviewed_at)
    since = None if record.reviewer in ("", machine) else record.reviewer_since
    if since != state.review_elsewhere_since:
        await save_state(library, review_elsewhere_since=since, review_due=None, tries={"review": None})
    return {}
