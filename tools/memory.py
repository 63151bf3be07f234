"""memory: the agent's notes, the user's profile and facts."""

from typing import Annotated, Literal

from pydantic import Field

from ..core import limits
from ..core.api import MemoryOperation, MemoryTarget, passage
from ..core.errors import InvalidError
from .arguments import MAY_BE_JSON, Arguments, Record
from .base import Call, Tool
from .paging import clip, page
from .wording import written_reply

MemoryAction = Literal["add", "replace", "remove"]


class _EntryFields(Arguments):
    target: MemoryTarget | None = Field(
        None,
        description="memory (default): the setup and its conventions. user: the person. "
        'fact: JSON {"type","key","value"}; the same type and key replaces.',
    )
    content: Annotated[str | None, MAY_BE_JSON] = Field(None, description="The whole new entry")
    old_text: Annotated[str | None, MAY_BE_JSON] = Field(None, description="Text that picks one entry")

    def operation(self, action: MemoryAction, default: MemoryTarget | None = None) -> MemoryOperation:
        target = self.target or default or "memory"
        return MemoryOperation(action=action, target=target, content=self.content, old_text=self.old_text)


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
        raise InvalidError("action is required, as one of: read, add, replace, remove.", "Or give operations.")
    elif arguments.action == "read":
        file = session.memory.read(arguments.target or "memory")
        return page(f"{file.usage}\n\n{passage(file.joined)}".rstrip(), call.page_bytes, "memory", arguments.given)
    else:
        operations = [arguments.operation(arguments.action)]
    written = await session.changes.write(operations, arguments.reason)
    reply = clip(written_reply(session, written), call.page_bytes - 500, "Every operation was taken.")
    targets: list[MemoryTarget] = [operation.target for operation in operations] if written.change else []
    return "\n".join([reply, *(session.memory.read(target).usage for target in dict.fromkeys(targets))])


def _listed(arguments: MemoryArguments) -> list[MemoryOperation]:
    """An item of `operations` takes the call's target unless it has one."""
    if arguments.content or arguments.old_text or arguments.action == "read":
        raise InvalidError("Give either one action or operations, not both.", "Put every write in operations.")
    writes = [MemoryWrite.parse(item, f"operations[{at}]") for at, item in enumerate(arguments.operations)]
    return [write.operation(write.action, arguments.target) for write in writes]


TOOL = Tool(
    "memory",
    "Short, lasting notes that every later conversation is given. Save stable facts and preferences; "
    "not task progress, procedures (those are skills) or credentials.",
    MemoryArguments,
    run,
    destructive=True,
)
