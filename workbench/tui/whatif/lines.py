"""The what-if's lines, with dev beside the gated cases."""

from collections.abc import Sequence
from functools import cache, partial

import polars as pl

from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.gate.verdict import Gate
from workbench.reports.headline import interval
from workbench.reports.layout import SIGNS
from workbench.reports.tables.lines import plain_bounds, plain_title
from workbench.result.result import Result
from workbench.tui.cases.selection import CaseSelector, FigureCases
from workbench.tui.text import TONES, widest
from workbench.tui.whatif.view import WhatIfView
from workbench.tui.widgets.rows import Cell, Column, Rows

_FEW_ROWS = 6


def _key(row: LineResult) -> tuple[int, str | None, str | None, bool]:
    return row.index, row.slice, row.label, row.together


def _cell(row: LineResult | None) -> Cell:
    if row is None:
        return Cell("")
    return Cell(
        f"{row.figure(row.value)} {SIGNS[row.status]}", "plain" if row.status == "reported" else TONES[row.status]
    )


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

        def cells(row: LineResult) -> list[Cell | str]:
            was = saved().get(_key(row))
            return [
                plain_title(row),
                plain_bounds(row),
                *(_cell(side.get(_key(row))) for side in sides),
                *(Cell(interval(row), "muted"), Cell(_cell(was).text, "muted")),
            ]

        # Leave room for a cost, which has more digits than a share. No slider changes a cost.
        figures = max(8, widest((_cell(row).text for row in result.lines[:200] if row.metric.over == "calls"), 14))
        columns = [
            Column("metric", widest(map(plain_title, rows), 40), priority=9),
            Column("must be", widest(["must be", *map(plain_bounds, rows)], 28), priority=3),
            *(Column(part.name if result.split else "value", figures, align="right", priority=9) for part in parts),
            Column("interval", 9, align="right", priority=1),
            Column("saved", figures, align="right", priority=2),
        ]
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
