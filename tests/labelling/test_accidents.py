"""New labels, new ids, and other suites on the same cases."""

import re

import pytest

from tests.labelling.test_two_people import on_two_branches
from workbench.base.errors import InputError
from workbench.editing import changes, label_changes
from workbench.editing.editor import CaseEditor
from workbench.editing.importing import import_file
from workbench.editing.proposal import Refused

RECALL = '[[line]]\nmetric = "recall"\nof = "fruit"\nmin = 0.5\n'


def twin(author, rest=RECALL, cases='"cases/notes.jsonl"', label='label = "kind"'):
    head = f'cases = {cases}\ninput = "text"\n{label}\n[candidate]\npython = "candidates/rules.py:predict"\n'
    return author.project.write("thresholds/twin.toml", head + rest)


def label_from_queue(author, label):
    item = author.waiting()[0]
    return author.apply(changes.add, author.draft(item.cells["text"], label, "dev"), waiting=item.id).ids[0]


def test_a_command_writes_a_new_label_only_when_forced(author):
    refused = author.project.run("add", "notes", "--set", "text=walnuts", "--set", "kind=nut")
    assert (refused.returncode, "'nut' is a new label." in refused.stdout) == (1, True)
    path = author.project.write("in.csv", "text,kind\nwalnuts,nut\nfigs,FRUIT\n")
    with pytest.raises(Refused):
        author.apply(import_file, path)
    assert len(author.editor.snapshot().cases) == 6
    author.apply(import_file, path, force=True)
    assert author.editor.snapshot().checker.labels == ["fruit", "nut", "veg"]
    assert author.apply(import_file, path, dry_run=True).message == "Would have imported 2 rows: 2 dropped."


def test_a_new_label_in_a_further_field_is_confirmed_too(author):
    author.suite(cases=[case | {"size": "small"} for case in author.cases])
    author.project.replace("thresholds/notes.toml", 'label = "kind"', 'label = "kind"\nalso = ["size"]')
    path = author.project.write("in.csv", "text,kind,size\nfigs,fruit,SMALL\nmelons,fruit,smal\n")
    with pytest.raises(Refused) as refused:
        author.apply(import_file, path)
    assert [it.message for it in refused.value.cautions] == ["'smal' is a new label for size, and resembles 'small'."]
    assert author.apply(import_file, path, force=True).notes == ["1 new label: smal."]


def test_imported_and_queued_rows_get_ids_like_the_others(author):
    rows = "id,text,kind,split\n,figs,fruit,dev\nD3,kale,veg,dev\n,swede,veg,holdout\n,limes,,\nX9,dates,,\n"
    author.apply(import_file, author.project.write("in.csv", rows))
    assert sorted(author.editor.snapshot().cases.ids.tail(3)) == ["D3", "D4", "H5"]
    assert [label_from_queue(author, "fruit") for _ in range(2)] == ["D5", "X9"]


def test_a_random_id_that_ends_in_a_digit_starts_no_new_pattern(author):
    author.suite(cases=[case | {"id": f"T-abcdefg{at + 2}"} for at, case in enumerate(author.cases)])
    assert re.fullmatch(r"T-\w{8}", author.add("figs", "fruit", "dev"))


def test_a_row_that_two_branches_label_is_a_pair_to_review(author):
    author.apply(import_file, author.project.write("in.csv", "text\nfigs\n"))
    merged = on_two_branches(author, lambda: label_from_queue(author, "fruit"), lambda: label_from_queue(author, "veg"))
    assert (len(merged.cases), author.waiting(), len(author.findings("conflict"))) == (8, [], 1)


def test_a_rename_and_its_undo_reach_other_suites_on_the_file(author):
    path = twin(author)
    before = path.read_text()
    author.project.commit()
    author.apply(label_changes.rename, "fruit", "sweet")
    author.project.replace("candidates/rules.py", '"fruit"', '"sweet"')
    assert 'of = "sweet"' in path.read_text()
    assert author.project.run("gate", "twin", "--against", "main", "--analyse", "0").returncode == 0
    author.editor.undo()
    assert path.read_text() == before
    assert '"undo"' in (author.project.root / "thresholds/twin.ledger.jsonl").read_text()


def test_a_rename_says_how_to_finish_in_a_suite_with_further_files(author):
    author.project.write("cases/more.csv", "id,split,text,kind\nM1,holdout,figs,fruit\n")
    path = twin(author, cases='["cases/notes.jsonl", "cases/more.csv"]')
    assert 'labels twin --merge "fruit=sweet"' in author.apply(label_changes.rename, "fruit", "sweet").notes[-1]
    CaseEditor(path).apply(lambda now: label_changes.merge(now, ["fruit"], "sweet", "renamed"), "renamed")
    assert CaseEditor(path).snapshot().checker.labels == ["sweet", "veg"]


def test_a_rename_never_narrows_another_suites_filter(author):
    twin(author, """[[line]]\nmetric = "accuracy"\nmin = 0.5\nwhere = "kind LIKE 'fr%' OR id = 'H3'"\n""")
    with pytest.raises(InputError, match=r"twin\.toml: The filter"):
        author.apply(label_changes.rename, "fruit", "sweet")


def test_no_change_breaks_another_suite_on_the_file(author):
    editor = CaseEditor(twin(author, '[[check]]\nname = "short"\nregex = "."\n', label=""))
    path = author.project.write("in.csv", "text\nfigs\n")
    with pytest.raises(InputError, match=r"notes\.toml reads the same cases"):
        editor.apply(lambda now: import_file(now, path))
    assert len(author.editor.snapshot().cases) == 6
