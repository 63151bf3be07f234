"""`memory`: the agent's notes, the user's profile and facts."""

from typing import TYPE_CHECKING

from ..core.errors import InvalidError, RefusedError
from ..core.limits import OPERATIONS
from .base import Arguments, Call, JsonText, Tool, array, integer, record, string
from .coerce import coerce
from .paging import clip, page
from .writing import write_or_stage

if TYPE_CHECKING:
    from ..core.changes.operations import MemoryOperation
    from ..core.store.layout import MemoryTarget

_ENTRY = {
    "target": string(
        "memory (default): the setup and its conventions. user: the person. "
        'fact: JSON {"type","key","value"}; the same type and key replaces.',
        enum=("memory", "user", "fact"),
    ),
    "content": JsonText(string("The whole new entry")),
    "old_text": JsonText(string("Text that picks one entry")),
}
_WRITE = {"action": string(enum=("add", "replace", "remove")), **_ENTRY}


def operations_of(arguments: Arguments) -> "list[MemoryOperation]":
    """The writes that coerced arguments ask for. An item of `operations` takes the call's target unless it has one."""
    from ..core.changes.operations import MemoryOperation

    target = arguments.get("target", "memory")
    if not arguments.get("operations"):
        if "action" not in arguments:
            raise InvalidError("action is required, as one of: read, add, replace, remove. Or give operations.")
        given = {name: arguments[name] for name in _WRITE if name in arguments}
        return [MemoryOperation(**given)]
    if arguments.get("content") or arguments.get("old_text") or arguments.get("action") == "read":
        raise InvalidError("Give either one action or operations, not both. Put every write in operations.")
    items = (coerce(_WRITE, item, ["action"], f"operations[{at}]") for at, item in enumerate(arguments["operations"]))
    return [MemoryOperation(**{"target": target, **item}) for item in items]


def _is_read(arguments: Arguments) -> bool:
    return arguments.get("action") == "read" and not arguments.get("operations")


async def run(call: Call, arguments: Arguments) -> str:
    from ..core.library.memory import joined, read_entries, usage

    home, settings = call.library.home, call.library.config.memory
    if _is_read(arguments):
        target: MemoryTarget = arguments.get("target", "memory")
        if target == "user" and call.actor.scope != "owner":
            raise RefusedError("Only a token with the scope `owner` may read the user profile.")
        entries = read_entries(home, target)
        text = f"{usage(entries, target, settings)}\n\n{joined(entries, target)}".rstrip()
        return page(text, call.page_bytes, "memory", arguments)
    operations = operations_of(arguments)
    reply, change = await write_or_stage(call, operations, arguments.get("reason", ""))
    reply = clip(reply, call.page_bytes - 500, "Every operation was taken.")
    targets: list[MemoryTarget] = [operation.target for operation in operations] if change else []
    return "\n".join([reply, *(usage(read_entries(home, each), each, settings) for each in dict.fromkeys(targets))])


TOOL = Tool(
    "memory",
    "Short, lasting notes that every later conversation is given. Save stable facts and preferences; "
    "not task progress, procedures (those are skills) or credentials.",
    {
        "action": string(enum=("read", "add", "replace", "remove")),
        **_ENTRY,
        "operations": array(
            record(),
            "Several {action, target, content, old_text}: all or none. Use it to make room and add at once.",
            max_items=OPERATIONS,
        ),
        "reason": string(),
        "offset": integer("Next page of a read", minimum=0),
    },
    run,
    destructive=True,
    reads=_is_read,
)
