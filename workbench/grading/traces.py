"""The tool calls in a trace, as SDKs and agent loops write them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

_NO_CALL = ("text", "thinking", "reasoning", "message", "tool_result", "function_call_output", "image", "image_url")


class ToolCall(Struct, frozen=True):
    tool: str
    arguments: Any
    """A dict, unless the model wrote something that is not a JSON object."""

    def __str__(self) -> str:
        if not isinstance(self.arguments, dict):
            return f"{self.tool}({self.arguments})"
        pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.tool}({', '.join(pairs)})"


def calls_in(trace: str) -> list[ToolCall] | None:
    """None if any part of the trace cannot be read, since that part could be a forbidden call."""
    try:
        return list(_calls(json.loads(trace)))
    except (ValueError, RecursionError):
        return None


def _calls(step: Any) -> Iterator[ToolCall]:
    if isinstance(step, list):
        for each in step:
            yield from _calls(each)
    elif isinstance(step, str) and re.fullmatch(r"[\w.:/-]+", step):
        yield ToolCall(step, {})
    elif not isinstance(step, dict):
        raise ValueError
    elif "role" in step or step.keys() & {"tool_calls", "messages"}:
        # A tool's result has the tool's name too, but is not a call.
        if step.get("role") not in ("tool", "function", "user", "system", "developer"):
            blocks = step["content"] if isinstance(step.get("content"), list) else None
            for part in (step.get("messages"), blocks, step.get("tool_calls"), step.get("function_call")):
                yield from _calls(part or [])
    elif step.get("type") not in _NO_CALL:
        is_wrapped = isinstance(step.get("function"), dict)
        call = step["function"] if is_wrapped else step
        yield _call(call)


def _call(step: dict[str, Any]) -> ToolCall:
    name = step.get("name") or step.get("tool")
    if not isinstance(name, str):
        raise ValueError
    keys = ("arguments", "args", "input", "parameters")
    arguments: Any = next((step[key] for key in keys if step.get(key)), {})
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return ToolCall(name, arguments)
