"""The actions on the case or the edit under the cursor, whichever view lists it."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from workbench.base.errors import InputError
from workbench.base.words import one_line, printable
from workbench.result.case_table import CaseView
from workbench.run.pipeline import Pipeline
from workbench.tui import editor
from workbench.tui.analysis import STALE
from workbench.tui.cases import bulk
from workbench.tui.dialogs import Choice, Option
from workbench.tui.keys import Action, Key, refusal
from workbench.tui.labelling.actions import edit_case
from workbench.tui.rewrites import undo_edits
from workbench.tui.shell import Shell
from workbench.tui.view import View

_PURPOSES: dict[Literal["review", "tuning"], Option] = {
    "review": Option("For review", "to check it or a verdict; it stays in the holdout"),
    "tuning": Option("For tuning", "to change the system; it then counts as leaked"),
}


def case_actions(shell: Shell, view: View) -> Iterator[Action]:
    case = view.current_case
    yield from _edit_actions(shell, view.current_edits, case)
    if case is None:
        return

    cases = shell.latest.case_table.result.cases
    read_only = shell.suite.read_only
    no_label = "" if cases.label_column else bulk.NO_LABEL
    no_splits = "" if cases.has_splits else bulk.NO_SPLITS
    relabel = partial(bulk.relabel_cases, shell, [case.id])
    move = partial(bulk.move_cases, shell, [case.id])
    delete = partial(bulk.delete_cases, shell, [case.id])
    if case.veiled:
        yield Action("Reveal this case", partial(_unveiled, shell, case), Key.REVEAL, obstacle=read_only)
    yield Action("Edit this case in a form", partial(edit_case, shell, case.id), Key.EDIT, obstacle=read_only)
    yield Action("Label it", relabel, Key.LABEL, obstacle=read_only or no_label)
    yield Action("Move it to another split", move, Key.MOVE, obstacle=read_only or no_splits)
    yield Action("Delete it", delete, Key.DELETE, obstacle=read_only)
    yield Action("Open its file in $EDITOR", partial(_open_in_file, shell, case), Key.CODE, obstacle=read_only)
    yield Action(f"Copy its {_copied_part(case)}", partial(_copy, shell, case), Key.COPY)


def _edit_actions(shell: Shell, places: list[int], case: CaseView | None) -> Iterator[Action]:
    """`places` are indexes of the blame's edits."""
    blame = shell.blame
    read_only = shell.suite.read_only
    if places and blame.found:
        first = blame.found.edits[places[0]]
        name = f"the edit {one_line(first.summary, 32)}" if len(places) == 1 else "the edits that changed it"
        yield Action(f"Undo {name}", partial(undo_edits, shell, places), Key.UNDO_EDIT, obstacle=read_only)
        open_edit = partial(editor.open_file, shell, first.file, first.line)
        key = None if case else Key.CODE  # On a case, the key opens the case's file.
        yield Action(f"Open {name} in $EDITOR", open_edit, key, obstacle=read_only)
    elif case and case.flip in ("broken", "fixed") and shell.suite.session:
        if blame.analysis.obstacle:
            yield refusal(Key.UNDO_EDIT, f"{blame.analysis.obstacle} See By edit, in Diff.")
        elif blame.analysis.running or blame.found is None:
            find_edit = partial(blame.follow, always=True)
            yield Action("Undo the edit that changed it", find_edit, Key.UNDO_EDIT, waits=True)


async def _unveiled(shell: Shell, view: CaseView) -> CaseView | None:
    """Notes the reading of a veiled case in the ledger, and returns the case with its text. None if cancelled."""
    if not view.veiled:
        return view
    session = shell.suite.session
    assert session
    if shell.latest.snapshot.stale:
        raise InputError(STALE)
    message = "Why do you want to read this holdout case? The ledger will note it."
    purpose = await shell.ask(Choice(f"Reveal {one_line(view.id, 40)}", _PURPOSES, message))
    if purpose is None:
        return None

    await asyncio.to_thread(session.reveal, [view.id], purpose)
    await shell.suite.wait_for_run()
    case = shell.latest.case_table.meta["id"].index_of(view.id)
    shown = None if case is None else shell.latest.case_table.views([case])[0]
    if shown is None or shown.veiled:
        raise InputError("The case is still hidden: the files have changed, or it has no text to read.")
    return shown


async def _open_in_file(shell: Shell, view: CaseView) -> None:
    def place(pipeline: Pipeline) -> tuple[Path, int | None]:
        cases = pipeline.cases()
        case = cases.ids.index_of(view.id)
        found = None if case is None else cases.error("", case)
        if found is None or found.file is None:
            raise InputError("This case is no longer in the set.")
        return Path(found.file), found.line

    found = await shell.latest.study(lambda study: study.between_runs(place))
    if found:
        editor.need_text(found[0])
        if await _unveiled(shell, view):
            editor.open_file(shell, *found)


def _copied_part(view: CaseView) -> str:
    return "input" if view.inputs else "id"


def _copy(shell: Shell, view: CaseView) -> None:
    text = "\n".join(view.inputs.values()) or view.id
    shell.terminal.copy_to_clipboard(printable(text))
    shell.notify(f"Copied the {_copied_part(view)}, if your terminal allows that.", timeout=2)
