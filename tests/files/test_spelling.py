import json

import msgspec
import pytest

from workbench.base.json_text import json_text
from workbench.cases.cells import number
from workbench.cases.read import read_table
from workbench.systems.worker.answer_rows import _text

VALUES = [1.0, -2.5e-9, True, ["a", "é"], {"a": [1.0, None], "b": 'NaN "1e-07"'}, [float("nan"), -float("inf")]]
VALUES += [[sign * 1.5 * 10.0**power for power in range(-12, 24) for sign in (1, -1)]]


@pytest.mark.parametrize("value", VALUES)
def test_a_value_is_spelled_alike_in_a_file_and_in_an_answer(value):
    assert json_text(value) == msgspec.json.encode(value).decode()
    for name in ("a.json", "a.jsonl"):
        assert read_table(json.dumps({"text": "x", "v": value}).encode(), name).frame["v"][0] == _text(value)


def test_a_typed_number():
    assert [number(text) for text in ("2,5", "2.5", "7%", "1,500", "inf", "")] == [2.5, 2.5, 0.07, None, None, None]
