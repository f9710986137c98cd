"""Files as people save them, from the file to the verdict."""

import json

import pytest

CASES = """id,split,text,kind,size,region,opened,must_pass
1,dev,apple pie,fruit,1,north,2024-03-09,yes
2,holdout,leek soup,veg,2,north,2024-03-10,no
3,holdout,plum jam,fruit,1,south,2024-03-20,no
4,holdout,kale tart,veg,2,south,2024-04-02,yes
"""
ANSWERS = "id,kind,size,score\n1,fruit,1,0.9\n2,fruit,2,0.8\n3,fruit,1,0.75\n4,veg,1,0.6\n"
SUMMARY = {"split": "holdout", "cases": 3, "accuracy": 0.333, "recall": {"fruit": 1.0, "veg": 0.0}}
SUITE = """cases = "cases.csv"
input = "text"
label = "kind"
also = ["size"]
[score]
threshold = 0.5
fallback = "fruit"
[candidate]
answers = "answers.csv"
[baseline]
summary = "summary.json"
[[line]]
metric = "accuracy"
max_drop = 0
[[line]]
name = "recent"
metric = "accuracy"
where = "opened >= '2024-03-16'"
min = 1
[[line]]
metric = "pass_rate"
per = "region"
report = true
"""
FILES = {"cases.csv": CASES, "answers.csv": ANSWERS, "summary.json": json.dumps(SUMMARY), "thresholds/s.toml": SUITE}


@pytest.fixture(autouse=True)
def clean(project):
    for name, text in FILES.items():
        project.write(name, text)


def assert_clean_result(result):
    assert (result.verdict, result.counts["gated"], result.must_pass_failures) == ("fail", 3, ["4"])
    assert [(row.value, row.baseline) for row in result.lines[:2]] == [(2 / 3, 0.333), (1, None)]
    assert [row.value for row in result.lines[2:4]] == [0, 0.5]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_file_saved_on_windows(project, encoding):
    for name, text in FILES.items():
        project.write(name, text.replace("\n", "\r\n").encode(encoding))
    assert_clean_result(project.gate())


def test_tables_from_a_german_excel(project):
    project.write(
        "cases.csv", "Cases\n\n" + CASES.replace(",", ";").replace("yes", "WAHR").replace(";no\n", ";FALSCH\n")
    )
    project.write("answers.csv", ANSWERS.replace(",", ";").replace(".", ",").upper())
    assert_clean_result(project.gate())


def test_a_suite_with_bare_returns(project):
    project.write("thresholds/s.toml", SUITE.replace("\n", "\r"))
    assert_clean_result(project.gate())


def test_a_suite_in_a_code_fence(project):
    project.write("thresholds/s.toml", f"```toml\n{SUITE}```\n")
    assert "code fence" in project.error()


@pytest.mark.parametrize("date", ["10/03/2024", "3/10/2024", "10.03.2024", "2024/03/10", "10 Mar 2024", "45361"])
def test_dates_that_do_not_sort_as_text_are_refused(project, date):
    project.replace("cases.csv", "2024-03-10", date)
    assert "opened is not a date" in project.error()


def test_a_split_in_full_width_letters_does_not_leave_the_gate(project):
    project.replace("cases.csv", "2,holdout", "2,ｈｏｌｄｏｕｔ")
    assert "cases.csv:3" in project.error()


def test_an_input_column_with_nothing_in_it(project):
    project.write("cases.csv", "id,split,text,kind,size,region,opened\n1,holdout,,fruit,1,north,2024-03-20\n")
    assert "'text'" in project.error()


def test_nan_in_a_summary_is_an_unknown_value(project):
    project.write("summary.json", json.dumps(SUMMARY | {"recall": {"nut": float("nan")}}))
    assert_clean_result(project.gate())
