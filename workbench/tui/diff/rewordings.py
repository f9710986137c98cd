"""The rewording view of Diff: the rewordings of readable cases that change the candidate's answer."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from workbench.analysis.rewordings import KindResult, Reworded, RewordingSummary, rewording_run, summarise_rewordings
from workbench.base.words import one_line
from workbench.cases.load import input_roots
from workbench.cases.rewordings import REWORDINGS
from workbench.editing.queueing import keep_rewording
from workbench.reports.traffic import change_words, percent, rewording_headline
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.run.rewordings import RewordingRun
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

    def work(self, pipeline: Pipeline, plan: Plan, job: Job) -> _Found:
        run = rewording_run(pipeline, plan, job)
        return plan, run, summarise_rewordings(plan, run, EXAMPLES)

    def draw(self, found: _Found) -> None:
        summary = found[2]
        self.summary.update(toned(rewording_headline(summary), "strong"))
        items: list[KindResult | Reworded] = []
        for kind in summary.kinds:
            items += [kind, *kind.examples]
        self.rows.show_items(_COLUMNS, items, _row, empty="No rewording applies.")

    def on_rows_highlighted(self) -> None:
        if isinstance(item := self.rows.item, Reworded):
            self.page.describe(item.kind, [toned(item.text[:5000]), toned(change_words(item), "warn")])
        else:
            self.page.describe(item.kind if item else "", f"{REWORDINGS[item.kind].summary}." if item else "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.found) if action == "keep" else super().check_action(action, parameters)

    def action_keep(self) -> None:
        item = self.rows.item
        if not (self.found and isinstance(item, Reworded)):
            self.shell.notify("Move to a rewording first.")
            return
        plan, run, _ = self.found
        cells = run.values.select(input_roots(plan.suite, run.values)).row(item.row, named=True)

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
