import sys
from pathlib import Path

import pytest
from textual.events import Key

from workbench.base.errors import InputError
from workbench.result.saved import load_saved_runs, saved_bytes
from workbench.tui.dialogs import Form, TextField
from workbench.tui.editor import editor_command
from workbench.tui.keys import Key as ScreenKey
from workbench.tui.snapshot_source import SnapshotSource


@pytest.fixture
def opened(project, monkeypatch):
    """What an editor was asked to open."""
    editor = project.write(
        "../vim", f"#!{sys.executable}\nimport sys\nprint(*sys.argv[1:], file=open('../log', 'a'))\n"
    )
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    project.write("../log", "")
    return lambda: project.read("../log").replace(f"{project.root}/", "").splitlines()


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("nvim", ["nvim", "+7", "/a b;$(c).py"]),
        ("code --wait", ["code", "--wait", "--goto", "/a b;$(c).py:7"]),
        ("'/my tools/hx'", ["/my tools/hx", "/a b;$(c).py:7"]),
        ("unknown", ["unknown", "/a b;$(c).py"]),
    ],
)
def test_each_editor_gets_the_line_in_its_own_way(monkeypatch, setting, command):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", setting)
    assert editor_command(Path("/a b;$(c).py"), 7) == command


async def test_c_opens_the_line_the_case_or_the_error(project, screen, opened, monkeypatch):
    cases = [{"text": text, "kind": "veg", "split": split} for text, split in (("leek", "holdout"), ("kale", "dev"))]
    project.notes(cases=cases)
    async with screen() as seen:
        await seen.press("c")
        await seen.choose("Open the candidate's code")
        await seen.press("5", "c")
        await seen.until(lambda: len(opened()) == 3)
        assert opened() == ["+8 thresholds/notes.toml", "+1 candidates/rules.py", "+2 cases/notes.jsonl"]
        await seen.press("j", "c")
        await seen.sees("For review")
        assert len(opened()) == 3
        await seen.press("enter")
        await seen.until(lambda: opened()[3:] == ["+1 cases/notes.jsonl"])
        assert list(project.root.glob("thresholds/*.jsonl"))
        project.write("candidates/rules.py", "\n\nimport nothing_of_that_name\n")
        await seen.says("ERROR")
        await seen.press("c")
        await seen.until(lambda: opened()[4:] == ["+3 candidates/rules.py"])
        monkeypatch.setenv("VISUAL", "no-such-editor")
        await seen.press("c")
        await seen.until(lambda: "did not start" in seen.toasts)


async def test_the_switcher_leaves_the_first_suite_and_its_overrides_behind(project, screen):
    project.notes()
    project.write("thresholds/strict.toml", project.read("thresholds/notes.toml").replace("min = 0.5", "max = 0.5"))
    async with screen("notes", input="kind_of={text}") as seen:
        await seen.sees("PASS", "input kind_of=")
        await seen.press("5")
        await seen.choose("Switch to another suite")
        await seen.sees("open now")
        await seen.press("j", "enter")
        await seen.sees("FAIL", "strict", "1 not met · 2 met", "5 Cases")
        assert "kind_of" not in seen.text


async def test_a_saved_run_is_read_only(project, screen):
    project.notes()
    path = project.write("run.workbench", saved_bytes(project.gate()))
    async with screen(source=SnapshotSource.of_saved_runs(path, load_saved_runs(path))) as seen:
        await seen.sees("PASS", "saved run, read-only")
        await seen.press("5", "y", "r")
        await seen.sees("apple pie", "is read-only")
        assert "a add case" not in seen.text
        assert seen.app.clipboard == "apple pie"


async def test_a_saved_run_does_not_offer_to_reveal(project, screen):
    project.notes(cases=[{"text": "leek", "kind": "veg", "split": "holdout"}])
    path = project.write("run.workbench", saved_bytes(project.gate()))
    async with screen(source=SnapshotSource.of_saved_runs(path, load_saved_runs(path))) as seen:
        await seen.press("5")
        await seen.sees("A saved run holds no holdout text")


async def test_help_and_the_palette_follow_from_the_tables(project, screen):
    project.notes()
    async with screen(size=(200, 50)) as seen:
        await seen.press("question_mark")
        await seen.sees("Which labels are mistaken", *(key.meaning[:40] for key in ScreenKey))
        await seen.press("escape", "ctrl+p", *"to cases")
        await seen.sees("Go to Cases")
        await seen.press("enter")
        await seen.sees("apple pie")


async def test_quitting_while_panes_are_still_being_mounted_is_no_crash(project, screen):
    project.notes()
    async with screen(wait=False) as seen:
        await seen.until(lambda: seen.shown_view)
        seen.app.exit()
        await seen.app.main.action_open_pane(4)
    assert seen.app.return_code == 0


async def test_a_toast_is_short_covers_nothing_and_gives_way(project, screen):
    project.notes()
    async with screen(size=(80, 24)) as seen:
        for key in ("escape", "5", "full_stop"):
            seen.app.notify("many words " * 50 + "and an end")
            await seen.sees("… the . menu has all of it")
            assert seen.text.count("many words many words many words many words many words") <= 3
            assert seen.shown_view.region.bottom == 20
            await seen.press(key)
            await seen.until(lambda: not seen.toasts and "menu has all" not in seen.text)
        await seen.press("1")
        await seen.sees("The latest message", "an end")


async def test_tabs_are_drawn_and_can_be_chosen_before_the_first_result(project, screen):
    project.notes(code="predict = (\n")
    async with screen() as seen:
        await seen.sees("1 Gate", "5 Cases")
        await seen.press("5")
        project.write("candidates/rules.py", "predict = lambda text: 'veg'\n")
        await seen.sees("apple pie")


async def test_a_form_stays_open_until_it_is_right(project, screen):
    def check(values):
        if values["[/role]"] == "x":
            raise InputError("No role is [b]x.")

    project.notes()
    async with screen() as seen:
        given = []
        seen.app.push_screen(
            Form("[/t]", [TextField("why", required=True), TextField("[/role]")], check=check), given.append
        )
        await seen.sees("[/t]", "[/role]")
        await seen.press("ctrl+s")
        await seen.sees("Fill in why.")
        for key in ("q", "enter", "x", "enter"):  # in one burst, as from a fast typist
            seen.app.post_message(Key(key, key if len(key) == 1 else None))
        await seen.sees("No role is [b]x.")
        await seen.press("y", "enter")
        await seen.until(lambda: given)
        assert given == [{"why": "q", "[/role]": "xy"}]
