import json

import pandas as pd
import pytest

from workbench.base.errors import InputError
from workbench.cases.read import read_table

CLEAN = 'id,text,label\n007,"Café très cher, déjà payé",NA\nE2,where is it,101\nE3,"two\nlines",None\n'
ROWS = [
    {"id": "007", "text": "Café très cher, déjà payé", "label": "NA"},
    {"id": "E2", "text": "where is it", "label": "101"},
    {"id": "E3", "text": "two\nlines", "label": "None"},
]
FRAME = pd.DataFrame(ROWS)
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def read(text, name="a.csv"):
    return read_table(text.encode() if isinstance(text, str) else text, name)


FORMS = {
    "clean.CSV": CLEAN,
    **{f"{codec}.csv": CLEAN.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "semicolons.csv": FRAME.to_csv(sep=";", index=False),
    "pipes.csv": FRAME.to_csv(sep="|", index=False),
    "tabs.csv": FRAME.to_csv(sep="\t", index=False),
    "unicode.txt": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "commas.txt": CLEAN,
    "stated.csv": "sep=;\n" + FRAME.to_csv(sep=";", index=False),
    "index.csv": FRAME.to_csv(),
    "index-twice.csv": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "title.csv": "Labelled cases,,\nExported:,May\n,,\n" + CLEAN,
    "comment.csv": "# one; two; three; four\n" + CLEAN,
    "gaps.csv": "\n" * 100 + CLEAN.replace("E2", "\n,,\n  \nE2") + ",,\n",
    "header-case.csv": CLEAN.replace("id,text,label", "ID, Text,LABEL "),
    "padded.csv": 'id , text , label\n007 , "Café très cher, déjà payé" , NA\nE2,where is it,101\nE3,"two\nlines",None',
    "header-again.csv": CLEAN.replace("E2", "\ufeffID,Text,Label\nE2"),
    "column-twice.csv": FRAME.assign(Label=FRAME.label).to_csv(index=False),
    "margins.csv": FRAME.assign(**{"": None})[["", "id", "", "text", "label", ""]].to_csv(index=False),
    "list.yaml": "- {id: 007, text: 'Café très cher, déjà payé', label: NA}\n- &e\n  id: E2\n  text: where is it\n"
    "  label: 101\n- <<: *e\n  id: E3\n  text: |-\n    two\n    lines\n  label: None\n",
    "clean.jsonl": LINES,
    "gaps.ndjson": "\n" + LINES.replace("}\n", "}\r\n\r\n{}\n"),
    "key-case.jsonl": LINES.replace('"label"', '"Label "', 1),
    "key-twice.jsonl": LINES.replace('"label": "NA"', '"label": "NA", "label": "NA"'),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "list.jsonl": json.dumps(ROWS),
    "lines.json": LINES,
    "wrapped.json": json.dumps({"version": 1, "tags": ["a"], "cases": ROWS}),
    "by-id.json": json.dumps({row["id"]: {"text": row["text"], "label": row["label"]} for row in ROWS}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "grid.json": json.dumps([list(ROWS[0]), *(list(row.values()) for row in ROWS)]),
    "viewer.json": json.dumps({"features": [{"name": "id"}], "rows": [{"row": row} for row in ROWS]}),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("records", "columns", "index", "split", "table")},
    **{
        f"{way}-by-id.json": FRAME.set_index("id").to_json(orient=way) for way in ("columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_files_rows(name):
    assert read(FORMS[name], name).frame.to_dicts() == ROWS


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.csv", "id,text\n1,x\n2,SECRET, y\n", 3, "3 cells, but the header has 2"),
        ("a.csv", "id,text\n1,SECRET, x\n2,SECRET, y\n", 2, "3 cells, but the header has 2"),
        ("a.csv", "id,text,label,note\n1,x,a,\n2,SECRET, y,b,\n", 3, "5 cells"),
        ("a.csv", "id,text,label\n1,x,a\nSECRET\n", 3, "1 cell"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,"SECRET\n3,"y"\n', 4, "not closed"),
        ("a.csv", 'id,text\n1,"SECRET "b" c"\n', 2, "stray quotation mark"),
        ("a.csv", '"id,text\n1,SECRET\n', 1, "not closed"),
        ("a.csv", "id,label,Label\n1,a,a\n2,SECRET,b\n", 3, "two columns are named"),
        ("a.csv", "id,t\n<<<<<<< HEAD\n1,SECRET\n=======\n1,b\n>>>>>>> other\n", 2, "merge conflict"),
        ("a.csv", "id,t\n1,SECRET\n>>>>>>> other\n", 3, "merge conflict"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", None, "git lfs pull"),
        ("a.csv", b"PK\x03\x04", None, "workbook"),
        ("a.csv", b"id,t\n1,caf\xc3\xa9\n2,SECRET \xe4\n", 3, "encoding = "),
        ("a.csv", "id,t\n1,déjà été".encode()[:-1], 2, "not UTF-8"),
        ("a.csv", ("id,t\n" + '1,"é"\n' * 9000 + "2,é").encode()[:-1], 9002, "not UTF-8"),
        ("a.doc", "a: 1", None, "cannot read .doc"),
        ("a.yaml", "- a: 1\n- a: [SECRET\n", 3, "not valid YAML"),
        ("a.yaml", "- a: 1\n- a: SECRET\n  a: 2\n", 2, "appears twice"),
        ("a.yaml", "&a [*a]", None, "nested deeper"),
        ("a.csv", 'id, text, label\n1, "SECRET, a\n2, x, b\n', 2, "not closed"),
        ("a.tsv", 'text\tlabel\n"SECRET\ta\nx\tb\n15"\tc\n', 2, "lines 2 and 4"),
        ("a.csv", 'id,text,label\n1,x,a\n2,"SECRET,a\n3,y,b\n4,15",b\n', 3, "lines 3 and 5"),
        ("a.csv", 'id,text\nE1,"SECRET\nE2,15"\n', 2, "lines 2 and 3"),
        ("a.csv", 'text, label\nx, a\n"SECRET, a\n15", b\n', 3, "lines 3 and 4"),
        ("a.jsonl", '{"a": 1}\n{"a": "SECRET"\n{"a": 3}\n', 2, "not valid JSON"),
        ("a.jsonl", '{"a": 1}\n\n{"a": "SECRET', 3, "not valid JSON"),
        ("a.jsonl", '{"a": 1}\n"SECRET"\n', 2, "must be a JSON object"),
        ("a.jsonl", '{"a": 1}\n{"a": "SECRET", "a": 2}\n', 2, "appears twice"),
        ("a.jsonl", '{"a": 1}\n{"a": "SECRET", "A": 2}\n', 2, "two columns are named"),
        ("a.json", '[\n{"a": 1},\n{"a": "SECRET"}\n', 3, "not closed"),
        ("a.json", '{"old": [{"a": 1}], "new": [{"a": "SECRET"}]}', None, "old, new"),
        ("a.json", '{"data": [\n{"a": 1},\n"SECRET"]}', 3, "must be a JSON object"),
        ("a.json", '[[1, "SECRET", 2]]', 1, "no column names"),
        ("a.xlsx", "SECRET", None, "not an .xlsx"),
        ("a.parquet", "SECRET", None, "not a Parquet"),
    ],
)
def test_a_fault_is_named_with_its_line_and_without_cell_text(name, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(text, name)
    assert (caught.value.file, caught.value.line) == (name, line)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt", "a.json", "a.jsonl"])
@pytest.mark.parametrize("text", ["", "\n \n", "\ufeff"])
def test_an_empty_file_is_an_empty_table(name, text):
    assert read(text, name).frame.shape == (0, 0)


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("a.csv", 'id,text\n1,a 5" nail\n2, spaced \n', [("1", 'a 5" nail'), ("2", " spaced ")]),
        ("a.csv", "id,text,note\n1,a\n2,b,c\n", [("1", "a", None), ("2", "b", "c")]),
        ("a.csv", "id,text\n1,a,\n2,b,\n", [("1", "a"), ("2", "b")]),
        ("a.csv", "id;text\n1;a, b, c\n2;d, e, f\n", [("1", "a, b, c"), ("2", "d, e, f")]),
        ("a.csv", "text\nhello, you\nbye\nthanks\n", [("hello, you",), ("bye",), ("thanks",)]),
        ("a.csv", 'text\n"hello, you"\ntext\n', [("hello, you",), ("text",)]),
        ("a.csv", "id,text\n1,~{ab~} +AGE-\n", [("1", "~{ab~} +AGE-")]),
        ("a.csv", "text\nhello, you\nbye, then\n", [("hello, you",), ("bye, then",)]),
        ("a.csv", "text,label,,\na,b,see,this\n", [("a", "b", "see", "this")]),
        ("a.csv", "Author,Me\nid,text,label\n1,a,b\n", [("1", "a", "b")]),
        ("a.csv", ",frage\n007,a\n", [("007", "a")]),
        ("a.csv", ",text\nE1,a\n", [("E1", "a")]),
        ("a.csv", 'id,t\n1,"a\n<<<<<<< x\n>>>>>>> y"\n', [("1", "a\n<<<<<<< x\n>>>>>>> y")]),
        ("a.tsv", 'id\ttext\n1\t"Hi" she said\n2\t"open\n', [("1", '"Hi" she said'), ("2", '"open')]),
        ("a.txt", 'Hello, you\n\n"Why" not\n', [("Hello, you",), ('"Why" not',)]),
        ("a.txt", "Hello, you\nBye, then\n", [("Hello, you",), ("Bye, then",)]),
        ("a.csv", 'text,label\n"Hi,\nit broke, again\nThanks, Al",a\n', [("Hi,\nit broke, again\nThanks, Al", "a")]),
        ("a.txt", "query\nbye\n", [("bye",)]),
        ("a.json", '["a", "b"]', [("a",), ("b",)]),
        ("a.json", '{"text": "a", "trace": [{"tool": "t"}]}', [("a", '[{"tool":"t"}]')]),
        ("a.jsonl", '{"a": "cut \\ud83d", "b": ["\\ud83d"]}', [("cut \ufffd", '["\ufffd"]')]),
    ],
)
def test_cells_are_as_stored(name, text, rows):
    assert read(text, name).frame.rows() == rows


def test_json_values_become_text_and_their_columns_are_typed():
    row = {"big": 10**30, "n": 0.1, "on": True, "meta": {"a\t": [1.0, None]}, "nan": float("nan"), "Code": "1", "e": ""}
    table = read(json.dumps(row), "a.jsonl")
    assert table.frame.rows() == [(str(10**30), "0.1", "true", '{"a\\t":[1.0,null]}', None, "1", None)]
    assert table.typed == {"big", "n", "on", "meta"}
    assert table.headers["code"] == "Code"


def test_rows_have_a_line_where_the_first_column_of_a_json_file_is_empty():
    assert read('{"note": {},\n"text": {"0": "a", "1": "b"}}', "a.json").line_of(1) == 1


def test_only_plain_numbers_make_a_csv_column_typed():
    assert read("a,b,c,d\n1,007,1,\n-2.5e3,8,x,\n,9,2,\n").typed == {"a"}


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("title.csv", [5, 6, 7]),
        ("header-again.csv", [2, 4, 5]),
        ("gaps.ndjson", [2, 5, 8]),
        ("pretty.jsonl", [1, 6, 11]),
    ],
)
def test_rows_know_their_lines(name, lines):
    table = read(FORMS[name], name)
    assert [table.line_of(row) for row in range(3)] == lines


@pytest.mark.parametrize("start", ["x^2", "x\u0680"])
def test_text_that_starts_like_compressed_data_is_read_in_every_format(start):
    files = {"a.train": f"{start} __label__a\n", "a.conll": f"{start} B-TERM\n", "a.csv": f"{start},label\n{start},a\n"}
    for name, text in files.items():
        table = read_table(text.encode(), name)
        assert start in table.frame[0, 0]
        assert table.line_of(0) == text.count("\n")
