"""The labelling that there is to do. `workbench label` shows these jobs as a menu, and so does the Unlabelled view."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.editing import sharing
from workbench.editing.progress import LabelProgress, Progress, progress_of
from workbench.editing.waiting import Waiting, WorkList
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.dialogs import Choice, Form, Option, TextField
from workbench.tui.labelling.browser import Browser
from workbench.tui.labelling.finding_labels import name_groups, pile_of, show_overlaps
from workbench.tui.labelling.forms import AddForm
from workbench.tui.labelling.page import PageDialog
from workbench.tui.labelling.please_wait import while_waiting
from workbench.tui.labelling.queue import QueueDialog
from workbench.tui.shell import Prompter
from workbench.tui.widgets.rows import Cell, Column, Row

_FEWEST_TO_GROUP = 16
_BAR_WIDTH = 10
_ONE_AT_A_TIME = {
    WorkList.HOLDOUT: "Label holdout rows, one at a time",
    WorkList.NEW: "Label new rows, one at a time",
    WorkList.SECOND: "Give second labels",
    WorkList.AGAIN: "Label cases again",
    WorkList.UNSURE: "Go through the unsure rows",
}


class LabellingJob(Struct, frozen=True):
    title: str
    note: str
    run: Callable[[], Awaitable[object]]


class LabellingWork:
    """The jobs that the queue offers at one moment."""

    def __init__(self, app: Prompter, editor: AsyncCaseEditor) -> None:
        """This reads the files, so call it off the screen's thread."""
        self._app = app
        self._editor = editor
        self.snapshot = editor.blocking.snapshot()
        self.waiting = Waiting(self.snapshot)
        self.progress: Progress = progress_of(self.snapshot)
        self.lists = {which: self.waiting.mine(which) for which in WorkList}
        self.jobs = self._jobs()

    def _jobs(self) -> list[LabellingJob]:
        app = self._app
        editor = self._editor
        waiting = self.waiting
        new = self.lists[WorkList.NEW].height
        has_labels = len(self.snapshot.checker.labels) > 1
        may_group = new >= _FEWEST_TO_GROUP and not waiting.why_no_groups
        groups = partial(name_groups, app, editor, waiting)
        jobs = []
        if may_group and not has_labels:
            jobs.append(LabellingJob("Find the labels", "in groups of similar rows", partial(groups, unlike=False)))
        if may_group and has_labels and not waiting.why_no_pages:
            jobs.append(LabellingJob("Label dev a page at a time", count(new, "row"), self.pages))
        titles = dict(_ONE_AT_A_TIME)
        if self.snapshot.splits:
            titles[WorkList.NEW] = "Label dev a row at a time"
        for which, title in titles.items():
            size = self.lists[which].height
            if size:
                jobs.append(LabellingJob(title, count(size, "row"), partial(self.cards, which)))
        if may_group and has_labels:
            jobs.append(LabellingJob("Find more labels", "in groups of similar rows", partial(groups, unlike=False)))
            jobs.append(LabellingJob("See rows that resemble no label", "", partial(groups, unlike=True)))
        if has_labels and len(self.snapshot.cases) >= _FEWEST_TO_GROUP and self.snapshot.cases.kind().single:
            jobs.append(LabellingJob("See labels that overlap", "", partial(show_overlaps, app, editor)))
        if has_labels and self.snapshot.splits:
            jobs.append(LabellingJob("See each label's progress", "", self._show_progress))
        if len(waiting):
            jobs.append(LabellingJob("Share the work", one_line(some(waiting.people), 60), self._share))
        return jobs

    @property
    def summary(self) -> str:
        waiting = self.waiting
        to_label = f"{count(len(waiting), 'row')} to label"
        if waiting.people:
            mine = sum(rows.height for rows in self.lists.values())
            to_label += f", {mine:,} for you"
        lines = [f"{to_label}."]
        if waiting.is_left_out:
            lines.append(f"Git knows you as “{one_line(waiting.me)}”, and the work is shared among other names.")
        if self.snapshot.splits and self.progress.labels:
            lines.append(self.progress.summary + self._shortage)
        return "\n".join(lines)

    @property
    def _shortage(self) -> str:
        drawn = int((self.waiting.rows["list"] == WorkList.HOLDOUT.name).sum())
        theirs = drawn - self.lists[WorkList.HOLDOUT].height
        if (self.progress.rows_to_go or 0) > drawn:
            return f" The queue has only {count(drawn, 'row')} for it, so import more."
        if theirs and not self.progress.is_enough:
            return f" Others have {count(theirs, 'row')} for it."
        return ""

    async def cards(self, which: WorkList, rows: pl.DataFrame | None = None) -> None:
        """Opens this person's rows of a list on the card, or else these `rows`."""
        if rows is None:
            rows = self.lists[which]
        await self._app.ask(QueueDialog(self._editor, self.waiting, which.value, rows))

    async def pages(self, only: str | None = None) -> None:
        if self.waiting.why_no_pages:
            raise InputError(self.waiting.why_no_pages)
        pile = await while_waiting(self._app, "Reading the rows", partial(pile_of, self.waiting))
        if pile:
            await self._app.ask(PageDialog(self._editor, self.snapshot, pile, None, only))

    async def _show_progress(self) -> None:
        columns = [
            Column("label", 12, flex=True),
            Column("dev", 7, align="right"),
            Column("holdout", 12, align="right"),
            Column("", _BAR_WIDTH),
            Column("", 16),
        ]
        message = self.progress.summary + self._shortage
        keys = "Enter opens pages of its likeliest rows · Esc goes back"
        chosen = await self._app.ask(Browser("Progress", message, keys, columns, self.progress.labels, _progress_row))
        if chosen:
            await self.pages(chosen.label)

    async def _share(self) -> None:
        names = ", ".join(self.waiting.people)
        if not names and self.waiting.me:
            names = f"{self.waiting.me}, "
        message = (
            "Each person gets different rows, also on separate branches. "
            "List everyone's git user.name, with commas between them."
        )
        given = await self._app.ask(Form("Share the work", [TextField("people", names, is_list=True)], message))
        if given:
            done = await self._editor.apply(partial(sharing.share, names=given["people"].split(",")))
            self._app.notify("\n".join([done.message, *done.notes]), timeout=10)


def _progress_row(label: LabelProgress) -> Row:
    filled = _BAR_WIDTH * min(label.holdout, label.needed) // max(1, label.needed)
    bar = "━" * filled + "╌" * (_BAR_WIDTH - filled)
    counts = [label.label, f"{label.dev:,}", f"{label.holdout:,} of {label.needed:,}"]
    if label.lacking:
        return [*counts, Cell(bar, "accent"), Cell(f"needs {label.lacking:,} more", "warn")]
    return [*counts, Cell(bar, "good"), Cell("✓ enough", "good")]


async def read_labelling(app: Prompter, editor: AsyncCaseEditor) -> LabellingWork:
    return await asyncio.to_thread(LabellingWork, app, editor)


async def open_menu(app: Prompter, editor: AsyncCaseEditor, *, opens_form: bool = True) -> None:
    """With `opens_form` and nothing in the queue, the form for new cases opens at once."""
    labelling = await read_labelling(app, editor)
    if opens_form and not len(labelling.waiting):
        await app.ask(AddForm(editor, labelling.snapshot))
        return
    chosen = None
    while True:
        write = LabellingJob("Write new cases", "", partial(_write_cases, app, editor))
        jobs = {job.title: job for job in (*labelling.jobs, write)}
        options = {title: Option(title, job.note) for title, job in jobs.items()}
        chosen = await app.ask(Choice(f"Label {labelling.snapshot.suite.name}", options, labelling.summary, chosen))
        if chosen is None:
            return
        try:
            await jobs[chosen].run()
        except InputError as error:
            app.complain(error)
        labelling = await read_labelling(app, editor)


async def _write_cases(app: Prompter, editor: AsyncCaseEditor) -> None:
    await app.ask(AddForm(editor, await editor.snapshot()))


async def open_queue(app: Prompter, editor: AsyncCaseEditor) -> None:
    """Goes straight to the card if only one list has rows, and they are too few to group."""
    labelling = await read_labelling(app, editor)
    filled = [which for which, rows in labelling.lists.items() if rows.height]
    if len(filled) == 1 and labelling.lists[filled[0]].height < _FEWEST_TO_GROUP:
        await labelling.cards(filled[0])
    else:
        await open_menu(app, editor, opens_form=False)
