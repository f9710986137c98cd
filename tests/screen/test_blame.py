RULES = "candidates/rules.py"
FRUIT = 'FRUIT = "{}"\npredict = lambda text: "fruit" if any(w in text for w in FRUIT.split(", ")) else "veg"\n'
NO_WORSE = '[baseline]\npython = "shipped.py:predict"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'


async def test_the_readme_s_walk_through(project, screen):
    project.sample()
    before = project.read(RULES)
    async with screen("tickets", (80, 24)) as seen:
        await seen.says("FAIL")
        for pane, title in (("3", "1 of 10 fail"), ("2", "1 broken")):
            await seen.press(pane)
            await seen.sees(
                title, "Broken by + question (candidates/rules.py:15) · if undone: PASS", "u undo code edit"
            )
        await seen.press("u")
        await seen.sees("--- a/candidates/rules.py")
        assert project.read(RULES) == before
        await seen.press("enter")
        await seen.says("PASS")
        assert project.read(RULES) == before.replace(", question", "")
        await seen.press("z")
        await seen.sees("Take back this change", "--- a/candidates/rules.py")
        await seen.press("enter")
        await seen.until(lambda: project.read(RULES) == before)


async def test_the_view_by_edit_opens_an_edit_and_undoes_several_together(project, screen, monkeypatch):
    opened = []
    monkeypatch.setattr("workbench.tui.editor.open_file", lambda shell, *place: opened.append(place))
    project.write("shipped.py", "\n" + FRUIT.format("apple"))
    project.notes(NO_WORSE, code="\n" + FRUIT.format("apple, tart, soup, k so"))
    async with screen() as seen:
        await seen.view("2", "By edit")
        await seen.sees("3 edits since", "+ tart", "✗ leek tart", "+ soup and + k so", "✗ leek soup")
        await seen.sees("Undo 3 edits together, and the gate passes", "The gate passes if these 3 edits are all undone")
        await seen.press("c")
        await seen.until(lambda: opened == [(RULES, 2)])
        await seen.press("down", "down", "u")
        await seen.sees("Undo which edit?")
        await seen.press("down", "down", "enter")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.sees("1 edit since")
        assert project.read(RULES) == "\n" + FRUIT.format("apple, tart")


async def test_a_paid_system_waits_before_its_edits_are_tried(project, screen):
    project.write("shipped.py", FRUIT.format("apple"))
    project.notes(NO_WORSE, code=FRUIT.format("apple, tart"), candidate="paid = true")
    async with screen() as seen:
        await seen.press("r")
        await seen.says("FAIL")
        await seen.view("2", "By edit")
        await seen.sees("r makes at least", "paid calls to the candidate", "r ask")
        await seen.press("r")
        await seen.sees("+ tart", "✗ leek tart")


async def test_without_a_baseline_the_edits_are_those_since_the_first_save(project, screen):
    project.notes(code=FRUIT.format("apple"))
    async with screen() as seen:
        await seen.until(lambda: seen.app.history.steps(seen.app.latest.result))
        project.write(RULES, FRUIT.format("apple, tart"))
        await seen.until(lambda: len(seen.app.history.steps(seen.app.latest.result)) == 2)
        await seen.view("2", "By edit")
        await seen.sees("1 edit since save 1", "+ tart", "✗ leek tart")
        project.write(RULES, FRUIT.format("apple, tart, soup"))
        await seen.until(lambda: len(seen.app.history.steps(seen.app.latest.result)) == 3)
        await seen.press("left_square_bracket")
        await seen.choose("Compare with my last save")
        await seen.sees("Broken by + soup", "since save 2")


async def test_a_case_that_changes_by_itself_is_listed_under_no_edit(project, screen):
    counting = 'seen = []\npredict = lambda t: seen.append(t) or ("fruit" if len(seen) > {} else "veg")\n'
    cases = [{"id": str(number), "text": f"leek {number}", "kind": "veg"} for number in range(60)]
    project.write("shipped.py", counting.format(99))
    project.notes(NO_WORSE, code=counting.format(59), cases=cases)
    async with screen() as seen:
        await seen.view("2", "By edit")
        await seen.sees("These change by themselves", "✗ leek 59")
