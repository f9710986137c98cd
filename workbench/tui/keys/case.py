"""The app-wide keys that act on the case under the cursor."""

import asyncio
from typing import Literal

from workbench.base.errors import InputError
from workbench.base.words import one_line, printable
from workbench.reports import headline
from workbench.result.case_table import CaseView
from workbench.tui.dialogs import Choice, Option
from workbench.tui.shell import Shell

_PURPOSES: dict[Literal["review", "tuning"], Option] = {
    "review": Option("For review", "to check it or a verdict; it stays in the holdout"),
    "tuning": Option("For tuning", "to change the system; it then counts as leaked"),
}


async def unveiled(shell: Shell, view: CaseView) -> CaseView | None:
    """Notes the reading of a veiled case in the ledger, and returns the case with its text. None if cancelled."""
    if not view.veiled:
        return view
    session = shell.session
    assert session
    if shell.snapshot.stale:
        raise InputError("This result is stale, so it cannot be unveiled. See the message at the top.")
    message = "Why do you want to read this holdout case? The ledger will note it."
    purpose = await shell.ask(Choice(f"Reveal {one_line(view.id, 40)}", _PURPOSES, message))
    if purpose is None:
        return None
    await asyncio.to_thread(session.reveal, [view.id], purpose)
    await shell.wait_for_run()
    case = shell.case_table.meta["id"].index_of(view.id)
    if case is None or (shown := shell.case_table.views([case])[0]).veiled:
        raise InputError("The case is still veiled: the files have changed, or it has no text to read.")
    return shown


async def reveal(shell: Shell) -> None:
    assert shell.current_case
    await unveiled(shell, shell.current_case)


def copy(shell: Shell) -> None:
    """Copies a readable case's input, or a veiled case's id. With no case under the cursor, copies the verdict."""
    snapshot, view = shell.snapshot, shell.current_case
    if view:
        what, text = ("input", "\n".join(view.inputs.values())) if view.inputs else ("id", view.id)
    elif snapshot.error:
        what, text = "error", str(snapshot.error)
    elif (result := snapshot.result) and not snapshot.stale:
        heading = f"{', '.join([result.verdict.upper(), *result.notes])}  {' · '.join(headline.facts(result))}"
        what, text = "verdict", "\n".join([heading, *result.problems, headline.counts(result)])
    else:
        raise InputError("There is no verdict to copy yet.")
    shell.copy_to_clipboard(printable(text))
    shell.notify(f"Copied the {what}, if your terminal allows that.", timeout=2)
