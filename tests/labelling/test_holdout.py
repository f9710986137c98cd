"""The gate scores the rows that exist. A change that makes a pass needs a reason, which then stands beside it."""

import json

import pytest

from workbench.editing import changes, second_labels
from workbench.editing.editor import NeedsReason
from workbench.release.against import Against, reviewed
from workbench.release.merge_base import MergeBase
from workbench.result.reveal import note_reading
from workbench.systems.job import Job

WAYS_TO_PASS = {
    "move": lambda author, why: author.apply(changes.move, ["H2"], "dev", reason=why),
    "delete": lambda author, why: author.apply(changes.delete, ["H2"], reason=why),
    "relabel": lambda author, why: author.apply(changes.relabel, {"H2": "veg"}, reason=why),
    "move by form": lambda author, why: author.edit("H2", reason=why, split="dev"),
    "reword": lambda author, why: author.edit("H2", reason=why, text="an apple after all"),
    "move a passing case in": lambda author, why: author.apply(changes.move, ["D1"], "holdout", reason=why),
}


def against(author):
    with MergeBase(author.project.root, "main") as base:
        author.pipeline.drop_stale()
        old = Against(base)
        current = old.gate(author.pipeline, Job())
        return reviewed(current.result, old.review(current, author.pipeline, Job()).review)


@pytest.fixture
def branched(author):
    author.project.commit()
    author.project.git("checkout", "-qb", "work")
    return author


@pytest.mark.parametrize("way", WAYS_TO_PASS)
def test_a_change_that_makes_a_pass_needs_a_reason_which_then_stands_beside_it(branched, way):
    author, before = branched, branched.project.read("cases/notes.jsonl")
    with pytest.raises(NeedsReason, match="from FAIL to PASS"):
        WAYS_TO_PASS[way](author, " ")
    assert (author.project.read("cases/notes.jsonl"), author.ledger) == (before, "")
    done = WAYS_TO_PASS[way](author, "a plum tomato")
    assert done.details[1].startswith("accuracy: 0.750 (fail) → ")
    assert (author.run().verdict, author.run().notes) == ("pass", ["cases changed: a plum tomato"])
    reviewed = against(author)
    assert (reviewed.verdict, reviewed.review.turned) == ("pass", True)
    assert "wooden" not in author.ledger
    author.tune()
    assert author.run().notes == [], "the reason is about the candidate that it let pass"


def test_an_edit_costs_no_more_than_the_same_edit_by_hand(author):
    author.suite(cases=[*author.cases, author.cases[3] | {"id": "H5"}])
    done = author.apply(changes.delete, ["H5"])
    assert done.details == ["The verdict stays FAIL.", "accuracy: 0.600 (fail) → 0.750 (fail)"]
    assert (author.run().counts["gated"], author.run().line("accuracy").value) == (4, 0.75)
    author.apply(changes.move, ["H2"], "dev", reason="a slip")
    author.editor.undo()
    author.tune()
    assert (author.run().verdict, author.run().notes) == ("pass", [])


def test_a_dry_run_writes_nothing_and_needs_no_reason(author):
    before = author.project.read("cases/notes.jsonl")
    done = author.apply(changes.delete, ["H2"], dry_run=True)
    assert (done.message, done.written, done.impact.needs_reason) == ("Would have deleted H2.", False, True)
    assert (author.project.read("cases/notes.jsonl"), author.ledger) == (before, "")


def test_a_change_in_dev_or_to_a_remark_runs_no_system(author):
    author.project.write("candidates/rules.py", 'open("started", "w")')
    assert author.apply(changes.relabel, {"D1": "veg"}).impact is None
    assert author.edit("H2", rationale="a stone fruit").impact is None
    assert (author.ledger, (author.project.root / "started").exists()) == ("", False)


def test_where_no_run_can_tell_the_reason_stands_beside_any_candidate(author):
    code = author.project.read("candidates/rules.py")
    author.project.write("candidates/rules.py", "not python")
    with pytest.raises(NeedsReason, match="No run can tell"):
        author.apply(changes.delete, ["H2"])
    author.apply(changes.delete, ["H2"], reason="out of scope")
    author.project.write("candidates/rules.py", code)
    assert author.run().notes == ["cases changed: out of scope"]


def test_passes_that_come_from_dev_need_a_reason_too(author):
    author.tune()
    copy = author.add("Ripe plums in a wooden bowl", "fruit", "dev", force=True)
    required = author.add("figs", "fruit", "dev", must_pass="yes")
    author.suite('[[line]]\nmetric = "leaks"\nmax = 0\n', author.project.read("cases/notes.jsonl"))
    for first, last in ((copy, required), (required, copy)):
        author.apply(changes.delete, [first])
        with pytest.raises(NeedsReason):
            author.apply(changes.delete, [last])
        author.editor.undo()


def test_shrinking_a_failing_group_until_it_is_skipped_needs_a_reason(author):
    author.suite('[[line]]\nper = "label"\nmetric = "recall"\nmin = 0.8\nmin_cases = 2\n')
    with pytest.raises(NeedsReason):
        author.apply(changes.delete, ["H1"])


def test_a_reason_excuses_no_change_that_was_made_by_hand(branched):
    author = branched
    author.apply(changes.relabel, {"H1": "veg"})
    author.apply(changes.delete, ["H1"])
    author.apply(changes.delete, ["H2"], reason="out of scope")
    author.add("kale in the frost", "veg", "holdout")
    author.project.replace("cases/notes.jsonl", "leek soup", "onion soup")
    assert against(author).verdict == "pass"
    author.project.replace("cases/notes.jsonl", "carrots pulled", "parsnips pulled")
    assert "no ledger entry" in against(author).problems[0]


def test_a_reason_excuses_no_new_cases_that_make_the_pass(branched):
    author = branched
    author.apply(changes.delete, ["H3"], reason="a poor case")
    for text in ("kale in the frost", "a row of broad beans"):
        author.add(text, "veg", "holdout")
    assert (author.run().verdict, against(author).verdict) == ("pass", "fail")


def test_one_finding_names_the_labels_that_lost_failing_cases(author):
    author.suite(cases=[*author.cases, {"id": "H5", "split": "holdout", "text": "apple gourd", "kind": "veg"}])
    author.apply(changes.delete, ["H3"])
    assert author.findings("fresh_cases") == []
    author.apply(changes.move, ["H2", "H5"], "dev", reason="to tune on")
    assert author.findings("fresh_cases") == ["could use fresh holdout cases: fruit (1), veg (1)"]
    author.add("pears in syrup", "fruit", "holdout")
    assert author.findings("fresh_cases") == ["could use fresh holdout cases: veg (1)"]


def test_a_case_that_is_read_for_tuning_counts_as_leaked_until_it_moves_to_dev(author):
    assert note_reading(author.run(), ["H2", "D1"], "review") == ["H2"]
    author.suite('[[line]]\nmetric = "leaks"\nmax = 0\n')
    assert author.run().verdict == "pass"
    note_reading(author.run(), ["H2"], "tuning")
    assert (author.run().verdict, len(author.findings("leak"))) == ("fail", 1)
    author.apply(changes.move, ["H2"], "dev", reason="tuned on")
    assert author.run().verdict == "pass"


def test_a_dispute_keeps_its_first_label_and_holds_up_a_pass_that_needs_it(author):
    author.tune()
    author.apply(second_labels.give, "H3", "FRUIT", "model")
    author.apply(second_labels.give, "H3", "veg", "model")
    assert (author.run().line("accuracy").value, author.run().verdict) == (1, "undecided")
    with pytest.raises(NeedsReason):
        author.apply(changes.delete, ["H3"])
    author.apply(second_labels.settle, "H3", "veg", "carrots are roots")
    assert author.run().verdict == "pass"


def test_the_entries_of_the_first_release_are_listed_whole_and_move_no_figure(author):
    case = {"id": "H9", "label": "fruit", "failing": True, "candidate": {"answer": "veg"}}
    old = {"kind": "spending", "format": 1, "id": "a1", "at": "2026-01-01T00:00:00+00:00", "how": "delete"}
    author.project.write("thresholds/notes.ledger.jsonl", [old | {"cases": [case], "present": ""}])
    assert author.run().line("accuracy").value == 0.75
    assert json.loads(author.project.run("log", "--json").stdout)["entries"][0]["cases"] == [case]


def test_candidates_are_counted_without_touching_the_work_tree(author):
    author.project.commit()
    for _ in range(2):
        author.run()
    author.tune()
    author.run()
    assert "2 candidates scored" in author.project.run("hygiene").stdout
    assert author.project.git("status", "--short") == "M candidates/rules.py"


def test_deleting_one_of_two_rows_that_have_no_id_is_judged_too(author):
    bare = [{key: value for key, value in case.items() if key != "id"} for case in author.cases]
    author.suite(cases=[*bare, bare[3]])
    assert author.findings("duplicate") == ["cases/notes.jsonl:4, cases/notes.jsonl:7: the same input in holdout"]
    done = author.project.run("move", "notes", "cases/notes.jsonl:4", "--delete").stdout
    assert "0.600 (fail) → 0.750 (fail)" in done


def test_a_case_that_was_revealed_for_tuning_stays_leaked_under_another_id(author):
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 1\nmin_cases = 4\n')
    note_reading(author.run(), ["H2"], "tuning")
    author.tune()
    author.project.replace("cases/notes.jsonl", '"H2"', '"X9"')
    author.project.replace("cases/notes.jsonl", "wooden bowl", "Wooden bowl.")
    assert (author.run().verdict, "plums" in author.ledger) == ("undecided", False)
    assert author.findings("leak") == ["holdout X9: was read for tuning, or had a copy in dev"]
