"""A label author starts before there is any system to gate."""

from tests.conftest import NOTES

RULES, NOBODY = "candidates/rules.py:predict", "NEEDS-OWNER"


async def test_the_cases_and_their_audit_need_no_candidate_and_nothing_is_recorded(project, screen):
    project.notes(cases=[])
    project.replace("thresholds/notes.toml", RULES, NOBODY)
    async with screen() as seen:
        await seen.sees("UNDECIDED  There is no candidate yet", "a adds a case")
        project.write("cases/notes.jsonl", [*NOTES, NOTES[0] | {"id": "5", "kind": "veg", "must_pass": True}])
        await seen.until(lambda: seen.app.latest.result)
        await seen.view("5", "All cases")
        await seen.sees("5 cases", "leek soup", "6 Hygiene")
        assert ("1 Gate" in seen.text, "PASS" in seen.text, "FAIL" in seen.text) == (False, False, False)
        await seen.view("5", "Labels")
        await seen.sees("2 labels")
        assert not list(project.root.glob(".workbench/*/*"))
        project.replace("thresholds/notes.toml", NOBODY, RULES)
        await seen.says("FAIL")
        await seen.sees("1 Gate", "3 Must-pass")
