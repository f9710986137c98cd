"""The text of `workbench labels`: the list of labels, and the cases whose label looks wrong."""

from collections.abc import Sequence

import polars as pl

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.case_names import name_of
from workbench.reports.layout import ReportTable, paragraphs


def label_list_text(entries: Sequence[LabelEntry]) -> str:
    if not entries:
        return "There are no labels yet. `--means LABEL=TEXT` adds one."
    header, rows = ["label", *entries[0].counts, "meaning, or an example"], []
    for entry in entries:
        about = entry.means or "".join(f"“{one_line(text, 70)}”" for text in entry.examples[:1])
        about += f" (was {', '.join(entry.was)})" if entry.was else ""
        rows.append([one_line(entry.label, 60), *(f"{size:,}" for size in entry.counts.values()), about])
    return paragraphs(ReportTable(header, rows, numbers=range(1, len(header) - 1)).lines(longest_cell=400))


def suspects_text(snapshot: CaseSnapshot, found: pl.DataFrame) -> str:
    if found.is_empty():
        return "No label looks wrong."
    texts = snapshot.checker.texts.raw(snapshot.cases.values[found["row"]])
    rows = [
        [name_of(snapshot.cases, row), label, suggested, "(veiled)" if snapshot.checker.veiled[row] else text]
        for (_, label, suggested, row), text in zip(found.rows(), texts, strict=True)
    ]
    advice = "Correct one with --set ID=LABEL, or review them on the screen, under Suspects in Cases."
    return paragraphs(ReportTable(["id", "label", "suggested", "input"], rows).lines(longest_cell=80), [advice])
