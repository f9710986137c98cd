"""Whatever is kept from one version of the cases to the next, the result is that of a fresh start."""

import csv
import io
import json
import random

import polars as pl
import pytest

from tests.conftest import FLOOR
from tests.files.test_fast_paths import some_csv, some_json
from workbench import InputError
from workbench.cases.formats import delimited, jsonl
from workbench.cases.kept_rows import KeptRows
from workbench.cases.read import TableCache, read_table
from workbench.run.pipeline import Pipeline
from workbench.suite.reading import PLAIN


def table_or_error(read, data, name):
    try:
        table = read(data, name, PLAIN)
    except InputError as error:
        return str(error)
    lines = [table.line_of(row) for row in range(table.frame.height)]
    return table.frame.columns, table.frame.rows(), table.headers, table.typed, lines


def watch_parsing(monkeypatch):
    """Gives a list that receives the bytes that Polars is asked to parse."""
    parsed = []

    def watched(parse):
        return lambda data, *rest: parsed.append(data) or parse(data, *rest)

    monkeypatch.setattr(jsonl, "_read_cells", watched(jsonl._read_cells))
    monkeypatch.setattr(delimited, "_cells_by_polars", watched(delimited._cells_by_polars))
    return parsed


@pytest.mark.parametrize(("name", "generate"), [("a.csv", some_csv), ("a.jsonl", some_json)])
def test_an_odd_file_that_grows_is_read_as_it_would_be_afresh(name, generate, monkeypatch):
    monkeypatch.setattr(jsonl, "_SAMPLE_BYTES", 1)
    parsed = watch_parsing(monkeypatch)
    reused = 0
    for seed in range(50):
        rng = random.Random(seed)
        cache = TableCache()
        data = b""
        for line in io.BytesIO(generate(rng) + b"\n"):
            data += rng.choices([b"", b"\n", b"\xef\xbb\xbf", b"x^"], [40, 2, 1, 1])[0] + line
            expected = table_or_error(read_table, data, name)
            parsed.clear()
            assert table_or_error(cache.read, data, name) == expected, data
            reused += bool(parsed) and data not in parsed
    assert reused > 40


def test_a_list_that_is_added_under_numbers_in_quotes_leaves_the_column_text(monkeypatch):
    monkeypatch.setattr(jsonl, "_SAMPLE_BYTES", 1)
    cache = TableCache()
    data = b'{"a":1}\n{"a":"2"}\n'
    cache.read(data, "a.jsonl", PLAIN)
    assert cache.read(data + b'{"a":[3]}\n', "a.jsonl", PLAIN).typed == set()


@pytest.mark.parametrize(
    ("name", "header", "line"), [("a.csv", b"id,text\n", b'%d,"a, b"\n'), ("a.jsonl", b"", b'{"id":%d,"text":"a"}\n')]
)
def test_only_an_added_line_is_parsed(name, header, line, monkeypatch):
    cache = TableCache()
    data = header + b"".join(line % number for number in range(2000))
    cache.read(data, name, PLAIN)
    parsed = watch_parsing(monkeypatch)
    assert cache.read(data + line % 2000, name, PLAIN).frame["id"][-1] == "2000"
    assert parsed == [header + line % 2000]


def test_only_changed_rows_are_computed_again():
    given = []

    def upper(cells):
        given.append(cells.to_list())
        return cells.str.to_uppercase()

    kept = KeptRows()
    kept.apply(upper, pl.Series(["a", None, "c", "d", "e"])).scatter(0, "spoilt")
    assert kept.apply(upper, pl.Series(["a", "b", "c", None, "e", "f"])).to_list() == ["A", "B", "C", None, "E", "F"]
    assert given[1:] == [["b", None], ["f"]]


IN_RULES = "a long holdout text about an apple"
RULES = f"# {IN_RULES}\ndef predict(text):\n    return 'fruit' if 'apple' in text else 'veg'\n"
OLD_RULES = "def predict(text):\n    return 'fruit' if 'pie' in text else 'veg'\n"
REST = FLOOR + '[[line]]\nmetric = "recall"\nper = "label"\nmin = 0.3\n[baseline]\npython = "old.py:predict"\n'


class Author:
    """Changes a file of cases at random. A change that breaks the file is taken back by the next one."""

    def __init__(self, seed, suffix):
        self.rng = random.Random(seed)
        self.suffix = suffix
        self.count = 0
        self.rows = [self.new_row() for _ in range(12)]

    def new_row(self):
        self.count += 1
        words = self.rng.choice(["apple pie", "apple jam", "leek pie", "épinards, hachés", 'a "leek"\ntart'])
        kind = "fruit" if "apple" in words else "veg"
        split = ["dev", "holdout"][self.count % 2]
        return {"id": f"c{self.count}", "text": f"{words} number {self.count}", "kind": kind, "split": split}

    def unusual_cells(self):
        return self.rng.choice(
            [
                {"kind": self.rng.choice(["nut", "Fruit", "fruit", "veg"])},
                {"text": self.rng.choice(self.rows)["text"].upper()},
                {"text": self.rng.choice(self.rows)["text"]},
                {"text": IN_RULES, "split": "holdout"},
                {"text": "my key is sk-" + "a1" * 12, "split": "dev"},
                {self.rng.choice(["note", "group"]): self.rng.choice(["x", 7])},
                {"must_pass": True},
                {"id": None},
            ]
        )

    def next_version(self):
        place = self.rng.randrange(len(self.rows))
        change = self.rng.choice(["add", "add unusual", "add unusual", "edit", "edit", "delete", "insert", "break"])
        if change == "add":
            self.rows += [self.new_row() for _ in range(self.rng.randint(1, 3))]
        elif change == "add unusual":
            self.rows.append(self.new_row() | self.unusual_cells())
        elif change == "edit":
            self.rows[place] |= self.unusual_cells()
        elif change == "delete":
            del self.rows[place]
        elif change == "insert":
            self.rows.insert(place, self.new_row())
        elif self.rng.random() < 0.5:
            return self.text([*self.rows, self.new_row() | {"id": self.rows[place]["id"]}])
        else:
            return self.text(self.rows) + '{"id": "cut sh,"o\n'
        return self.text(self.rows)

    def text(self, rows):
        if self.suffix == "jsonl":
            return "".join(json.dumps(row) + "\n" for row in rows)
        file = io.StringIO()
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
        return file.getvalue()


def everything(pipeline):
    try:
        result = pipeline.run()
    except InputError as error:
        return str(error)
    cases = pipeline.cases()
    gate = result.gate
    frames = [cases.values, cases.meta, result.cases.values, gate.evidence.cases, gate.measures.table]
    frames += [outcomes.drop("latency") for outcomes in (gate.cases, gate.baseline_cases)]
    return {
        "frames": [frame.to_dicts() for frame in frames],
        "inputs": [cases.inputs.to_list(), result.cases.inputs.to_list()],
        "fingerprint": cases.fingerprint,
        "verdict": (result.verdict, gate.problems, result.warnings, gate.evidence.in_files),
    }


@pytest.mark.parametrize(("seed", "suffix"), [(0, "jsonl"), (1, "csv")])
def test_a_kept_pipeline_gives_the_result_of_a_fresh_one(project, seed, suffix):
    path = project.notes(REST, code=RULES)
    project.replace(path, "notes.jsonl", f"notes.{suffix}")
    project.write("old.py", OLD_RULES)
    author = Author(seed, suffix)
    outcomes = []
    with Pipeline(path, every_split=True) as kept:
        for step in range(20):
            project.write(f"cases/notes.{suffix}", author.next_version())
            with Pipeline(path, every_split=True) as fresh:
                outcomes.append(everything(fresh))
            assert everything(kept) == outcomes[-1], step
    assert {type(outcome) for outcome in outcomes} == {str, dict}


def test_a_kept_pipeline_follows_each_change_to_the_suite(project):
    path = project.notes(REST, code=RULES, cases=Author(0, "jsonl").rows)
    project.write("old.py", OLD_RULES.replace("'veg'", "'vegetable'"))
    changes = [
        ("min = 0.5", "min = 0.4"),
        ('label = "kind"', 'label = "kind"\nattempts = 2'),
        ("[baseline]", '[labels]\nveg = {was = ["vegetable"]}\n[baseline]'),
        ("old.py", "candidates/rules.py"),
        ('metric = "accuracy"', 'metric = "accuracy"\nsplit = "dev"'),
    ]
    with Pipeline(path, every_split=True) as kept:
        kept.run()
        for old, new in changes:
            project.replace(path, old, new)
            with Pipeline(path, every_split=True) as fresh:
                expected = everything(fresh)
            assert isinstance(expected, dict), expected
            assert everything(kept) == expected, new
