"""Large files take other paths than small ones. Both must give the same table, or the same error."""

import json
import random

import pytest

from workbench.base.errors import InputError
from workbench.cases.formats import delimited, jsonl
from workbench.cases.read import read_table

SEEDS = range(150)


def outcome(data, name):
    try:
        table = read_table(data, name)
    except InputError as error:
        return str(error)
    lines = [table.line_of(row) for row in range(table.frame.height)]
    return table.frame.columns, table.frame.rows(), table.typed, lines


def both(data, name, monkeypatch):
    careful = outcome(data, name)
    with monkeypatch.context() as patch:
        patch.setattr(jsonl, "SMALL_BYTES", 0)
        patch.setattr(jsonl, "_SAMPLE_BYTES", 0)
        patch.setattr(jsonl, "BLOCK_BYTES", 150)
        patch.setattr(delimited, "SMALL_BYTES", 0)
        return careful, outcome(data, name)


def mangled(text, rng, pieces):
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(2) :]
    return text.encode()


@pytest.mark.parametrize("seed", SEEDS)
def test_csv(seed, monkeypatch):
    rng = random.Random(seed)
    cells = ["a", "b c", "", "1", " é ", '"x,y"', '"q""r"', '"l\nm"', '"l\r\nm"', '""', "NA"]
    width = rng.randrange(1, 5)
    rows = [",".join(rng.choices(cells, k=width)) for _ in range(rng.randrange(1, 7))]
    head = rng.choice(["", "", "\n", "Title\n"]) + rng.choice([",", ",", ", "]).join("wxyz"[:width])
    data = mangled(rng.choice(["\n", "\r\n"]).join([head, *rows, ""]), rng, ['"', ",", "\n", "", " ", "\r", ",,"])
    careful, fast = both(data, "a.csv", monkeypatch)
    assert fast == careful, data


@pytest.mark.parametrize("seed", SEEDS)
def test_json(seed, monkeypatch):
    rng = random.Random(seed)
    values = ["a", "b: null", "", "é\t\\", "[x]", '":', "l\r\nm", None, None, 1, 1.0, -2.5e-9, 10**25, True, [], [1.0]]
    values += [{'k"': "\t:", "n": None}, rng.choice(["😀", "😀", "😀", float("nan"), "\ud83d", 10**50])]
    keys = ["id", "text", "meta", "late", *rng.choice([[], [], ["a:b"], ["ID"]])]
    kinds = {key: rng.sample(values, 3) for key in keys}
    rows = [{key: rng.choice(kinds[key]) for key in keys if rng.random() < 0.6} for _ in range(rng.randrange(2, 9))]
    spacing = rng.choice([(",", ":"), (", ", ": "), (" , ", " : ")])
    lines = [json.dumps(row, separators=spacing) for row in rows]
    text = "[" + ",\n".join(lines) + "]" if seed % 5 == 0 else rng.choice(["\n", "\r\n", "\n\n"]).join(lines)
    data = mangled(text, rng, ['"', ",", "\n", "", ":", '"id":7,', "\\u003a"])
    careful, fast = both(data, "a.json" if seed % 5 == 0 else "a.jsonl", monkeypatch)
    assert fast == careful, data


def test_a_key_on_one_late_row_is_kept():
    lines = [json.dumps({"id": row, "text": "see: this", "note": None}) for row in range(5000)]
    lines[4321] = json.dumps({"id": 4321, "text": "x", "must_pass": True})
    table = read_table("\n".join(lines).encode(), "a.jsonl")
    assert table.frame["must_pass"].is_not_null().arg_true().to_list() == [4321]
    assert table.typed == {"id", "must_pass"}
