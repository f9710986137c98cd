import json
import random

import msgspec
import polars as pl
import pytest

from workbench.base.json_text import json_text
from workbench.cases import spelling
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


def test_the_quick_test_for_tidy_labels_changes_no_spelling(monkeypatch):
    words = ["a", "A", "b", "B", " a", "1", "1.0", "10", "0", "True", "true", "é", "e\u0301", "", None]
    rng = random.Random(0)
    samples = []
    for _ in range(200):
        known = rng.choices(words, k=3)
        cells = rng.choices([*known, *known, rng.choice(words)], k=3)
        known = rng.choice([None, pl.Series(known, dtype=pl.String)])
        samples.append((pl.Series(cells, dtype=pl.String), rng.random() < 0.5, known))
    quick = [spelling.respelled(*sample).to_list() for sample in samples]
    monkeypatch.setattr(spelling, "_need_no_change", lambda *_: False)
    assert [spelling.respelled(*sample).to_list() for sample in samples] == quick
