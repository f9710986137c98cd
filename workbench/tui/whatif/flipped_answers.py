"""The answers that flip between the saved threshold and the slider's."""

from functools import partial
from typing import Any

import polars as pl
from textual.geometry import Size

from workbench.reports.tables.cases import EXPECTED, ID, SPLIT, input_column
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases import detail
from workbench.tui.dialogs import TextDialog
from workbench.tui.text import widest
from workbench.tui.whatif.view import WhatIfView
from workbench.tui.widgets.rows import Cell, Column, Rows


def _columns(result: Result) -> list[Column]:
    classes = result.gate.evidence.classes
    label_width = widest([*classes.labels[:100], classes.fallback or ""], 16)
    return [
        Column("", 1, priority=9),
        Column("input", 12, flex=True, priority=9, most=90),
        Column("score", 7, align="right", priority=8),
        Column("saved → what-if", max(15, 2 * label_width + 3), priority=7),
        Column("expected", max(8, label_width), priority=4),
        Column("case", widest(result.cases.ids.tail(1), 13) + 1, priority=2),
        Column("split", 9, priority=1),
    ]


def _sign(was_ok: bool, now_ok: bool) -> Cell:
    if now_ok == was_ok:
        return Cell("~", "warn")
    if now_ok:
        return Cell("✓", "good")
    return Cell("✗", "bad")


class FlippedAnswers(Rows):
    """Dev's flips come first, since they can be read. Within a split, the latest flip comes first."""

    view: WhatIfView | None = None

    def follow(self, view: WhatIfView | None) -> None:
        self.view = view
        total = sum(map(len, view.moved)) if view else 0
        title = "changed answers"
        if view is None or not total:
            self.clear("The answers that another threshold changes are listed here.")
            self.set_heading(title)
            return
        self.show(_columns(view.exploration.result), total, self._fetch_rows)
        for part, moved in zip(view.exploration.parts, view.moved, strict=True):
            fixed = (moved["now_ok"] > moved["was_ok"]).sum()
            broken = (moved["now_ok"] < moved["was_ok"]).sum()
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
        """Some rows of the list, which holds one split's flips after the other's."""
        view = self.view
        if view is None or not view.moved:
            return []
        # Flips are in order of score, so the latest is the last if the threshold has risen.
        has_risen = view.threshold > view.exploration.gated.whatif.saved
        pieces = []
        listed_before = 0
        for moved in view.moved:
            size = len(moved)
            first = min(max(start - listed_before, 0), size)
            last = min(max(stop - listed_before, 0), size)
            if has_risen:
                pieces.append(moved[size - last : size - first].reverse())
            else:
                pieces.append(moved[first:last])
            listed_before += size
        flips = pl.concat(pieces)
        cases = CaseTable(view.exploration.result).views(flips["case"])
        return list(zip(flips.to_dicts(), cases, strict=True))

    def _fetch_rows(self, start: int, stop: int) -> list[list[Cell | str]]:
        if self.view is None:
            return []
        result = self.view.exploration.result
        kind = result.cases.kind()
        inputs = input_column(result)
        rows: list[list[Cell | str]] = []
        for flip, case in self._flips_in(start, stop):
            sign = _sign(flip["was_ok"], flip["now_ok"])
            change = f"{kind.shown(flip['was']) or '–'} → {kind.shown(flip['now']) or '–'}"
            about = [column.cell(case) for column in (EXPECTED, ID, SPLIT)]
            rows.append([sign, inputs.cell(case), f"{flip['score']:.4g}", Cell(change, sign.tone), *about])
        return rows

    @property
    def current(self) -> CaseView | None:
        flips = self._flips_in(self.cursor, self.cursor + 1)
        if not flips:
            return None
        _, case = flips[0]
        return case

    def case_dialog(self) -> TextDialog:
        assert self.view and self.current
        result = self.view.exploration.result
        title = f"{detail.case_title(self.current, result.cases).plain} · at the saved threshold"
        return TextDialog(title, partial(detail.case_details, CaseTable(result), self.current))

    def needed_height(self, width: int) -> int:
        """It keeps its height while a slider changes its length."""
        return max(12, self.app.size.height // 2)
