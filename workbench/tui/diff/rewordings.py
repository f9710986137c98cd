"""The Rewordings view of Diff: the rewordings of readable cases that change the candidate's answer."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from msgspec import Struct
from textual.app import ComposeResult

from workbench.analysis.rewordings import Reworded, RewordingSummary, rewording_run, summarise_rewordings
from workbench.cases.load import input_roots
from workbench.cases.rewordings import REWORDINGS
from workbench.editing.queueing import keep_rewording
from workbench.reports.tables.traffic import REWORDED, REWORDING_KINDS
from workbench.reports.traffic import rewording_headline
from workbench.result.result import Result
from workbench.tui.analysis import Analysis, Study
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import announce
from workbench.tui.text import toned
from workbench.tui.view import TableView, note_progress
from workbench.tui.widgets.rows import Rows

_EXAMPLES = 200


class RewordingsFound(Struct, frozen=True):
    summary: RewordingSummary
    cells_of: Callable[[int], dict[str, Any]]
    """The input in one row of the rewordings."""


def _measure(study: Study) -> RewordingsFound:
    plan = study.run.plan
    run = rewording_run(study.pipeline, plan, study.job)
    inputs = run.values.select(input_roots(plan.suite, run.values))
    return RewordingsFound(summarise_rewordings(plan, run, _EXAMPLES), lambda row: inputs.row(row, named=True))


class RewordingsView(TableView):
    title = "Rewordings"
    about = "Small rewordings that change the answer"
    needs_session = True

    def __init__(self) -> None:
        super().__init__()
        self.found: Analysis[RewordingsFound] = self.analysis(self._draw)
        self.kinds = Rows()
        self.kinds.spare = True

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.kinds)

    def show(self, result: Result) -> None:
        self.found.ask(_measure)
        self._draw()

    def _draw(self) -> None:
        found = self.found.value
        note_progress(self.rows, self.found, "asking")
        self.kinds.display = bool(found and found.summary.kinds)
        if found:
            self.rows.set_heading(rewording_headline(found.summary).removesuffix("."))
            # The kinds take turns, so that the first rows show each of them.
            turns = zip_longest(*(kind.examples for kind in found.summary.kinds))
            examples = [example for example in chain.from_iterable(turns) if example]
            self.rows.show_table(REWORDED, examples, empty="No rewording changes an answer.")
            self.kinds.show_table(REWORDING_KINDS, found.summary.kinds)
        else:
            self.rows.set_heading("")
            self.rows.clear(self.found.obstacle or "Asking the candidate about rewordings of the readable cases…")
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        item: Reworded | None = self.rows.item
        self.page.display = item is not None
        if item:
            change = toned(f"The answer goes from {item.old} to {item.new}. ", "warn")
            lines = [change + toned(f"{REWORDINGS[item.kind].summary}.", "muted"), toned(item.text[:5000])]
            self.page.describe(f"{item.case} · {item.kind}", lines)

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        found = self.found.value
        item = self.rows.item
        if found and item:
            yield Action("Add this rewording as a dev case", partial(self._keep, found, item), Key.ADD, "add as a case")

    async def _keep(self, found: RewordingsFound, item: Reworded) -> None:
        propose = partial(keep_rewording, source=item.case, cells=found.cells_of(item.row))
        announce(self.shell, await self.shell.suite.case_editor.apply(propose))
