"""The table of phrases to add."""

from workbench.analysis.fix.adding import FailureGroup
from workbench.analysis.fix.suggest import Suggestion
from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn, tally

Item = Suggestion | FailureGroup
"""A phrase that can be written, or some failing cases for which none can."""


def _fixes(item: Item) -> Cell | str:
    return tally(len(item.fixes), "good") if isinstance(item, Suggestion) else ""


def _breaks(item: Item) -> Cell | str:
    return tally(len(item.breaks), "bad") if isinstance(item, Suggestion) else ""


def _where(item: Item) -> Cell:
    if isinstance(item, Suggestion):
        return Cell(f"{item.file}:{item.line}", "muted")
    why = "no rule gives this label" if item.phrase else "no shared phrase"
    return Cell(f"{len(item.cases):,} failing: {why}", "muted")


SUGGESTIONS: Table[Item] = [
    TableColumn("phrase", lambda item: item.phrase or Cell("–", "muted"), priority=ESSENTIAL, quoted=True),
    TableColumn("gives", lambda item: item.label, priority=ESSENTIAL, most=36),
    TableColumn("fixes", _fixes, "number", 8),
    TableColumn("breaks", _breaks, "number", 8),
    TableColumn("where", _where, "text"),
]
