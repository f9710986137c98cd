"""The tables of the label list, and of the cases whose label looks wrong."""

from collections.abc import Sequence
from functools import partial

import polars as pl
from msgspec import Struct

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.case_names import name_of
from workbench.reports.tables.table import ESSENTIAL, EXTRA, HIDDEN, Cell, Table, TableColumn, bar

_TEXT_CHARACTERS = 2_000


def _about(longest_example: int, entry: LabelEntry) -> Cell:
    about = entry.means or ""
    if not about and entry.examples:
        about = f"“{one_line(entry.examples[0], longest_example)}”"
    if entry.was:
        about += f" (was {', '.join(entry.was)})"
    return Cell(about) if entry.means else Cell(about, "muted")


def _count_in(split: str) -> TableColumn[LabelEntry]:
    return TableColumn(one_line(split, 12), lambda entry: f"{entry.counts[split]:,}", "number", ESSENTIAL)


def labels_table(entries: Sequence[LabelEntry]) -> Table[LabelEntry]:
    largest = max((sum(entry.counts.values()) for entry in entries), default=0) or 1
    splits = list(entries[0].counts) if entries else []

    def size(entry: LabelEntry) -> Cell:
        return Cell(bar(sum(entry.counts.values()) / largest), "accent")

    return [
        TableColumn("label", lambda entry: one_line(entry.label, 60), priority=ESSENTIAL, most=40),
        *map(_count_in, splits),
        TableColumn("", size, "bar", only="screen"),
        TableColumn("meaning, or an example", partial(_about, 300), "text", EXTRA, only="screen"),
        TableColumn("meaning, or an example", partial(_about, 70), only="report"),
    ]


class Suspect(Struct, frozen=True):
    id: str
    name: str
    split: str | None
    label: str
    suggested: str
    text: str | None
    """None while the case is veiled."""


def suspects_of(snapshot: CaseSnapshot, found: pl.DataFrame, shows_holdout: bool = False) -> list[Suspect]:
    """`found` is what `still_suspect` gives."""
    cases = snapshot.cases
    suspects = []
    texts = snapshot.checker.texts.shown(cases.values[found["row"]])
    for (id, label, suggested, row), text in zip(found.rows(), texts, strict=True):
        is_veiled = snapshot.checker.veiled[row] and not shows_holdout
        shown = None if is_veiled else text[:_TEXT_CHARACTERS]
        split = cases.meta["split"][row]
        suspects.append(Suspect(id, name_of(cases, row), split, label, suggested, shown))
    return suspects


def _text(suspect: Suspect) -> Cell:
    return HIDDEN if suspect.text is None else Cell(one_line(suspect.text, 400))


SUSPECTS: Table[Suspect] = (
    TableColumn("id", lambda suspect: suspect.name, only="report"),
    TableColumn("input", _text, "text", ESSENTIAL, only="screen"),
    TableColumn("label", lambda suspect: suspect.label, priority=ESSENTIAL),
    TableColumn("suggested", lambda suspect: Cell(suspect.suggested, "warn"), priority=ESSENTIAL),
    TableColumn("input", _text, only="report"),
)
