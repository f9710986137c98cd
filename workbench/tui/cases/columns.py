"""The columns of a list of cases."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from workbench.reports.layout import SIGNS
from workbench.result.case_table import Answer, CaseView
from workbench.result.result import Result
from workbench.tui.text import TONES, widest
from workbench.tui.widgets.columns import Cell, Column


class CaseColumn(Struct, frozen=True):
    title: str
    cell: Callable[[CaseView], Cell | str]
    most: int = 22
    """The column is as wide as its cells, up to this. A flexible column is at least this wide."""
    flex: int = 0
    priority: int = 0


def sized(columns: Sequence[CaseColumn], sample: Sequence[CaseView]) -> list[Column]:
    def width(column: CaseColumn) -> int:
        cells = map(column.cell, sample)
        return widest([column.title, *(cell if isinstance(cell, str) else cell.text for cell in cells)], column.most)

    return [Column(c.title, c.most if c.flex else width(c), c.flex, priority=c.priority) for c in columns]


def _outcome(view: CaseView) -> Cell:
    if view.candidate is None:
        return Cell("–", "muted")
    return Cell("✓", "good") if view.candidate.ok else Cell("✗", "bad")


def _flip(view: CaseView) -> Cell:
    return Cell(SIGNS[view.flip], TONES[view.flip]) if view.flip else Cell("")


def _answer(answer: Answer | None) -> Cell:
    return Cell("–", "muted") if answer is None else Cell(answer.brief, "plain" if answer.ok else "bad")


def _attempts_right(attempts: int) -> CaseColumn:
    def cell(view: CaseView) -> Cell:
        passes = view.candidate.passes if view.candidate else 0
        return Cell(f"{passes}/{attempts}", "warn" if 0 < passes < attempts else "muted")

    return CaseColumn("right", cell, priority=5)


OUTCOME = CaseColumn("", _outcome, 1, priority=9)
FLIP = CaseColumn("", _flip, 1, priority=9)
ID = CaseColumn("id", lambda view: view.id, 14, priority=9)
SPLIT = CaseColumn("split", lambda view: Cell(view.place, "accent" if view.must_pass else "muted"), 18, priority=2)
EXPECTED = CaseColumn("expected", lambda view: view.expected, priority=6)
EXPECTED_IF_ROOM = CaseColumn("expected", EXPECTED.cell, priority=3)
"""For lists in which the title or another column mostly says what was expected."""
BASELINE = CaseColumn("baseline", lambda view: _answer(view.baseline), priority=6)
CANDIDATE = CaseColumn("candidate", lambda view: _answer(view.candidate), priority=7)
INPUT = CaseColumn("input", lambda view: Cell("veiled", "muted") if view.veiled else view.text, 16, 1, priority=5)
DEFAULT_COLUMNS: Sequence[CaseColumn] = (OUTCOME, ID, SPLIT, EXPECTED, CANDIDATE, INPUT)


def useful_columns(wanted: Sequence[CaseColumn], result: Result) -> list[CaseColumn]:
    """Leaves out the columns that would be empty for this suite, and adds one for repeated attempts."""
    spec, cases = result.suite.spec, result.cases
    empty = [] if spec.label or spec.also else [EXPECTED, EXPECTED_IF_ROOM]
    if not cases.has_splits and not cases.meta["must_pass"].any():
        empty.append(SPLIT)
    columns = [column for column in wanted if column not in empty]
    if spec.attempts > 1:
        columns.insert(2, _attempts_right(spec.attempts))
    return columns
