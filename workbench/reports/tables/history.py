"""The tables that the History pane shares with `compare` on a range of commits, and with `log`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.reports.layout import SIGNS
from workbench.reports.tables.lines import PLAIN_TITLES
from workbench.reports.tables.table import ESSENTIAL, TONES, Cell, Table, TableColumn, tally

if TYPE_CHECKING:
    from workbench.ledger.gate_entries import Figure
    from workbench.result.splits import SplitScore

    RecordedLine = tuple[str, Sequence[Figure | None]]
    """A line's title, and its figure in each column."""


class Version(Struct, frozen=True):
    """A commit or a save of the candidate."""

    name: str
    verdict: str | None
    """It is `error` if the candidate does not run, and None if it has not been run."""
    scores: Sequence[SplitScore]
    subject: str
    when: str = ""
    remark: str = ""
    is_commit: bool = True


def _name(version: Version) -> Cell:
    return Cell(version.name, "accent") if version.is_commit else Cell(version.name)


def _verdict(version: Version) -> Cell:
    if version.verdict is None:
        return Cell("–", "muted")
    status = "fail" if version.verdict == "error" else version.verdict
    return Cell(f"{SIGNS[status]} {version.verdict.upper()}", TONES[status])


def _compared(version: Version) -> SplitScore | None:
    """Broken and fixed cases are counted in the first split, which is dev where there is one."""
    if not version.scores or not version.scores[0].compared:
        return None
    return version.scores[0]


def _broke(version: Version) -> Cell | str:
    score = _compared(version)
    return tally(score.broken, "bad") if score else ""


def _fixed(version: Version) -> Cell | str:
    score = _compared(version)
    return tally(score.fixed, "good") if score else ""


def versions_table(splits: Sequence[str], share_text: Callable[[SplitScore], str]) -> Table[Version]:
    def share(split: str, version: Version) -> str:
        for score in version.scores:
            if score.split == split:
                return share_text(score)
        return ""

    return [
        TableColumn("when", lambda version: Cell(version.when, "muted"), priority=ESSENTIAL, only="screen"),
        TableColumn("version", _name, priority=ESSENTIAL, only="screen"),
        TableColumn("commit", _name, only="report"),
        TableColumn("verdict", _verdict, priority=ESSENTIAL),
        *(TableColumn(split, partial(share, split), "number", ESSENTIAL, 10) for split in splits),
        TableColumn("broke", _broke, "number", ESSENTIAL),
        TableColumn("fixed", _fixed, "number", ESSENTIAL),
        TableColumn("subject", lambda version: version.subject, "text", ESSENTIAL),
        TableColumn("", lambda version: version.remark, only="report"),
    ]


def value_text(figure: Figure | None) -> str:
    if figure is None:
        return ""
    number = "–"
    if figure.value is not None:
        number = f"{figure.value:,.0f}" if figure.count else f"{figure.value:,.3f}"
    return f"{number} {SIGNS.get(figure.status, ' ')}"


def recorded_values_table(titles: Sequence[str]) -> Table[RecordedLine]:
    """Each line's value at several entries of the ledger, whose columns have these titles."""

    def value(at: int, line: RecordedLine) -> Cell:
        _, figures = line
        figure = figures[at]
        if not figure:
            return Cell("")
        return Cell(value_text(figure), TONES.get(figure.status, "plain"))

    return [
        TableColumn("line", lambda line: line[0], only="report"),
        TableColumn("metric", lambda line: PLAIN_TITLES.get(line[0], line[0]), most=40, only="screen"),
        *(TableColumn(title, partial(value, at), "number") for at, title in enumerate(titles)),
    ]
