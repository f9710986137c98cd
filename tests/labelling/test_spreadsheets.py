"""Cases go out to a spreadsheet, and corrections come back."""

import csv
import io
import json
import random
import zipfile
from pathlib import Path

import polars as pl
import pytest

from workbench.base.errors import InputError
from workbench.cases.read import read_table
from workbench.editing import changes
from workbench.editing.editor import NeedsReason
from workbench.editing.exporting import export_rows, writer_for
from workbench.editing.proposal import Refused
from workbench.editing.updating import update

AWKWARD = [
    "=SUM(A1)",
    "+1 please",
    "@here",
    "-x",
    "\tindent",
    "007",
    "1e5",
    "a\nb",
    'say "hi", then',
    "é 字",
    "'=q",
    " x ",
]


def exported(author, suffix=".csv"):
    snapshot = author.editor.snapshot()
    return writer_for(Path("out" + suffix))(export_rows(snapshot, pl.repeat(True, len(snapshot.cases), eager=True), {}))


def corrected(data, **cells):
    """Each keyword is an id, with the cells to change in its row."""
    rows = [row | cells.get(row["id"], {}) for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))]
    return pl.DataFrame(rows).write_csv().encode()


def take_back(author, data, suffix=".csv", **options):
    return author.apply(update, read_table(data, "back" + suffix), **options)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_no_text_becomes_a_formula_or_comes_back_changed(author, suffix):
    rng = random.Random(1)
    texts = AWKWARD + ["".join(rng.choices([*AWKWARD, "\x01", "_x0041_", ";"], k=3)) for _ in range(60)]
    cases = [{"id": f"{n:03}", "text": text, "kind": "=veg", "=note": text} for n, text in enumerate(texts)]
    author.suite(cases=cases)
    data = exported(author, suffix)
    if suffix == ".csv":
        cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")) for cell in row]
        assert not any(cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t")) for cell in cells)
    else:
        assert b"<f>" not in zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    done = take_back(author, data, suffix)
    assert (done.ids, done.written, done.figures["changed_since_export"]) == ([], False, [])


def test_what_a_spreadsheet_reformats_is_no_correction(author):
    cases = [{"id": id, "text": f"row {id}", "kind": "01", "n": "1234567890123456", "ok": True} for id in ("007", "7")]
    author.suite(cases=cases)
    saved = {"id": "7", "kind": "1", "n": "1.23457E+15", "ok": "TRUE"}
    data = corrected(exported(author), **{"007": saved | {"text": "'=fixed"}, "7": saved})
    assert take_back(author, data, reason="a slip").notes == ["007: text changed"]
    assert json.loads(author.project.read("cases/notes.jsonl").splitlines()[0]) == cases[0] | {"text": "=fixed"}


def test_a_case_that_changed_since_the_export_is_never_overwritten(author):
    data = corrected(exported(author), D1={"kind": "Veg"}, D2={"kind": "fruit", "must_pass": "x"})
    author.project.replace("cases/notes.jsonl", "an apple pie", "an apple tart")
    author.apply(changes.relabel, {"H3": "fruit"})
    done = take_back(author, data)
    assert (done.ids, done.figures["changed_since_export"]) == (["D2"], ["D1"])
    cases = author.editor.snapshot().cases.meta.select("label", "must_pass").rows()
    assert [cases[row] for row in (0, 1, 4)] == [("fruit", False), ("fruit", True), ("fruit", False)]
    assert take_back(author, data).written is False


def test_corrections_meet_the_guards_of_any_other_change(author):
    data = exported(author)
    for cells, error, words in [
        ({"H2": {"kind": "veg"}}, NeedsReason, "FAIL to PASS"),
        ({"D1": {"kind": "friut"}}, Refused, "resembles 'fruit'"),
        ({"D1": {"text": "Carrots pulled this morning!"}}, Refused, "D1 would leak, with H3"),
        ({"D1": {"kind": ""}}, InputError, "kind of D1 is empty"),
        ({"D1": {"text": " "}}, InputError, "input of D1 is empty"),
        ({"D1": {"split": "holdot"}}, InputError, "Did you mean 'holdout'"),
        ({"D1": {"id": "D2"}}, InputError, "used twice"),
    ]:
        with pytest.raises(error, match=words):
            take_back(author, corrected(data, **cells))
    with pytest.raises(InputError, match="Start from `workbench export`"):
        take_back(author, b"id,kind\nD1,veg\n")
    assert take_back(author, b"id,kind\nD1,veg\nX,veg\n", force=True).notes == [
        "D1: kind fruit → veg",
        "No case has these ids: X.",
    ]


def test_the_commands_keep_the_veil_and_the_systems_answers_out(author):
    author.suite(cases=[case | {"guess": "turnip"} for case in author.cases])
    author.project.replace(
        "thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'columns = {label = "guess"}'
    )
    run = author.project.run
    assert "4 veiled holdout cases stayed out" in run("export", "notes", "out.csv").stdout
    assert ("plums" in author.project.read("out.csv"), author.ledger) == (False, "")
    assert "may hold corrections" in run("export", "notes", "out.csv", "--reveal").stderr
    run("export", "notes", "out.csv", "--reveal", "--force")
    assert ('"labelling"' in author.ledger, "turnip" in author.project.read("out.csv")) == (True, False)
    author.project.replace("out.csv", "wooden bowl", "china bowl")
    told = run("import", "notes", "out.csv", "--update", "--dry-run").stdout
    assert ("H2: text changed" in told, "bowl" in told) == (True, False)


def test_a_case_that_was_added_here_and_vanished_is_noticed(author):
    before = author.project.read("cases/notes.jsonl")
    lost, deleted = (author.add(text, "fruit", "dev") for text in ("figs", "dates"))
    author.apply(changes.delete, [deleted])
    author.add("limes", "fruit", "dev")
    author.editor.undo()
    assert author.findings("vanished") == []
    author.project.write("cases/notes.jsonl", before)
    assert author.findings("vanished") == [f"added with the workbench, and in no case file now: {lost}"]
