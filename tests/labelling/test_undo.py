"""One undo stack for cases, suites and source, and the faults that once lost a label or a doubt."""

import csv

import pytest

from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.journal import undo_stack
from workbench.editing import changes, second_labels
from workbench.editing.editor import CaseEditor
from workbench.editing.label_log import LabelLog
from workbench.editing.merging import repair_ids
from workbench.editing.reformatting import may_be_reformatted_date, same_value
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import of_kind, read_ledger
from workbench.suite.load import load_suite

RULES, CASES = "candidates/rules.py", "cases/notes.jsonl"


def test_changes_of_every_kind_are_taken_back_in_order_of_time_also_by_a_later_editor(author):
    project, dev = author.project, [{"id": f"X{n}", "split": "dev", "text": f"x{n}", "kind": "veg"} for n in range(6)]
    author.suite(cases=[*author.cases, *dev])
    states = []

    def state():
        return project.read(RULES), project.read(CASES)

    code = project.read(RULES).encode()
    for change in (
        lambda: author.apply(changes.delete, ["X0", "X1", "X2"]),
        ChangeSet.to_source(project.root, {RULES: code}, {RULES: code + b"# edited\n"}, "undid an edit").apply,
        lambda: author.apply(changes.delete, ["X3", "X4", "X5"]),
    ):
        states.append(state())
        change()
    later = CaseEditor(author.editor.path)
    with pytest.raises(InputError, match="nothing to undo"):
        later.undo()
    while states:
        later.undo(next(undo_stack(project.root)))
        assert state() == states.pop()
    assert LabelLog(later.snapshot().suite).present == {}


def test_an_undo_adds_to_the_ledger_and_only_to_one_that_has_the_change(author):
    author.apply(changes.move, ["H2"], "dev", reason="a slip")
    first = author.ledger
    author.project.write("thresholds/notes.ledger.jsonl", "")
    with pytest.raises(InputError, match="nothing was undone"):
        author.editor.undo()
    author.project.write("thresholds/notes.ledger.jsonl", first)
    author.editor.undo()
    ledger = read_ledger(author.editor.snapshot().suite)
    assert (author.ledger.startswith(first), len(ledger), of_kind(not_undone(ledger), CaseChange)) == (True, 2, [])


def test_a_reason_for_one_change_does_not_excuse_another_that_had_none(author):
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.7\n')
    author.project.commit()
    author.apply(changes.relabel, {"H2": "veg"}, reason="a plum tomato")
    author.project.write(RULES, 'predict = lambda text: "other"\n')
    author.apply(changes.move, ["H1", "H3"], "dev")  # The gate fails either way, so no reason is asked.
    author.project.write(RULES, 'predict = lambda text: "other" if "apple" in text or "carrot" in text else "veg"\n')
    assert author.run().passed
    ran = author.project.run("gate", "--against", "main", "--analyse", "0")
    [moved] = [line for line in ran.stdout.splitlines()[1:] if line.lstrip(" ✗✓").startswith("cases moved")][:1]
    assert (ran.returncode, "plum tomato" in moved) == (1, False)


def test_a_reason_given_while_the_gate_passed_excuses_no_later_failure(author):
    author.tune()
    author.project.commit()
    author.apply(changes.delete, ["H2"], reason="a typo")
    assert author.project.run("gate", "--against", "main", "--analyse", "0").returncode == 0
    author.project.replace(RULES, ' or "plums" in text', "")
    assert author.project.run("gate", "--against", "main", "--analyse", "0").returncode == 1


def test_a_settlement_counts_only_while_the_case_lacks_the_rejected_label(author):
    author.tune()
    cases = author.project.read(CASES)
    author.apply(second_labels.give, "H3", "fruit", "model")
    author.apply(second_labels.settle, "H3", "fruit", "They are sweet.")
    author.project.write(CASES, cases)
    assert (author.run().verdict, len(author.findings("disputed"))) == ("undecided", 1)
    author.apply(second_labels.settle, "H3", "veg", "They are roots after all.")
    assert author.run().verdict == "pass"


def test_a_new_id_by_hand_does_not_end_a_dispute(author):
    author.tune()
    author.apply(second_labels.give, "H3", "fruit", "model")
    author.project.replace(CASES, '"H3"', '"H33"')
    assert author.run().verdict == "undecided"
    author.project.write("other.jsonl", author.project.read(CASES))
    assert author.project.gate(cases="other.jsonl").passed


def without_ids(author):
    rows = [{key: value for key, value in case.items() if key != "id"} for case in author.cases]
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.75\n', cases=rows)
    id = author.editor.snapshot().cases.ids[2]
    author.apply(second_labels.give, id, "veg", "model")
    assert author.run().verdict == "undecided"
    return rows, id


def test_a_dispute_follows_a_case_with_no_id_through_an_edit(author):
    _, id = without_ids(author)
    author.project.replace(CASES, "apple tree by", "apple tree, by")
    assert (author.run().verdict, author.findings("disputed")[0][:12]) == ("undecided", id)


def test_a_dispute_whose_case_cannot_be_found_holds_a_pass_until_it_is_closed(author):
    rows, id = without_ids(author)
    rows[2]["text"] += ","
    author.project.write(CASES, rows)
    assert (author.run().verdict, id in author.run().problems[0]) == ("undecided", True)
    assert author.project.run("label", "--settle", f"{id}=fruit", "--reason", "It is a fruit tree.").returncode == 0
    assert author.run().verdict == "pass"


def test_a_dispute_ends_when_the_workbench_deletes_its_case(author):
    without_ids(author)
    dev = author.editor.snapshot().cases.ids[0]
    author.apply(second_labels.give, dev, "veg", "model")
    author.apply(changes.delete, [dev])
    assert dev not in " ".join(author.run().problems)


def test_repairing_ids_keeps_the_latest_label_although_a_commit_once_replaced_it(author):
    project = author.project
    project.commit()
    first = project.read(CASES)
    author.apply(changes.relabel, {"D1": "veg"})
    project.commit()
    outdated = project.read(CASES).splitlines(True)[0]
    author.apply(changes.relabel, {"D1": "fruit"})
    project.write(CASES, outdated + project.read(CASES))  # As a union merge leaves it.
    repair_ids(load_suite(author.editor.path))
    assert project.read(CASES) == first


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_log_shows_no_holdout_text(author, flags):
    author.apply(changes.relabel, {"H2": "veg"}, reason="'ripe plums in a wooden bowl' are tomatoes")
    said = author.project.run("log", *flags).stdout
    assert ("wooden" in said, "are tomatoes" in said) == (False, True)
    author.project.write(CASES, author.project.read(CASES) + "{broken\n")
    assert "wooden" not in author.project.run("log", *flags).stdout


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        *((old, new, "same") for old, new in [("007", "7"), ("true", "TRUE"), ("03/04/2024", "3/4/2024")]),
        *((old, new, "same") for old, new in [("$5", "$5.00 "), ("0.5", "0,5"), ("12.50%", "12.5%"), ("+44", "44")]),
        ("1234567890123456", "1.23457E+15", "same"),
        ("0.1234567890123", "0.123456789", "same"),
        *(("2024-03-04", new, "date") for new in ("3/4/2024", "04.03.2024", "04-03-2024", "3/4/24", "4-Mar-24")),
        *((old, new, "date") for old, new in [("1-2", "2-Jan"), ("SEPT2", "2-Sep"), ("10:30", "10:30:00 AM")]),
        ("2024-03-04T10:15:30", "3/4/2024 10:15", "date"),
        *((old, new, "corrected") for old, new in [("2024-03-04", "2024-03-05"), ("1", "1,000"), ("1", "1.5")]),
        *((old, new, "corrected") for old, new in [(None, "3/4/2024"), ("unknown", "3/4/2024"), ("$5", "€5")]),
        ("0.123", "0.12", "corrected"),
    ],
)
def test_what_a_spreadsheet_does_by_itself_is_no_correction(before, after, kind):
    is_same = same_value(before, after)
    assert (is_same, not is_same and may_be_reformatted_date(before, after)) == (kind == "same", kind == "date")


def test_an_update_takes_the_label_and_leaves_the_dates_that_excel_rewrote(author):
    author.suite(cases=[case | {"day": "2024-03-04"} for case in author.cases])
    author.project.run("export", "notes", "out.csv")
    rows = list(csv.DictReader(author.project.read("out.csv").splitlines()))
    rows = [rows[0] | {"day": "3/4/2024", "kind": "veg"}, rows[1] | {"day": "2024-03-05"}]
    author.project.write("out.csv", "\n".join(",".join(row) for row in (rows[0], *(row.values() for row in rows))))
    assert "Left 1 cell of day" in author.project.run("import", "notes", "out.csv", "--update").stdout
    cases = author.editor.snapshot().cases.values.head(2)
    assert cases.select("kind", "day").rows() == [("veg", "2024-03-04"), ("veg", "2024-03-05")]
