"""A candidate whose answers now come from somewhere else."""

import zipfile

import pytest

from workbench.result.saved import load_saved_runs

LIVE = 'python = "candidates/rules.py:predict"'
STALE = {"answers in a.jsonl": 'answers = "a.jsonl"', "git main": 'git = "main"'}


def start(repo, **keys):
    answers = [{"id": case["id"], "label": case["kind"]} for case in repo.cases]
    repo.start(files={"a.jsonl": answers, "front.py": repo.good}, **keys)


@pytest.mark.parametrize(("source", "table"), [*STALE.items(), ("front.py:predict", 'python = "front.py:predict"')])
def test_a_switch_heads_every_report_and_needs_no_entry(repo, cli, source, table):
    start(repo)
    repo.suite(LIVE, table)
    done = cli("gate", "--against", "main", "--markdown", "out.md", "--junit", "out.xml")
    assert done.code == 0
    assert done.out.startswith(f"PASS, candidate switched to {source}")
    for text in (done.out, repo.read("out.md"), repo.read("out.xml")):
        assert "candidate switched to" in text
        assert f"{LIVE} → {table.removeprefix('python = ')}" in text


def test_another_key_of_the_table_is_listed_and_is_no_switch(repo):
    start(repo)
    repo.suite(LIVE, f"{LIVE}\ntimeout = 5")
    data = repo.against().data
    assert (data["passed"], data["notes"]) == (True, [])
    assert [found["how"] for found in data["against"]["differences"]] == ["now with timeout = 5"]


@pytest.mark.parametrize("table", STALE.values())
def test_stale_answers_in_place_of_code_that_fails_need_an_entry(repo, table):
    start(repo)
    repo.worse()
    repo.suite(LIVE, table)
    done = repo.against()
    assert (done.code, done.data["against"]["old_verdict"]) == (1, "fail")
    assert "no ledger entry: candidate" in done.data["problems"][0]
    repo.explain()
    assert repo.against().code == 0


@pytest.mark.parametrize("paid", [False, True])
def test_code_that_is_gone_or_paid_for_is_not_run_and_gets_a_warning(repo, paid):
    start(repo, candidate="paid = true" * paid)
    repo.worse()
    if not paid:
        (repo.root / "candidates/rules.py").unlink()
    repo.suite(LIVE, 'answers = "a.jsonl"')
    done = repo.against()
    assert done.code == 0
    assert "was not run" in done.data["against"]["warnings"][0]


@pytest.mark.parametrize("columns", ["", 'columns = {id = "id"}', 'columns = {label = "Kind"}'])
def test_the_cases_are_not_their_own_answers(repo, columns):
    repo.notes(cases=repo.cases, candidate=columns)
    repo.suite(LIVE, 'answers = "./cases/notes.jsonl"')
    assert any(words in repo.error() for words in ("against themselves", "holds the right answers"))


def test_a_column_of_the_cases_and_a_copy_of_them_are_answers(repo):
    repo.notes(cases=[case | {"guess": "veg"} for case in repo.cases], candidate='columns = {label = "guess"}')
    repo.suite(LIVE, 'answers = "cases/notes.jsonl"')
    assert repo.gate().line("accuracy").value == 0.5
    repo.suite('label = "guess"', 'output = "guess"')
    assert not repo.gate().passed
    repo.notes(cases=repo.cases)
    repo.write("copy.jsonl", repo.cases)
    assert repo.gate(candidate="copy.jsonl").line("accuracy").value == 1


def test_a_run_saved_without_kinds_of_edit_still_points_out_the_switch(repo, cli):
    start(repo)
    repo.suite(LIVE, STALE["git main"])
    cli("gate", "--against", "main", "--analyse", "0", "--save", "new.zip")
    with zipfile.ZipFile("new.zip") as new, zipfile.ZipFile("old.zip", "w") as old:
        parts = {name: new.read(name) for name in new.namelist()}
        assert any(b',"kind":"candidate"' in data for data in parts.values())
        for name, data in parts.items():
            old.writestr(name, data.replace(b',"kind":"candidate"', b""))
    [run] = load_saved_runs(repo.root / "old.zip")
    assert [found.edit.kind for found in run.review.differences] == ["candidate"]
