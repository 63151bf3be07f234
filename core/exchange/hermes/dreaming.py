"""Reading what hermes-dreaming leaves: a live root's flat files, and artifacts of staged proposals."""

import json
import os
import re
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, ValidationError

from ... import limits
from ...changes.operations import MemoryOperation, Operation, SkillOperation
from ...dreams.records import Evidence, Idea
from ...errors import InvalidError, SkillkeepError
from ...harvest.markers import skill_name
from ...skills.names import legal_name
from ...skills.repair import conform
from ...store.files import NOT_SKILLS, entries, is_main
from ...store.layout import MemoryTarget
from ..packages import File, Incoming, IncomingEntry, LeftOut, Package, entries_in, read_small, read_text

_FLAT_FILES: dict[str, MemoryTarget] = {"memory.md": "memory", "user.md": "user", "facts.jsonl": "fact"}
_PLAIN_TITLES = frozenset({"memory", "user", "memory.md", "user.md", "user profile"})
_BULLET = re.compile(r"[-*+]\s+")
_HEADING = re.compile(r"#{1,6}\s+(.*)")


class _Read(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class _Proposal(_Read):
    id: str
    target_kind: str
    target_path: str = ""
    proposed_text: str
    summary: str | None = None
    reason: str | None = None
    provenance: list[str] = []
    snippet: str | None = None
    notes: str | None = None
    approved: bool = False
    rejected: bool = False
    applied: bool = False
    risk: str | None = None
    priority: str | None = None
    confidence: float | None = None


class _Manifest(_Read):
    artifact_id: str
    status: str = "staged"
    proposals: list[_Proposal] = []
    applied_proposal_ids: list[str] = []
    sources: list[dict[str, Any]] = []


def read_flat_memory(root: Path) -> Incoming:
    """Reads memory.md, user.md and facts.jsonl, in any letter case."""
    incoming = Incoming()
    for entry in entries(str(root)):
        if (target := _FLAT_FILES.get(entry.name.lower())) and os.path.isfile(entry):
            incoming.memories += [IncomingEntry(target, text) for text in flat_entries(read_text(Path(entry)), target)]
    return incoming


def read_flat_skills(folder: Path) -> Incoming:
    """Each `NAME.md` becomes a valid skill: it gains frontmatter, and its text stays whole."""
    incoming = Incoming()
    for entry in entries(str(folder)):
        stem, suffix = os.path.splitext(entry.name)
        if suffix.lower() != ".md" or stem.startswith(".") or stem.lower() in NOT_SKILLS or is_main(entry.name):
            continue
        try:
            if os.path.isfile(entry):
                skill = conform(read_small(Path(entry), limits.SKILL_MD_BYTES) or b"", legal_name(stem))
                incoming.packages.append(Package(skill.name, skill.name, {"SKILL.md": File(skill.data)}, Path(entry)))
        except SkillkeepError as error:
            incoming.skipped.append(LeftOut(entry.name, str(error)))
    return incoming


def find_artifacts(path: Path) -> list[Path]:
    """The artifacts at a path: the folder itself, those that it holds, or those of a live root."""
    if _is_artifact(path):
        return [path]
    folders = (path, path / "artifacts", path / ".dreaming" / "artifacts")
    return [Path(entry) for folder in folders for entry in entries(str(folder)) if _is_artifact(Path(entry))]


def read_artifact(folder: Path) -> tuple[list[Idea], list[LeftOut]]:
    """Reads an artifact's pending proposals from manifest.json. hermes-dreaming itself ignores its other files."""
    path = folder / "manifest.json"
    try:
        manifest = _Manifest.model_validate_json(read_small(path, limits.DREAM_SOURCE_BYTES) or b"")
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
        raise InvalidError(
            f"{path} is not a hermes-dreaming manifest ({cause}).", "Mend it, or move it away."
        ) from error
    if manifest.status in ("discarded", "reverted"):
        return [], [LeftOut(manifest.artifact_id, f"It was {manifest.status} in hermes-dreaming.")]
    lines = {str(source.get("path")): str(source.get("content", "")).splitlines() for source in manifest.sources}
    ideas: list[Idea] = []
    skipped: list[LeftOut] = []
    for proposal in manifest.proposals:
        if proposal.rejected or proposal.applied or proposal.id in manifest.applied_proposal_ids:
            continue
        try:
            ideas.append(_idea(manifest.artifact_id, proposal, lines))
        except InvalidError as error:
            skipped.append(LeftOut(proposal.id, str(error)))
    return ideas, skipped


def _is_artifact(folder: Path) -> bool:
    path = folder / "manifest.json"
    if not (os.path.isfile(path) and os.path.isfile(folder / "proposals.jsonl")):
        return False
    try:
        return "artifact_id" in json.loads(read_small(path, limits.DREAM_SOURCE_BYTES) or b"")
    except (ValueError, TypeError, RecursionError):
        # Reading it will say what is wrong with it.
        return True


def _idea(artifact: str, proposal: _Proposal, lines: dict[str, list[str]]) -> Idea:
    kind, text = proposal.target_kind, proposal.proposed_text.strip()
    operations: list[Operation]
    if kind == "skill":
        operations = [SkillOperation(action="append", name=skill_name(proposal.target_path), content=text)]
    elif kind in _FLAT_FILES.values():
        target = cast(MemoryTarget, kind)
        operations = [MemoryOperation(action="add", target=target, content=each) for each in flat_entries(text, target)]
    else:
        raise InvalidError(f"Its target_kind {kind[:40]!r} is not memory, user, fact or skill.")
    if not (text and operations):
        raise InvalidError("It has no text.")
    evidence: list[Evidence] = []
    for place in proposal.provenance:
        parts = re.fullmatch(r"(.*):([0-9]{1,9})", place)
        path, line = (parts[1], int(parts[2])) if parts else (place, None)
        quoted = lines.get(path, [])[line - 1 : line] if line else []
        evidence.append(Evidence(path=path, line=line, quote=(quoted[0] if quoted else proposal.snippet or "").strip()))
    kept = proposal.model_dump(include={"summary", "risk", "priority", "confidence", "notes", "approved"})
    facts = "; ".join(f"{key}: {value}" for key, value in kept.items() if value)
    details = f"From hermes-dreaming artifact {artifact}, proposal {proposal.id} ({facts})."
    reason = proposal.reason or proposal.summary or "Staged by hermes-dreaming."
    return Idea(operations, reason, evidence, details, key=f"hermes-dreaming:{artifact}:{proposal.id}")


def flat_entries(text: str, target: MemoryTarget) -> list[str]:
    """Each bullet or paragraph is an entry. A heading that says something goes in front of those below it."""
    notes = entries_in(text, target)
    if target == "fact" or len(notes) > 1:
        return notes
    found: list[str] = []
    heading, used, goes_on, fenced = "", True, False, False
    for line in text.strip().splitlines():
        title = None if fenced else _HEADING.fullmatch(line.rstrip())
        bullet = None if fenced else _BULLET.match(line)
        if title:
            found += [] if used else [heading]
            heading = "" if title[1].lower() in _PLAIN_TITLES else title[1]
            used, goes_on = not heading, False
        elif found and used and (fenced or line.startswith((" ", "\t")) or (goes_on and line and not bullet)):
            found[-1] += "\n" + line
        elif line.strip():
            found.append((f"{heading}: " if heading else "") + line[bullet.end() if bullet else 0 :])
            used = goes_on = True
        else:
            goes_on = False
        fenced ^= line.lstrip().startswith("```")
    return [entry.strip() for entry in found + ([] if used else [heading]) if entry.strip()]
