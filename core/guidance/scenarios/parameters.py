"""The parameters of simulated tools: their short notation, and whether arguments have the types asked for."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

_KINDS: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
}


def object_schema(params: Mapping[str, Any], optional: Sequence[str] = ()) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: _schema(kind) for name, kind in params.items()},
        "required": [name for name in params if name not in optional],
    }


def _schema(kind: Any) -> dict[str, Any]:
    match kind:
        case "string" | "integer" | "number" | "boolean" | "object" | "array":
            return {"type": kind}
        case [item]:
            return {"type": "array", "items": _schema(item)}
        case dict():
            return object_schema(cast(dict[str, Any], kind))
        case _:
            raise ValueError(f"{kind!r} is not a type: use string, integer, number, boolean, [type] or {{name: type}}")


def parse_arguments(raw: str) -> dict[str, Any] | None:
    try:
        value = json.loads(raw)
    except (ValueError, RecursionError):
        return None
    return cast(dict[str, Any], value) if isinstance(value, dict) else None


def _kind(value: object) -> str:
    return "integer" if isinstance(value, float) and value.is_integer() else _KINDS.get(type(value), "null")


def wrong_types(value: Any, schema: Any, place: str = "") -> Iterator[str]:
    """Each value whose JSON type is not the schema's, as it was written. Nothing is coerced."""
    if not isinstance(schema, dict):
        return
    rules = cast(dict[str, Any], schema)
    declared: Any = rules.get("type")
    wanted = cast(list[Any], declared) if isinstance(declared, list) else [declared] if declared else []
    kind = _kind(value)
    if wanted and kind not in wanted and not (kind == "integer" and "number" in wanted):
        yield f"{place} as the {kind} {json.dumps(value, ensure_ascii=False)[:60]} where the schema wants {wanted[0]}"
    elif kind == "array":
        for index, item in enumerate(value):
            yield from wrong_types(item, rules.get("items"), f"{place}[{index}]")
    elif kind == "object" and isinstance(properties := rules.get("properties"), dict):
        for name, item in value.items():
            # Null is how several APIs spell an optional argument that was left out.
            if item is not None or name in (rules.get("required") or ()):
                inner = cast(dict[str, Any], properties).get(name)
                yield from wrong_types(item, inner, f"{place}.{name}" if place else name)
