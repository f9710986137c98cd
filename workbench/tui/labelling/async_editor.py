"""The screen's way to the desk: off its own thread, and with the running systems at hand where there are any."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from textual.widget import Widget

from workbench.base.errors import InputError
from workbench.editing import try_draft
from workbench.editing.editor import CaseEditor, CaseSnapshot
from workbench.editing.labeller import last_labeller, note_labeller
from workbench.hygiene.guard import CaseDraft
from workbench.live.session import Session
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.systems.source import Job, NeedsApproval

T = TypeVar("T")

_RUN_SECONDS = 30


class AsyncCaseEditor:
    def __init__(self, desk: CaseEditor, session: Session | None = None) -> None:
        self.desk, self.session = desk, session
        self._labelled_by: str | None = None
        self.added = 0

    def labeller(self, shelf: CaseSnapshot) -> str:
        """As last chosen. Whatever records it must show it first."""
        return self._labelled_by or last_labeller(shelf.suite.root)

    def choose_labeller(self, shelf: CaseSnapshot, who: str) -> None:
        self._labelled_by = who
        if who != last_labeller(shelf.suite.root):
            note_labeller(shelf.suite.root, who)

    async def shelf(self) -> CaseSnapshot:
        return await asyncio.to_thread(self.desk.shelf)

    async def write(self, change: Callable[[CaseEditor], T]) -> T:
        try:
            return await asyncio.to_thread(change, self.desk)
        finally:
            if self.session:
                self.session.look()

    async def result(self) -> Result | None:
        """The run of the files as they are, which tells the cases that fail. None if there is none to be had."""
        if (session := self.session) is None:
            return None
        session.look()
        # A task waits for the run that is due.
        due = asyncio.wrap_future(session.submit(lambda _: session.snapshot))
        await asyncio.wait([due], timeout=_RUN_SECONDS)
        return due.result().result if due.done() and not due.result().stale else None

    async def ask(self, draft: CaseDraft, *, spend: bool) -> CaseView:
        if self.session is None:
            raise InputError("No system is running here.")
        # Shielded, since the session answers a task whether or not anybody still waits for it.
        task = self.session.submit(lambda pipeline: try_draft.tried(pipeline, draft, Job(spend=spend)))
        return await asyncio.shield(asyncio.wrap_future(task))

    async def answers(self, draft: CaseDraft) -> CaseView | None:
        """The systems' answers, if they come for free."""
        try:
            return await self.ask(draft, spend=False)
        except (InputError, NeedsApproval):
            return None


async def caught_up(widget: Widget | None) -> None:
    """Waits until a widget has taken the keys that were sent to it, which a quick typist's next key may overtake."""
    done = asyncio.Event()
    if widget and widget.call_later(done.set):
        await done.wait()
