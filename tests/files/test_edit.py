import csv
import io
import json
import random

import pytest

from workbench.cases.edit import CannotHold, appended, removed, replaced_rows
from workbench.cases.read import read_table
from workbench.suite.reading import ReadOptions

WESTERN = ReadOptions(encoding="cp1252")
ROW = {"id": "c", "text": "new, é", "must_pass": True}


@pytest.mark.parametrize(
    ("name", "before", "row", "added"),
    [
        ("a.csv", "ID,Text,Must pass\na,x,yes\nb,y,no\n", ROW, 'c,"new, é",yes\n'),
        ("a.csv", "id;text;must_pass;note\r\na;x;FALSCH;k\r\n", ROW, "c;new, é;WAHR;\r\n"),
        ("a.csv", "id,text,must_pass\na,x,0", ROW, '\nc,"new, é",1'),
        ("a.csv", "id,text,must_pass\ra,x,False\r", ROW, 'c,"new, é",True\r'),
        ("a.csv", '"id","text","must_pass"\n"a","x",TRUE\n', ROW, '"c","new, é",TRUE\n'),
        ("a.csv", "id, text, must_pass\na, x, x\n", ROW, 'c, "new, é", x\n'),
        ("a.csv", "id,must_pass\na,x\nb,\n", {"id": "c", "must_pass": False}, "c,\n"),
        ("a.csv", ",id,n\n0,a,1.0\n1,b,2.0\n", {"id": "c", "n": "3.0"}, "2,c,3.0\n"),
        ("a.csv", "id;score\na;0,5\n", {"id": "c", "score": "-0,25"}, "c;-0,25\n"),
        ("a.csv", "id,text\na,x,\n", {"id": "c", "text": "y", "must_pass": False, "note": ""}, "c,y,\n"),
        ("a.csv", "text\nx\n", {"text": "y, z"}, '"y, z"\n'),
        ("a.csv", "", {"id": "c", "text": "y"}, "id,text\nc,y\n"),
        ("a.tsv", 'id\ttext\na\t"x" y\n', {"id": "c", "text": '"q" r'}, 'c\t"q" r\n'),
        ("a.jsonl", "", ROW, '{"id": "c", "text": "new, é", "must_pass": true}\n'),
        (
            "a.jsonl",
            '{"Text":"\\u00e9\\/","id":"a"}\r\n',
            {"id": "c", "text": "é/"},
            '{"Text":"\\u00e9\\/","id":"c"}\r\n',
        ),
        ("a.jsonl", '{ "id": "1", "n": 1 }', {"id": 2, "n": "2"}, '\n{ "id": "2", "n": 2 }'),
        (
            "a.jsonl",
            '{"n": 1, "must_pass": "no"}\n',
            {"n": "007", "must_pass": True},
            '{"n": "007", "must_pass": "yes"}\n',
        ),
        (
            "a.jsonl",
            '{"m": {"a": 1}, "must_pass": 0}\n',
            {"m": '{"b":2}', "must_pass": True},
            '{"m": {"b": 2}, "must_pass": 1}\n',
        ),
        ("a.jsonl", '{"text": "a"}\n', {"text": "=1+1", "note": None}, '{"text": "=1+1"}\n'),
    ],
)
def test_a_new_row_is_written_in_the_files_own_way(name, before, row, added):
    assert appended(before.encode(), name, [row]).decode() == before + added


@pytest.mark.parametrize(
    ("mark", "codec"), [("\ufeff", "utf-8"), ("\ufeff", "utf-16-be"), ("\ufeff", "utf-16-le"), ("", "cp1252")]
)
def test_the_encoding_and_its_mark_stay(mark, codec):
    before = mark + "id,text\r\na,Le café est déjà très cher\r\n"
    after = appended(before.encode(codec), "a.csv", [{"id": "b", "text": "crème brûlée"}], WESTERN)
    assert after == (before + "b,crème brûlée\r\n").encode(codec)


def test_a_change_touches_only_its_cells():
    before = b'Title,,\n\nid,text,split\na,"x\r\ny",dev\n\n"b",=old,dev\nc,z\n'
    assert replaced_rows(before, "a.csv", {1: {"split": "holdout", "text": "=old"}}) == before.replace(
        b"=old,dev", b"=old,holdout"
    )
    assert replaced_rows(before, "a.csv", {2: {"split": "dev"}}) == before.replace(b"c,z", b"c,z,dev")
    before = b'{"id":"a"}\n\n{"id":"b",  "n":1.50, "Split":"dev" }\n'
    after = replaced_rows(before, "a.jsonl", {1: {"split": "holdout", "must_pass": True, "n": 1.5}})
    assert after == b'{"id":"a"}\n\n{"id":"b",  "n":1.50, "Split":"holdout","must_pass":true }\n'


def test_removing_keeps_a_missing_last_line_break():
    assert removed(b"id,t\r\na,1\r\nb,2\r\nc,3", "a.csv", [2, 1]) == b"id,t\r\na,1"
    assert removed(b'{"a":1}\n', "a.jsonl", [0]) == b""


@pytest.mark.parametrize(
    ("name", "data", "row", "cause"),
    [
        ("a.json", b"[]", ROW, "only plain JSONL, CSV and TSV"),
        ("a.jsonl", b'[{"id": "a"}]', ROW, "JSON list"),
        ("a.csv", b"id,text\na,x\n", ROW, "no column 'must_pass'"),
        ("a.csv", b"id,text\na,x\n", {"text": "=HYPERLINK(1)"}, "formula"),
        ("a.csv", b"id,text\na,x\n", {"text": " @SUM(1)"}, "formula"),
        ("a.csv", "id,text\na,déjà très cher\n".encode("cp1252"), {"text": "日本"}, "lacks a character"),
        ("a.csv", b"id,text\na,x\n", {"id": "id", "text": "text"}, "stored exactly"),
        ("a.tsv", b'id\ttext\na\t"x" y\n', {"id": "b", "text": "two\nlines"}, "after this edit"),
        ("a.jsonl", b'{"id": "a"}\n', {}, "empty row"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(name, data, row, cause):
    with pytest.raises(CannotHold, match=cause):
        appended(data, name, [row], WESTERN)


def test_rows_that_share_a_line_are_not_removed_together():
    with pytest.raises(CannotHold):
        removed(b'{"id":"a"}{"id":"b"}\n', "a.jsonl", [0])


@pytest.mark.parametrize("seed", range(24))
def test_random_edits_give_the_file_that_its_own_writer_would(seed):
    rng = random.Random(seed)
    name, end = rng.choice(["a.csv", "a.tsv", "a.jsonl"]), rng.choice(["\n", "\r\n"])
    codec, quoting = rng.choice(["utf-8", "utf-8-sig", "utf-16"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    separator = "\t" if name == "a.tsv" else rng.choice(",;")
    spacing, escaped = rng.choice([(",", ":"), (", ", ": ")]), rng.random() < 0.5

    def text():
        # A cell with both tabs and line breaks can look like rows, which is refused.
        signs = ["a", " ", ",", ";", '"', rng.choice("\n\t"), "日", ":", "\\", "{"]
        return "é" + "".join(rng.choices(signs, k=rng.randrange(9)))

    def row():
        return {"id": f"E{rng.randrange(10**6)}", "text": text(), "label": rng.choice(["007", "NA", "b"])}

    def written(rows):
        if name == "a.jsonl":
            return "".join(json.dumps(r, separators=spacing, ensure_ascii=escaped) + end for r in rows).encode(codec)
        out = io.StringIO()
        writer = csv.DictWriter(out, list(rows[0]), delimiter=separator, quoting=quoting, lineterminator=end)
        writer.writeheader()
        writer.writerows(rows)
        return out.getvalue().encode(codec)

    rows = [row() for _ in range(2000 if seed % 6 == 0 else 12)]
    data = written(rows)
    for _ in range(6):
        place, step = rng.randrange(len(rows)), rng.randrange(3)
        if step == 0:
            rows += [row(), row()]
            data = appended(data, name, rows[-2:])
        elif step == 1:
            rows[place]["text"] = text()
            data = replaced_rows(data, name, {place: {"text": rows[place]["text"]}})
        else:
            del rows[place]
            data = removed(data, name, [place])
        assert data == written(rows)
    assert read_table(data, name).frame.to_dicts() == rows
