"""Changes that the screen makes to the candidate's files, and `z`, which takes back the latest change of any kind."""

from weakref import WeakKeyDictionary

from workbench.analysis.rewrite import Rewrite
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.live.session import Session
from workbench.reports.blame import edit_words
from workbench.tui.dialogs import Choice, Option
from workbench.tui.labelling import actions as labelling
from workbench.tui.shell import Shell

_made: WeakKeyDictionary[Session, list[tuple[str, Rewrite]]] = WeakKeyDictionary()
"""The rewrites that can still be taken back, each with the id of the change to the cases that came before it."""


def rewrite(shell: Shell, change: Rewrite) -> None:
    """Writes the change and says so. It raises an InputError if a file has changed meanwhile."""
    if (session := shell.session) is None:
        raise InputError("A saved run is read-only.")
    change.apply()
    session.look()
    _made.setdefault(session, []).append((_last_case_change(shell), change))
    what = one_line(change.what, 120)
    shell.notify(f"{what[:1].upper()}{what[1:]}. z takes that back.", timeout=4)


async def undo(shell: Shell) -> None:
    assert shell.session
    made = _made.get(shell.session)
    if not made or _last_case_change(shell) not in ("", made[-1][0]):
        await labelling.undo_case_change(shell)
        return
    # The rewrite is dropped even if undoing it fails, or it would block the earlier ones for ever.
    _, change = made.pop()
    change.reversed().apply()
    shell.session.look()
    shell.notify(f"Taken back: {one_line(change.what, 120)}.", timeout=4)


def _last_case_change(shell: Shell) -> str:
    return labelling.editor_of(shell).blocking.last


async def undo_edit(shell: Shell) -> None:
    """Undoes the edit under the cursor, or the edit that flipped the case there."""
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
