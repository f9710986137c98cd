import pytest

from workbench.tui import view as base

BASELINE = '[baseline]\npython = "candidates/rules.py:old"\n[[line]]\nmetric = "accuracy"\nmin = 0.9\n'
CODE = """def old(text):
    return "fruit" if "apple" in text else "veg"
def predict(text):
    return "fruit" if "apple" in text and "sour" not in text or "plum" in text else "veg"
"""
CASES = [
    {"id": "d1", "text": "plum cake", "kind": "fruit", "split": "dev"},
    {"id": "d2", "text": "a sour apple", "kind": "fruit", "split": "dev"},
    {"id": "d3", "text": "leek [/INST] [b]soup \x1b[31m 汤 שלום", "kind": "veg", "split": "dev"},
    {"id": "m1", "text": "sour apple sauce", "kind": "fruit", "split": "dev", "must_pass": True},
    {"id": "h1", "text": "secret sour apple", "kind": "fruit", "split": "holdout"},
    {"id": "h2", "text": "secret leek", "kind": "veg", "split": "holdout"},
    {"id": "h3", "text": "secret apple", "kind": "fruit", "split": "holdout"},
]


@pytest.fixture(autouse=True)
def suite(project):
    project.notes(BASELINE, cases=CASES, code=CODE)


def listed(seen):
    rows = seen.shown_view.rows
    return [view.id if (view := rows.view_at(row)) else "fold" for row in range(rows.count)]


async def lists(seen, *ids):
    await seen.until(lambda: hasattr(seen.shown_view, "listing") and listed(seen) == list(ids))


@pytest.mark.parametrize("few", [base.FEW_CASES, 0], ids=["on the spot", "in the background"])
async def test_every_figure_of_the_gate_leads_to_its_cases(screen, monkeypatch, few):
    monkeypatch.setattr(base, "FEW_CASES", few)
    async with screen() as seen:
        await seen.sees("2 not met · 1 met")
        await seen.press("j")
        await seen.sees("0.667", "0.21–0.94", "≥ 0.9", "━━━│", "Fix 1 case", "0 cases fixed")
        await seen.sees("Worst confusions", "fruit → veg", "sour apple sauce  veg, not fruit")
        await seen.press("enter")
        await lists(seen, "m1", "d2", "d1", "d3", "fold")
        await seen.sees("dev cases · accuracy · 2 of 4 fail", "▸ holdout, hidden: 1 of 3 fail")
        await seen.press("G", "enter")
        await lists(seen, "m1", "d2", "d1", "d3", "fold", "h1", "h2", "h3")
        await seen.press("escape", "tab", "enter")
        await lists(seen, "m1", "d2", "fold")
        await seen.press("escape", "right_square_bracket")
        await seen.sees("expected ↓ given →")
        await seen.press("j")
        await seen.sees("1 × veg right")
        await seen.press("enter")
        await lists(seen, "d3", "fold")
        await seen.press("escape", "left_square_bracket")
        await seen.sees("2 not met · 1 met")


async def test_the_diff_folds_veiled_flips_and_follows_saves(project, screen):
    async with screen() as seen:
        await seen.press("2")
        await lists(seen, "m1", "d2", "d1", "fold")
        await seen.sees("3 broken · 1 fixed", "▸ holdout, hidden: 1 broken")
        await seen.choose("Find the words")
        await seen.sees("The systems differ on: “sour”")
        await seen.press("G", "enter")
        await lists(seen, "m1", "d2", "d1", "fold", "h1")
        await seen.press("k")
        project.replace("candidates/rules.py", ' and "sour" not in text', "")
        await seen.says("PASS")
        await lists(seen, "d1")
        await seen.choose("Compare with my last save")
        await seen.sees("since my last save · 3 fixed")
        assert not any(action.title.startswith("Find the words") for action in seen.actions)
        await seen.press("1")
        await seen.sees("since last save, dev: 50% → 100%, 2 fixed, 0 broken")
        assert not seen.toasts


async def test_a_count_lists_just_its_cases_and_points_to_what_was_raised(project, screen):
    project.replace("candidates/rules.py", "def predict(text):", "def predict(text):\n    assert 'leek' not in text")
    project.replace("candidates/rules.py", ' and "sour" not in text', "")
    async with screen(size=(80, 24)) as seen:
        await seen.sees("cases with no answer")
        await seen.press("enter")
        await lists(seen, "d3", "fold")
        await seen.sees("AssertionError", "hidden: 1 case")


async def test_typing_narrows_the_filters_and_turns_none_off_by_accident(screen):
    async with screen() as seen:
        await seen.press("5", "f", "enter")
        await lists(seen, "m1", "d2", "h1")
        await seen.press("f", *"dez", "enter")
        await seen.sees("Nothing matches")
        await seen.press("backspace", "v", "enter")
        await lists(seen, "m1", "d2")
        await seen.press("f", *"FAI")
        await seen.sees("Enter turns it off")
        await seen.press("enter")
        await lists(seen, "m1", "d1", "d2", "d3")


async def test_a_line_leads_to_the_dev_cases_of_its_own_group(project, screen):
    project.notes('[[line]]\nmetric = "recall"\nper = "label"\nsplit = "holdout"\nmin = 0.9\n', cases=CASES, code=CODE)
    async with screen() as seen:
        await seen.sees("recall on holdout · fruit")
        await seen.press("j", "enter")
        await lists(seen, "m1", "d2", "d1", "fold")
        await seen.sees("dev cases · recall", "2 of 3 fail", "hidden: 1 of 2 fail")


async def test_the_cursor_keeps_its_case_when_the_list_changes(project, screen):
    async with screen() as seen:
        await seen.press("5", "j", "j")
        assert seen.shown_view.current_case.id == "d2"
        project.write("cases/notes.jsonl", [CASES[0] | {"id": "d0", "text": "pear"}, *CASES])
        await seen.sees("8 cases")
        assert seen.shown_view.current_case.id == "d2"


async def test_must_pass_names_the_wrong_field_and_has_a_tab_only_where_needed(project, screen):
    async with screen(size=(80, 24)) as seen:
        await seen.sees("3 Must-pass ✗1")
        await seen.press("3")
        await seen.sees("1 of 1 fail", "veg, not fruit", "kind is veg, and should be fruit")
        project.write("cases/notes.jsonl", [case for case in CASES if case["id"] != "m1"])
        await seen.until(lambda: "Must-pass" not in seen.text)
        await seen.sees("1 not met · 2 met")


async def test_search_and_filters_see_no_veiled_text(screen):
    async with screen() as seen:
        await seen.press("5", "slash", *"SOUR")
        await lists(seen, "m1", "d2")
        field = seen.shown_view.field
        field.value = "secret"
        await seen.sees("No case matches")
        field.value = "where kin = 'veg'"
        await seen.sees("Did you mean 'kind'?")
        field.value = "where kind = 'veg'"
        await lists(seen, "d3", "h2")
        await seen.sees("leek [/INST] [b]soup �[31m 汤")
        await seen.press("enter", "escape", "f", "enter")
        await lists(seen, "m1", "d2", "h1")
        await seen.press("escape")
        await seen.sees("7 cases")
        assert "secret" not in seen.text


async def test_reveal_asks_why_and_notes_it_first(project, screen):
    async with screen() as seen:
        await seen.press("5", "G", "y", "v")
        await seen.sees("For review", "counts as leaked")
        await seen.press("escape")
        assert seen.app.clipboard == "h3"
        assert not list(project.root.glob("thresholds/*.jsonl"))
        await seen.press("v", "j", "enter")
        await seen.sees("secret apple")
        assert "secret leek" not in seen.text
        (ledger,) = project.root.glob("thresholds/*.jsonl")
        assert '"h3"' in ledger.read_text()
        assert '"tuning"' in ledger.read_text()


async def test_cases_that_pass_only_sometimes_can_be_listed(project, screen):
    code = "import itertools\nturns = itertools.cycle(['fruit', 'veg'])\n"
    project.notes(top="attempts = 2", code=code + "predict = lambda text: next(turns) if 'jam' in text else 'veg'\n")
    async with screen() as seen:
        await seen.press("2")
        await seen.sees("2 failing")
        await seen.press("f", "down", "down")
        await seen.sees("passes only sometimes")
        await seen.press("enter")
        await lists(seen, "2")
        await seen.sees("1/2", "1 of 2")


async def test_the_matrix_of_many_classes_starts_at_the_worst_confusion(project, screen):
    cases = [{"text": f"c{number}", "kind": f"c{number}"} for number in range(300)]
    cases += [{"text": "c250", "kind": "c7"}] * 3
    project.notes(cases=cases, code="predict = lambda text: text\n")
    async with screen(size=(80, 24)) as seen:
        await seen.sees("c7 → c250")
        await seen.press("right_square_bracket")
        await seen.sees("3 × c7 → c250")


async def test_an_empty_table_does_not_offer_enter(project, screen):
    project.notes()
    async with screen() as seen:
        await seen.until(lambda: "Enter cases" in seen.lines[-1])
        await seen.press("6")
        await seen.sees("Nothing was found")
        await seen.until(lambda: "Enter" not in seen.lines[-1])
