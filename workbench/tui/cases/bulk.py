"""Moving, deleting and relabelling cases from the screen. Each function says whether it changed anything."""

import asyncio
from functools import partial

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.editing import changes
from workbench.editing.editor import Propose
from workbench.editing.new_faults import new_labels
from workbench.editing.proposal import Refused
from workbench.editing.snapshot import CaseSnapshot
from workbench.tui.dialogs import Choice, Confirm, Form, TextField
from workbench.tui.labelling.actions import announce
from workbench.tui.labelling.confirm import may_override, preview_and_apply
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.shell import Shell

NO_LABEL = "This suite has no `label`, so there is none to change."
NO_SPLITS = "These cases have no `split` column, so there is nowhere to move one."


def _text(shell: Shell, ids: list[str]) -> str:
    """The input of a single, readable case."""
    if len(ids) != 1:
        return ""
    table = shell.latest.case_table
    row = table.meta["id"].index_of(ids[0])
    if row is None:
        return ""
    return table.views([row])[0].text[:2000]


def _named(shell: Shell, ids: list[str]) -> str:
    if len(ids) > 1:
        return count(len(ids), "case")
    text = _text(shell, ids)
    return f"“{one_line(text, 44)}”" if text else one_line(ids[0], 40)


async def _apply(shell: Shell, change: Propose, title: str) -> bool:
    done = await preview_and_apply(shell, shell.suite.case_editor, change, title)
    announce(shell, done)
    return done is not None


async def move_cases(shell: Shell, ids: list[str]) -> bool:
    snapshot = await shell.suite.case_editor.snapshot()
    now = set(snapshot.cases.meta["split"].gather(snapshot.rows(ids)))
    options = {split: split for split in snapshot.splits if now != {split}}
    if not options:
        raise InputError(NO_SPLITS)
    split = await shell.ask(Choice(f"Move {_named(shell, ids)} to", options))
    if split is None:
        return False
    move = partial(changes.move, ids=ids, split=split)
    title = f"Move {_named(shell, ids)} to {split}"
    try:
        return await _apply(shell, move, title)
    except Refused as refused:
        if not await may_override(shell, refused):
            return False
        return await _apply(shell, partial(move, force=True), title)


async def delete_cases(shell: Shell, ids: list[str]) -> bool:
    return await _apply(shell, partial(changes.delete, ids=ids), f"Delete {_named(shell, ids)}")


async def _ask_label(shell: Shell, snapshot: CaseSnapshot, ids: list[str]) -> str | None:
    """The user picks a single label from a list, but types several labels or entities."""
    column = snapshot.cases.label_column
    if column is None:
        raise InputError(NO_LABEL)
    text = _text(shell, ids)
    title = "Label this case" if text else f"Label {_named(shell, ids)}"
    if snapshot.cases.kind().single:
        entries = await asyncio.to_thread(shell.suite.case_editor.labels, snapshot)
        return await shell.ask(PickDialog(title, column, entries, text))
    entry = TextField("label", hint="→ completes it", required=True, suggestions=snapshot.checker.labels)
    given = await shell.ask(Form(title, [entry], text))
    if given is None:
        return None
    cells = {column: given["label"]}
    for caution in new_labels(snapshot, [cells]):
        if not await shell.ask(Confirm("A new label", caution.message, "adds it")):
            return None
    return snapshot.checker.label_of(cells) or given["label"]


async def relabel_cases(shell: Shell, ids: list[str]) -> bool:
    snapshot = await shell.suite.case_editor.snapshot()
    label = await _ask_label(shell, snapshot, ids)
    if label is None:
        return False
    relabel = partial(changes.relabel, labels=dict.fromkeys(ids, label))
    return await _apply(shell, relabel, f"Label {_named(shell, ids)} as {label}")
