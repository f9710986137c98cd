"""The Labels view of the Cases pane: the label list, and changes to whole labels."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from workbench.base.words import count, one_line
from workbench.editing import label_changes
from workbench.editing.editor import Propose
from workbench.editing.label_list import LabelEntry, label_list
from workbench.reports.tables.labels import labels_table
from workbench.result.result import Result
from workbench.tui.analysis import Analysis
from workbench.tui.cases.selection import show_cases
from workbench.tui.dialogs import Confirm, Form, TextField
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import announce
from workbench.tui.labelling.confirm import apply
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.text import toned
from workbench.tui.view import TableView


class LabelsView(TableView):
    title = "Labels"
    about = "The labels, to describe, rename, merge or split"
    needs_session = True

    def __init__(self) -> None:
        super().__init__()
        self.found: Analysis[list[LabelEntry]] = self.analysis(self._draw, asks_systems=False)
        self.entries: list[LabelEntry] = []

    def applies(self, result: Result) -> bool:
        return bool(result.suite.spec.label)

    def show(self, result: Result) -> None:
        editor = self.shell.suite.case_editor.blocking
        self.found.ask(lambda study: label_list(editor.snapshot()))
        if not self.entries:
            self.page.display = False
            self.rows.clear("Reading the labels…")

    def is_loading(self) -> bool:
        return self.found.running

    def _draw(self) -> None:
        self.entries = sorted(self.found.value or [], key=lambda entry: entry.label.casefold())
        self.rows.set_heading(count(len(self.entries), "label"))
        empty = self.found.obstacle or "There are no labels yet. The . menu adds one."
        self.rows.show_table(labels_table(self.entries), self.entries, empty=empty)
        self.page.display = bool(self.entries)

    def on_rows_highlighted(self) -> None:
        entry: LabelEntry | None = self.rows.item
        if entry is None:
            return
        if entry.means:
            lines = [toned(entry.means)]
        else:
            lines = [toned("It has no meaning written down. Press e to add one.", "muted")]
        if entry.was:
            lines.append(toned(f"It was {', '.join(entry.was)}.", "muted"))
        lines += [toned(f"“{text}”") for text in entry.examples]
        self.page.describe(one_line(entry.label, 60), lines)

    def actions(self) -> Iterator[Action]:
        entry = self.rows.item
        if entry:
            yield Action("List its cases", partial(self._list_cases, entry.label), Key.OPEN, "cases")
            yield Action("Edit what it means", partial(self._describe, entry), Key.EDIT, "edit meaning")
            yield Action("Rename it", partial(self._rename, entry))
            yield Action("Merge it with another label", partial(self._merge, entry))
            yield Action("Split it: queue its cases to be labelled again", partial(self._requeue, entry))
        yield Action("Add a label", self._add)

    async def _list_cases(self, label: str) -> None:
        def with_label(result: Result) -> pl.Series:
            return result.cases.kind().having(result.cases.meta["label"], [label])

        await show_cases(self.shell, label, with_label)

    async def _add(self) -> None:
        given = await self.shell.ask(Form("A new label", [TextField("name", required=True), TextField("means")]))
        if given:
            await self._apply(partial(label_changes.describe, meanings={given["name"]: given["means"]}))

    async def _apply(self, propose: Propose) -> None:
        announce(self.shell, await apply(self.shell, self.shell.suite.case_editor, propose))

    async def _describe(self, entry: LabelEntry) -> None:
        given = await self.shell.ask(Form(f"What does {entry.label} mean?", [TextField("means", entry.means)]))
        if given:
            await self._apply(partial(label_changes.describe, meanings={entry.label: given["means"]}))

    async def _rename(self, entry: LabelEntry) -> None:
        message = "This changes the cases, the queue and the suite. Change the candidate's answers yourself."
        given = await self.shell.ask(Form(f"Rename {entry.label}", [TextField("to", required=True)], message))
        if given:
            await self._apply(partial(label_changes.rename, old=entry.label, new=given["to"]))

    async def _merge(self, entry: LabelEntry) -> None:
        others = [other for other in self.entries if other is not entry]
        other = await self.shell.ask(PickDialog(f"Merge {entry.label}", "with", others, may_make=False))
        if other is None:
            return
        entries = [TextField("into", other, required=True), TextField("reason", required=True)]
        message = "A merge makes the gate easier to pass, so the ledger keeps your reason."
        given = await self.shell.ask(Form(f"Merge {entry.label} and {other}", entries, message))
        if given:
            reason = given["reason"]
            merge = partial(label_changes.merge, labels=[entry.label, other], new=given["into"], reason=reason)
            announce(self.shell, await self.shell.suite.case_editor.apply(merge, reason))

    async def _requeue(self, entry: LabelEntry) -> None:
        size = count(sum(entry.counts.values()), "case")
        message = f"This queues its {size} to be labelled again. Each stays {entry.label} until then."
        if await self.shell.ask(Confirm(f"Split {entry.label}", message, "queues them")):
            await self._apply(partial(label_changes.requeue, label=entry.label))
