"""The what-if's lines, with dev beside the gated cases."""

from collections.abc import Sequence
from functools import cache, partial

import polars as pl
from msgspec import structs

from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.gate.verdict import Gate
from workbench.reports.tables.what_if import LineSides, side_by_side_table
from workbench.result.result import Result
from workbench.tui.cases.selection import CaseSelector, FigureCases
from workbench.tui.whatif.view import WhatIfView
from workbench.tui.widgets.columns import sized_columns
from workbench.tui.widgets.rows import Row, Rows

_FEW_ROWS, _FIGURE_WIDTH = 6, 9


def _key(row: LineResult) -> tuple[int, str | None, str | None, bool]:
    return row.index, row.slice, row.label, row.together


class WhatIfLines(Rows):
    listed: Sequence[LineResult] = ()
    view: WhatIfView | None = None

    def follow(self, view: WhatIfView | None) -> None:
        self.view, self.listed = view, []
        if view is None:
            self.clear()
            return
        result, parts = view.exploration.result, view.exploration.parts
        stated = len(result.suite.spec.line)
        self.listed = rows = [row for row in view.rows[-1] if row.index < stated or row.status != "pass"]
        # A few rows stay in the file's order, so that none jumps about as a slider moves.
        if len(rows) > _FEW_ROWS:
            rows.sort(key=lambda row: RANK[row.status])
        sides = [{_key(row): row for row in found} for found in view.rows]
        saved = cache(lambda: {_key(row): row for row in result.lines})

        def line_of(row: LineResult) -> LineSides:
            return LineSides(row, [side.get(_key(row)) for side in sides], saved().get(_key(row)))

        table = side_by_side_table([part.name if result.split else "value" for part in parts])
        sized = sized_columns(table, [line_of(row) for row in rows], whole=False)
        # A figure keeps its room as a slider moves it, so that the columns stand still.
        columns = [
            structs.replace(column, width=max(column.width, _FIGURE_WIDTH)) if column.align == "right" else column
            for column, _ in sized
        ]

        def cells(row: LineResult) -> Row:
            line = line_of(row)
            return [column.cell(line) for _, column in sized]

        self.show_items(columns, rows, cells, empty="The suite has no requirement.")
        frame = view.verdicts[-1].summary.judgement.frame
        is_cut = frame.height > len(view.rows[-1])
        self.set_heading(f"the {len(rows)} worst of {frame.height:,} rows" if is_cut else "")

    def wrong_cases(self) -> tuple[str, CaseSelector] | None:
        """A title for the cases that count against the row under the cursor, and how to pick them."""
        if not self.view or not self.listed:
            return None
        row = self.listed[self.cursor]
        return f"Failing {row.title} in the what-if, with their saved answers", partial(_against, self.view, row)


def _against(view: WhatIfView, row: LineResult, result: Result) -> FigureCases:
    """The cases that count against a row. Dev's are included, since they may be read."""
    exploration = view.exploration
    counted = wrong = pl.repeat(False, len(exploration.result.cases), eager=True)
    for part in exploration.parts:
        evidence = part.whatif.evidence
        among, against = Gate(evidence.at(view.threshold) if exploration.scored else evidence).cases_of(row)
        wrong, counted = wrong | against, among if part is exploration.gated else counted
    if result is not exploration.result:
        then = exploration.result.cases.ids
        wrong, counted = (result.cases.ids.is_in(then.filter(mask).implode()) for mask in (wrong, counted))
    return FigureCases(wrong, wrong, counted)
