"""skill_manage: write a skill, read its history, undo a change, or say whether a skill helped."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, Self, get_args

from pydantic import Field

from ..core import limits
from ..core.api import (
    Change,
    CopyOperation,
    MoveOperation,
    Operation,
    Session,
    SkillOperation,
    WriteScope,
    tool_call,
    visible,
)
from ..core.clock import from_epoch, iso
from ..core.errors import Action, InvalidError
from .calls.arguments import Arguments, Record
from .calls.base import Call, Tool
from .replies.next_steps import for_person, spell
from .replies.paging import clip
from .replies.wording import written_reply

if TYPE_CHECKING:
    from ..core.api.writing.changes import ChangedSkill

SkillAction = Literal["create", "edit", "patch", "write_file", "remove_file", "delete", "move"]
_Action = Literal[SkillAction, "history", "undo", "feedback"]
_FIELDS_OF: dict[SkillAction, set[str]] = {
    "create": {"content", "category", "scope"},
    "edit": {"content", "file_path"},
    "patch": {"old_string", "new_string", "replace_all", "file_path"},
    "write_file": {"file_path", "file_content"},
    "remove_file": {"file_path"},
    "delete": {"absorbed_into"},
}
_CHANGES_SHOWN = 30
_TELL = " You cannot change it, so tell the user what was wrong."
_AFTER_FAILURE = {
    "patch": " If you know what was wrong, patch the skill now.",
    "propose": " If you know what was wrong, patch the skill now. The patch will wait for a person.",
    "report": _TELL,
    "tell": _TELL,
}


class _WriteFields(Arguments):
    name: str | None = Field(
        None, description="The skill's id or name. For create: lower-case words joined by hyphens."
    )
    content: str | None = Field(
        None, description="create, edit: the whole SKILL.md, with name and description in YAML frontmatter."
    )
    category: str | None = Field(None, description="create: an optional folder, such as devops.")
    scope: WriteScope | None = Field(None, description="create: project if only for this repository.")
    old_string: str | None = Field(None, description="patch: exact text that occurs once.")
    new_string: str | None = Field(None, description="patch: its replacement.")
    replace_all: bool = False
    file_path: str | None = Field(None, description="Such as references/api.md. patch defaults to SKILL.md.")
    file_content: str | None = None
    copy_from: str = Field("", description="write_file: copy file_path from this skill.")
    from_path: str = Field("", description="write_file: copy this project file.")
    to: str = Field("", description="move: the new id or category/")
    absorbed_into: str | None = Field(None, description="delete: the skill that now holds its content.")
    revision: str | None = Field(None, description="From skill_view. Refused if the skill has changed since.")
    reason: str = Field("", description="Why, for the history.")

    def named(self, action: str) -> str:
        if not self.name or not self.name.strip():
            raise InvalidError(f"{action} needs name: the skill's id or name.", "Call again with it.")
        return self.name

    def operation(self, action: SkillAction) -> Operation:
        name = self.named(action)
        self._refuse_mixups(action)
        if action == "move":
            if not self.to.strip():
                raise InvalidError("move needs to: the new id, such as ops/deploy.", "Call again with it.")
            return MoveOperation(name=name, to=self.to, revision=self.revision)
        if action == "patch" and self.content and not (self.old_string or self.file_path):
            # Hermes Agent's way to rewrite SKILL.md. It is validated like any edit.
            action = "edit"
        if action == "write_file" and self.copy_from:
            path = self.file_path or ""
            return CopyOperation(
                source=self.copy_from, source_path=path, name=name, file_path=path, revision=self.revision
            )
        return SkillOperation(action=action, name=name, **self.model_dump(include={*_FIELDS_OF[action], "revision"}))

    def with_file(self, session: Session) -> Self:
        """The same write, with the text of the file that `from_path` names as its `file_content`."""
        if not self.from_path or self.file_content or self.copy_from:
            return self
        return self.model_copy(update={"file_content": session.changes.read_named(self.from_path), "from_path": ""})

    def _refuse_mixups(self, action: SkillAction) -> None:
        if self.from_path:
            raise InvalidError(
                "from_path is for skill_manage's write_file, in place of file_content and copy_from.", "Give only one."
            )
        if action == "write_file" and self.content and not self.file_content:
            raise InvalidError("write_file takes the text as file_content, not content.", "Call again with that.")
        if action in ("create", "delete") and self.file_path:
            other = "write_file" if action == "create" else "remove_file"
            raise InvalidError(f"{action} acts on a whole skill and takes no file_path.", f"For one file, use {other}.")
        if action in ("delete", "remove_file") and self.old_string:
            raise InvalidError(
                f"{action} takes no old_string.", "To remove some text, use patch with an empty new_string."
            )


class SkillWrite(_WriteFields):
    """One write in a list: of this tool, or of a dream's proposal."""

    action: SkillAction

    def in_list(self, name: str | None, revision: str | None, scope: WriteScope | None) -> Operation:
        """A name, revision or scope beside the list stands for those that an item leaves out."""
        shared = {"name": name, "revision": revision} if self.name in (None, name) else {}
        return self.model_copy(update={"scope": scope} | shared | self.given).operation(self.action)


class ManageArguments(_WriteFields):
    action: Literal[_Action, "batch"] | None = None
    change: int | None = Field(None, description="undo, history: a change's number. undo defaults to the skill's last.")
    outcome: Literal["helped", "failed"] | None = Field(None, description="feedback")
    note: str = Field("", description="feedback: what happened.")
    operations: list[Record] = Field(
        [], max_length=limits.OPERATIONS, description="Several writes, each with these arguments: all or none."
    )


async def run(call: Call, arguments: ManageArguments) -> str:
    session = call.session
    match arguments.action:
        case _ if arguments.operations:
            reply = await _write_all(session, arguments)
        case None | "batch":
            raise InvalidError(f"Give an action ({', '.join(get_args(_Action))}), or a list of operations.")
        case "history":
            reply = await _history(session, arguments.named("history"), arguments.change)
        case "undo":
            name = arguments.named("undo") if arguments.change is None or arguments.name else None
            change = await session.changes.to_undo(arguments.change, name, arguments.revision)
            reply = written_reply(session, await session.changes.undo(change, arguments.reason))
        case "feedback":
            reply = await _feedback(session, arguments)
        case action:
            reply = await _write(session, [arguments.with_file(session).operation(action)], arguments.reason)
    log, diff = (for_person(session.page_url, Action(name)) for name in ("log", "diff"))
    return clip(reply, call.page_bytes, f"{log} and {diff} show the rest.")


async def _write_all(session: Session, arguments: ManageArguments) -> str:
    if arguments.action not in (None, "batch"):
        raise InvalidError("Give either action or operations, not both.", "Put every write in operations.")
    writes = [SkillWrite.parse(item, f"operations[{at}]") for at, item in enumerate(arguments.operations)]
    reasons = dict.fromkeys(one.reason for one in (arguments, *writes) if one.reason)
    return await _write(
        session,
        [one.with_file(session).in_list(arguments.name, arguments.revision, arguments.scope) for one in writes],
        "; ".join(reasons),
    )


async def _write(session: Session, operations: Sequence[Operation], reason: str) -> str:
    written = await session.changes.write(operations, reason)
    lines = [written_reply(session, written)]
    if written.change:
        for changed in await session.changes.changed_skills(written.change):
            lines += _changed_lines(session, changed)
    return "\n".join(lines)


def _changed_lines(session: Session, changed: "ChangedSkill") -> Iterator[str]:
    """What a skill is like after a write and, for a new one, that it is global or has a near twin."""
    id, is_global = changed.skill.id, session.skills.is_global
    if changed.skill.state == "archived":
        yield f"Nothing is deleted: {spell(session.page_url, Action('restore', id))} brings it back."
    else:
        yield f"{id} is now at revision {changed.revision}."
    if changed.is_new and (project := session.project) and is_global(changed.skill):
        moving = tool_call("skill_manage", action="move", name=id, to=f"{project.category}/{id}")
        yield f"It is global, so every project gets it. If it is only for {project.name}, call {moving}."
    if twins := [f"{twin.id} (archived)" if twin.state == "archived" else twin.id for twin in changed.twins]:
        # A global skill cannot be merged into a project's.
        is_wider = is_global(changed.skill) and not is_global(changed.twins[0])
        delete = f"delete {id}" if is_wider else f"delete {id} with absorbed_into"
        advice = f"If it covers the same task, patch that one instead, and {delete}."
        yield f"A near twin exists: {', '.join(twins)}. {advice}"


async def _history(session: Session, name: str, number: int | None) -> str:
    if number is not None:
        change, diff = await session.changes.diff(number, name)
        return f"{_line(change)}\n{diff}"
    log = await session.changes.log(name, _CHANGES_SHOWN + 1)
    id = log.skill.id if log.skill else name
    if not log.changes:
        return f"{id} has no recorded changes."
    lines = [f"Changes to {id}, newest first:", *map(_line, log.changes[:_CHANGES_SHOWN])]
    if len(log.changes) > _CHANGES_SHOWN:
        lines.append(f"Older changes are in {for_person(session.page_url, Action('log'))}.")
    return "\n".join([*lines, 'Add change=N to see a diff. action="undo" with change=N takes it back.'])


async def _feedback(session: Session, arguments: ManageArguments) -> str:
    if arguments.outcome is None:
        raise InvalidError("feedback needs an outcome: helped or failed.", "Add a note that says what happened.")
    name = arguments.named("feedback")
    skill = await session.feedback.give(name, arguments.outcome, arguments.note, arguments.revision)
    advice = _AFTER_FAILURE[session.feedback.remedy(skill)] if arguments.outcome == "failed" else ""
    return f"Noted that {skill.id} {arguments.outcome}.{advice}"


def _line(change: Change) -> str:
    return visible(f"- change {change.id}, {iso(from_epoch(change.time))}, {change.author}: {change.summary}")


TOOL = Tool(
    "skill_manage",
    "Save what you learned as a skill, or improve one. Search first, and prefer a patch to a new skill. "
    "Every write can be undone; delete only archives. Edits to a person's skill are staged for them. "
    "After following a skill, send feedback.",
    ManageArguments,
    run,
    destructive=True,
)
