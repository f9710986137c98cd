"""The label list, shown in the Hygiene pane's place until Esc."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from workbench.base.words import count, one_line
from workbench.editing import label_changes
from workbench.editing.editor import Propose
from workbench.editing.label_list import LabelEntry, label_list
from workbench.result.result import Result
from workbench.tui.dialogs import Confirm, Form, TextField
from workbench.tui.labelling.actions import announce, editor_of
from workbench.tui.labelling.confirm import apply
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.panes.base import ListPane
from workbench.tui.text import toned, widest
from workbench.tui.widgets.columns import Cell, Column, Row


class LabelsPane(ListPane):
    DEFAULT_CSS = "LabelsPane > Page { height: 7; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("R", "change('rename')", "rename", tooltip="Rename the label in the cases, the queue and the suite"),
        Binding("M", "change('merge')", "merge", tooltip="Merge the label with another"),
        Binding("Q", "change('requeue')", "split", tooltip="Split the label: queue its cases to be labelled again"),
        Binding("D", "change('describe')", "meaning", tooltip="Say what the label means"),
        Binding("N", "add", "new", tooltip="Add a label to the list"),
        Binding("escape", "back", "back", tooltip="Back to the findings"),
    ]

    def __init__(self) -> None:
        super().__init__(enter="cases")
        self.entries: list[LabelEntry] = []

    def show(self, result: Result) -> None:
        editor = editor_of(self.shell).blocking
        self.start("labels", lambda job: label_list(editor.snapshot()), self._draw)

    def _draw(self, entries: list[LabelEntry]) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.label.casefold())
        splits = entries[0].counts if entries else {}
        columns = [
            Column("label", max(5, widest((entry.label for entry in entries), 40))),
            *(Column(one_line(split, 12), max(6, len(one_line(split, 12))), align="right") for split in splits),
            Column("meaning", flex=1),
        ]
        self.rows.border_title = toned(count(len(entries), "label"))
        self.rows.show_items(columns, self.entries, self._row, empty="No labels yet. N adds one")

    def _row(self, entry: LabelEntry) -> Row:
        return [entry.label, *(f"{size:,}" for size in entry.counts.values()), Cell(one_line(entry.means), "muted")]

    def on_rows_highlighted(self) -> None:
        entry = self.entries[self.rows.cursor]
        self.page.border_title = toned(one_line(entry.label, 60))
        lines = [toned(entry.means) if entry.means else toned("D says what it means.", "muted")]
        if entry.was:
            lines.append(toned(f"It was {', '.join(entry.was)}.", "muted"))
        self.page.show([*lines, *(toned(f"“{text}”", "muted") for text in entry.examples)])
        self.refresh_bindings()

    def on_rows_selected(self) -> None:
        label = self.entries[self.rows.cursor].label
        self.shell.show_cases(label, lambda result: result.cases.kind().having(result.cases.meta["label"], [label]))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "change" or bool(self.entries)

    def action_change(self, how: str) -> None:
        self.shell.attempt(partial(getattr(self, f"_{how}"), self.entries[self.rows.cursor]))

    def action_add(self) -> None:
        async def add() -> None:
            if given := await self.shell.ask(
                Form("A new label", [TextField("name", required=True), TextField("means")])
            ):
                await self._apply(partial(label_changes.describe, meanings={given["name"]: given["means"]}))

        self.shell.attempt(add)

    async def _apply(self, propose: Propose) -> None:
        announce(self.shell, await apply(self.shell, editor_of(self.shell), propose))

    async def _describe(self, entry: LabelEntry) -> None:
        if given := await self.shell.ask(Form(f"What does {entry.label} mean?", [TextField("means", entry.means)])):
            await self._apply(partial(label_changes.describe, meanings={entry.label: given["means"]}))

    async def _rename(self, entry: LabelEntry) -> None:
        message = "This changes the cases, the queue and the suite. Change the candidate's answers yourself."
        if given := await self.shell.ask(Form(f"Rename {entry.label}", [TextField("to", required=True)], message)):
            await self._apply(partial(label_changes.rename, old=entry.label, new=given["to"]))

    async def _merge(self, entry: LabelEntry) -> None:
        others = [other for other in self.entries if other is not entry]
        if (other := await self.shell.ask(PickDialog(f"Merge {entry.label}", "with", others, may_make=False))) is None:
            return
        entries = [TextField("into", other, required=True), TextField("reason", required=True)]
        message = "A merge makes the gate easier to pass, so the ledger keeps your reason."
        if given := await self.shell.ask(Form(f"Merge {entry.label} and {other}", entries, message)):
            merge = partial(label_changes.merge, labels=[entry.label, other], new=given["into"], reason=given["reason"])
            announce(self.shell, await editor_of(self.shell).apply(merge, given["reason"]))

    async def _requeue(self, entry: LabelEntry) -> None:
        size = count(sum(entry.counts.values()), "case")
        message = (
            f"This queues its {size} to be labelled again. Each stays {entry.label} until then. w opens the queue."
        )
        if await self.shell.ask(Confirm(f"Split {entry.label}", message, "queues them")):
            await self._apply(partial(label_changes.requeue, label=entry.label))
