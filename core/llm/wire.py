"""The bodies of the chat and responses APIs. Reading is lenient, because "compatible" servers differ."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .messages import Message, Reply, ToolCall, ToolSpec

Json = dict[str, Any]

TOO_LONG = re.compile(r"context[ _](length|size|window)|too many tokens|(prompt|input) is too long", re.IGNORECASE)

# Servers with no reasoning parser leave it in the text. Some templates put the opening tag in the prompt.
_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_THINKING_UNOPENED = re.compile(r"()((?:(?!<think>).)*?)(?:\A|\n)</think>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Request:
    """What to ask. `output` is the format: `{"type": "json_object"}`, or `json_schema` with `name` and `schema`."""

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    output: Mapping[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None


def chat_body(request: Request) -> Json:
    body: Json = {"messages": [_chat_message(message) for message in request.messages]}
    if request.tools:
        body["tools"] = [{"type": "function", "function": _function(tool)} for tool in request.tools]
    if request.output:
        kind = request.output["type"]
        schema = {key: value for key, value in request.output.items() if key != "type"}
        body["response_format"] = {"type": kind, kind: schema} if schema else {"type": kind}
    return body


def responses_body(request: Request) -> Json:
    """Builds a request that holds the whole conversation, and asks the endpoint to keep nothing."""
    body: Json = {
        "input": [item for message in request.messages for item in _responses_items(message)],
        "store": False,
    }
    if request.tools:
        # Strict decoding would hide the very mistakes in arguments that a benchmark looks for.
        body["tools"] = [{"type": "function", **_function(tool), "strict": False} for tool in request.tools]
        body["include"] = ["reasoning.encrypted_content"]
    if request.output:
        body["text"] = {"format": dict(request.output)}
    return body


def _function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}


def _chat_message(message: Message) -> Json:
    body: Json = {"role": message.role, "content": message.text, **message.carried}
    if message.role == "tool":
        body["tool_call_id"] = message.call_id
    if message.calls:
        body["tool_calls"] = [
            {"id": call.id, "type": "function", "function": _called(call), **call.carried} for call in message.calls
        ]
    return body


def _responses_items(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    said = [{"type": "message", "role": message.role, "content": message.text}]
    calls = [{"type": "function_call", "call_id": call.id, **_called(call)} for call in message.calls]
    return [*message.carried.get("reasoning", ()), *(said if message.text or not calls else []), *calls]


def _called(call: ToolCall) -> Json:
    """Writes a call with valid JSON arguments, because servers refuse a history that holds any others."""
    try:
        json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {"name": call.name, "arguments": "{}"}
    return {"name": call.name, "arguments": call.arguments}


def read_chat(body: Any, serial: int) -> Reply:
    """Reads a chat API answer. A body of another shape raises LookupError, TypeError or AttributeError."""
    choice = body["choices"][0]
    if choice.get("finish_reason") == "error":
        raise KeyError("the generation failed")
    message = choice["message"]
    text, inline = _split_thinking(_text(message.get("content")))
    reasoning = _text(message.get("reasoning_content")) or _text(message.get("reasoning")) or inline
    calls: Any = message.get("tool_calls") or []
    return Reply(
        text=text or _text(message.get("refusal")),
        calls=tuple(
            _call(call.get("id") or f"call_{serial}_{index}", call["function"], _kept(call, "extra_content"))
            for index, call in enumerate(calls)
        ),
        reasoning=reasoning,
        reasoned=bool(reasoning or message.get("reasoning_details") or _hidden_reasoning(body)),
        cut_off=choice.get("finish_reason") in ("length", "content_filter"),
        carried=_kept(message, "reasoning_content", "reasoning_details") if calls else {},
    )


def read_responses(body: Any, serial: int) -> Reply:
    """Reads a responses API answer. A body of another shape raises LookupError, TypeError or AttributeError."""
    if body.get("status") in ("failed", "cancelled", "queued", "in_progress"):
        raise KeyError("the generation failed")
    items: dict[str, list[Any]] = {"message": [], "reasoning": [], "function_call": []}
    for item in body["output"]:
        items.setdefault(item["type"], []).append(item)
    text, inline = _split_thinking("\n".join(_text(item.get("content")) for item in items["message"]))
    thoughts = (_text(item.get("content")) or _text(item.get("summary")) for item in items["reasoning"])
    sealed = [item for item in items["reasoning"] if item.get("encrypted_content")]
    return Reply(
        text=text,
        calls=tuple(
            _call(item.get("call_id") or f"call_{serial}_{index}", item, {})
            for index, item in enumerate(items["function_call"])
        ),
        reasoning="\n".join(thoughts).strip() or inline,
        reasoned=bool(items["reasoning"] or inline),
        cut_off=body.get("status") == "incomplete",
        carried={"reasoning": sealed} if sealed and items["function_call"] else {},
    )


def read_usage(body: Any) -> tuple[int, int] | None:
    """Tokens in and out, if the endpoint gives believable counts."""
    try:
        usage = body["usage"]
        read = usage.get("prompt_tokens", usage.get("input_tokens"))
        written = usage.get("completion_tokens", usage.get("output_tokens"))
    except (LookupError, TypeError, AttributeError):
        return None
    return _believable(read, written)


def sum_usage(usages: Iterable[Any], read: Sequence[str], written: Sequence[str]) -> tuple[int, int] | None:
    """Tokens in and out of a program, which reports them in parts: the sums of the fields that are named."""
    usages = list(usages)
    try:
        tokens = [sum(int(usage.get(name) or 0) for usage in usages for name in names) for names in (read, written)]
    except (TypeError, ValueError, AttributeError, OverflowError):
        return None
    return _believable(*tokens)


def _believable(read: object, written: object) -> tuple[int, int] | None:
    if isinstance(read, int) and isinstance(written, int) and read > 0 and written >= 0:
        return read, written
    return None


def quoted(said: object, masked: Callable[[str], str]) -> str:
    """What the other side said, made short and safe to print."""
    text = " ".join(masked(str(said)[:4000]).split())
    return "".join(filter(str.isprintable, text))[:300].rstrip(".")


def _hidden_reasoning(body: Any) -> bool:
    try:
        return body["usage"]["completion_tokens_details"]["reasoning_tokens"] > 0
    except (LookupError, TypeError):
        return False


def _call(call_id: Any, function: Any, carried: Json) -> ToolCall:
    arguments = function.get("arguments") or "{}"
    raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(_text(str(call_id)), _text(str(function["name"])), _text(raw), carried)


def _kept(body: Any, *keys: str) -> Json:
    return {key: body[key] for key in keys if body.get(key)}


def _text(content: Any) -> str:
    """Text from a string or a list of parts. A lone surrogate, which JSON allows, could not be stored or sent back."""
    parts: Any = content or ""
    text = parts if isinstance(parts, str) else "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    return text.encode("utf-8", "replace").decode("utf-8")


def _split_thinking(content: str) -> tuple[str, str]:
    found = _THINKING.match(content) or ("</think>" in content and _THINKING_UNOPENED.match(content))
    return (content[found.end() :].strip(), found[2].strip()) if found else (content.strip(), "")
