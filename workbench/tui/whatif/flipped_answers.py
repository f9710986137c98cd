"""The answers that flip between the saved threshold and the slider's."""

from functools import partial
from typing import Any

import polars as pl
from textual.geometry import Size

from workbench.cases.kinds import KINDS
from workbench.reports.tables.cases import EXPECTED, ID, INPUT, SPLIT, input_column
from workbench.result.case_table import CaseTable, CaseView
from workbench.tui.cases import detail
from workbench.tui.dialogs import TextDialog
from workbench.tui.text import widest
from workbench.tui.whatif.view import WhatIfView
from workbench.tui.widgets.rows import Cell, Column, Rows


class FlippedAnswers(Rows):
    """Dev's flips come first, since they can be read. Within a split, the latest flip comes first."""

    view: WhatIfView | None = None

    def follow(self, view: WhatIfView | None) -> None:
        self.view = view
        total = sum(map(len, view.moved)) if view else 0
        title = "changed answers"
        if view is None or not total:
            self.clear("The answers that another threshold changes are listed here.")
        else:
            result = view.exploration.result
            classes = result.gate.evidence.classes
            label = widest([*classes.labels[:100], classes.fallback or ""], 16)
            columns = [
                Column("", 1, priority=9),
                Column("input", 12, flex=True, priority=9, most=90),
                Column("score", 7, align="right", priority=8),
                Column("saved → what-if", max(15, 2 * label + 3), priority=7),
                Column("expected", max(8, label), priority=4),
                Column("case", widest(result.cases.ids.tail(1), 13) + 1, priority=2),
                Column("split", 9, priority=1),
            ]
            self.show(columns, total, self._fetch_rows)
            for part, moved in zip(view.exploration.parts, view.moved, strict=True):
                fixed, broken = (moved["now_ok"] > moved["was_ok"]).sum(), (moved["now_ok"] < moved["was_ok"]).sum()
                title += f" · {part.name}: {fixed:,} fixed, {broken:,} broken"
        self.set_heading(title)

    def update_virtual_size(self) -> None:
        # The length changes with every slider step. While the scrollbar stays, skip the layout that this would cause.
        if self.show_vertical_scrollbar and self.count > self.scroll_offset.y + self.size.height:
            self.set_reactive(Rows.virtual_size, Size(0, self.count + 1))
            self.vertical_scrollbar.window_virtual_size = self.count + 1
        else:
            super().update_virtual_size()

    def _flips_in(self, start: int, stop: int) -> list[tuple[dict[str, Any], CaseView]]:
        if self.view is None or not self.view.moved:
            return []
        rising, pieces = self.view.threshold > self.view.exploration.gated.whatif.saved, []
        for moved in self.view.moved:
            first, last = (min(max(at, 0), len(moved)) for at in (start, stop))
            pieces.append(moved[len(moved) - last : len(moved) - first].reverse() if rising else moved[first:last])
            start, stop = start - len(moved), stop - len(moved)
        rows = pl.concat(pieces)
        return list(zip(rows.to_dicts(), CaseTable(self.view.exploration.result).views(rows["case"]), strict=True))

    def _fetch_rows(self, start: int, stop: int) -> list[list[Cell | str]]:
        rows, kind = [], self.view.exploration.result.cases.kind() if self.view else KINDS["label"]
        inputs = input_column(self.view.exploration.result) if self.view else INPUT
        for flip, case in self._flips_in(start, stop):
            same = flip["now_ok"] == flip["was_ok"]
            sign = Cell("~", "warn") if same else Cell("✓", "good") if flip["now_ok"] else Cell("✗", "bad")
            change = f"{kind.shown(flip['was']) or '–'} → {kind.shown(flip['now']) or '–'}"
            about = [column.cell(case) for column in (EXPECTED, ID, SPLIT)]
            rows.append([sign, inputs.cell(case), f"{flip['score']:.4g}", Cell(change, sign.tone), *about])
        return rows

    @property
    def current(self) -> CaseView | None:
        return next((case for _, case in self._flips_in(self.cursor, self.cursor + 1)), None)

    def case_dialog(self) -> TextDialog:
        assert self.view and self.current
        result = self.view.exploration.result
        title = f"{detail.case_title(self.current, result.cases).plain} · at the saved threshold"
        return TextDialog(title, partial(detail.case_details, CaseTable(result), self.current))

    def needed_height(self, width: int) -> int:
        """It keeps its height while a slider changes its length."""
        return max(12, self.app.size.height // 2)
