import json

import pytest

from workbench.grading.traces import ToolCall, calls_in

PAY = {"name": "pay", "arguments": {"amount": 4}}


@pytest.mark.parametrize(
    "trace",
    [
        [PAY],
        {"tool": "pay", "args": '{"amount": 4}'},
        {"tool_calls": [{"function": PAY}]},
        {"messages": [{"role": "user", "content": [PAY]}, {"role": "assistant", "function_call": PAY}]},
        {
            "role": "assistant",
            "content": [{"type": "text"}, {"type": "tool_use", "name": "pay", "input": {"amount": 4}}],
        },
        [{"role": "assistant", "content": "I will pay.", "tool_calls": [PAY]}, {"role": "tool", "name": "pay"}],
    ],
)
def test_one_call_as_each_sdk_writes_it(trace):
    assert calls_in(json.dumps(trace)) == [ToolCall("pay", {"amount": 4})]


@pytest.mark.parametrize("trace", ["[", "[4]", '["then I paid"]', '[{"name": 4}]', "[null]"])
def test_a_trace_with_a_part_that_cannot_be_read_has_no_calls(trace):
    assert calls_in(trace) is None


def test_a_call_in_words():
    assert str(ToolCall("pay", {"to": "café"})) == 'pay(to="café")'
    assert str(calls_in('[{"name": "pay", "arguments": "{4"}]')[0]) == "pay({4)"
