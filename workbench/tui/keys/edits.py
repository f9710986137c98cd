"""`u`: undoing the edit that is under the cursor, or that flipped the case there."""

from workbench.base.errors import InputError
from workbench.reports.blame import edit_words
from workbench.tui.dialogs import Choice, Option
from workbench.tui.rewrites import rewrite
from workbench.tui.shell import Shell


async def undo_edit(shell: Shell) -> None:
    blamed, places = shell.blame.undoable, shell.current_edits
    assert blamed
    edits = blamed.blame.edits
    if not all(edits[at].undoable for at in places):
        raise InputError("The candidate does not run without this edit, so it stays. c opens it.")
    if len(places) > 1:
        options: dict[tuple[int, ...], str | Option] = {(at,): edit_words(edits[at]) for at in places}
        options[tuple(places)] = "Both" if len(places) == 2 else "All of them"
        if (chosen := await shell.ask(Choice("Undo which edit?", options))) is None:
            return
        places = list(chosen)
    rewrite(shell, blamed.undo(places))
