"""`workbench label`: the form and the queue, with no system started."""

import asyncio

from workbench.base.errors import InputError, reportable
from workbench.base.words import count
from workbench.editing.editor import Done
from workbench.tui.base_app import BaseApp
from workbench.tui.dialogs import Choice
from workbench.tui.labelling.actions import open_case, open_queue
from workbench.tui.labelling.async_editor import AsyncCaseEditor
from workbench.tui.labelling.forms import AddForm


class Labelling(BaseApp):
    TITLE = "workbench label"

    def __init__(self, editor: AsyncCaseEditor, *, queue: bool = False, case: str | None = None) -> None:
        super().__init__()
        self.editor, self._queue, self._case = editor, queue, case
        self.done: Done | None = None
        self.fault: InputError | None = None

    def on_mount(self) -> None:
        self.run_worker(self._work())

    async def _work(self) -> None:
        try:
            if self._case is not None:
                self.done = await open_case(self, self.editor, self._case)
            elif self._queue:
                await open_queue(self, self.editor)
            else:
                await self._menu()
        except Exception as error:
            self.fault = reportable(error)
        self.exit()

    async def _menu(self) -> None:
        """With nothing in the queue there is nothing to choose, so the form opens at once."""
        asked = False
        while True:
            snapshot = await self.editor.snapshot()
            waiting = len(await asyncio.to_thread(snapshot.waiting))
            job: str | None = None if asked else "add"
            if waiting:
                options = {"queue": f"Work through the queue ({count(waiting, 'case')})", "add": "Write new cases"}
                job = await self.push_screen_wait(Choice(f"Label {snapshot.suite.name}", options))
            if job is None:
                return
            asked = True
            await (open_queue(self, self.editor) if job == "queue" else self.ask(AddForm(self.editor, snapshot)))
