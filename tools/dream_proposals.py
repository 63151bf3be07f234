"""An agent's own proposals: the arguments of skill_manage or memory, with a reason and evidence."""

import json
from contextlib import suppress
from typing import Any, cast

from ..core import limits
from ..core.changes.operations import Operation
from ..core.dreams.records import Evidence, Idea
from ..core.errors import InvalidError
from . import memory, skill_manage
from .base import Arguments, array, integer, record, string
from .coerce import coerce

_MEMORY_ACTIONS = ("add", "replace", "remove")
_SKILL_ACTIONS = skill_manage.WRITE_PROPERTIES["action"]["enum"]
_ACTION = {"action": string(enum=[*_SKILL_ACTIONS, *_MEMORY_ACTIONS])}
_MEMORY = {**_ACTION, **{name: memory.TOOL.properties[name] for name in ("target", "content", "old_text")}}
_FRAME = {"reason": string(), "tool": string(enum=("skill_manage", "memory"))}
_SEVERAL = {
    **_FRAME,
    "operations": array(record(), max_items=limits.OPERATIONS),
    "name": string(),
    "revision": string(),
    "target": _MEMORY["target"],
}
_EVIDENCE = {"path": string(), "source": string(), "line": integer(minimum=1), "quote": string()}


def idea_of(item: dict[str, Any], where: str) -> Idea:
    fields = {name: value for name, value in item.items() if name != "evidence"}
    if fields.get("operations"):
        shared = coerce(_SEVERAL, fields, where=where)
        writes = [_write(one, shared, f"{where}.operations[{at}]") for at, one in enumerate(shared["operations"])]
        reason = shared.get("reason") or "; ".join(dict.fromkeys(why for _, why in writes if why))
    else:
        fields.pop("operations", None)
        writes = [_write(fields, {}, where)]
        reason = writes[0][1]
    if not reason.strip():
        raise InvalidError(f"{where}.reason is required: say why, for the person who reviews it.")
    return Idea([operation for operation, _ in writes], reason, _evidence(item.get("evidence"), f"{where}.evidence"))


def _write(given: dict[str, Any], shared: Arguments, where: str) -> tuple[Operation, str]:
    action = coerce(_ACTION, {"action": given.get("action")}, ["action"], where)["action"]
    # A model that must fill in every argument sends those of the other tool empty.
    given = {name: value for name, value in given.items() if value is not None}
    try:
        if action in _MEMORY_ACTIONS:
            arguments = coerce({**_MEMORY, **_FRAME}, given, where=where)
            operation = memory.operations_of({"target": shared.get("target", "memory"), **arguments})[0]
        else:
            arguments = coerce({**skill_manage.WRITE_PROPERTIES, **_FRAME}, given, where=where)
            same = arguments.get("name") in (None, shared.get("name"))
            operation = skill_manage.operation_of(shared | arguments if same else arguments)
    except InvalidError as error:
        raise error if where in str(error) else InvalidError(f"{where}: {error}") from None
    return operation, arguments.get("reason", "")


def _evidence(given: object, where: str) -> list[Evidence]:
    """A quote, an object with its path and line, or a list of either."""
    if isinstance(given, str) and given.lstrip().startswith(("[{", '["', '{"')):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    found: list[Evidence] = []
    for one in cast(list[object], given) if isinstance(given, list) else [given]:
        fields = coerce(_EVIDENCE, cast(object, one) if isinstance(one, dict) else {"quote": one}, where=where)
        path, quote = fields.get("path") or fields.get("source", ""), fields.get("quote", "").strip()
        if path or quote:
            found.append(Evidence(path=path, line=fields.get("line"), quote=quote))
    return found
