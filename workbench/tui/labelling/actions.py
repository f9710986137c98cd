"""The actions that change cases."""

from workbench.editing.editor import Done
from workbench.editing.form import draft_of
from workbench.hygiene.draft_check import CaseDraft
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.confirm import may_show_holdout
from workbench.tui.labelling.forms import AddForm, EditForm, TryForm
from workbench.tui.labelling.home import open_queue
from workbench.tui.shell import Prompter, Shell


def announce(app: Shell, done: Done | None, *, undoable: bool = True) -> None:
    if done is None:
        return
    message = done.message
    if undoable and done.written:
        message += " z takes that back."
    seconds = 8 if done.details else 4
    app.notify("\n".join([message, *done.details]), timeout=seconds)


async def read_case(app: Prompter, editor: AsyncCaseEditor, id: str, how: str) -> CaseDraft | None:
    """None if the case is veiled and the user declines to see holdout text."""
    snapshot = await editor.snapshot()
    [row] = snapshot.rows([id])
    if snapshot.checker.veiled[row] and not await may_show_holdout(app, editor, how):
        return None
    return draft_of(snapshot, row)


async def open_case(app: Prompter, editor: AsyncCaseEditor, id: str) -> Done | None:
    start = await read_case(app, editor, id, "edit")
    if start is None:
        return None
    return await app.ask(EditForm(editor, await editor.snapshot(), id, start))


async def add_case(app: Shell, start: CaseDraft | None = None) -> None:
    editor = app.suite.case_editor
    announce(app, await app.ask(AddForm(editor, await editor.snapshot(), start)))


async def try_input(app: Shell) -> None:
    editor = app.suite.case_editor
    announce(app, await app.ask(TryForm(editor, await editor.snapshot())))


async def work_queue(app: Shell) -> None:
    await open_queue(app, app.suite.case_editor)


async def edit_case(app: Shell, id: str) -> None:
    announce(app, await open_case(app, app.suite.case_editor, id))
