"""The app-wide keys. The footer, help, the palette and the reference of keys are all made from this table."""

from pkgutil import resolve_name
from typing import Literal

from msgspec import Struct

from workbench.tui.shell import Shell

Need = Literal["session", "suites", "result", "case", "veiled case", "edit"]
_READ_ONLY = "A saved run is read-only. Open the suite in a checkout to do that."


class Action(Struct, frozen=True):
    key: str
    name: str
    about: str
    target: str
    """The import path of a plain or async function that takes the shell. Its errors are shown to the user."""
    needs: tuple[Need, ...] = ()
    footer: bool = False

    def obstacle(self, shell: Shell) -> str | None:
        """Why the key cannot be used now, or None if it can."""
        if "session" in self.needs and shell.session is None:
            return _READ_ONLY
        if "suites" in self.needs and len(shell.source.saved) == 1:
            return "This saved run holds one suite."
        if "result" in self.needs and shell.result is None:
            return "There is no result yet."
        if "case" in self.needs and shell.current_case is None:
            return "Put the cursor on a case first."
        if "veiled case" in self.needs and not (shell.current_case and shell.current_case.veiled):
            return "Put the cursor on a veiled case first."
        if "edit" in self.needs and not shell.current_edits:
            return "Put the cursor on an edit, or on a case that an edit flipped. B in Diff lists them."
        return None

    def perform(self, shell: Shell) -> None:
        if obstacle := self.obstacle(shell):
            shell.notify(obstacle)
        else:
            shell.attempt(lambda: resolve_name(self.target)(shell))


_LIVE: tuple[Need, ...] = ("session", "result")
_KEYS, _LABELLING = "workbench.tui.keys", "workbench.tui.labelling.actions"

# The footer drops keys from the end of this table first.
ACTIONS = (
    Action(
        "u",
        "undo edit",
        "Undo the edit that flipped the case",
        "workbench.tui.rewrites:undo_edit",
        ("session", "edit"),
        True,
    ),
    Action(
        "v",
        "reveal",
        "Show a holdout case, and note that in the ledger",
        f"{_KEYS}.case:reveal",
        (*_LIVE, "veiled case"),
        True,
    ),
    Action("e", "edit", "Open the case, line or error in $EDITOR", f"{_KEYS}.editor:edit_file", ("session",), True),
    Action(
        "c", "code", "Open the source in $EDITOR, at the edit", f"{_KEYS}.editor:edit_candidate", ("session",), True
    ),
    Action("a", "add", "Add a case", f"{_LABELLING}:add_case", ("session",), True),
    Action("r", "rerun", "Run again, or let a paid or slow system run", f"{_KEYS}.run:rerun", ("session",), True),
    Action("s", "suite", "Switch to another suite", f"{_KEYS}.run:switch_suite", ("suites",), True),
    Action("t", "try", "Try an input on both systems", f"{_LABELLING}:try_input", _LIVE, True),
    Action("d", "decide", "Record a release decision", "workbench.tui.history.actions:decide", _LIVE, True),
    Action("E", "relabel", "Change the case in a form", f"{_LABELLING}:edit_case", (*_LIVE, "case")),
    Action("w", "queue", "Work through a queue of cases to label", f"{_LABELLING}:work_queue", ("session",)),
    Action("m", "move", "Move the case to another split", "workbench.tui.cases.bulk:move_case", (*_LIVE, "case")),
    Action("X", "delete", "Delete the case", "workbench.tui.cases.bulk:delete_case", (*_LIVE, "case")),
    Action(
        "z", "undo", "Take back the last change to the cases or the code", "workbench.tui.rewrites:undo", ("session",)
    ),
    Action("y", "copy", "Copy the case, or else the verdict", f"{_KEYS}.case:copy"),
    Action("o", "output", "Read what the systems printed or raised", f"{_KEYS}.run:read_output"),
    Action("i", "info", "Read this run's problems, warnings and versions", f"{_KEYS}.run:read_about", ("result",)),
    Action("?", "help", "List the keys", f"{_KEYS}.help:show_help"),
    Action("q", "quit", "Quit. So does Ctrl+C", f"{_KEYS}.run:leave"),
)
