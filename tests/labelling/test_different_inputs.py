"""Different inputs stay different, and so do different labels."""

import re

import polars as pl
import pytest

from workbench import InputError
from workbench.editing import label_changes
from workbench.editing.importing import import_file
from workbench.editing.queue import Queue
from workbench.hygiene.labels import likely_meant
from workbench.hygiene.texts import keys_of
from workbench.result.reveal import note_reading

OLD_HASH = '"16-86c172fba1aa"'  # What 0.2.0 stores for either of the first two texts.
DIFFERENT = [
    ("my balance is -50", "my balance is 50"),
    ("-$5 in fees", "$5 in fees"),
    ("take -5 from 3", "take 5 from -3"),
    ("a dose of .5", "a dose of 5"),
    ("what is 6/2", "what is 6*2"),
    ("what is 6 - 2", "what is 6 / 2"),
    ("a fee of 5%", "a fee of 5"),
    ("help with C#", "help with C"),
    ("is a != b", "is a = b"),
    ("service was great :(", "service was great :)"),
    ("great:-) thanks", "great:-( thanks"),
    ("(: well done", "): well done"),
    ("that went well :/", "that went well"),
]
SAME = [
    ("Where is my parcel?!", "where  is my parcel"),
    ("order ORD-12", "order ord 12"),
    ("it is –50.", "It is -50"),
    ("Great :) !", "great :)"),
    ("what is 6 * 2?", "What is 6*2"),
    ("note: (see below)", "note see below"),
    ("**urgent** - call me", "urgent, call me"),
]


@pytest.mark.parametrize(("texts", "distinct"), [*((it, 2) for it in DIFFERENT), *((it, 1) for it in SAME)])
def test_only_signs_that_change_the_meaning_change_the_key(texts, distinct):
    assert keys_of(pl.Series(texts)).n_unique() == distinct


@pytest.mark.parametrize("is_from_an_old_ledger", [False, True])
@pytest.mark.parametrize("read", [0, 1])
def test_reading_one_for_tuning_leaks_the_other_only_in_an_old_ledger(author, read, is_from_an_old_ledger):
    texts = DIFFERENT[0]
    author.suite(cases=[{"id": text, "split": "holdout", "text": text, "kind": "fruit"} for text in texts])
    note_reading(author.run(), [texts[read]], "tuning")
    if is_from_an_old_ledger:
        path = next(author.project.root.rglob("*ledger*.jsonl"))
        path.write_text(re.sub(r'"\d+=\w+"', OLD_HASH, path.read_text()))
    author.suite(cases=[{"id": str(at), "split": "holdout", "text": texts[at], "kind": "fruit"} for at in (0, 1)])
    leaked = author.run().gate.evidence.cases["leaked"].to_list()
    assert leaked == [is_from_an_old_ledger or at == read for at in (0, 1)]


def test_they_are_no_leaks_conflicts_or_duplicates(author):
    cases = [
        {"id": f"{split}{at}", "split": split, "text": text, "kind": kind}
        for at, pair in enumerate([DIFFERENT[0], DIFFERENT[9], SAME[2]])
        for text, split, kind in zip(pair, ("dev", "holdout"), ("fruit", "veg"), strict=True)
    ]
    author.suite(cases=cases)
    found = author.audit().by_kind()
    assert not {"duplicate", "near_leak", "near_conflict"} & {kind for kind in found if found[kind]}
    assert [finding.cases for kind in ("leak", "conflict") for finding in found[kind]] == [["dev2", "holdout2"]] * 2
    assert author.run().gate.evidence.cases["leaked"].to_list() == [False] * 5 + [True]


def test_import_drops_no_row_whose_label_differs(author):
    author.add("my balance is 50", "fruit")
    rows = ["my balance is -50,veg", "An apple pie for the fair,veg", "leek soup on a cold night!,veg"]
    path = author.project.write("in.csv", "\n".join(["text,kind", *rows, "figs,fruit", "Figs,veg"]))
    figures = author.apply(import_file, path).figures
    assert (sum(figures["added"].values()), figures["queued"]) == (1, 3)
    assert figures["first_dropped"] == [{"line": 4, "why": "the same input as case D2"}]
    author.apply(import_file, path)
    queued = Queue(author.editor.snapshot().suite).items
    assert [item.id if item.again else item.cells for item in queued] == [{"text": "figs"}, "D1"]


@pytest.mark.parametrize(
    ("label", "known", "is_slip"),
    [
        ("DESC:desc", "DESC:def", False),
        ("payments/card/in", "payments/card/on", False),
        ("transfer_fee", "transfer_free", True),
        ("DESC:reasn", "DESC:reason", True),
        ("top-up", "top_up", True),
        ("topup", "top_up", True),
        ("cancelaton", "cancellation", True),
    ],
)
def test_a_shared_parent_does_not_make_labels_alike(label, known, is_slip):
    assert (likely_meant(label, [known]) == known) == is_slip


def test_no_edit_loses_the_votes_of_a_minority(author):
    author.suite(
        cases=[case | {"kind": [case["kind"]] * 2 + ["nut"]} for case in author.cases], top='fields = {kind = "votes"}'
    )
    author.edit("D1", text="an apple tart for the fair")
    assert author.project.read("cases/notes.jsonl").count("nut") == len(author.cases)
    with pytest.raises(InputError, match="only each case's majority"):
        author.apply(label_changes.rename, "fruit", "fruits")
