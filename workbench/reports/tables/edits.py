"""The table of the edits that broke or fixed cases."""

from collections.abc import Callable, Sequence

from workbench.base.words import one_line
from workbench.reports.tables.table import ESSENTIAL, EXTRA, TONES, Cell, Table, TableColumn, balance, tally
from workbench.result.blame import BlamedEdit


def commit_words(edit: BlamedEdit) -> str:
    return f"{edit.commit.id[:7]} {edit.commit.subject}" if edit.commit else ""


def _summary(edit: BlamedEdit) -> Cell:
    if edit.flips.broke or edit.flips.fixed:
        return Cell(edit.summary)
    return Cell(edit.summary, "muted")


def _verdict(edit: BlamedEdit) -> Cell:
    verdict = edit.verdict_if_undone
    return Cell(verdict.upper(), TONES[verdict]) if verdict else Cell("")


def edits_table(
    edits: Sequence[BlamedEdit], by_split: Callable[[list[str], int | None], str] = lambda ids, veiled: ""
) -> Table[BlamedEdit]:
    """A report counts each split's cases, with `by_split`. The screen has the totals, and lists the cases."""
    largest = 1
    for edit in edits:
        largest = max(largest, edit.flips.broke, edit.flips.fixed)

    def effect(edit: BlamedEdit) -> Cell:
        flips = edit.flips
        bars = balance(flips.broke / largest, flips.fixed / largest)
        if flips.broke:
            return Cell(bars, "bad")
        if flips.fixed:
            return Cell(bars, "good")
        return Cell(bars, "muted")

    def short_place(edit: BlamedEdit) -> Cell:
        return Cell(one_line(edit.place.rpartition("/")[2], 28), "muted")

    return [
        TableColumn("where", lambda edit: edit.place, only="report", quoted=True),
        TableColumn("edit", _summary, "text", ESSENTIAL, quoted=True),
        TableColumn("broke", lambda edit: by_split(edit.broke, edit.holdout.broke or 0), only="report"),
        TableColumn("fixed", lambda edit: by_split(edit.fixed, 0), only="report"),
        TableColumn("broke", lambda edit: tally(edit.flips.broke, "bad"), "number", ESSENTIAL, only="screen"),
        TableColumn("", effect, "bar", 8, only="screen"),
        TableColumn("fixed", lambda edit: tally(edit.flips.fixed, "good"), "number", ESSENTIAL, only="screen"),
        TableColumn("if undone", _verdict, priority=8),
        TableColumn("where", short_place, only="screen"),
        TableColumn("commit", lambda edit: Cell(commit_words(edit), "muted"), priority=EXTRA, most=60),
    ]
