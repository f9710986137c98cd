"""Changes that the screen makes to the candidate's files, and `z`, which takes back the latest change of any kind."""

from weakref import WeakKeyDictionary

from workbench.analysis.rewrite import Rewrite
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.live.session import Session
from workbench.tui.labelling import actions as labelling
from workbench.tui.shell import Shell

_made: WeakKeyDictionary[Session, list[tuple[str, Rewrite]]] = WeakKeyDictionary()
"""The rewrites that can still be taken back, each with what was then the latest change to the cases."""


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
    # One that can no longer be taken back is dropped too, or it would block the changes before it for ever.
    _, change = made.pop()
    change.reversed().apply()
    shell.session.look()
    shell.notify(f"Taken back: {one_line(change.what, 120)}.", timeout=4)


def _last_case_change(shell: Shell) -> str:
    return labelling.editor_of(shell).blocking.last
