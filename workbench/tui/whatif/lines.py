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
from workbench.tui.widgets.columns import Column, sized_columns
from workbench.tui.widgets.rows import Row, Rows

_FEW_ROWS = 6
_FIGURE_WIDTH = 9
_RowKey = tuple[int, str | None, str | None, bool]


def _key(row: LineResult) -> _RowKey:
    return row.index, row.slice, row.label, row.together


def _by_key(rows: list[LineResult]) -> dict[_RowKey, LineResult]:
    return {_key(row): row for row in rows}


def _listed(view: WhatIfView) -> list[LineResult]:
    """The rows on the gated cases. A built-in line is listed only if it does not hold."""
    stated = len(view.exploration.result.suite.spec.line)
    rows = [row for row in view.rows[-1] if row.index < stated or row.status != "pass"]
    # A few rows stay in the file's order, so that none jumps about as a slider moves.
    if len(rows) > _FEW_ROWS:
        rows.sort(key=lambda row: RANK[row.status])
    return rows


def _steady(column: Column) -> Column:
    """A figure keeps its room as a slider moves it, so that the columns stand still."""
    if column.align != "right":
        return column
    return structs.replace(column, width=max(column.width, _FIGURE_WIDTH))


class WhatIfLines(Rows):
    listed: Sequence[LineResult] = ()
    view: WhatIfView | None = None

    def follow(self, view: WhatIfView | None) -> None:
        self.view = view
        if view is None:
            self.listed = []
            self.clear()
            return
        result = view.exploration.result
        rows = _listed(view)
        self.listed = rows
        sides = [_by_key(found) for found in view.rows]
        saved = cache(lambda: _by_key(result.lines))

        def sides_of(row: LineResult) -> LineSides:
            return LineSides(row, [side.get(_key(row)) for side in sides], saved().get(_key(row)))

        parts = view.exploration.parts
        titles = [part.name for part in parts] if result.split else ["value"] * len(parts)
        sized = sized_columns(side_by_side_table(titles), [sides_of(row) for row in rows], whole=False)

        def cells(row: LineResult) -> Row:
            line = sides_of(row)
            return [column.cell(line) for _, column in sized]

        columns = [_steady(column) for column, _ in sized]
        self.show_items(columns, rows, cells, empty="The suite has no requirement.")
        total = view.verdicts[-1].summary.judgement.frame.height
        if total > len(view.rows[-1]):
            self.set_heading(f"the {len(rows)} worst of {total:,} rows")
        else:
            self.set_heading("")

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
        if exploration.scored:
            evidence = evidence.at(view.threshold)
        among, against = Gate(evidence).cases_of(row)
        wrong = wrong | against
        if part is exploration.gated:
            counted = among
    if result is not exploration.result:
        # The cases may have changed since, so they are found again by their ids.
        old_ids = exploration.result.cases.ids
        wrong = result.cases.ids.is_in(old_ids.filter(wrong).implode())
        counted = result.cases.ids.is_in(old_ids.filter(counted).implode())
    return FigureCases(wrong, wrong, counted)
