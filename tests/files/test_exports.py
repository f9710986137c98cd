import json

import pytest

from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.edit import CannotHold, appended
from workbench.cases.read import read_path, read_table
from workbench.suite.reading import ReadOptions

ROME = '[{"type":"city","value":"Rome","start":3,"end":7}]'


def read(content, name, **options):
    if isinstance(content, list) and name.endswith(".jsonl"):
        content = "".join(json.dumps(row) + "\n" for row in content)
    text = content if isinstance(content, str) else json.dumps(content)
    return read_table(text.encode(), name, ReadOptions(**options))


def rows(table, *keys):
    return table.frame.select(keys).rows()


def task(text, *annotations):
    return {"id": len(text), "project": 7, "data": {"text": text}, "annotations": list(annotations)}


def chose(*choices, **more):
    return {
        "result": [{"from_name": "topic", "to_name": "text", "type": "choices", "value": {"choices": choices}}]
    } | more


def test_a_table_with_no_header_keeps_its_first_row_and_its_stray_quotes():
    text = 'ham\t"Wait" she said, twice\nspam\twin, now\n'
    table = read(text, "a.txt", columns=("label", "text"))
    assert table.frame.rows() == [("ham", '"Wait" she said, twice'), ("spam", "win, now")]
    with pytest.raises(InputError, match="3 names, but the rows have 2"):
        read("a\tb\nc\td\n", "a.tsv", columns=("id", "label", "text"))
    with pytest.raises(InputError, match=":1: this row has 1 cell, but `columns` has 2"):
        read("A title\na\tb\nc\td\n", "a.tsv", columns=("label", "text"))
    assert read("a,b,\nc,d,\n", "a.csv", columns=("label", "text")).frame.height == 2
    options = ReadOptions(columns=("label", "text"))
    assert appended(b"a;x\n", "a.csv", [{"text": "y", "label": "b"}], options) == b"a;x\nb;y\n"


def test_lists_by_split_and_pairs():
    document = {"train": [["hi there", "a"]], "test": [["so long", "b"]], "oos_test": [["what now", "oos"]]}
    assert rows(read(document, "a.json"), "split", "label") == [("train", "a"), ("test", "b"), ("test", "oos")]
    assert read({"dev": [{"q": 1}], "test": [{"q": 2}]}, "a.json").frame.rows() == [("dev", "1"), ("test", "2")]
    for pairs in ([["hi there", "a"], ["so long", "a"]], [["a", "hi there"], ["a", "so long"]]):
        assert rows(read(pairs, "a.json"), "text", "label") == [("hi there", "a"), ("so long", "a")]


def test_fasttext():
    table = read("__label__a hi there\n\nno label\n__label__b so long\n", "a.txt")
    assert (table.frame.rows(), table.left_out, table.line_of(1)) == ([("hi there", "a"), ("so long", "b")], 1, 4)
    assert read("so long __label__b\n", "a.txt").frame.rows() == [("so long", "b")]
    assert read("__label__a __label__b x\ny __label__b\n", "a.train").frame.rows() == [
        ("x", '["a","b"]'),
        ("y", '["b"]'),
    ]


def test_rasa_yaml():
    text = """version: "3.1"
nlu:
- intent: go
  examples: |
    - to [Rome](city)
    - to [Roma]{"entity": "city", "value": "Rome"} [now]
- synonym: Rome
  examples: |
    - Roma
- intent: no
  examples:
  - text: |
      no thanks
    metadata: {mood: calm}
rules:
- rule: one
"""
    assert rows(read(text, "nlu.yml"), "text", "intent", "entities") == [
        ("to Rome", "go", ROME),
        ("to Roma [now]", "go", ROME),
        ("no thanks", "no", "[]"),
    ]


def test_label_studio_takes_only_settled_annotations():
    tasks = [
        task("a", chose("x")),
        task("bb", chose("x", was_cancelled=True)),
        task("ccc"),
        task("dddd", chose("x"), chose("y")),
        task("eeeee", chose("x"), chose("y", ground_truth=True)),
        task("ffffff", {"result": []}),
    ]
    table = read(tasks, "a.json")
    assert (table.frame.rows(), table.left_out) == ([("1", "a", "x"), ("5", "eeeee", "y")], 4)
    assert read(tasks, "a.json", unlabelled=True).frame["topic"].to_list() == ["x", None, None, None, "y", None]


def test_prodigy():
    def answered(*pairs):
        return [{"text": f"t{at}", "label": label, "answer": answer} for at, (label, answer) in enumerate(pairs)]

    many = answered(("a", "accept"), ("a", "reject"), ("b", "accept"), ("b", "ignore"))
    assert read(many, "a.jsonl").frame.rows() == [("t0", "a"), ("t2", "b")]
    binary = answered(("a", "accept"), ("a", "reject"), ("a", "ignore"))
    assert read(answered(("A ", "Accept"), ("a", "reject")), "a.jsonl").frame["label"][1] == "not a"
    assert read(binary, "a.jsonl", graded=("label",)).frame.rows() == [("t0", "a"), ("t1", "not a")]
    assert read(binary, "a.jsonl", graded=("answer",)).frame["answer"].to_list() == ["accept", "reject", "ignore"]
    with pytest.raises(CannotHold):
        appended("\n".join(map(json.dumps, many)).encode(), "a.jsonl", [{"text": "x", "label": "a"}])


def test_a_list_of_tags_does_not_make_a_suites_file_an_export():
    cases = [
        {"id": 1, "text": "a", "intent": "x", "labels": []},
        {"id": 2, "text": "b", "intent": "y", "labels": ["t"]},
    ]
    for graded in (("intent",), ()):
        assert read(cases, "a.jsonl", graded=graded).frame["labels"].to_list() == ["[]", '["t"]']


SPAN = {"from_name": "entities", "type": "labels", "value": {"start": 3, "end": 7, "labels": ["city"]}}
TOKENS = [{"orth": "to", "ner": "O"}, {"orth": "Rome", "ner": "U-city"}]


@pytest.mark.parametrize(
    "record",
    [
        task("to Rome", {"result": [SPAN]}),
        {"text": "to Rome", "spans": [{"start": 3, "end": 7, "label": "city"}], "answer": "accept"},
        {"id": 1, "text": "to Rome", "label": [[3, 7, "city"]]},
        {"id": 1, "text": "to Rome", "entities": [{"label": "city", "start_offset": 3, "end_offset": 7}]},
        {"text": "to Rome", "ents": [{"start": 3, "end": 7, "label": "city"}], "tokens": []},
        ["to Rome", {"entities": [[3, 7, "city"]], "cats": {"trip": 1.0, "food": 0.0}}],
        {"id": 0, "paragraphs": [{"sentences": [{"tokens": TOKENS}]}]},
    ],
)
def test_each_tools_spans_read_alike(record):
    assert rows(read([record], "a.json"), "text", "entities") == [("to Rome", ROME)]


def test_a_folder_for_each_label(tmp_path):
    for name in ("train/pos/1.txt", "test/neg/1.txt", "test/urls.txt", "README", "test/neg/.DS_Store"):
        (path := tmp_path / "set[1]" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"in {name}\n")
    seen = TrackedFiles(tmp_path)
    assert rows(read_path(seen, "set[1]"), "id", "split", "label") == [
        ("test/neg/1.txt", "test", "neg"),
        ("train/pos/1.txt", "train", "pos"),
    ]
    (tmp_path / "set[1]/test/neg/2.txt").write_text("new")
    assert seen.changed()


def test_padding_and_quotes_in_a_file_with_no_header():
    options = ReadOptions(columns=("label", "text"))
    assert read_table(b'a, one\nb, "two, three"\n', "a.csv", options).frame.rows() == [
        ("a", "one"),
        ("b", "two, three"),
    ]
    with pytest.raises(InputError, match="not closed"):
        read_table(b'a, one\nb, "two\nc, three\n', "a.csv", options)
