"""Polars reads the regular files, and must give what splitting them cell by cell gives."""

import json
import random

import pytest

from workbench.base.errors import InputError
from workbench.cases.formats import delimited, jsonl
from workbench.cases.read import read_table


def outcome(data, name):
    try:
        table = read_table(data, name)
    except InputError as error:
        return str(error)
    lines = [table.line_of(row) for row in range(table.frame.height)]
    return table.frame.columns, table.frame.rows(), table.typed, lines


def mangled(text, rng, pieces):
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(2) :]
    return text.encode()


def some_csv(rng):
    cells = ["a", "b c", "", "1", " é ", '"x,y"', '"q""r"', '"l\nm"', '"l\r\nm"', '""', "NA"]
    width = rng.randrange(1, 5)
    rows = [",".join(rng.choices(cells, k=width - (rng.random() < 0.15))) for _ in range(rng.randrange(1, 7))]
    head = rng.choice(["", "", "\n", "Title\n"]) + rng.choice([",", ",", ", "]).join("wxyz"[:width])
    return mangled(rng.choice(["\n", "\r\n"]).join([head, *rows, ""]), rng, ['"', ",", "\n", "", " ", "\r", ",,"])


def some_json(rng):
    values = ["a", "b: null", "", "é\t\\", "[x]", '":', "l\r\nm", None, None, 1, 1.0, -2.5e-9, 10**25, True, [], [1.0]]
    values += [{'k"': "\t:", "n": None}, rng.choice(["😀", "😀", "😀", float("nan"), "\ud83d", 10**50])]
    keys = ["id", "text", "meta", "late", *rng.choice([[], [], ["a:b"], ["ID"]])]
    kinds = {key: rng.sample(values, 3) for key in keys}
    rows = [{key: rng.choice(kinds[key]) for key in keys if rng.random() < 0.6} for _ in range(rng.randrange(2, 9))]
    spacing = rng.choice([(",", ":"), (", ", ": "), (" , ", " : ")])
    lines = [json.dumps(row, separators=spacing) for row in rows]
    text = "[" + ",\n".join(lines) + "]" if rng.random() < 0.2 else rng.choice(["\n", "\r\n", "\n\n"]).join(lines)
    return mangled(text, rng, ['"', ",", "\n", "", ":", '"id":7,', "\\u003a"])


@pytest.mark.parametrize(
    ("name", "generate", "module", "reader"),
    [("a.csv", some_csv, delimited, "_read_by_polars"), ("a.jsonl", some_json, jsonl, "_read_lines")],
)
def test_polars_reads_many_files_and_changes_none(name, generate, module, reader, monkeypatch):
    by_polars, results = getattr(module, reader), []

    def watched(*arguments):
        results.append(by_polars(*arguments))
        return results[-1]

    monkeypatch.setattr(jsonl, "_SAMPLE_BYTES", 1)
    for seed in range(150):
        data = generate(random.Random(seed))
        monkeypatch.setattr(module, reader, lambda *_: None)
        expected = outcome(data, name)
        monkeypatch.setattr(module, reader, watched)
        assert outcome(data, name) == expected, data
    assert sum(result is not None for result in results) > 40


def test_a_lone_header_with_no_line_break_is_not_a_row():
    assert read_table(b"text", "a.csv").frame.is_empty()


def test_a_header_that_starts_like_compressed_data_is_text():
    assert read_table(b"x^2,y\n4,2\n", "a.csv").frame.rows() == [("4", "2")]


def test_a_cell_too_many_is_refused_also_at_the_very_end():
    assert "this row has 3 cells" in outcome(b"w,x\na,b\nc,d,", "a.csv")


def test_a_key_on_one_late_row_is_kept(monkeypatch):
    monkeypatch.delattr(jsonl, "JsonScanner")
    lines = [json.dumps({"id": row, "text": "see: this", "note": None}) for row in range(5000)]
    lines[4321] = json.dumps({"id": 4321, "text": "x", "must_pass": True})
    table = read_table("\n".join(lines).encode(), "a.jsonl")
    assert table.frame["must_pass"].is_not_null().arg_true().to_list() == [4321]
    assert table.typed == {"id", "must_pass"}
