"""The queue as a view of Cases, from before the suite has any case."""

import json

import pytest

from tests.labelling.test_pile import texts
from workbench.editing.editor import CaseEditor
from workbench.editing.waiting import Waiting


@pytest.mark.parametrize("candidate", ["NEEDS-OWNER", "candidates/rules.py:predict"])
async def test_rows_are_searched_selected_labelled_and_exported(project, screen, candidate):
    path = project.notes(cases=[])
    project.replace(path, "candidates/rules.py:predict", candidate)
    project.write("in.csv", "\n".join(["text", *texts(60)]))
    project.run("import", "notes", "in.csv")
    queued = Waiting(CaseEditor(path).snapshot()).rows
    leeks = [text for text in queued.filter(holdout=False)["text"] if "leeks" in text]
    async with screen() as seen:
        await seen.sees("60 rows to label")
        await seen.press("G")
        await seen.sees("(hidden: for the holdout)")
        assert not any(text in seen.text for text in queued.filter("holdout")["text"])
        await seen.press("slash", *"LEEKS", "enter")
        await seen.sees(f"{len(leeks)} of 60 rows")
        await seen.press("space", "space", "l")
        await seen.sees("Label 2 rows for dev")
        await seen.press(*"veg", "ctrl+n")
        await seen.sees(f"{len(leeks) - 2} of 58 rows")
        await seen.choose("Export the listed rows")
        await seen.sees("unlabelled.xlsx")
        await seen.press("enter")
        await seen.until((project.root / "unlabelled.xlsx").exists)
        cases = [json.loads(line) for line in project.read("cases/notes.jsonl").splitlines()]
        assert [(case["text"], case["kind"], case["split"]) for case in cases] == [
            (it, "veg", "dev") for it in leeks[:2]
        ]
        await seen.press("escape", "z")
        await seen.sees("60 rows to label")
        await seen.press("slash", *"where text like '%leeks%'", "enter")
        await seen.sees(f"{len(leeks)} of 60 rows")


async def test_the_tab_counts_rows_that_another_terminal_imports(project, screen):
    project.notes(cases=[{"split": split, "text": split, "kind": "veg"} for split in ("dev", "holdout")])
    async with screen() as seen:
        await seen.press("5")
        project.write("in.csv", "\n".join(["text", *texts(7)]))
        project.run("import", "notes", "in.csv")
        await seen.sees("Unlabelled 7")
