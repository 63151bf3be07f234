"""What a dream is made of. `Manifest`, `Proposal` and `Source` are the stored format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..changes.operations import Operation
from ..errors import SkillkeepError
from ..store.records import digest_of

FORMAT = 1
DREAM_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"

Via = Literal["person", "agent", "write", "curator", "unattended", "guidance", "import", "update", "sync", "found"]
"""The way in. `agent` is dream_stage, `write` a write that needed a person, `found` a folder the database lacked."""

COURIERS = ("update", "sync")
"""The ways in whose dreams may change an installed or pinned skill, on a person's yes only."""

TargetKind = Literal["memory", "user", "fact", "skill", "guidance"]
ProposalStatus = Literal["pending", "approved", "rejected", "applied", "conflict"]
DreamStatus = Literal["staged", "applied", "discarded", "reverted"]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Evidence(_Stored):
    path: str = ""
    line: int | None = None
    quote: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path


class Expected(_Stored):
    """A file's hashes when its proposal was staged. None is a file that is not there."""

    path: str
    live: str | None
    before: str | None
    """Differs from `live` when an earlier proposal of the dream edits the same file."""
    after: str | None


class Proposal(_Stored):
    id: Annotated[str, Field(pattern=r"^p[0-9]{1,4}$")]
    status: ProposalStatus = "pending"
    """In the folder this is a copy, for whoever reads it there. The database decides."""
    target_kind: TargetKind
    target_path: str
    summary: str
    reason: str = ""
    evidence: list[Evidence] = []
    details: str = ""
    warnings: list[str] = []
    key: str
    operations: Annotated[list[Operation], Field(min_length=1)]
    expects: list[Expected]
    diff: str

    @property
    def digest(self) -> str:
        """What an approval binds to: all that a person is shown, and all that would be done."""
        # Without defaults, so that a field added in a later release leaves old approvals standing.
        content = self.model_dump(mode="json", exclude={"status"}, exclude_defaults=True)
        return digest_of(json.dumps(content, sort_keys=True).encode())


class Source(_Stored):
    path: str
    kind: str
    bytes: int
    lines: int
    sha256: str


class Manifest(_Stored):
    format: int = FORMAT
    id: Annotated[str, Field(pattern=f"^{DREAM_ID}$")]
    status: DreamStatus = "staged"
    created_at: str
    live_root: str
    via: Via
    author: str
    provider: str = ""
    notes: list[str] = []
    skipped: list[str] = []


@dataclass(frozen=True, slots=True)
class Idea:
    """A proposal before it is staged. Its operations are applied together or not at all."""

    operations: Sequence[Operation]
    reason: str = ""
    evidence: Sequence[Evidence] = ()
    details: str = ""
    """Markdown for the report, such as a table of measurements."""
    summary: str = ""
    key: str = ""
    """What makes it the same idea as one rejected before. By default, its operations."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that was not staged. It is a `fault` unless it was merely known already."""

    place: str
    why: str
    fault: bool = True
    idea: Idea | None = None
    error: SkillkeepError | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.place}: {self.why}" if self.place else self.why


@dataclass(frozen=True, slots=True)
class Staged:
    """`id` and `path` are None when nothing was left to stage, and no dream was made."""

    id: str | None = None
    path: Path | None = None
    proposals: list[Proposal] = field(default_factory=list[Proposal])
    skipped: list[Skipped] = field(default_factory=list[Skipped])
    notes: list[str] = field(default_factory=list[str])
    repeated: bool = False
    """The very same dream was waiting already. This is that one."""
