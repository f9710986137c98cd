"""The rewording view of Diff: the rewordings of readable cases that change the candidate's answer."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.analysis.rewordings import KindResult, Reworded, RewordingSummary, rewording_run, summarise_rewordings
from workbench.base.words import one_line
from workbench.cases.rewordings import REWORDINGS
from workbench.editing.queueing import keep_rewording
from workbench.reports.traffic import change_words, percent, rewording_headline
from workbench.run.plan import Plan
from workbench.run.rewordings import RewordingRun
from workbench.run.traffic import input_roots
from workbench.systems.source import Job
from workbench.tui.diff.unlabelled import EXAMPLES, UnlabelledPane
from workbench.tui.labelling.actions import announce, editor_of
from workbench.tui.text import toned
from workbench.tui.widgets.rows import Cell, Column, Row, Span

_Found = tuple[Plan, RewordingRun, RewordingSummary]
_COLUMNS = [Column("case", 10, priority=7), Column("answer", 24, 1, priority=9), Column("input", 20, 3, priority=8)]


class RewordingsPane(UnlabelledPane[_Found]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "keep", "save as a case", tooltip="Keep this rewording as a dev case, in its source's group"),
    ]

    def __init__(self) -> None:
        super().__init__("rewordings")
        self._items: list[KindResult | Reworded] = []

    def work(self, own: Plan, job: Job) -> _Found:
        run = rewording_run(self.pipeline, own, job)
        return own, run, summarise_rewordings(own, run, EXAMPLES)

    def draw(self, found: _Found) -> None:
        summary = found[2]
        self.lead.update(toned(rewording_headline(summary), "strong"))
        self._items = []
        for kind in summary.kinds:
            self._items += [kind, *kind.examples]
        self.rows.show_items(_COLUMNS, self._items, _row, empty="No rewording applies.")
        self.on_rows_highlighted()

    @property
    def _item(self) -> KindResult | Reworded | None:
        return self._items[self.rows.cursor] if self.found and self._items else None

    def on_rows_highlighted(self) -> None:
        item = self._item
        self.page.border_title = toned(item.kind) if item else None
        if isinstance(item, Reworded):
            self.page.show(Content("\n").join([toned(item.text[:5000]), toned(change_words(item), "warn")]))
        else:
            self.page.show(toned(f"{REWORDINGS[item.kind].summary}.") if item else "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.found) if action == "keep" else super().check_action(action, parameters)

    def action_keep(self) -> None:
        item = self._item
        if not (self.found and isinstance(item, Reworded)):
            self.shell.notify("Move to a rewording first.")
            return
        own, run, _ = self.found
        cells = run.values.select(input_roots(own.suite, run.values)).row(item.row, named=True)

        async def keep() -> None:
            announce(
                self.shell, await editor_of(self.shell).apply(partial(keep_rewording, source=item.case, cells=cells))
            )

        self.shell.attempt(keep)


def _row(item: KindResult | Reworded) -> Row:
    if isinstance(item, Reworded):
        return [one_line(item.case, 30), Cell(change_words(item), "warn"), one_line(item.text, 200)]
    words = f"{item.kind}: {item.changed:,} of {item.tried:,} change ({percent(item.changed / item.tried)})"
    return Span(words, "strong" if item.changed else "muted")
