"""`z` goes through one stack in order of time, and no key changes source or spends before saying so."""

from tests.screen.test_blame import FRUIT, NO_WORSE, RULES
from workbench.editing import changes
from workbench.editing.editor import CaseEditor

CASES = "cases/notes.jsonl"
DEV = [{"id": f"D{n}", "split": "dev", "text": f"leek tart {n}", "kind": "veg"} for n in range(7)]
HOLDOUT = [{"id": "H", "split": "holdout", "text": "apple pie", "kind": "fruit"}]


async def test_cases_and_source_are_taken_back_in_order_and_source_only_after_its_patch(project, screen):
    project.write("shipped.py", FRUIT.format("apple"))
    path = project.notes(NO_WORSE, code=FRUIT.format("apple, tart"), cases=DEV + HOLDOUT)
    CaseEditor(path).apply(lambda now: changes.delete(now, ["D1", "D2", "D3"]))
    edited, four_left = project.read(RULES), project.read(CASES)
    async with screen() as seen:
        await seen.press("5", "u")
        await seen.sees("Enter writes it")
        await seen.press("escape")
        await seen.until(lambda: seen.app.screen is seen.app.main)
        assert project.read(RULES) == edited
        await seen.press("u")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.until(lambda: project.read(RULES) != edited)
        await seen.app.suite.case_editor.apply(lambda now: changes.delete(now, ["D4", "D5", "D6"]))
        await seen.press("z")
        await seen.until(lambda: project.read(CASES) == four_left)
        assert project.read(RULES) != edited
        await seen.settles()
        await seen.press("z")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.until(lambda: project.read(RULES) == edited)
        await seen.settles()
        await seen.press("z")
        await seen.sees("you deleted 3 cases", CASES)
        assert project.read(CASES) == four_left
        await seen.press("enter")
        await seen.until(lambda: "D1" in project.read(CASES))


async def test_a_refused_change_is_offered_again_once_its_file_is_as_it_was_left(project, screen):
    CaseEditor(project.notes(cases=DEV + HOLDOUT)).apply(lambda now: changes.delete(now, ["D1"]))
    left = project.read(CASES)
    project.replace(CASES, "leek tart 0", "mine")
    async with screen() as seen:
        for message in ("nothing was undone", "There is nothing to undo"):
            await seen.press("z")
            await seen.until(lambda message=message: message in " ".join(seen.toasts.split()))
        project.write(CASES, left)
        await seen.press("z")
        await seen.sees("you deleted D1")


async def test_trying_an_input_states_its_paid_calls_first(project, screen, tmp_path):
    calls = tmp_path / "calls"
    project.notes(
        code=f'def predict(text):\n    open({str(calls)!r}, "a").write(text)\n    return "veg"\n',
        candidate="paid = true",
    )
    async with screen() as seen:
        await seen.press("r")
        await seen.says("PASS")
        await seen.press("t")
        await seen.sees("Try an input")
        await seen.press(*"figs", "enter", *"veg", "enter")
        await seen.sees("makes 1 paid call")
        assert "figs" not in calls.read_text()
        await seen.press("enter")
        await seen.sees("The systems' answers")


async def test_a_label_keeps_its_digit_after_the_first_case_is_relabelled(project, screen):
    project.notes(cases=[*DEV, {"id": "F", "split": "dev", "text": "apple", "kind": "fruit"}, *HOLDOUT])
    async with screen() as seen:
        await seen.press("5", "l")
        await seen.sees("1 veg", "2 fruit")
        await seen.press("escape")
        await seen.app.suite.case_editor.apply(lambda now: changes.relabel(now, {"D0": "fruit"}))
        await seen.settles()
        await seen.press("l")
        await seen.sees("1 veg", "2 fruit")
