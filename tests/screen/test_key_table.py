"""Each key has one meaning, and a key that cannot act says why or waits."""

import importlib
import pkgutil

from textual.binding import Binding
from textual.widget import Widget

import workbench.tui
from workbench.tui.keys import Key
from workbench.tui.main_screen import MainScreen
from workbench.tui.view import View
from workbench.tui.widgets.part import Part

MOVES = {"up", "down", "left", "right", "pageup", "pagedown", "home", "end", "j", "k", "g", "G"}
FRUIT = 'FRUIT = "{}"\npredict = lambda text: "fruit" if any(w in text for w in FRUIT.split(", ")) else "veg"\n'
NO_WORSE = '[baseline]\npython = "shipped.py:predict"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'
HELD = "import os, time\nwhile 'ta' + 'rt' not in FRUIT and not os.path.exists({!r}):\n    time.sleep(0.01)\n"


def subclasses(kind):
    return {kind, *(each for child in kind.__subclasses__() for each in subclasses(child))}


def own_keys(kind: type[Widget]):
    return [binding.key for binding in Binding.make_bindings(vars(kind).get("BINDINGS", ()))]


def test_no_key_has_two_meanings():
    for module in pkgutil.walk_packages(workbench.tui.__path__, "workbench.tui."):
        importlib.import_module(module.name)
    everywhere = own_keys(MainScreen)
    assert len(set(everywhere)) == len(everywhere)
    assert len({key.meaning for key in Key}) == len(Key) <= 26
    assert not set(everywhere) & MOVES

    # A view has no keys of its own, and its parts have only those that move a cursor or open a row.
    assert len(subclasses(View)) > 15
    assert [kind for kind in subclasses(View) if own_keys(kind)] == []
    of_parts = {key.rpartition("+")[2] for kind in subclasses(Part) for key in own_keys(kind)}
    assert of_parts - MOVES == {"enter"}


async def test_a_key_that_does_not_apply_says_why(project, screen):
    project.notes()
    async with screen() as seen:
        for key in (Key.UNDO_EDIT, Key.REVEAL, Key.SEARCH, Key.LABEL, Key.DELETE, Key.SELECT, Key.SAVE):
            await seen.press(key.binding)
            assert seen.toasts == key.otherwise != ""


async def test_the_menu_takes_a_key_or_a_digit(project, screen):
    project.notes()
    async with screen(size=(80, 24)) as seen:
        await seen.press("5", "full_stop")
        await seen.sees("y  Copy its input", "1  Select every case")
        await seen.press("y")
        await seen.until(lambda: seen.app.clipboard == "apple pie")
        await seen.press("full_stop", "1")
        await seen.sees("4 selected")


async def test_a_key_that_needs_an_analysis_is_kept_until_it_ends(project, screen):
    go = project.root.parent / "go"
    project.write("shipped.py", FRUIT.format("apple") + HELD.format(str(go)).replace("while", "while False and"))
    project.notes(NO_WORSE, code=FRUIT.format("apple, tart") + HELD.format(str(go)))
    async with screen() as seen:
        await seen.press("2", "u")
        await seen.sees("u waits for the analysis")
        await seen.press("j")
        await seen.until(lambda: "waits for" not in seen.text)
        await seen.press("u")
        await seen.sees("u waits for the analysis")
        go.write_text("")
        await seen.sees("Undo + tart", "Enter writes it")


async def test_a_bound_is_edited_in_a_form_with_a_reason(project, screen):
    project.notes('[[line]]\nmetric = "accuracy"\nmax = 0.5\n')
    async with screen(size=(80, 24)) as seen:
        await seen.press("e", *"high", "enter")
        await seen.sees("max needs a plain number")
        await seen.press(*["backspace"] * 4, "1", "enter")
        await seen.sees("FAIL → PASS", "+ max = 1")
        await seen.press("w", "enter", "o", "enter")
        await seen.sees("PASS", "bound eased after the result")
        assert "max = 1\n" in project.read("thresholds/notes.toml")
        await seen.press("z", "y")
        await seen.says("FAIL")
        assert "eased after" not in seen.text


async def test_a_pair_of_conflicting_cases_is_settled_with_the_keys_for_cases(project, screen):
    cases = [
        {"id": "a", "text": "a ripe tomato, sliced", "kind": "fruit", "split": "dev"},
        {"id": "b", "text": "a ripe tomato, sliced", "kind": "veg", "split": "dev"},
        {"id": "h", "text": "leek tart with thyme", "kind": "veg", "split": "holdout"},
        {"id": "c", "text": "leek tart with thyme", "kind": "veg", "split": "dev"},
    ]
    project.notes(cases=cases)
    async with screen() as seen:
        await seen.press("6")
        await seen.sees("Leaks", "Conflicts")
        await seen.press("j")
        await seen.sees("v reveal", "m move to dev")
        assert "thyme" not in seen.text
        await seen.press("j", "j")
        await seen.sees("a ripe tomato", "l take a label")
        await seen.press("l")
        await seen.sees("Which label is right for both?")
        await seen.press("j", "enter")
        await seen.until(lambda: '"fruit"' not in project.read("cases/notes.jsonl"))
