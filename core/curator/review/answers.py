"""What the model may answer, and the proposals that code builds from it. The model itself can write nothing."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from ...changes.merge_check import Contents, contents, lost_blocks, lost_links, paths_into, share_kept, with_paths
from ...changes.operations import CopyOperation, Operation, SkillOperation
from ...changes.writer import previewing
from ...dreams.records import Idea
from ...errors import InvalidError
from ...library.library import Library
from ...library.view import revision
from ...skills.document import Document, read_skill
from ...skills.yaml_values import render
from ...store.catalogue import fold
from ...store.records import Skill
from ...text.phrases import shorten
from ..ageing.run import CURATOR
from .shortlist import Case

_MOST_OF_A_KIND = 12


class _Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Merge(_Shape):
    reason: str
    source: str
    target: str
    addition: str
    description: str = ""


class Fix(_Shape):
    reason: str
    skill: str
    old: str
    new: str


class Answer(_Shape):
    merges: list[Merge]
    fixes: list[Fix]


@dataclass(frozen=True, slots=True)
class Proposed:
    idea: Idea
    changed: tuple[Skill, ...]
    dropped: Sequence[str]
    kept: float
    """The least share of any changed skill's words that outlives the change."""
    breaks_links: bool = False
    """A third skill has a path into the folder that a merge archives."""


def answer_shape(cases: Sequence[Case]) -> type[Answer]:
    """The answer's type, with a schema that names only these skills and limits the lists. Code checks it anyway."""
    paired = [skill.id for case in cases if case.is_pair for skill in case.skills]

    class Narrowed(Answer):
        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> dict[str, Any]:
            schema = Answer.model_json_schema(*args, **options)
            schema["properties"]["merges"]["maxItems"] = len(paired) // 2
            schema["properties"]["fixes"]["maxItems"] = _MOST_OF_A_KIND
            schema["$defs"]["Fix"]["properties"]["skill"]["enum"] = [s.id for case in cases for s in case.skills]
            for field in ("source", "target") if paired else ():
                schema["$defs"]["Merge"]["properties"][field]["enum"] = paired
            return schema

    return Narrowed


def split_answer(answer: Answer, cases: Sequence[Case]) -> tuple[list[Answer], list[str]]:
    """Each case's part of an answer, and what in it belongs to no case."""
    parts = [Answer(merges=[], fixes=[]) for _ in cases]
    place = {skill.id: at for at, case in enumerate(cases) for skill in case.skills}
    strays: list[str] = []
    for merge in answer.merges[:_MOST_OF_A_KIND]:
        at = place.get(merge.source)
        if at is None or at != place.get(merge.target) or merge.source == merge.target:
            strays.append(
                f"a merge of {merge.source!r:.80} into {merge.target!r:.80}, which were not a pair it was given"
            )
        elif not parts[at].merges:
            parts[at].merges.append(merge)
    for fix in answer.fixes[:_MOST_OF_A_KIND]:
        if fix.skill not in place:
            strays.append(f"a fix of {fix.skill!r:.80}, which it was not given")
        elif fix.old != fix.new and fix not in parts[place[fix.skill]].fixes:
            parts[place[fix.skill]].fixes.append(fix)
    return parts, list(dict.fromkeys(strays))


async def build_merge(library: Library, case: Case, merge: Merge, fixes: Sequence[Fix]) -> Proposed:
    """Builds a merge as a dry run, and raises what the write path would refuse."""
    source, target = sorted(case.skills, key=lambda skill: skill.id != merge.source)
    async with previewing(library, CURATOR) as writer:
        old, before = contents(writer.draft, source), contents(writer.draft, target)
        homes = _homes(old, before)
        moved = {file: home for file, home in homes.items() if file != home}
        operations: list[Operation] = [
            CopyOperation(source=source.id, source_path=file, name=target.id, file_path=home)
            for file, home in homes.items()
            if home not in before.files
        ]
        operations += [_patch(target, fix.old, fix.new) for fix in fixes if fix.skill == target.id]
        operations += _new_description(target, _document(before), merge.description)
        if addition := merge.addition.strip():
            operations.append(SkillOperation(action="append", name=target.id, content=with_paths(addition, moved)))
        operations.append(
            SkillOperation(action="delete", name=source.id, absorbed_into=target.id, revision=revision(source))
        )
        for operation in operations:
            await writer.perform(operation)
        writer.check()
        after = contents(writer.draft, target)
        dropped, breaks_links = list(writer.warnings), bool(paths_into(writer.draft, source))
    _refuse_renaming(before, after)
    if lost_blocks(before, after, {}) or lost_links(before, after, {}, [old.folder]):
        raise InvalidError(f"The merge would take a code block or a link out of {target.id}.", "Only add to it.")
    idea = Idea(
        operations,
        shorten(merge.reason, 400),
        details="\n".join(f"- {finding}" for finding in case.findings),
        summary=f"Merge {source.id} into {target.id}",
        key=f"merge:{case.key[0]}+{case.key[1]}:{case.revisions()}",
    )
    kept = min(share_kept(old, after), share_kept(before, after))
    return Proposed(idea, (source, target), dropped, kept, breaks_links)


async def build_fix(library: Library, case: Case, skill: Skill, fixes: Sequence[Fix]) -> Proposed:
    operations = [_patch(skill, fix.old, fix.new) for fix in fixes]
    async with previewing(library, CURATOR) as writer:
        before = contents(writer.draft, skill)
        for operation in operations:
            await writer.perform(operation)
        writer.check()
        after = contents(writer.draft, skill)
    _refuse_renaming(before, after)
    idea = Idea(
        operations,
        " ".join(dict.fromkeys(shorten(fix.reason, 400) for fix in fixes)),
        details="\n".join(f"- {finding}" for finding in case.findings),
        summary=f"Fix {skill.id}",
    )
    return Proposed(idea, (skill,), (), share_kept(before, after))


def _patch(skill: Skill, old: str, new: str) -> SkillOperation:
    return SkillOperation(action="patch", name=skill.id, old_string=old, new_string=new)


def _document(skill: Contents) -> Document:
    return read_skill(skill.files[skill.main], skill.leaf_name)


def _new_description(skill: Skill, document: Document, description: str) -> list[SkillOperation]:
    description = " ".join(description.split())
    field = next((field for field in reversed(document.fields) if field.key == "description"), None)
    if not field or description in ("", document.description) or document.decoded.text.count(field.source.strip()) != 1:
        return []
    return [_patch(skill, field.source.strip(), render("description", description).strip())]


def _refuse_renaming(before: Contents, after: Contents) -> None:
    old, new = _document(before), _document(after)
    if (old.name, old.platforms, old.manual) != (new.name, new.platforms, new.manual):
        raise InvalidError(
            f"A review may not rename {before.id}, or change who can see it.", "Leave those lines alone."
        )


def _homes(source: Contents, target: Contents) -> dict[str, str]:
    """Where each of the source's files goes in the target.

    Where one path is taken by other content, its whole folder moves aside, so that its files still find each other.
    """
    taken = {fold(file) for file in target.files}
    folders = {fold(file[:at]) for file in target.files for at, letter in enumerate(file) if letter == "/"}

    def clashes(file: str, path: str) -> bool:
        if target.files.get(path) == source.files[file]:
            return False
        parents = {fold(path[:at]) for at, letter in enumerate(path) if letter == "/"}
        return fold(path) in taken or fold(path) in folders or bool(parents & taken)

    groups: dict[str, list[str]] = {}
    for file in source.support:
        groups.setdefault(file.partition("/")[0] if "/" in file else "", []).append(file)
    homes: dict[str, str] = {}
    name = posixpath.basename(source.id)
    for top, files in groups.items():
        aside = top if top and fold(top) not in taken else "references"
        for prefix in (top, f"{aside}/{name}", *(f"{aside}/{name}-{number}" for number in range(2, 10))):
            paths = {file: posixpath.join(prefix, posixpath.relpath(file, top or ".")) for file in files}
            if not any(clashes(file, path) for file, path in paths.items()):
                homes |= paths
                break
    return homes
