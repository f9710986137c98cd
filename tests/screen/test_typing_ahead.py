"""Keys that come before the rows or the dialog that they are meant for. Each test holds that work back."""

import json
import threading

import pytest

from workbench.editing.editor import CaseEditor
from workbench.result.case_table import CaseTable
from workbench.tui import dispatcher, trials, view
from workbench.tui.cases import labels


@pytest.fixture
def hold(monkeypatch):
    """`hold(owner, name)` makes a function wait on other threads, until the event that it returns is set."""
    go = threading.Event()

    def held(owner, name):
        real = getattr(owner, name)

        def waiting(*arguments, **options):
            if threading.current_thread() is not threading.main_thread():
                go.wait(120)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, waiting)
        return go

    yield held
    go.set()


async def test_keys_wait_for_a_long_list_and_never_act_on_the_rows_before_a_search(project, screen, hold, monkeypatch):
    monkeypatch.setattr(view, "FEW_CASES", 0)
    project.notes()
    async with screen() as seen:
        go = hold(CaseTable, "readable_first")
        seen.types("5", "G", "y")
        await seen.sees("2 keys wait for the rows. Esc cancels them.")
        # An analysis that ends now has the details drawn again, although there are no rows yet.
        seen.shown_view.show_current()
        go.set()
        await seen.until(lambda: seen.app.clipboard == "leek tart")

        go.clear()
        seen.types("slash", *"jam", "enter", "y")
        await seen.sees("y waits for the rows")
        go.set()
        await seen.until(lambda: seen.app.clipboard == "apple jam")
        await seen.until(lambda: "for the rows" not in seen.text)


async def test_while_a_list_is_refreshed_the_cursor_moves_and_actions_wait(project, screen, hold, monkeypatch):
    monkeypatch.setattr(view, "FEW_CASES", 0)
    project.notes()
    async with screen() as seen:
        await seen.press("5")
        await seen.sees("1 of 4")
        go = hold(CaseTable, "readable_first")
        project.replace("cases/notes.jsonl", "apple jam", "apple jelly")
        await seen.until(seen.shown_view.busy)
        seen.types("j", "y")
        await seen.sees("2 of 4", "y waits for the rows")
        go.set()
        await seen.until(lambda: seen.app.clipboard)
        assert seen.app.clipboard == "apple jelly"


async def test_keys_wait_for_the_first_result_and_for_a_search_of_a_short_list(project, screen):
    project.notes()
    async with screen(wait=False) as seen:
        seen.types("5", "j", "slash", *"soup", "enter", "y")
        await seen.until(lambda: seen.app.clipboard)
        assert seen.app.clipboard == "leek soup"


async def test_keys_wait_for_an_analysis_until_the_user_cancels_them_or_goes_on(project, screen, hold):
    project.notes()
    async with screen() as seen:
        go = hold(labels, "label_list")
        await seen.view("5", "Labels")
        seen.types("j", "1")
        await seen.until(lambda: seen.shown_view.title == "Requirements")

        seen.types("5", "enter")
        await seen.sees("Enter waits for the rows")
        seen.types("escape")
        await seen.until(lambda: "for the rows" not in seen.text)

        seen.types("G", "e", *"roots")
        await seen.sees("7 keys wait")
        go.set()
        await seen.sees("What does veg mean?", "roots")


async def test_keys_wait_until_it_is_known_whether_the_suite_has_a_pane(project, screen, hold):
    project.notes()
    go = hold(trials, "RuleSet")
    async with screen(wait=False) as seen:
        seen.types("8", "right_square_bracket")
        await seen.sees("PASS", "2 keys wait for the pane")
        go.set()
        await seen.sees("[ Suggestions ]")


async def test_letters_for_a_form_that_is_slow_to_open_are_not_taken_for_commands(project, screen, hold, monkeypatch):
    monkeypatch.setattr(dispatcher, "_LONGEST_OPENING_SECONDS", 0.01)
    project.notes()
    async with screen() as seen:
        await seen.press("5")
        go = hold(CaseEditor, "snapshot")
        seen.types("a", *"42dyquince")
        await seen.sees("10 keys wait for the last action")
        go.set()
        await seen.sees("Add a case", "42dyquince")


async def test_the_keys_after_the_one_that_closes_a_dialog_reach_the_list(project, screen):
    cases = [{"id": f"D{n}", "split": "dev", "text": f"leek tart {n}", "kind": "veg"} for n in range(3)]
    others = [{"id": kind, "split": "holdout", "text": f"some {kind}", "kind": kind} for kind in ("fruit", "nut")]
    project.notes(cases=cases + others)
    async with screen() as seen:
        await seen.press("5")
        await seen.sees("leek tart 2")
        seen.types("l", "2", "enter", "y", "down", "l", "3", "enter", "y", "down", "l", "2", "enter", "y")
        await seen.until(lambda: '"veg"' not in project.read("cases/notes.jsonl"))
    kinds = [json.loads(line)["kind"] for line in project.read("cases/notes.jsonl").splitlines()]
    assert kinds[:3] == ["fruit", "nut", "fruit"]
