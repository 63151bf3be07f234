"""The least of four model APIs that lets a client make a tool call and show its result."""

import json


def _stream(events, named=False):
    lines = [(f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n" for event in events]
    return "text/event-stream", "".join(lines).encode()


def _whole(value):
    return "application/json", json.dumps(value).encode()


def _text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _plain(name):
    return name.replace("-", "_")


class Dialect:
    said = "Done."
    """The text of an answer that calls no tool."""

    def wait(self, body):
        """A call that waits for our server, if the client says that it is still starting."""

    def spell(self, body, call):
        """The call under the name that this request offers."""
        offered = self.offered(body)
        names = (
            [name for name in offered if name == call.tool] if call.own else self.ours(offered, call.tool, call.server)
        )
        assert names, f"{call.tool} is not offered: {offered}"
        return {"name": names[0], "arguments": call.arguments}

    def ours(self, offered, tool, server="skillkeep"):
        return [name for name in offered if _plain(server) in _plain(name) and name.endswith(tool)]


class Messages(Dialect):
    def wait(self, body):
        if "still connecting" in json.dumps(body) and not self.ours(self.offered(body), "skill_search"):
            return {"name": "ToolSearch", "arguments": {"query": "skillkeep"}}
        return None

    def offered(self, body):
        return [tool["name"] for tool in body.get("tools", [])]

    def results(self, body):
        blocks = [block for m in body["messages"] if isinstance(m["content"], list) for block in m["content"]]
        return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def answer(self, body, path, call, id):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
        if not body.get("stream"):
            return _whole(message | {"content": [{"type": "text", "text": self.said}], "stop_reason": "end_turn"})
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": self.said}
        if call:
            block = {"type": "tool_use", "id": f"toolu_{id}", "name": call["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
        events = [
            {"type": "message_start", "message": message | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]
        return _stream(events, named=True)


class Responses(Dialect):
    def _tools(self, body):
        tools = body.get("tools", []) + [tool for item in body["input"] for tool in item.get("tools", [])]
        return [(tool["name"], inner) for tool in tools if "tools" in tool for inner in tool["tools"]] + [
            (None, tool) for tool in tools if "tools" not in tool
        ]

    def offered(self, body):
        return [f"{space or ''}{tool.get('name', tool['type'])}" for space, tool in self._tools(body)]

    def spell(self, body, call):
        for space, tool in self._tools(body):
            if (call.own or _plain(call.server) in (space or "")) and tool.get("name") == call.tool:
                arguments = json.dumps(call.arguments)
                return {"type": "function_call", "namespace": space, "name": call.tool, "arguments": arguments}
        # In Codex's code mode, tools are functions of a script.
        [space] = [space for space, tool in self._tools(body) if tool.get("name") == "exec"]
        script = f"text(await tools.mcp__{_plain(call.server)}__{call.tool}({json.dumps(call.arguments)}));"
        return {"type": "custom_tool_call", "name": "exec", "input": script} | ({"namespace": space} if space else {})

    def results(self, body):
        return [_text(item["output"]) for item in body["input"] if item.get("type", "").endswith("call_output")]

    def answer(self, body, path, call, id):
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": self.said}]}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        events = [
            {"type": "response.created", "response": {"id": f"resp_{id}"}},
            {"type": "response.output_item.done", "item": call | {"call_id": id} if call else said},
            {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}},
        ]
        return _stream(events, named=True)


class Chat(Dialect):
    def offered(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", [])]

    def results(self, body):
        return [_text(message["content"]) for message in body["messages"] if message["role"] == "tool"]

    def answer(self, body, path, call, id):
        message, reason = {"role": "assistant", "content": self.said}, "stop"
        if call:
            function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            calls = [{"index": 0, "id": id, "type": "function", "function": function}]
            message, reason = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        head = {"id": id, "created": 0, "model": body["model"]}
        head["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        if not body.get("stream"):
            return _whole(head | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]})
        kind, data = _stream([head | {"choices": [{"index": 0, "delta": message, "finish_reason": reason}]}])
        return kind, data + b"data: [DONE]\n\n"


class Gemini(Dialect):
    def offered(self, body):
        return [function["name"] for tool in body.get("tools", []) for function in tool.get("functionDeclarations", [])]

    def results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return [_text(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]

    def answer(self, body, path, call, id):
        part = {"functionCall": {"name": call["name"], "args": call["arguments"]}} if call else {"text": self.said}
        reply = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        }
        return _stream([reply]) if "stream" in path else _whole(reply)


def for_path(path):
    endings = {"/messages": Messages, "/responses": Responses, "/completions": Chat, "eneratecontent": Gemini}
    return next((kind() for end, kind in endings.items() if path.partition("?")[0].lower().endswith(end)), None)
