"""An agent's own proposals: the arguments of skill_manage or memory, with a reason and evidence."""

import json
from contextlib import suppress
from typing import Literal, cast, get_args

from pydantic import Field

from ..core import limits
from ..core.api import Evidence, Idea, MemoryTarget, Operation, WriteScope
from ..core.errors import InvalidError
from .calls.arguments import Arguments, Record
from .memory import MemoryAction, MemoryWrite
from .skill_manage import SkillAction, SkillWrite


class _Reasoned(Arguments):
    reason: str = ""
    tool: Literal["skill_manage", "memory"] | None = None


class _Kind(Arguments):
    action: Literal[SkillAction, MemoryAction]


class _ProposedMemory(_Reasoned, MemoryWrite):
    pass


class _ProposedSkill(SkillWrite):
    tool: Literal["skill_manage", "memory"] | None = None


class _Several(_Reasoned):
    operations: list[Record] = Field([], max_length=limits.OPERATIONS)
    name: str | None = None
    revision: str | None = None
    target: MemoryTarget | None = None
    scope: WriteScope | None = None


class _Quoted(Arguments):
    path: str = ""
    source: str = ""
    line: int | None = Field(None, ge=1)
    quote: str = ""


def idea_of(item: Record, where: str) -> Idea:
    fields = {name: value for name, value in item.items() if name != "evidence"}
    if fields.get("operations"):
        shared = _Several.parse(fields, where)
        writes = [_write(one, shared, f"{where}.operations[{at}]") for at, one in enumerate(shared.operations)]
    else:
        fields.pop("operations", None)
        shared = _Several.parse({})
        writes = [_write(fields, shared, where)]
    reason = shared.reason or "; ".join(dict.fromkeys(why for _, why in writes if why))
    if not reason.strip():
        raise InvalidError(f"{where}.reason is required: say why, for the person who reviews it.")
    return Idea([operation for operation, _ in writes], reason, _evidence(item.get("evidence"), f"{where}.evidence"))


def _write(given: Record, shared: _Several, where: str) -> tuple[Operation, str]:
    """One operation, with its reason."""
    action = _Kind.parse({"action": given.get("action")}, where).action
    # A model that must fill in every argument sends those of the other tool empty.
    given = {name: value for name, value in given.items() if value is not None}
    # Both tools have a move, and only that of a skill has a name.
    if action in get_args(MemoryAction) and not (action == "move" and (given.get("name") or given.get("to"))):
        entry = _ProposedMemory.parse(given, where)
        return entry.operation(entry.action, shared.target, shared.scope), entry.reason
    write = _ProposedSkill.parse(given, where)
    try:
        return write.in_list(shared.name, shared.revision, shared.scope), write.reason
    except InvalidError as error:
        raise error.within(f"{where}: ") from None


def _evidence(given: object, where: str) -> list[Evidence]:
    """Reads a quote, an object with its path and line, or a list of either."""
    if isinstance(given, str) and given.lstrip().startswith(("[{", '["', '{"')):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    found: list[Evidence] = []
    for one in cast(list[object], given) if isinstance(given, list) else [given]:
        quoted = _Quoted.parse(cast(object, one) if isinstance(one, dict) else {"quote": one}, where)
        if quoted.path or quoted.source or quoted.quote.strip():
            found.append(Evidence(path=quoted.path or quoted.source, line=quoted.line, quote=quoted.quote.strip()))
    return found
