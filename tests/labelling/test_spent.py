"""Reading or removing a failing holdout case never improves a verdict."""

import json
import random

import pytest

from workbench.base.errors import InputError
from workbench.editing import changes, second_labels
from workbench.editing.queue import Queue
from workbench.result.reveal import note_reading
from workbench.result.saved import load_saved, saved_bytes

MANY_LINES = """
[baseline]
python = "candidates/old.py:predict"
[[line]]
metric = "accuracy"
min = 0.8
max_drop = 0.0
[[line]]
metric = "recall"
per = "label"
min = 0.6
[[line]]
name = "by shop"
metric = "pass_rate"
per = "shop"
min = 0.6
[[line]]
name = "plums"
metric = "failures"
where = "text like '%plums%'"
max = 0
[[line]]
metric = "regressions"
max = 0
"""


def values(result):
    return {(row.line.title, row.group): (row.value, row.baseline, row.status) for row in result.lines}


def spend(author):
    note_reading(author.run(), ["H2"], "tuning")


ESCAPES = {
    "tune": lambda author: (spend(author), author.tune()),
    "move": lambda author: (changes.move(author.desk, ["H2"], "dev", author.run()), author.tune()),
    "move by form": lambda author: author.edit("H2", split="dev"),
    "delete": lambda author: changes.delete(author.desk, ["H2"], author.run()),
    "delete with no run": lambda author: changes.delete(author.desk, ["H2"], None),
    "relabel": lambda author: author.edit("H2", kind="veg"),
    "relabel in bulk": lambda author: changes.relabel(author.desk, {"H2": "veg"}, author.run()),
    "reword": lambda author: author.edit("H2", text="an apple after all"),
    "reslice": lambda author: author.edit("H2", shop="south"),
    "rename by hand": lambda author: (
        spend(author),
        author.tune(),
        author.project.replace("cases/notes.jsonl", '"H2"', '"X9"'),
    ),
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_way_out_changes_any_line(author, escape):
    author.project.write("candidates/old.py", 'def predict(text):\n    return "fruit"\n')
    shops = ["north", "south", "north", "north", "south", "south"]
    author.suite(MANY_LINES, [case | {"shop": shop} for case, shop in zip(author.cases, shops, strict=True)])
    before = author.run()
    ESCAPES[escape](author)
    after = author.run()
    assert values(after) == values(before)
    assert (after.verdict, after.counts["gated"]) == ("fail", 4)
    assert "1 fresh holdout case (1 fruit)" in " ".join(after.warnings)
    assert "wooden" not in author.ledger
    assert values(load_saved(author.project.write("run.zip", saved_bytes(after)))) == values(before)


def test_a_review_spends_nothing_until_it_turns_into_tuning(author):
    assert note_reading(author.run(), ["H2", "D1"], "review") == ["H2"]
    unveiled = author.pipeline.run(revealed=["H2"])
    author.tune()
    assert author.run().verdict == "pass"
    note_reading(unveiled, ["H2"], "tuning")
    assert author.run().verdict == "fail"


def test_only_a_fresh_case_with_the_same_label_replaces_one(author):
    author.add("apple rings drying on a string", "fruit", "dev", id="D3")
    changes.move(author.desk, ["H2"], "dev", author.run())

    def owed():
        return "H2 (spent)" in author.run().cases.ids

    author.add("turnips for the winter", "veg", "holdout")
    changes.move(author.desk, ["D3"], "holdout", author.run())
    author.add("An apple pie for the fair!", "fruit", "holdout", force=True)
    author.edit("H3", kind="fruit")
    author.project.replace("cases/notes.jsonl", '"D1", "split": "dev"', '"X1", "split": "holdout"')
    assert owed()
    fresh = author.add("cider pressed from every apple", "fruit", "holdout")
    assert not owed()
    changes.delete(author.desk, [fresh], author.run())
    assert owed()


@pytest.mark.parametrize(
    ("deed", "text"),
    [
        ("tune", "ripe plums in a woden bowl"),
        ("move", "ripe plums in a wooden bowl. Thanks a lot."),
        ("delete", "Hello, ripe plums in a wooden bowl. Thanks a lot."),
        ("delete", "the apple tree by the gate, thanks"),
    ],
)
def test_a_twin_of_a_spent_or_known_case_is_not_fresh(author, deed, text):
    ESCAPES[deed](author)
    twin = {"id": "T", "split": "holdout", "text": text, "kind": "fruit"}
    author.project.write("cases/notes.jsonl", author.project.read("cases/notes.jsonl") + json.dumps(twin) + "\n")
    assert "1 fresh holdout case (1 fruit)" in " ".join(author.run().warnings)
    author.add("pears in syrup", "fruit", "holdout")
    assert "fresh holdout case" not in " ".join(author.run().warnings)


@pytest.mark.parametrize(
    "deed",
    [
        lambda author: changes.delete(author.desk, ["H1"], author.run()),
        lambda author: changes.move(author.desk, ["H1"], "dev", author.run()),
        lambda author: author.edit("H1", kind="veg"),
    ],
)
def test_removing_a_passing_case_cannot_get_a_failing_group_skipped(author, deed):
    author.suite('[[line]]\nper = "label"\nmetric = "recall"\nmin = 0.8\nmin_cases = 2\n')
    with pytest.raises(InputError, match="would hide"):
        deed(author)
    assert author.run().verdict == "fail"
    author.add("apple rings drying on a string", "fruit", "holdout")
    deed(author)
    assert author.run().verdict == "fail"


def test_a_case_added_by_hand_is_fresh_and_the_replaced_one_proves_nothing(author):
    spend(author)
    author.tune()
    new = {"id": "H5", "split": "holdout", "text": "pears in syrup", "kind": "fruit"}
    author.project.write("cases/notes.jsonl", [*author.cases, new])
    result = author.run()
    assert (result.line("accuracy").value, result.verdict) == (0.8, "undecided")


def test_one_fresh_case_replaces_one_failure_from_before_it(author):
    author.add("cherries with long stalks", "fruit", "holdout", id="H5")
    changes.delete(author.desk, ["H2"], author.run())
    author.add("figs split by the sun", "fruit", "holdout", id="H6")
    changes.delete(author.desk, ["H5", "H6"], author.run())
    assert [id for id in author.run().cases.ids if "spent" in id] == ["H5 (spent)", "H6 (spent)"]


def test_a_passing_case_owes_nothing_unless_its_outcome_is_unknown(author):
    assert changes.delete(author.desk, ["H3"], author.run()).notes == []
    assert "taken as failing" in changes.delete(author.desk, ["H4"], None).notes[0]
    assert author.run().line("accuracy").value == 1 / 3


def test_a_failing_requirement_cannot_be_unflagged_or_deleted_away(author):
    cases = [case | {"must_pass": case["id"] == "H2"} for case in author.cases]
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.5\n', cases)
    author.edit("H2", must_pass="no")
    assert author.run().must_pass_failures == ["H2"]
    author.desk.undo()
    changes.delete(author.desk, ["H2"], author.run())
    assert author.run().must_pass_failures == ["H2 (spent)"]


def test_a_case_made_must_pass_can_be_fixed_but_stays_a_holdout_failure(author):
    author.edit("H2", must_pass="yes")
    assert author.run().must_pass_failures == ["H2"]
    author.tune()
    result = author.run()
    assert (result.must_pass_failures, result.line("accuracy").value) == ([], 0.75)


def test_deleting_one_of_two_failing_copies_leaves_two_failures(author):
    author.suite(cases=[*author.cases, author.cases[3] | {"id": "H5"}])
    changes.delete(author.desk, ["H5"], author.run())
    assert author.run().line("accuracy").value == 0.6


def test_removing_the_dev_twin_does_not_clear_a_leak(author):
    twin = author.add("Ripe plums in a wooden bowl", "fruit", "dev", force=True)
    author.suite('[[line]]\nmetric = "leaks"\nmax = 0\n', author.project.read("cases/notes.jsonl"))
    assert "Counted as leaked" in changes.delete(author.desk, [twin], author.run()).notes[0]
    assert author.run().verdict == "fail"
    changes.move(author.desk, ["H2"], "dev", author.run())
    assert author.run().verdict == "pass"


def test_undo_cancels_a_deletion_but_not_a_reading(author):
    changes.delete(author.desk, ["H2"], author.run())
    author.desk.undo()
    assert not any("Spent" in warning for warning in author.run().warnings)
    changes.move(author.desk, ["H2"], "dev", author.run())
    assert "stays spent" in author.desk.undo().notes[0]
    author.tune()
    assert author.run().verdict == "fail"


def test_attempts_scores_and_files_without_ids(author):
    code = 'def predict(text):\n    return 0.9 if "apple" in text else 0.1 if "plums" in text else 0.3\n'
    lines = '[score]\nthreshold = 0.5\npositive = "fruit"\n[[line]]\nmetric = "roc_auc"\nmin = 0.9\n'
    bare = [{key: value for key, value in case.items() if key != "id"} for case in author.cases]
    author.suite(lines + '[[line]]\nmetric = "pass^2"\nmin = 0.9\n', bare, code=code, top="attempts = 2")
    before = author.run()
    changes.move(author.desk, [before.cases.ids[3]], "dev", before)
    assert values(author.run()) == values(before)


def test_no_series_of_changes_to_failing_cases_raises_the_accuracy(author):
    rng = random.Random(4)
    fails = [{"id": f"F{n}", "split": "holdout", "text": f"berry {'abcdef'[n] * 9}", "kind": "fruit"} for n in range(6)]
    author.suite(cases=author.cases + fails)
    start = author.run().line("accuracy").value
    for _ in range(20):
        ids = [case["id"] for case in fails if case["id"] in author.desk.shelf().cases.ids]
        id, deed = rng.choice(ids), rng.choice(["dev", "holdout", "veg", "fruit", "text", "undo"])
        if deed in ("dev", "holdout"):
            changes.move(author.desk, [id], deed, rng.choice([author.run(), None]), force=True)
        elif deed == "text":
            author.edit(id, force=True, text=f"apple {rng.random()}")
        elif deed != "undo":
            author.edit(id, force=True, kind=deed)
        elif author.desk.last:
            author.desk.undo()
        assert author.run().line("accuracy").value <= start


def test_a_dispute_keeps_its_first_label_and_holds_up_a_pass_that_needs_it(author):
    author.tune()
    second_labels.give(author.desk, "H3", "FRUIT", "model")
    second_labels.give(author.desk, "H3", "veg", "model")
    result = author.run()
    assert (result.line("accuracy").value, result.verdict) == (1, "undecided")
    changes.delete(author.desk, ["H3"], result)
    assert author.run().verdict == "fail"
    author.desk.undo()
    second_labels.settle(author.desk, "H3", "veg", "carrots are roots", author.run())
    assert author.run().verdict == "pass"


@pytest.mark.parametrize(("by_lot", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_correction_is_free_only_if_the_case_was_drawn_by_lot(author, by_lot, verdict):
    second_labels.ask(author.desk, *([(), 4] if by_lot else [["H2"]]))
    [item] = [item for item in Queue(author.desk.shelf().suite).items if item.id == "H2"]
    second_labels.give(author.desk, "H2", "veg", "vendor", item)
    second_labels.settle(author.desk, "H2", "veg", "plum tomatoes", author.run())
    assert author.run().verdict == verdict


def test_candidates_are_counted_without_touching_the_work_tree(author):
    author.project.commit()
    for _ in range(2):
        author.run()
    author.tune()
    author.run()
    assert "2 candidates scored" in author.project.run("hygiene").stdout
    assert author.project.git("status", "--short") == "M candidates/rules.py"
