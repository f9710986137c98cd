"""Changes that the screen makes to the candidate's files, and `z`, which takes back the latest change of any kind."""

import asyncio
from weakref import WeakKeyDictionary

from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.journal import PastChange, undo_stack
from workbench.base.patch import patch_of
from workbench.base.words import one_line, some
from workbench.editing.undo import reversal
from workbench.reports.blame import edit_words
from workbench.tui.dialogs import Choice, Confirm, Option
from workbench.tui.labelling.actions import announce
from workbench.tui.open_suite import SessionControls
from workbench.tui.patch_dialog import PatchDialog
from workbench.tui.shell import Shell

_passed_over: WeakKeyDictionary[SessionControls, set[str]] = WeakKeyDictionary()
"""The ids of the changes that `z` has refused. It passes over each for as long as it still cannot be taken back."""


async def change_source(shell: Shell, change: ChangeSet, message: str = "") -> bool:
    """Shows the patch under `message`, and writes it if the user presses Enter. Returns whether it was written."""
    if shell.suite.session is None:
        raise InputError("A saved run is read-only.")
    if not await _patch_accepted(shell, change, "Change the source", message):
        return False
    await write_source(shell, change)
    return True


async def write_source(shell: Shell, change: ChangeSet) -> None:
    """For a change whose patch the user has seen and accepted."""
    session = shell.suite.session
    assert session
    await asyncio.to_thread(change.apply)
    session.look()
    what = one_line(change.what, 120)
    shell.notify(f"{what[:1].upper()}{what[1:]}. z takes that back.", timeout=4)


async def _patch_accepted(shell: Shell, change: ChangeSet, title: str, message: str) -> bool:
    if shell.latest.result is None:
        raise InputError("There is no result yet. Without one, a patch could show holdout text.")
    # Each line is a text of its own, so that one which quotes the holdout hides no other.
    lines = await shell.latest.study(lambda study: patch_of(change).split("\n"))
    return bool(await shell.ask(PatchDialog(title, "\n".join(lines or ()), message)))


async def undo(shell: Shell) -> None:
    """Takes back the project's latest change, whether this screen, an earlier one or a command made it."""
    session = shell.suite.session
    assert session
    passed_over = _passed_over.setdefault(session, set())
    stack = undo_stack(shell.suite.root)
    for change in stack:
        try:
            back = await asyncio.to_thread(reversal, change)
        except InputError as error:
            if change.record.id in passed_over:
                continue
            passed_over.add(change.record.id)
            raise InputError(f"{error.message} z again takes back the change before it.", error.file) from None
        if await _undo_accepted(shell, change, back):
            announce(shell, await shell.suite.case_editor.undo(change), undoable=False)
        return
    raise InputError("There is nothing to undo.")


async def _undo_accepted(shell: Shell, change: PastChange, back: ChangeSet) -> bool:
    """A change to the cases that was made on this screen is taken back at once. Any other is shown first."""
    if shell.suite.case_editor.blocking.has_made(change):
        return True
    record = change.record
    message = f"On {record.at.astimezone():%d %b at %H:%M} you {one_line(record.what, 200)}."
    if record.is_source:
        return await _patch_accepted(shell, back, "Take back this change", message)
    files = some([write.name for write in back.writes if not write.permanent])
    if files:
        message += f"\nThis puts back {files}."
    return bool(await shell.ask(Confirm("Take back this change", message, "takes it back")))


async def undo_edits(shell: Shell, places: list[int]) -> None:
    """Undoes some edits, or the one of them that the user chooses. `places` are indexes of the blame's edits."""
    blamed = shell.blame.undoable
    if blamed is None:
        raise InputError("The files have changed since this edit was found.")
    edits = blamed.blame.edits
    if not all(edits[at].undoable for at in places):
        raise InputError("The candidate does not run without this edit, so it stays.")
    if len(places) > 1:
        options: dict[tuple[int, ...], str | Option] = {(at,): edit_words(edits[at]) for at in places}
        options[tuple(places)] = "Both" if len(places) == 2 else "All of them"
        chosen = await shell.ask(Choice("Undo which edit?", options))
        if chosen is None:
            return
        places = list(chosen)
    message = "\n".join(f"Undo {edit_words(edits[at])}" for at in places)
    await change_source(shell, blamed.undo(places), message)
