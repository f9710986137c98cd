"""The app-wide keys that change cases."""

import asyncio
from collections.abc import Callable
from weakref import WeakKeyDictionary

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.editing import changes
from workbench.editing.editor import CaseEditor, Done, Refused
from workbench.editing.queue import Queue
from workbench.hygiene.guard import CaseDraft
from workbench.tui.dialogs import Choice, Confirm
from workbench.tui.labelling.async_editor import AsyncCaseEditor
from workbench.tui.labelling.forms import AddForm, EditForm, TryForm
from workbench.tui.labelling.queue import QueueSheet
from workbench.tui.shell import Shell
from workbench.tui.toasts import Toasting

_clerks: WeakKeyDictionary[Shell, AsyncCaseEditor] = WeakKeyDictionary()
_SPENDS = "If it is failing, it counts on as a failure until a fresh holdout case with its label replaces it."


def clerk_of(app: Shell) -> AsyncCaseEditor:
    """One for as long as the suite is open, so that undo reaches back past a closed form."""
    if (session := app.session) is None:
        raise InputError("This is a saved run, and so read-only.")
    if app not in _clerks or _clerks[app].session is not session:
        _clerks[app] = AsyncCaseEditor(CaseEditor(session.pipeline.path, session.pipeline.overrides), session)
    return _clerks[app]


def tell(app: Shell, done: Done | None, *, undoable: bool = True) -> None:
    if done:
        app.notify(
            "\n".join([done.message + (" z undoes it." if undoable else ""), *done.notes]),
            timeout=8 if done.notes else 4,
        )


async def open_queue(app: Toasting | Shell, clerk: AsyncCaseEditor) -> None:
    shelf = await clerk.shelf()
    queue = await asyncio.to_thread(Queue, shelf.suite)
    await app.ask(QueueSheet(clerk, shelf, queue.items))


async def read_case(app: Toasting | Shell, clerk: AsyncCaseEditor, id: str, how: str) -> CaseDraft | None:
    """A veiled case is shown only to somebody who has agreed to the reading."""
    shelf = await clerk.shelf()
    if shelf.guard.veiled[shelf.rows([id])[0]]:
        message = "This shows a holdout case, and the ledger will note the reading."
        if not await app.ask(Confirm(f"Open {one_line(id, 40)}", message, "opens it")):
            return None
    return await clerk.write(lambda desk: changes.opened(desk, id, how))


async def open_case(app: Toasting | Shell, clerk: AsyncCaseEditor, id: str) -> Done | None:
    if (start := await read_case(app, clerk, id, "edit")) is None:
        return None
    return await app.ask(EditForm(clerk, await clerk.shelf(), id, start))


async def add_case(app: Shell) -> None:
    clerk = clerk_of(app)
    await app.ask(AddForm(clerk, await clerk.shelf()))


async def try_input(app: Shell) -> None:
    clerk = clerk_of(app)
    tell(app, await app.ask(TryForm(clerk, await clerk.shelf())))


async def work_queue(app: Shell) -> None:
    await open_queue(app, clerk_of(app))


async def edit_case(app: Shell) -> None:
    assert app.current_case
    tell(app, await open_case(app, clerk_of(app), app.current_case.id))


async def move_case(app: Shell) -> None:
    case, clerk = app.current_case, clerk_of(app)
    assert case
    shelf = await clerk.shelf()
    shelf.rows([case.id])
    if not (options := {split: split for split in shelf.splits if split != case.split}):
        raise InputError("These cases have no `split` column, so there is nowhere to move one.")
    message = f"Moving it out of the holdout spends it. {_SPENDS}" if shelf.guard.is_holdout(case.split) else ""
    if (split := await app.ask(Choice(f"Move {one_line(case.id, 40)} to", options, message))) is None:
        return
    result = await clerk.result()

    def move(force: bool) -> Callable[[CaseEditor], Done]:
        return lambda desk: changes.move(desk, [case.id], split, result, force=force)

    try:
        tell(app, await clerk.write(move(False)))
    except Refused as refused:
        message = "\n".join([*(caution.message for caution in refused.cautions), "The ledger will note an override."])
        if await app.ask(Confirm("This would leak", message, "moves it anyway")):
            tell(app, await clerk.write(move(True)))


async def delete_case(app: Shell) -> None:
    case, clerk = app.current_case, clerk_of(app)
    assert case
    shelf = await clerk.shelf()
    shelf.rows([case.id])
    message = "Take this case out of its file?" + (f" {_SPENDS}" if shelf.guard.is_holdout(case.split) else "")
    if await app.ask(Confirm(f"Delete {one_line(case.id, 40)}", message, "deletes")):
        result = await clerk.result()
        tell(app, await clerk.write(lambda desk: changes.delete(desk, [case.id], result)))


async def undo(app: Shell) -> None:
    tell(app, await clerk_of(app).write(CaseEditor.undo), undoable=False)
