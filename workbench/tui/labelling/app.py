"""`workbench label`: the form and the queue, with no system started."""

from workbench.base.errors import InputError, reportable
from workbench.editing.editor import Done
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.base_app import BaseApp
from workbench.tui.labelling.actions import open_case
from workbench.tui.labelling.home import open_menu, open_queue


class Labelling(BaseApp):
    TITLE = "workbench label"

    def __init__(self, editor: AsyncCaseEditor, *, queue: bool = False, case: str | None = None) -> None:
        super().__init__()
        self.editor = editor
        self._queue = queue
        self._case = case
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
                await open_menu(self, self.editor)
        except Exception as error:
            self.fault = reportable(error)
        self.exit()
