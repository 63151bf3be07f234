"""memory: the agent's notes, the user's profile and facts."""

from typing import Annotated, Literal

from pydantic import Field

from ..core import limits
from ..core.api import MemoryOperation, MemoryTarget, Session, WriteScope, one_line, passage, shorten, tool_call
from ..core.errors import InvalidError
from .calls.arguments import MAY_BE_JSON, Arguments, Record
from .calls.base import Call, Tool
from .replies.paging import clip, page
from .replies.wording import written_reply

MemoryAction = Literal["add", "replace", "remove", "move"]

_NEIGHBOURS_SHOWN = 3
_QUOTED_CHARACTERS = 300


class _EntryFields(Arguments):
    target: MemoryTarget | None = Field(
        None,
        description="memory (default): the setup and its conventions. user: the person. "
        'fact: JSON {"type","key","value"}; the same type and key replaces.',
    )
    content: Annotated[str | None, MAY_BE_JSON] = Field(None, description="The whole new entry")
    old_text: Annotated[str | None, MAY_BE_JSON] = Field(None, description="Text that picks one entry")
    scope: WriteScope | None = Field(
        None, description="project: true of this repository. global (default): true everywhere. move: where to."
    )

    def operation(
        self, action: MemoryAction, target: MemoryTarget | None = None, scope: WriteScope | None = None
    ) -> MemoryOperation:
        """`target` and `scope` stand for those that are left out."""
        target, scope = self.target or target or "memory", self.scope or scope
        return MemoryOperation(action=action, target=target, scope=scope, content=self.content, old_text=self.old_text)


class MemoryWrite(_EntryFields):
    """One write in a list: of this tool, or of a dream's proposal."""

    action: MemoryAction


class MemoryArguments(_EntryFields):
    action: Literal["read", MemoryAction] | None = None
    operations: list[Record] = Field(
        [],
        max_length=limits.OPERATIONS,
        description="Several {action, target, content, old_text}: all or none. Use it to make room and add at once.",
    )
    reason: str = ""
    offset: int = Field(0, ge=0, description="Next page of a read")


async def run(call: Call, arguments: MemoryArguments) -> str:
    session = call.session
    if arguments.operations:
        operations = _listed(arguments)
    elif arguments.action is None:
        raise InvalidError("action is required, as one of: read, add, replace, remove, move.", "Or give operations.")
    elif arguments.action == "read":
        return page(_read(session, arguments), call.page_bytes, "memory", arguments.given)
    else:
        operations = [arguments.operation(arguments.action)]
    written = await session.changes.write(operations, arguments.reason)
    advice = _advice(session, operations) if written.change else []
    room = call.page_bytes - max(1000, sum(len(line.encode(errors="replace")) + 1 for line in advice))
    return "\n".join([clip(written_reply(session, written), room, "Every operation was taken."), *advice])


def _advice(session: Session, operations: list[MemoryOperation]) -> list[str]:
    """What follows a write: how full memory is, the entries that are alike, and that it is global."""
    usages = dict.fromkeys(session.memory.read(one.target, one.scope).usage for one in operations)
    neighbours = [line for one in operations for line in _neighbour_lines(session, one)][:_NEIGHBOURS_SHOWN]
    return [*usages, *neighbours, *_global_note(session, operations)]


def _read(session: Session, arguments: MemoryArguments) -> str:
    target = arguments.target or "memory"
    file = session.memory.read(target, arguments.scope)
    heading = [file.usage]
    if arguments.scope is None and (own := session.memory.of_project(target)):
        reading = tool_call("memory", action="read", target=target, scope="project")
        heading.append(f"{own.usage} That is this project's: {reading}.")
    return "\n".join([*heading, "", passage(file.joined)]).rstrip()


def _neighbour_lines(session: Session, saved: MemoryOperation) -> list[str]:
    """Names the entries that repeat or contradict a saved one, each with the call that leaves only the new one."""
    lines: list[str] = []
    for each in session.memory.neighbours(saved):
        line = f"{each.verdict}: {one_line(shorten(each.entry, _QUOTED_CHARACTERS))}"
        where = {"target": each.target} if each.target != "memory" else {}
        where |= {"scope": "project"} if each.project else {}
        if each.is_beside and len(content := saved.content or "") <= _QUOTED_CHARACTERS:
            fix = tool_call("memory", action="replace", **where, old_text=each.words, content=content)
        else:
            fix = tool_call("memory", action="remove", **where, old_text=each.words)
        if saved.scope == "project" and not each.project:
            lines.append(f"{line}\n  That one holds in every project, and this project's comes first here.")
        else:
            lines.append(f"{line}\n  If the new entry takes its place, call {fix}.")
    return lines


def _global_note(session: Session, operations: list[MemoryOperation]) -> list[str]:
    """Tells an agent inside a project that what it saved reaches every project, and how to move it."""
    saved = [one for one in operations if one.content and one.action in ("add", "replace") and one.target != "user"]
    saved = [one for one in saved if one.scope != "project"]
    if not saved or (project := session.project) is None:
        return []
    last = saved[-1]
    words = session.memory.words_that_pick(last.target, last.content or "")
    target = {"target": last.target} if last.target != "memory" else {}
    moving = tool_call("memory", action="move", **target, old_text=words, scope="project")
    return [f"This is global, so every project gets it. If it holds only in {project.name}, call {moving}."]


def _listed(arguments: MemoryArguments) -> list[MemoryOperation]:
    """An item of `operations` takes the call's target and scope unless it has its own."""
    if arguments.content or arguments.old_text or arguments.action == "read":
        raise InvalidError("Give either one action or operations, not both.", "Put every write in operations.")
    writes = [MemoryWrite.parse(item, f"operations[{at}]") for at, item in enumerate(arguments.operations)]
    return [write.operation(write.action, arguments.target, arguments.scope) for write in writes]


TOOL = Tool(
    "memory",
    "Short, lasting notes that every later conversation is given. Save stable facts and preferences; "
    "not task progress, procedures (those are skills) or credentials.",
    MemoryArguments,
    run,
    destructive=True,
)
