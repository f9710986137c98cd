"""The text of `workbench labels`: the list of labels, and the cases whose label looks wrong."""

from collections.abc import Sequence

import polars as pl

from workbench.editing.label_list import LabelEntry
from workbench.editing.snapshot import CaseSnapshot
from workbench.reports.layout import paragraphs
from workbench.reports.tables.labels import SUSPECTS, labels_table, suspects_of
from workbench.reports.tables.table import report_table


def label_list_text(entries: Sequence[LabelEntry]) -> str:
    if not entries:
        return "There are no labels yet. `--means LABEL=TEXT` adds one."
    return paragraphs(report_table(labels_table(entries), entries).lines(longest_cell=400))


def suspects_text(snapshot: CaseSnapshot, found: pl.DataFrame) -> str:
    if found.is_empty():
        return "No label looks wrong."
    table = report_table(SUSPECTS, suspects_of(snapshot, found))
    advice = "Correct one with --set ID=LABEL, or review them on the screen, under Suspects in Cases."
    return paragraphs(table.lines(longest_cell=80), [advice])
