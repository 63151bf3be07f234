"""skill_manage: write a skill, read its history, undo a change, or say whether a skill helped."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ..core import limits
from ..core.clock import from_epoch, iso
from ..core.errors import InvalidError, NotFoundError, SkillkeepError
from .base import Arguments, Call, Tool, array, boolean, integer, record, string
from .coerce import coerce
from .paging import clip
from .writing import write_or_stage

if TYPE_CHECKING:
    from ..core.changes.operations import Operation
    from ..core.store.records import Change, Skill

_WRITES = {
    "create": ("content", "category"),
    "edit": ("content", "file_path"),
    "patch": ("old_string", "new_string", "replace_all", "file_path"),
    "write_file": ("file_path", "file_content", "copy_from"),
    "remove_file": ("file_path",),
    "delete": ("absorbed_into",),
}
_CHANGES_SHOWN = 30
_NOTE_CHARACTERS = 1000

WRITE_PROPERTIES = {
    "action": string(enum=[*_WRITES]),
    "name": string("The skill's id or name. For create: lower-case words joined by hyphens."),
    "content": string("create, edit: the whole SKILL.md, with name and description in YAML frontmatter."),
    "category": string("create: an optional folder, such as devops."),
    "old_string": string("patch: exact text that occurs once."),
    "new_string": string("patch: its replacement."),
    "replace_all": boolean(),
    "file_path": string("Such as references/api.md. patch defaults to SKILL.md."),
    "file_content": string(),
    "copy_from": string("write_file: copy file_path from this skill."),
    "absorbed_into": string("delete: the skill that now holds its content."),
    "revision": string("From skill_view. Refused if the skill has changed since."),
    "reason": string("Why, for the history."),
}
"""The arguments of one write, here and in a dream's proposals."""


async def run(call: Call, arguments: Arguments) -> str:
    if arguments.get("operations"):
        reply = await _write_all(call, arguments)
    else:
        match arguments.get("action"):
            case None | "batch":
                raise InvalidError(f"Give an action ({', '.join(_ACTIONS)}), or a list of operations.")
            case "history":
                reply = await _history(call, arguments)
            case "undo":
                reply = await _undo(call, arguments)
            case "feedback":
                reply = await _feedback(call, arguments)
            case _:
                reply = await _write(call, [operation_of(arguments)], arguments.get("reason", ""))
    return clip(reply, call.page_bytes, "`skillkeep log` and `skillkeep diff` show the rest.")


def operation_of(arguments: Arguments) -> "Operation":
    """One write, from its coerced arguments."""
    from ..core.changes.operations import CopyOperation, SkillOperation

    action, name = arguments["action"], _name(arguments)
    if (
        action == "patch"
        and arguments.get("content")
        and not (arguments.get("old_string") or arguments.get("file_path"))
    ):
        # Hermes Agent's way to rewrite SKILL.md. It is validated like any edit.
        action = "edit"
    given = {key: arguments[key] for key in (*_WRITES[action], "revision") if key in arguments}
    if action == "write_file" and arguments.get("content") and not arguments.get("file_content"):
        raise InvalidError("write_file takes the text as file_content, not content. Call again with that.")
    if action in ("create", "delete") and arguments.get("file_path"):
        other = "write_file" if action == "create" else "remove_file"
        raise InvalidError(f"{action} acts on a whole skill and takes no file_path. For one file, use {other}.")
    if action in ("delete", "remove_file") and arguments.get("old_string"):
        raise InvalidError(f"{action} takes no old_string. To remove some text, use patch with an empty new_string.")
    if source := given.pop("copy_from", None):
        path = given.get("file_path", "")
        return CopyOperation(source=source, source_path=path, name=name, file_path=path, revision=given.get("revision"))
    return SkillOperation(action=action, name=name, **given)


async def _write_all(call: Call, arguments: Arguments) -> str:
    if arguments.get("action", "batch") != "batch":
        raise InvalidError("Give either action or operations, not both. Put every write in operations.")
    writes = [
        coerce(WRITE_PROPERTIES, item, ["action"], f"operations[{at}]")
        for at, item in enumerate(arguments["operations"])
    ]
    # A name or revision beside the list stands for those that leave it out.
    shared = {key: arguments[key] for key in ("name", "revision") if key in arguments}
    operations = [operation_of(shared | w if w.get("name") in (None, shared.get("name")) else w) for w in writes]
    reasons = dict.fromkeys(filter(None, (given.get("reason") for given in (arguments, *writes))))
    return await _write(call, operations, "; ".join(reasons))


async def _write(call: Call, operations: "list[Operation]", reason: str) -> str:
    reply, change = await write_or_stage(call, operations, reason)
    return "\n".join([reply, *await _afterwards(call, change)]) if change else reply


async def _afterwards(call: Call, change: "Change") -> list[str]:
    """The new revisions, and the twins of new skills."""
    from ..core.library.view import revision
    from ..core.store.files import is_main

    lines: list[str] = []
    for transition in change.transitions[: limits.OPERATIONS]:
        skill = call.library.catalogue.rows.get(transition.skill)
        edits = [edit for edit in change.edits if edit.skill == transition.skill]
        if skill and skill.state == "archived":
            lines.append(f'Nothing is deleted: curate(action="restore", name="{skill.id}") brings it back.')
        elif skill and edits:
            lines.append(f"{skill.id} is now at revision {revision(skill)}.")
            if any(is_main(edit.file) and not edit.old for edit in edits):
                # The write stands, so a failed search must not make it look failed.
                with suppress(SkillkeepError):
                    lines += await _twins(call, skill)
    return lines


async def _twins(call: Call, skill: "Skill") -> list[str]:
    from ..core.library.view import read_file
    from ..core.search.twins import near_twins
    from ..core.skills.document import read_skill

    body = read_skill(read_file(skill, skill.main), skill.name).body
    twins = await near_twins(call.library, skill.name, skill.description, body)
    named = ", ".join(twin.id + " (archived)" * (twin.state == "archived") for twin in twins)
    advice = f"If it covers the same task, patch that one instead, and delete {skill.id} with absorbed_into."
    return [f"A near twin exists: {named}. {advice}"] if twins else []


async def _history(call: Call, arguments: Arguments) -> str:
    from ..core.library.resolve import recall
    from ..core.text.credentials import mask

    store = call.library.store
    skill = await recall(store, _name(arguments))
    await store.notice_edits([skill])
    changes = await store.history.log(skill.key, _CHANGES_SHOWN + 1)
    if "change" in arguments:
        change = await _change_to(call, skill, arguments["change"])
        # A credential that a person took out of a skill is still in its history.
        return f"{_line(change)}\n{mask(await store.history.diff(change, skill.key))}"
    if not changes:
        return f"{skill.id} has no recorded changes."
    older = ["Older changes are in `skillkeep log`."] * (len(changes) > _CHANGES_SHOWN)
    how = 'Add change=N to see a diff. action="undo" with change=N takes it back.'
    return "\n".join([f"Changes to {skill.id}, newest first:", *map(_line, changes[:_CHANGES_SHOWN]), *older, how])


async def _undo(call: Call, arguments: Arguments) -> str:
    from ..core.changes.operations import UndoOperation
    from ..core.library.resolve import recall
    from ..core.library.view import check_revision

    store, id = call.library.store, arguments.get("change")
    if id is None or arguments.get("name"):
        skill = await recall(store, _name(arguments))
        await store.notice_edits([skill])
        changes = await store.history.log(skill.key, 1) if id is None else [await _change_to(call, skill, id)]
        if not changes:
            raise NotFoundError(f"{skill.id} has no recorded change to undo.")
        check_revision(skill, arguments.get("revision"))
        id = changes[0].id
    reply, _ = await write_or_stage(call, [UndoOperation(change=id)], arguments.get("reason", ""))
    return reply


async def _change_to(call: Call, skill: "Skill", id: int) -> "Change":
    change = await call.library.store.history.get(id)
    if all(transition.skill != skill.key for transition in change.transitions):
        raise InvalidError(f'Change {id} is not a change to {skill.id}. action="history" lists those that are.')
    return change


async def _feedback(call: Call, arguments: Arguments) -> str:
    from ..core.text.credentials import mask

    if "outcome" not in arguments:
        raise InvalidError("feedback needs an outcome: helped or failed. Add a note that says what happened.")
    skill = await call.library.resolve(_name(arguments))
    note = mask(arguments.get("note", "")[: 4 * _NOTE_CHARACTERS])[:_NOTE_CHARACTERS]
    await call.library.store.usage.add_feedback(skill.key, call.actor.name, arguments["outcome"], note)
    advice = " If you know what was wrong, patch the skill now." * (arguments["outcome"] == "failed")
    return f"Noted that {skill.id} {arguments['outcome']}.{advice}"


def _name(arguments: Arguments) -> str:
    if not arguments.get("name", "").strip():
        raise InvalidError(f"{arguments['action']} needs name: the skill's id or name. Call again with it.")
    return arguments["name"]


def _line(change: "Change") -> str:
    return f"- change {change.id}, {iso(from_epoch(change.time))}, {change.author}: {change.summary}"


_ACTIONS = [*_WRITES, "history", "undo", "feedback"]

TOOL = Tool(
    name="skill_manage",
    description=(
        "Save what you learned as a skill, or improve one. Search first, and prefer a patch to a new skill. "
        "Every write can be undone; delete only archives. Edits to a person's skill are staged for them. "
        "After following a skill, send feedback."
    ),
    properties={
        **WRITE_PROPERTIES,
        "action": string(enum=[*_ACTIONS, "batch"]),
        "change": integer("undo, history: a change's number. undo defaults to the skill's last."),
        "outcome": string("feedback", enum=["helped", "failed"]),
        "note": string("feedback: what happened."),
        "operations": array(
            record(), "Several writes, each with these arguments: all or none.", max_items=limits.OPERATIONS
        ),
    },
    run=run,
    destructive=True,
    reads=lambda arguments: arguments.get("action") == "history" and not arguments.get("operations"),
)
