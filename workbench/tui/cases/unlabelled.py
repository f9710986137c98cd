"""The Unlabelled view of the Cases pane: the rows that wait in the queue."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from workbench.base.words import count
from workbench.editing.editor import CaseEditor
from workbench.editing.queue import Queue
from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn
from workbench.result.result import Result
from workbench.tui.analysis import Analysis, Study
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import editor_of, work_queue
from workbench.tui.text import toned
from workbench.tui.view import TableView

_EMPTY = (
    "No row waits for a label. `workbench import FILE` queues the rows of a file, "
    "and the Traffic view of Diff queues the inputs whose answer changed."
)


class Waiting(Struct, frozen=True):
    text: str
    why: str


_TABLE: Table[Waiting] = (
    TableColumn("input", lambda row: row.text, "text", ESSENTIAL),
    TableColumn("wants", lambda row: Cell(row.why, "muted")),
)


def _read(editor: CaseEditor, study: Study) -> list[Waiting]:
    if not Queue(study.run.result.suite).items:
        return []
    snapshot, rows = editor.snapshot(), []
    for item in snapshot.waiting():
        if item.is_case:
            rows.append(Waiting(f"case {item.id}", "a second label" if item.second else "its label again"))
        else:
            rows.append(Waiting(" · ".join(item.cells.get(key) or "" for key in snapshot.checker.texts.columns), ""))
    return rows


class UnlabelledView(TableView):
    title = "Unlabelled"
    about = "The queue of rows that wait for a label"

    def __init__(self) -> None:
        super().__init__()
        self.waiting: Analysis[list[Waiting]] = self.analysis(self._draw, asks_systems=False)

    def applies(self, result: Result) -> bool:
        return self.shell.session is not None

    def tab_count(self) -> int:
        return len(self.waiting.last[1]) if self.waiting.last else 0

    def follow(self, result: Result) -> None:
        if self.shell.session:
            self.waiting.ask(partial(_read, editor_of(self.shell).blocking), again=True)

    def show(self, result: Result) -> None:
        self.follow(result)

    def on_show(self) -> None:
        # A change to the queue alone starts no run.
        self.redraw()

    def _draw(self) -> None:
        rows = self.waiting.value or []
        self.rows.set_heading(f"{count(len(rows), 'row')} to label" if rows else "")
        self.rows.show_table(_TABLE, rows, empty=self.waiting.obstacle or _EMPTY)
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        self.page.display = self.rows.item is not None
        if row := self.rows.item:
            self.page.show(
                [toned(row.text[:5000]), toned(""), toned("l labels the queue, from its first row.", "muted")]
            )

    def actions(self) -> Iterator[Action]:
        if self.rows.count or self.waiting.running:
            yield Action("Label the queue", self._label, Key.LABEL, "label the queue")
            yield Action("Label the queue", self._label, Key.OPEN, "label the queue")

    async def _label(self) -> None:
        await work_queue(self.shell)
        self.redraw()
