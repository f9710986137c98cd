"""What one change to the cases writes: the files, the ledger's entry and the label log's record."""

import json

import pytest

from workbench.base.journal import undo_stack
from workbench.editing import changes
from workbench.editing.editor import CaseEditor, NeedsReason
from workbench.editing.proposal import Proposal
from workbench.ledger.file import read_ledger

LOG = "thresholds/notes.labels.jsonl"


def records(author):
    return [json.loads(line) for line in author.project.read(LOG).splitlines()]


def entries(author):
    return read_ledger(author.editor.snapshot().suite)


def test_a_change_that_makes_a_pass_needs_a_reason_and_a_dry_run_writes_nothing(author):
    before = author.project.read("cases/notes.jsonl")
    with pytest.raises(NeedsReason, match="needs a reason"):
        author.apply(changes.delete, ["H2"])
    done = author.apply(changes.delete, ["H2"], dry_run=True)
    assert (done.written, done.message.startswith("Would have"), done.impact.after) == (False, True, "pass")
    assert done.details[0] == done.impact.summary_lines[0]
    assert (author.project.read("cases/notes.jsonl"), author.ledger) == (before, "")


def test_the_ledger_says_what_the_holdout_lost_and_gained(author):
    author.apply(changes.delete, ["H2", "H3"], reason="out of scope")
    author.apply(changes.move, ["D2"], "holdout", reason="more veg")
    deleted, moved = (entry for entry in entries(author) if hasattr(entry, "refill"))
    assert (deleted.refill, deleted.moved_in, deleted.needed_reason) == ({"fruit": 2}, (), True)
    assert (moved.refill, moved.moved_in) == ({}, ("D2",))


def test_a_change_to_dev_alone_is_not_judged_and_is_logged(author):
    author.project.commit()
    assert author.apply(changes.delete, ["D1"]).impact is None
    added = author.add("a late apple", "fruit", "dev")
    author.edit("D2", text="leek soup at noon")
    assert author.ledger == ""
    first, second, third = records(author)
    assert (first["deleted"], second["added"], list(third["marks"])) == (["D1"], [added], ["D2"])
    assert author.editor.added == 0
    assert "/notes.jsonl merge=union" in author.project.read("cases/.gitattributes")


@pytest.mark.parametrize(
    ("part", "key"),
    [({"kept": {"D1": "fruit"}}, "kept"), ({"logged": {"people": ("A", "B")}}, "people")],
)
def test_a_change_that_only_the_log_holds_is_written(author, part, key):
    assert author.editor.apply(lambda now: Proposal(now.files(), "noted", **part)).written
    assert key in records(author)[0]


def test_a_change_that_changes_nothing_writes_nothing(author):
    assert not author.editor.apply(lambda now: Proposal(now.files(), "noted")).written
    assert not (author.project.root / LOG).exists()


def test_an_editor_undoes_its_own_latest_change_or_the_one_that_it_is_given(author):
    author.project.commit()
    author.add("a late apple", "fruit", "dev")
    author.add("an early leek", "veg", "dev")
    author.editor.undo()
    assert (author.editor.added, len(author.editor.snapshot().cases)) == (1, 7)
    [first] = undo_stack(author.project.root)
    CaseEditor(author.editor.path).undo(first)
    assert len(author.editor.snapshot().cases) == 6
    assert (author.project.root / "cases/.gitattributes").exists()


def test_a_change_is_made_on_the_suite_as_it_is_now(author):
    author.editor.snapshot()
    author.project.replace("thresholds/notes.toml", "0.8", "0.7")
    assert author.editor.snapshot().suite.spec.line[0].min == 0.7
    assert author.editor.snapshot() is author.editor.snapshot()


def test_showing_the_holdout_for_labelling_is_noted_once(author):
    for _ in range(2):
        author.editor.begin_showing_holdout("queue")
    assert len(entries(author)) == 1
