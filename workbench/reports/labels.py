"""The label list and the suspects, as text."""

from collections.abc import Collection, Sequence

import polars as pl
from rich.cells import cell_len

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.editing.snapshot import CaseSnapshot


def _aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return gap + cell if at in right else cell + gap

    return "\n".join("  ".join(padded(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows)


def label_list_text(entries: Sequence[LabelEntry]) -> str:
    if not entries:
        return "There are no labels yet. `--means LABEL=TEXT` adds one."
    rows = [["label", *map(one_line, entries[0].counts), "meaning, or an example"]]
    for entry in entries:
        about = entry.means or "".join(f"“{one_line(text, 70)}”" for text in entry.examples[:1])
        about += f" (was {', '.join(entry.was)})" if entry.was else ""
        rows.append([one_line(entry.label, 60), *(f"{size:,}" for size in entry.counts.values()), one_line(about)])
    return _aligned(rows, range(1, len(rows[0]) - 1))


def suspects_text(snapshot: CaseSnapshot, found: pl.DataFrame) -> str:
    if found.is_empty():
        return "No label looks wrong."
    texts = snapshot.checker.texts.raw(snapshot.cases.values[found["row"]])
    rows = [["id", "label", "suggested", "input"]]
    for (id, label, suggested, row), text in zip(found.rows(), texts, strict=True):
        shown = "(veiled)" if snapshot.checker.veiled[row] else text
        rows.append([one_line(cell, 80) for cell in (id, label, suggested, shown)])
    return f"{_aligned(rows)}\n\nCorrect one with --set ID=LABEL, or review them on the screen: S in the Hygiene pane."
