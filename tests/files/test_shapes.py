"""Labels in the shapes in which data sets store them: as numbers, as columns, as votes, and compressed."""

import gzip
import io
import json

import polars as pl
import pytest

from tests.conftest import NOTES
from workbench import InputError
from workbench.base import limits
from workbench.cases.read import is_editable, read_table
from workbench.suite.reading import ReadOptions
from workbench.systems.holdout_copies import without_holdout

PERFECT = '[[line]]\nmetric = "accuracy"\nmin = 1\n'
TEXTS = [row["text"] for row in NOTES]


def answering(fruit, veg):
    return f'def predict(text):\n    return {fruit!r} if "apple" in text else {veg!r}\n'


def parquet(labels, feature):
    metadata = {"huggingface": json.dumps({"info": {"features": {"kind": feature}}})} if feature else None
    file = io.BytesIO()
    pl.DataFrame({"text": TEXTS, "kind": labels}).write_parquet(file, metadata=metadata)
    return file.getvalue()


def notes_in(project, name, content, code, top="", rest=PERFECT):
    project.notes(rest, code=code, top=top)
    project.write(name, content)
    project.replace("thresholds/notes.toml", "cases/notes.jsonl", name)


CLASS_LABEL = {"_type": "ClassLabel", "names": ["fruit", "veg"]}


@pytest.mark.parametrize("answers", [("fruit", "veg"), (0, 1)])
def test_a_system_may_answer_with_a_classs_name_or_its_number(project, answers):
    by_number = '[[line]]\nmetric = "recall"\nof = "1"\nmin = 1\n'
    notes_in(project, "a.parquet", parquet([0, 0, 1, 1], CLASS_LABEL), answering(*answers), rest=PERFECT + by_number)
    result = project.gate()
    assert (result.verdict, result.cases.labels()) == ("pass", ["fruit", "veg"])
    project.write("candidates/rules.py", answering(*reversed(answers)))
    assert project.gate().line("accuracy").value == 0
    # A ledger may hold the ids that the cases had while their labels were read as numbers.
    project.write("a.parquet", parquet([0, 0, 1, 1], None))
    assert project.gate().cases.ids.equals(result.cases.ids)


def test_a_row_of_class_minus_one_has_no_label_and_is_no_case(project):
    notes_in(project, "a.parquet", parquet([-1, 0, 1, 1], CLASS_LABEL), answering("fruit", "veg"))
    result = project.gate()
    assert (result.verdict, result.counts["gated"]) == ("pass", 3)
    assert "Not counted: 1 record of a.parquet" in result.warnings[0]
    assert "1 queued for a label" in project.run("import", "notes", "a.parquet").stdout
    # A copy without the holdout must not take the cases' row numbers for the file's.
    project.replace("thresholds/notes.toml", '"a.parquet"', '{holdout = "a.parquet"}')
    assert without_holdout(project.gate().suite) == {project.root / "a.parquet": None}


def test_a_list_of_class_labels(project):
    feature = {"_type": "Sequence", "feature": CLASS_LABEL}
    content = parquet([[0], [0], [0, 1], []], feature)
    notes_in(project, "a.parquet", content, answering(["fruit"], ["veg", "fruit"]), 'fields = {kind = "set"}')
    assert project.gate().line("accuracy").value == 0.75


def test_names_that_are_numbers_are_not_used():
    assert read_table(parquet([0, 0, 1, 1], CLASS_LABEL | {"names": ["1", "2"]}), "a.parquet").class_names == {}


def test_files_that_number_their_classes_differently_are_refused(project):
    notes_in(project, "a.parquet", parquet([0, 0, 1, 1], CLASS_LABEL), answering(0, 1))
    project.write("b.parquet", parquet([1, 1, 0, 0], CLASS_LABEL | {"names": ["veg", "fruit"]}))
    project.replace("thresholds/notes.toml", "a.parquet", "*.parquet")
    assert project.error().startswith("b.parquet: this file numbers the classes")


FLAGS = "text,Sweet,green\napple pie,1,0\napple jam,1.0,1e+00\nleek soup,0,0\nleek tart,0,0\n"
BY_COLUMNS = 'fields = {kind = {kind = "set", columns = ["Sweet", "green"]}}'


@pytest.mark.parametrize("sweet", [["sweet"], {"sweet": True, "green": 0}])
def test_a_column_for_each_label(project, sweet):
    notes_in(project, "a.csv", FLAGS, answering(sweet, []), BY_COLUMNS)
    project.write("a.added.jsonl", [{"text": "apple tea", "kind": ["Sweet"]}])
    result = project.gate()
    assert (result.line("accuracy").value, result.cases.labels()) == (0.8, ["Sweet", "green"])


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("soup,0", "soup,", "a.csv:4: this row's 'Sweet' is neither"),
        ("soup,0", "soup,-1", "a.csv:4: this row's 'Sweet' is neither"),
        ("green", "grey", "a.csv: there is no column"),
    ],
)
def test_a_column_of_a_label_must_be_there_and_say_yes_or_no(project, old, new, error):
    notes_in(project, "a.csv", FLAGS.replace(old, new), answering([], []), BY_COLUMNS)
    assert project.error().startswith(error)


def test_a_row_with_no_flag_is_unlabelled_unless_the_columns_hold_ticks():
    options = ReadOptions(label_columns=(("labels", ("a", "b")),))
    for first, labels in (("1,0", ['["a"]', None]), ("x,", ['["a"]', "[]"])):
        table = read_table(f"text,a,b\none,{first}\ntwo,,\n".encode(), "a.csv", options)
        assert table.frame["labels"].to_list() == labels


def test_the_majority_of_the_votes_is_right_and_a_tie_accepts_either(project):
    votes = [["fruit", "Veg", "FRUIT"], ["veg", "fruit", "veg"], ["fruit", "veg"], ["veg", None, None]]
    cases = [row | {"kind": cell} for row, cell in zip(NOTES, votes, strict=True)]
    project.notes(PERFECT, cases=cases, top='fields = {kind = "votes"}')
    assert project.gate().gate.cases["ok"].to_list() == [True, False, True, True]
    cases = [row | {"kind": cell} for row, cell in zip(NOTES, [[1, 1, 0], [0, 1, 0], [0], [0, 0]], strict=True)]
    project.notes(PERFECT, cases=cases, code=answering(1, 0), top='fields = {kind = "votes"}')
    assert project.gate().line("accuracy").value == 0.75


def test_a_comma_inside_an_item_of_a_list_is_part_of_it(project):
    cases = [row | {"kind": [cell]} for row, cell in zip(NOTES, ["a", "a", "b", "a, b"], strict=True)]
    project.notes(PERFECT, cases=cases, code=answering("a", "a, b"), top='fields = {kind = "any"}')
    assert project.gate().line("accuracy").value == 0.75


@pytest.mark.parametrize(
    ("name", "data"), [("a.csv", b"text,label\nhi,a\n"), ("a.JSONL", b'{"text": "hi", "label": "a"}\n')]
)
def test_a_compressed_file_reads_as_the_file_inside_and_is_never_edited(name, data):
    table = read_table(gzip.compress(data), f"{name}.gz")
    assert (table.frame.rows(), is_editable(table)) == ([("hi", "a")], False)
    with pytest.raises(InputError, match="damaged or cut short"):
        read_table(gzip.compress(data)[:-9], f"{name}.gz")


def test_a_compressed_file_is_held_to_the_limit_when_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)
    with pytest.raises(InputError, match="unpacked, the file is larger"):
        read_table(gzip.compress(b"a\n" * limits.MB), "a.csv.gz")
