"""Lets the screen use a `CaseEditor` from a worker thread, with the systems that are already running, if any."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from workbench.base.errors import InputError
from workbench.base.journal import PastChange
from workbench.base.owed_writes import start_write
from workbench.editing.editor import CaseEditor, Done, Propose
from workbench.editing.impact import Impact
from workbench.editing.label_list import LabelEntry, label_list
from workbench.editing.labeller import last_labeller, note_labeller
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import CaseDraft
from workbench.live.session import Session
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job

T = TypeVar("T")

_RUN_SECONDS = 30


class AsyncCaseEditor:
    def __init__(self, editor: CaseEditor, session: Session | None = None) -> None:
        self.blocking = editor
        self._session = session
        self._labelled_by: str | None = None
        self.last_reason = ""
        self._places: dict[str, dict[str, int]] = {}

    def in_fixed_order(
        self, field: str, entries: Sequence[LabelEntry], earlier: Sequence[LabelEntry] = ()
    ) -> list[LabelEntry]:
        """A field's labels, in the order in which this editor first met them, so that each keeps its digit.

        The `earlier` entries stay on the list, even if an undo has taken away the only case that had one.
        """
        by_label = {entry.label: entry for entry in (*earlier, *entries)}
        places = self._places.setdefault(field, {})
        for label in by_label:
            places.setdefault(label, len(places))
        return sorted(by_label.values(), key=lambda entry: places[entry.label])

    def labels(self, snapshot: CaseSnapshot) -> list[LabelEntry]:
        """The label list, in the fixed order. It reads every case, so call it off the screen's thread."""
        return self.in_fixed_order(snapshot.cases.label_column or "", label_list(snapshot))

    @property
    def has_systems(self) -> bool:
        return self._session is not None

    def look(self) -> None:
        """Has the screen notice a change at once."""
        if self._session:
            self._session.look()

    def labeller(self, snapshot: CaseSnapshot) -> str:
        """Who gives the labels, as last chosen. A form that records this must show it to the user."""
        return self._labelled_by or last_labeller(snapshot.suite.root)

    def choose_labeller(self, snapshot: CaseSnapshot, who: str) -> None:
        self._labelled_by = who
        if who != last_labeller(snapshot.suite.root):
            note_labeller(snapshot.suite.root, who)

    async def snapshot(self) -> CaseSnapshot:
        return await asyncio.to_thread(self.blocking.snapshot)

    async def apply(self, propose: Propose, reason: str = "", *, dry_run: bool = False) -> Done:
        """It may raise `NeedsReason`. The functions of `confirm.py` ask for one."""
        return await self._write(lambda: self.blocking.apply(propose, reason, dry_run=dry_run))

    async def undo(self, change: PastChange | None = None) -> Done:
        return await self._write(lambda: self.blocking.undo(change))

    async def _write(self, write: Callable[[], Done]) -> Done:
        outcome: Future[Done] = Future()
        outcome.set_running_or_notify_cancel()  # Quitting must not cancel a change that the user has confirmed.

        def work() -> None:
            try:
                outcome.set_result(write())
            except BaseException as error:
                outcome.set_exception(error)

        start_write(work)
        try:
            return await asyncio.wrap_future(outcome)
        finally:
            self.look()

    async def ask(self, work: Callable[[Pipeline, CaseDraft, Job], T], draft: CaseDraft, *, spend: bool) -> T:
        """`work` is one of the functions of `try_draft`."""
        if self._session is None:
            raise InputError("No system is running here.")
        # Shielded, since the session answers a task whether or not anybody still waits for it.
        task = self._session.submit(lambda pipeline: work(pipeline, draft, Job(spend=spend)))
        return await asyncio.shield(asyncio.wrap_future(task))


def editor_for(session: Session) -> AsyncCaseEditor:
    """An editor that judges changes with the session's systems, which have their answers already."""

    def on_pipeline(task: Callable[[Pipeline], Impact]) -> Impact:
        # A task waits for the run that is due, so the systems are those of the files as they are.
        session.look()
        due = session.submit(task)
        try:
            return due.result(_RUN_SECONDS)
        except TimeoutError:
            due.cancel()
            return Impact(None, None, obstacle="the systems are still at work")

    return AsyncCaseEditor(CaseEditor(session.pipeline.path, session.pipeline.overrides, on_pipeline), session)
