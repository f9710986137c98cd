"""Who labelled, how well they agree, and merging their branches."""

import random
from functools import partial

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.conftest import FLOOR
from workbench.base.errors import InputError
from workbench.base.storage import ChangedMeanwhile
from workbench.cases.load import load_cases
from workbench.editing import changes, fixing, label_changes, merging, second_labels
from workbench.editing.importing import import_file
from workbench.editing.label_log import LabelLog
from workbench.editing.merging import repair_ids
from workbench.hygiene.agreement import agreement_of
from workbench.suite.load import load_suite

CSV = "id,split,text,kind\nD1,dev,an apple pie,fruit\nH1,holdout,leek soup,veg\nD2,dev,kale crisps,veg"


def on_two_branches(author, *deeds):
    git = author.project.git
    author.project.commit()
    for name, deed in zip(("one", "other"), deeds, strict=True):
        git("checkout", "-qb", name, "main")
        deed()
        author.project.commit()
    git("merge", "one", "-m", "both")
    return author.editor.snapshot()


def use_csv(author, name="cases/our notes.csv"):
    author.project.write(name, CSV)
    author.project.replace("thresholds/notes.toml", "cases/notes.jsonl", name)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "side file", "csv with a line break"])
def test_two_branches_that_each_add_cases_merge(author, kind):
    if kind != "jsonl":
        use_csv(author)
    if kind == "csv with a line break":
        author.project.replace("cases/our notes.csv", "leek soup", '"leek\nsoup"')
    more = {"rationale": "why"} if kind == "side file" else {}
    before = len(author.editor.snapshot().cases)
    merged = on_two_branches(
        author,
        lambda: author.add("figs", "fruit", "dev", **more),
        lambda: [author.add(text, "veg", "holdout", **more) for text in ("swede", "broad beans")],
    )
    assert (len(merged.cases), author.findings("vanished")) == (before + 3, [])
    assert sorted(merged.cases.inputs.tail(3)) == ["broad beans", "figs", "swede"]


def test_a_merge_puts_no_labelled_row_back_in_the_queue(author):
    author.apply(import_file, author.project.write("in.csv", "text\nfigs\nswede\nlimes\n"))
    first, second, _ = author.waiting()

    def label(item):
        return lambda: author.apply(changes.add, author.draft(item.cells["text"], "veg", "dev"), waiting=item.id)

    on_two_branches(author, label(first), label(second))
    assert [item.cells for item in author.waiting()] == [{"text": "limes"}]


def test_a_row_that_both_branches_labelled_keeps_both_labels_and_is_repaired_without_an_editor(author):
    author.apply(import_file, author.project.write("in.csv", "id,text\nT7,figs\nT7-2,swede\n"))
    figs, swede = author.waiting()

    def label(item, kind):
        author.apply(changes.add, author.draft(item.cells["text"], kind, "dev"), waiting=item.id)

    with pytest.raises(InputError, match="`workbench hygiene notes --fix ids`"):
        on_two_branches(author, lambda: label(figs, "fruit"), lambda: [label(it, "veg") for it in (figs, swede)])
    assert repair_ids(load_suite(author.editor.path), dry_run=True) == "New ids: T7-3."
    ran = author.project.run("hygiene", "--fix", "ids", "--no-run")
    assert (ran.returncode, "New ids: T7-3." in ran.stdout) == (1, True)
    merged = author.editor.snapshot()
    assert merged.cases.meta.select("id", "label").tail(3).rows() == [("T7", "veg"), ("T7-2", "veg"), ("T7-3", "fruit")]
    assert (len(author.findings("conflict")), author.waiting()) == (1, [])


def test_each_of_two_labels_keeps_its_labeller_through_the_repair(author):
    author.project.commit()

    def relabel(who, kind):
        author.project.git("config", "user.name", who)
        author.apply(changes.relabel, {"D1": kind})

    author.add("pecans", "nut", "dev")
    with pytest.raises(InputError, match="--fix ids"):
        on_two_branches(author, partial(relabel, "first labeller", "veg"), partial(relabel, "second labeller", "nut"))
    repair_ids(load_suite(author.editor.path))
    merged = author.editor.snapshot()
    labellers = LabelLog(merged.suite).labellers
    given = {label: labellers[id] for id, label in merged.cases.meta.select("id", "label").rows() if "D1" in id}
    assert given == {"veg": "first labeller", "nut": "second labeller"}


def test_the_gate_warns_of_rows_without_ids_that_a_merge_has_repeated(project):
    rows = [{"text": text, "kind": kind} for text, kind in [("apple pie", "fruit"), ("leek soup", "veg")]]
    project.notes(cases=rows)
    assert project.gate().warnings == []
    project.notes(cases=rows + rows[:1])
    assert project.gate().warnings[0].startswith("Repeats of another case's input, which count too: 1 case")


def test_a_dispute_is_not_lost_with_a_repeated_id(author):
    author.suite(FLOOR)

    def disputed():
        author.add("apple crumble", "fruit", "holdout", id="501")
        author.apply(second_labels.give, "501", "veg", "model")

    with pytest.raises(InputError, match="501"):
        on_two_branches(author, disputed, lambda: author.add("swede", "veg", "holdout", id="501"))
    assert repair_ids(load_suite(author.editor.path)) == "New ids: 501-2."
    assert author.findings("disputed") == ["501-2 is fruit, and its second label is veg"]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "no ids"])
def test_edits_to_neighbouring_rows_leave_no_outdated_copy_to_be_counted(author, kind):
    if kind == "csv":
        use_csv(author)
    if kind == "no ids":
        author.suite(cases=[{key: value for key, value in case.items() if key != "id"} for case in author.cases])
    author.project.commit()
    author.add("figs", "fruit", "dev")
    before = author.editor.snapshot().cases
    edits = [partial(author.edit, id, text=f"text {at}", reason="Typo.") for at, id in enumerate(before.ids[1:3])]
    with pytest.raises(InputError, match="--fix ids"):
        on_two_branches(author, *edits)
    assert repair_ids(load_suite(author.editor.path)).startswith("Outdated or identical copies dropped")
    merged = author.editor.snapshot().cases
    expected = dict(zip(before.ids, before.inputs.scatter([1, 2], ["text 0", "text 1"]), strict=True))
    assert dict(zip(merged.ids, merged.inputs, strict=True)) == expected


def test_a_file_that_is_saved_while_its_ids_are_repaired_loses_no_row(author, monkeypatch):
    use_csv(author, "cases/n.csv")
    doubled = f"{CSV}\nD2,dev,kale crisps,veg\n"
    path = author.project.write("cases/n.csv", doubled)
    saved = doubled.replace("D1,", "D0,dev,figs,fruit\nD1,")

    def load_and_then_save(*arguments):
        try:
            return load_cases(*arguments)
        finally:
            path.write_text(saved)

    monkeypatch.setattr(merging, "load_cases", load_and_then_save)
    with pytest.raises(ChangedMeanwhile):
        repair_ids(load_suite(author.editor.path))
    assert path.read_text() == saved


def test_a_dispute_that_is_settled_on_a_branch_needs_no_further_entry(author):
    author.suite('[[line]]\nmetric = "accuracy"\nmin = 0.75\n')
    author.apply(second_labels.give, "H1", "veg", "model")
    author.project.commit()
    author.apply(second_labels.settle, "H1", "fruit", "An apple tree bears fruit.")
    ran = author.project.run("gate", "--against", "main")
    assert (ran.returncode, "An apple tree bears fruit." in ran.stdout) == (0, True)


def test_different_queued_rows_with_one_id_all_stay_in_the_queue(author):
    def imports(rows):
        return lambda: author.apply(import_file, author.project.write("../in.csv", "id,text,kind\n" + rows))

    on_two_branches(author, imports("X3,figs,\nX4,limes,\n"), imports("X3,swede,\nX4,kale,veg\n"))
    for item in author.waiting():
        author.apply(changes.add, author.draft(item.cells["text"], "veg", "dev"), waiting=item.id)
    assert sorted(author.editor.snapshot().cases.inputs.tail(4)) == ["figs", "kale", "limes", "swede"]


def test_an_old_name_that_a_merge_brings_back_is_found_and_fixed(author):
    author.apply(label_changes.rename, "veg", "greens", reason="Clearer.")
    author.add("swede", "veg", "dev")
    [finding] = author.audit().by_kind()["similar_label"]
    author.apply(fixing.fix, [finding])
    assert (finding.message, author.editor.snapshot().cases.labels()) == (
        "'veg' (1 case) is now 'greens'",
        ["fruit", "greens"],
    )


def test_a_case_with_no_id_is_named_by_the_file_and_line_that_commands_take(author):
    author.suite(cases=[{key: value for key, value in case.items() if key != "id"} for case in author.cases])
    assert author.project.run("labels", "--set", "cases/notes.jsonl:2=fruit").stdout.startswith(
        "Relabelled cases/notes.jsonl:2"
    )
    assert "Queued 1 case" in author.project.run("label", "--second", "cases/notes.jsonl:3").stdout


def test_a_deleted_case_that_a_merge_restores_is_noticed(author):
    author.add("figs", "fruit", "dev", id="D3")
    on_two_branches(author, lambda: author.apply(changes.delete, ["D3"]), lambda: author.add("swede", "veg", "dev"))
    assert author.findings("returned") == ["deleted with the workbench, and in a case file again: D3"]


def test_git_is_not_told_to_join_rows_that_span_lines_or_to_overrule_the_project(author):
    use_csv(author, "cases/n.csv")
    author.project.commit()

    def rule():
        return author.project.git("check-attr", "merge", "cases/n.csv").split()[-1]

    author.add("figs", "fruit", "dev")
    assert rule() == "union"
    author.add("two\nlines", "fruit", "dev")
    assert (rule(), "lines" in (author.project.root / "cases/n.added.jsonl").read_text()) == ("union", True)
    author.edit("D1", text="an apple\npie")
    assert rule() == "unspecified"
    author.project.write("cases/n.csv", CSV)
    author.project.write(".gitattributes", "*.csv merge=ours\n")
    author.add("dates", "fruit", "dev")
    assert rule() == "ours"


def test_who_labelled_is_recorded_and_their_agreement_is_shown(author):
    author.project.commit()
    author.project.git("config", "user.name", "first labeller")
    id = author.add("figs", "fruit", "dev")
    author.project.git("config", "user.name", "second labeller")
    author.apply(changes.relabel, {"D1": "veg"})
    author.apply(changes.relabel, {id: "veg"})
    author.editor.undo()
    assert LabelLog(author.editor.snapshot().suite).labellers == {id: "first labeller", "D1": "second labeller"}
    author.apply(second_labels.ask_for, draw=4)
    for item in author.waiting():
        author.apply(second_labels.give, item.id, "fruit" if item.id == "H1" else "veg", "model", item)
    author.apply(second_labels.give, "D2", "fruit", "model")
    author.apply(second_labels.ask_for, ["H2"])  # Asking again does not erase a disagreement.
    again = author.apply(second_labels.give, "H2", "fruit", "model", author.waiting()[0])
    assert "stays disputed" in again.notes[0]
    told = author.project.run("hygiene", "--no-run").stdout
    assert "3 of 4 second labels agree (75%), kappa 0.50\n    Labels that people confuse: fruit / veg (1)" in told
    assert '"by":"second labeller"' in author.ledger


def test_kappa_is_cohens():
    rng = random.Random(1)
    for _ in range(20):
        firsts = rng.choices("abc", k=30)
        seconds = [first if rng.random() < 0.6 else rng.choice("abcd") for first in firsts]
        found = agreement_of(list(zip(firsts, seconds, strict=True)))
        assert found.kappa == pytest.approx(cohen_kappa_score(firsts, seconds))
    assert agreement_of([("a", "a")]).kappa is None


@pytest.mark.parametrize("is_first", [True, False])
def test_a_label_that_one_person_gave_stands_although_the_other_gave_it_and_moved_on(author, is_first):
    author.project.commit()
    author.add("figs", "fruit", "dev")
    case = next(case["id"] for case in author.cases if (case["split"], case["kind"]) == ("dev", "fruit"))

    def gives_it():
        author.edit(case, kind="veg")

    def moves_on():
        gives_it()
        author.project.commit()
        author.edit(case, text="another text")

    with pytest.raises(InputError, match="--fix ids"):
        on_two_branches(author, *((gives_it, moves_on) if is_first else (moves_on, gives_it)))
    assert repair_ids(load_suite(author.editor.path)) == f"New ids: {case}-2."
