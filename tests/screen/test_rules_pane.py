CODE = """FRUIT = "apple, apple pie, pear"
VEG = ["leek", "swede"]


def predict(text):
    if any(word in text for word in FRUIT.split(", ")):
        return "fruit"
    return "veg" if any(word in text for word in VEG) else "other"
"""
TEXTS = {"apple pie": "fruit", "pear soup": "veg", "leek tart": "veg", "raw kale": "veg", "kale, fried": "veg"}
CASES = [
    *({"id": f"d{n}", "text": text, "kind": kind, "split": "dev"} for n, (text, kind) in enumerate(TEXTS.items())),
    {"id": "h", "text": "a pear of the holdout", "kind": "fruit", "split": "holdout"},
]


async def test_rules_are_explained_removed_and_added_with_undo(project, screen):
    project.notes(code=CODE.replace('"swede"', '"soup", "swede"'), cases=CASES)
    original = project.read("candidates/rules.py")
    async with screen() as seen:
        await seen.sees("8 Rules")
        await seen.press("8")
        await seen.sees("6 rules · 1 harmful", "takes from veg 1", 'covered by "apple pie"')
        assert "a rule's text" not in seen.text
        await seen.press("enter")
        await seen.sees('decided by "pear", rules.py:1; without it: veg')
        strips = seen.app.screen._compositor.render_strips()
        assert [it.text for strip in strips for it in strip if it.style and it.style.underline] == ["pear"]
        assert "of the holdout" not in seen.text
        await seen.press("escape", "d")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.sees("5 rules · 2 useful", "fixes 1 and breaks 0")
        assert 'FRUIT = "apple, apple pie"' in project.read("candidates/rules.py")
        await seen.press("z")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.sees("6 rules · 1 harmful")
        assert project.read("candidates/rules.py") == original

        await seen.press("slash", *"apple", "enter", "space", "space", "d")
        await seen.sees("2 rules fixes 0 and breaks 1 on dev: d0")
        await seen.press("escape", "right_square_bracket")
        await seen.sees('"kale" → veg')
        await seen.press("enter")
        await seen.sees("Enter writes it")
        await seen.press("enter")
        await seen.sees("no shared phrase")
        await seen.until(lambda: "kale" not in seen.text and "add the phrase" not in seen.lines[-1])
        assert project.read("candidates/rules.py") == original.replace('"swede"', '"swede", "kale"')


async def test_an_unguarded_rule_gets_a_case(project, screen):
    project.notes(code=CODE, cases=CASES)
    async with screen() as seen:
        await seen.sees("8 Rules")
        await seen.press("8", "slash", *"swede", "enter")
        await seen.sees("No case protects this rule")
        await seen.press("a")
        await seen.sees("Add a case")
        await seen.press("ctrl+s")
        await seen.sees("✓ helps")
        assert '"swede"' in project.read("cases/notes.jsonl")


async def test_a_candidate_without_rules_has_no_pane(project, screen):
    project.notes(code="def predict(text):\n    return ('fruit', 'veg')[len(text) % 2]\n", cases=CASES)
    async with screen() as seen:
        await seen.press("8")
        await seen.sees("This suite has no use for the Rules pane")
        assert "Rules" not in seen.lines[1]
