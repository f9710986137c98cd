"""Renaming, merging and splitting labels, and what `was` translates."""

import json
import re

import pytest

from workbench.analysis.history.outcomes import passed_at
from workbench.analysis.history.record import record_commit, record_save
from workbench.analysis.history.store import History
from workbench.base.commits import Commit
from workbench.base.errors import InputError
from workbench.cases.renamed_suite import with_values_renamed
from workbench.editing import changes, label_changes, second_labels
from workbench.editing.label_list import label_list
from workbench.editing.proposal import Refused
from workbench.ledger.case_history import disputes
from workbench.ledger.file import read_ledger
from workbench.systems.job import Job

LINES = """
[baseline]
git = "main"

[[line]]
metric = "recall"
of = "fruit"  # the costly one
min = 0.5
max_drop = 0

[[line]]
metric = "accuracy"
where = "kind IN ('Fruit', 'veg') and text <> 'fruit'"
min = 0.7
"""


def files(project):
    names = ("cases/notes.jsonl", "thresholds/notes.toml", "thresholds/notes.queue.jsonl")
    return [project.read(name) for name in names if (project.root / name).exists()]


def teach(author, old, new):
    author.project.write("candidates/rules.py", author.project.read("candidates/rules.py").replace(old, new))


def review(project):
    done = project.run("gate", "notes", "--against", "main", "--json")
    return done.returncode, json.loads(done.stdout)


def test_a_rename_reaches_everything_flips_nothing_and_is_undone_whole(author):
    author.suite(LINES)
    waiting = {"format": 1, "id": "q", "cells": {"text": "figs", "kind": "fruit"}}
    author.project.write("thresholds/notes.queue.jsonl", [waiting])
    author.project.commit()
    before = files(author.project)
    author.apply(label_changes.rename, "FRUIT", "it's sweet")
    cases, suite, queue = files(author.project)
    assert '"fruit"' not in cases + queue
    assert 'of = "it\'s sweet"  # the costly one' in suite
    assert "kind IN ('it''s sweet', 'veg') and text <> 'fruit'" in suite
    assert author.run().verdict == "fail"  # The candidate's answers are never translated.
    teach(author, "fruit", "it's sweet")
    code, report = review(author.project)
    assert (code, report["diff"]["fixed"], report["diff"]["broken"]) == (0, [], [])
    author.editor.undo()
    assert files(author.project) == before


def test_an_older_name_added_by_hand_needs_an_entry(author):
    author.suite(LINES)
    author.project.commit()
    author.apply(label_changes.describe, {"veg": "Roots and leaves."})
    assert review(author.project)[0] == 0
    author.apply(label_changes.rename, "veg", "greens")
    author.editor.undo()
    author.project.write("thresholds/notes.toml", author.project.read("thresholds/notes.toml") + 'was = ["greens"]\n')
    code, report = review(author.project)
    assert code == 1
    assert "older label name greens" in json.dumps(report)


def test_a_name_that_cases_still_have_leaves_nothing_to_compare_with(author):
    author.suite(LINES + '[labels.veg]\nwas = ["fruit"]\n')
    author.project.commit()
    teach(author, '"apple"', '"nothing"')
    assert next(row.baseline for row in author.run().lines) is None


def test_one_case_with_an_old_name_cannot_weaken_the_baseline(author):
    author.suite('[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n')
    author.project.commit()
    author.apply(label_changes.rename, "veg", "greens", reason="Clearer.")
    teach(author, '"apple"', '"nothing"')
    teach(author, "veg", "greens")
    assert author.run().verdict == "fail"
    author.add("swede", "veg", "dev")  # As a merge with an older branch would.
    assert (author.run().verdict, "--fix similar_label" in author.run().problems[0]) == ("undecided", True)


def test_a_new_label_on_the_list_takes_no_other_labels_digit(author):
    author.apply(label_changes.describe, {"nut": "Has a shell.", "veg": "Roots."})
    assert [entry.label for entry in label_list(author.editor.snapshot())] == ["fruit", "veg", "nut"]


def test_a_csv_with_no_ids_gains_a_column_and_keeps_its_rows(author):
    author.project.write(
        "cases/n.csv", 'Notes\r\nsplit;text;kind\r\ndev;"a;\nb";fruit\r\n\r\nholdout;kale;veg\r\nholdout;figs;fruit'
    )
    author.project.replace("thresholds/notes.toml", "cases/notes.jsonl", "cases/n.csv")
    ids = author.editor.snapshot().cases.ids.to_list()
    author.apply(label_changes.rename, "veg", "greens", reason="Clearer.")
    assert author.editor.snapshot().cases.ids.to_list() == ids
    assert (author.project.root / "cases/n.csv").read_bytes().decode() == (
        f'Notes\r\nsplit;text;kind;id\r\ndev;"a;\nb";fruit\r\n\r\nholdout;kale;greens;{ids[1]}\r\nholdout;figs;fruit'
    )


def test_a_merge_needs_a_reason_and_a_rename_never_merges(author):
    with pytest.raises(InputError, match="merge them"):
        author.apply(label_changes.rename, "fruit", "Veg")
    with pytest.raises(InputError, match="needs a reason"):
        author.apply(label_changes.merge, ["fruit", "veg"], "food", "")
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.8\nwhere = "kind like \'fr%\'"\n')
    with pytest.raises(InputError, match="would then match other cases"):
        author.apply(label_changes.rename, "fruit", "sweet")


def test_earlier_saves_and_disputes_follow_a_rename_and_a_merge(author):
    record_save(author.run(), {}, [])
    author.apply(second_labels.give, "H3", "fruit", "person")
    author.apply(label_changes.rename, "fruit", "sweet")
    author.apply(label_changes.rename, "sweet", "sugary")
    snapshot, result = author.editor.snapshot(), author.run()
    history = History(result.suite)
    assert snapshot.suite.spec.former_names == {"fruit": "sugary", "sweet": "sugary"}
    assert passed_at(history, history.saves()[0], result).to_list()[2:] == [True, False, True, True]
    author.apply(label_changes.merge, ["sugary"], "veg", "One shelf", reason="One shelf")
    assert passed_at(history, history.saves()[0], author.run()).to_list()[2:] == [True] * 4
    assert disputes(author.editor.snapshot().cases, read_ledger(snapshot.suite)) == {}


def test_a_commit_from_before_a_rename_is_scored_by_todays_names(author):
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.7\n')
    commit = Commit(id=author.project.commit(), at="2026-01-01T00:00:00+00:00", subject="one")
    author.apply(label_changes.rename, "fruit", "sweet")
    run = author.pipeline.gate(author.pipeline.read_suite(), Job())
    record_commit(commit, run, author.pipeline, Job())
    assert (run.result.verdict, History(run.plan.suite).points()[0].verdict) == ("fail", "pass")


@pytest.mark.parametrize(("kind", "merged"), [("set", ["ab"]), ("any", "ab")])
def test_labels_merge_within_lists(author, kind, merged):
    values = [["a", "b"], ["c"], ["b", "c"]]
    cases = [{"id": f"K{at}", "text": f"note {at}", "kind": value} for at, value in enumerate(values)]
    answer = '["b"]' if kind == "set" else '"b"'
    author.project.write("candidates/old.py", f"def predict(text):\n    return {answer}\n")
    rest = f'[fields]\nkind = "{kind}"\n[baseline]\npython = "candidates/old.py:predict"\n'
    author.suite(rest + '[[line]]\nmetric = "accuracy"\nmin = 1\n', cases=cases)
    author.apply(label_changes.merge, ["a", "b"], "ab", "Alike", reason="Alike")
    rows = [json.loads(line)["kind"] for line in files(author.project)[0].splitlines()]
    assert rows == [merged, ["c"], ["ab", "c"]]
    assert author.run().lines[0].baseline == pytest.approx(1 / 3 if kind == "set" else 2 / 3)


def test_an_also_field_is_renamed_by_itself(author):
    cases = [case | {"size": "veg" if case["id"] == "H1" else "big"} for case in author.cases]
    code = 'def predict(text):\n    return {"kind": "veg", "size": "big"}\n'
    author.suite(cases=cases, top='also = ["size"]', code=code)
    author.apply(label_changes.rename, "veg", "small", field="size")
    snapshot = author.editor.snapshot()
    assert (snapshot.checker.labels, snapshot.cases.truth("size")[2]) == (["fruit", "veg"], "small")
    assert snapshot.cases.former_names == {"size": {"veg": "small"}}


def test_filters_are_renamed_only_where_they_test_the_label():
    def renamed(where):
        return with_values_renamed(where, {"kind"}, {"a": "b", "3": "three"}.get)

    assert renamed("'a' = kind or lower(\"Kind\") <> 'a' or other = 'a'") == (
        "'b' = kind or lower(\"Kind\") <> 'b' or other = 'a'"
    )
    assert renamed("kind not in (3, 'a') and size = 3") == "kind not in ('three', 'b') and size = 3"


def test_the_list_quotes_no_holdout_case_and_has_labels_with_no_case_yet(author):
    with pytest.raises(Refused):
        author.apply(label_changes.set_labels, {"D1": "nut"})
    author.apply(label_changes.describe, {"nut": "Has a shell."})
    entries = label_list(author.editor.snapshot())
    assert [(it.label, it.means, it.counts, it.examples) for it in entries] == [
        ("fruit", "", {"dev": 1, "holdout": 2}, ["an apple pie for the fair"]),
        ("veg", "", {"dev": 1, "holdout": 2}, ["leek soup on a cold night"]),
        ("nut", "Has a shell.", {"dev": 0, "holdout": 0}, []),
    ]
    assert author.apply(label_changes.set_labels, {"D1": "NUT"}).message == "Relabelled D1 as nut."


@pytest.mark.parametrize(
    ("ids", "in_git", "pattern"),
    [
        ("T{:03}", False, "T006"),
        ("T{:03}", True, "T-[2-9a-z]{8}"),
        ("0f8fad5b-d9cb-469f-a165-70867728950{}", True, "[0-9a-f-]{36}"),
    ],
)
def test_new_ids_follow_the_pattern_where_that_cannot_collide(author, ids, in_git, pattern):
    author.suite(cases=[case | {"id": ids.format(at)} for at, case in enumerate(author.cases)])
    if in_git:
        author.project.commit()
    id = author.add("figs", "fruit", "dev")
    assert re.fullmatch(pattern, id)
    author.apply(changes.delete, [id])
    assert author.add("dates", "fruit", "dev") != id
