"""The less obvious ways by which holdout text could reach a result or a message."""

import json

import pytest

from tests.conftest import FLOOR, NOTES, RULES
from workbench.reports.data import gate_data

SPLIT = [row | {"text": f"hush {row['text']}", "split": "holdout"} for row in NOTES] + [
    {"id": "5", "text": "apple", "kind": "fruit", "split": "dev"}
]
LEARNS = "import json\nfirst = json.loads(open('cases/notes.jsonl').readline())\nprint(first)\n"


def test_a_system_that_reads_the_cases_file_cannot_quote_it(project):
    project.notes(cases=SPLIT, code=LEARNS + RULES)
    assert "hush" not in project.gate().printed["candidate"]
    project.notes(cases=SPLIT, code=LEARNS + "int(first['text'])")
    assert project.error() == "candidates/rules.py:4: The candidate does not load: ValueError"
    project.notes(cases=SPLIT, code=LEARNS + "frist")
    assert "'frist' is not defined" in project.error()
    project.notes(code=LEARNS + "int(first['text'])")
    assert "apple pie" in project.error()


def test_inputs_that_name_files(project):
    for row in SPLIT:
        project.write(f"scans/{row['text']}.txt", row["text"])
    project.write("word.txt", "apple")
    code = RULES.replace('"apple" in text', "open('word.txt').read() in open('scans/' + text).read()")
    project.notes(cases=[row | {"text": row["text"] + ".txt"} for row in SPLIT], code=code)
    result = project.gate()
    assert result.passed and "word.txt" in result.provenance.candidate.files
    assert "hush" not in json.dumps(gate_data(result))


def test_the_input_cannot_name_groups(project):
    project.notes(FLOOR + 'per = "text"', cases=SPLIT)
    assert "would show holdout text" in project.error()


def test_repeated_text_is_no_slice_where_the_suite_names_no_input(project):
    project.notes(cases=[row | {"text": "hush", "guess": "veg"} for row in SPLIT])
    project.replace("thresholds/notes.toml", 'input = "text"', "")
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'columns = {label = "guess"}')
    assert project.gate().cases.values["text"].to_list() == [None] * 4 + ["hush"]


def test_a_nested_field_that_is_graded_and_sliced_by(project):
    rows = [row | {"meta": {"size": "big", "note": row["text"]}} for row in SPLIT]
    project.notes(FLOOR + 'per = "meta.size"', cases=rows, top='also = ["meta.size"]')
    result = project.gate()
    assert result.line("accuracy", "big").value == 1 and "hush" not in result.cases.values.write_json()


@pytest.mark.parametrize(("name", "copies"), [("^a$", 1), ("*", 1), ("^text$", 5000)])
def test_a_column_named_like_a_pattern_is_refused(project, name, copies):
    project.notes(cases=[row | {name: "hush"} for row in SPLIT] * copies)
    assert "a column cannot be named" in project.error()
