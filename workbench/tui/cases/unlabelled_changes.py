"""What the Unlabelled view does with the rows that the user chose. `rows` are some of `Waiting.rows`."""

import asyncio
from functools import partial
from pathlib import Path

import polars as pl

from workbench.base.changeset import ChangeSet, Write
from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.editing import queue_answers
from workbench.editing.exporting import writer_for
from workbench.editing.importing import import_file
from workbench.editing.proposal import Refused
from workbench.editing.unlabelled import rows_to_export
from workbench.editing.waiting import WorkList
from workbench.tui.dialogs import Confirm, Form, TextField
from workbench.tui.labelling.actions import announce
from workbench.tui.labelling.home import LabellingWork
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.shell import Shell


async def label(shell: Shell, work: LabellingWork, rows: pl.DataFrame) -> bool:
    """Gives the rows one label. Where that is not a whole answer, it opens them on the card."""
    editor = shell.suite.case_editor
    waiting = work.waiting
    if waiting.why_no_pages or rows["is_case"].any():
        await work.cards(WorkList[rows["list"][0]], rows)
        return True
    snapshot = await editor.snapshot()
    column = snapshot.cases.label_column or ""
    by = editor.labeller(snapshot)
    entries = await asyncio.to_thread(editor.labels, snapshot)
    title = f"Label {count(rows.height, 'row')} for dev, as a {by}"
    examples = "\n".join(one_line(text, 72) for text in rows["text"].head(3))
    owners = rows.filter(~pl.col("mine"))["owner"]
    if len(owners):
        people = some(owners.unique().sort().to_list())
        warning = f"The sharing gave {count(len(owners), 'row')} of these to {people}, who may label them too."
        if not await shell.ask(Confirm("Somebody else's rows", warning, "labels them anyway")):
            return False
    chosen = await shell.ask(PickDialog(title, column, entries, examples))
    if chosen is None:
        return False
    answers = [
        queue_answers.Labelled(item, {column: chosen}, waiting.split_of(item, False))
        for item in waiting.items(rows["item"])
    ]
    is_known = any(entry.label == chosen for entry in entries)
    new_labels = [] if is_known else [chosen]
    propose = partial(queue_answers.label_rows, rows=answers, by=by, new_labels=new_labels)
    announce(shell, await editor.apply(propose))
    return True


async def drop(shell: Shell, work: LabellingWork, rows: pl.DataFrame) -> bool:
    examples = "\n".join(one_line(text, 72) for text in rows["text"].head(3))
    if not await shell.ask(Confirm(f"Drop {count(rows.height, 'row')} from the queue", examples, "drops them")):
        return False
    propose = partial(queue_answers.drop, ids=rows["id"].to_list())
    announce(shell, await shell.suite.case_editor.apply(propose))
    return True


async def export_rows(shell: Shell, work: LabellingWork, rows: pl.DataFrame) -> None:
    if rows.is_empty():
        raise InputError("None of the listed rows is a new, readable row of yours.")

    def check(given: dict[str, str]) -> None:
        path = Path(given["file"]).expanduser()
        writer_for(path)
        if path.exists():
            raise InputError("This file exists. Choose another name.")

    message = "Fill in the labels, leave the inputs as they are, and then import the file."
    entry = TextField("file", "unlabelled.xlsx", required=True)
    given = await shell.ask(Form(f"Export {count(rows.height, 'row')}", [entry], message, check))
    if given is None:
        return
    path = Path(given["file"]).expanduser().absolute()
    suite = work.snapshot.suite
    data = await asyncio.to_thread(lambda: writer_for(path)(rows_to_export(work.waiting, rows)))
    write = Write(suite.shown(path), None, data)
    change = ChangeSet(suite.root, f"exported to {path.name}", [write], undoable=False)
    await asyncio.to_thread(change.apply)
    shell.notify(f"Exported {count(rows.height, 'row')} to {given['file']}.")


async def import_rows(shell: Shell) -> None:
    message = "Rows with a label become cases, and the others wait here. `workbench import` has more options."
    given = await shell.ask(Form("Import rows", [TextField("file", required=True)], message))
    if given is None:
        return
    editor = shell.suite.case_editor
    propose = partial(import_file, path=Path(given["file"]).expanduser())
    try:
        announce(shell, await editor.apply(propose))
    except Refused as refused:
        warnings = "\n".join(caution.message for caution in refused.cautions[:20])
        if await shell.ask(Confirm("New labels", warnings, "adds them")):
            announce(shell, await editor.apply(partial(propose, force=True)))
