"""Where to look next: the slices that lost most, then the worst confusions."""

from collections.abc import Callable
from functools import partial

import polars as pl
from msgspec import Struct

from workbench.gate.advice import Loss, losses
from workbench.gate.rows import MISSING
from workbench.gate.scopes import slices_by
from workbench.run.result import Result
from workbench.run.sheet import Sheet
from workbench.tui.gate.confusions import Confusions, answer_name, cases_in
from workbench.tui.widgets.columns import Cell, Column, Row, Span
from workbench.tui.widgets.tones import widest
from workbench.words import count

MOST_LOSSES = 5


def _in_slice(loss: Loss, result: Result) -> pl.Series:
    known = loss.column in result.slices or result.cases.is_label(loss.column)
    values = slices_by(result.cases, [loss.column] * known)
    if values is None:
        return pl.Series(dtype=pl.UInt32)
    among = result.gate.gated & (values.replace("", MISSING) == loss.value)
    return Sheet(result).readable_first(among, result.gate.flipped("broken"), result.gate.flipped("fixed"))


def _loss_row(loss: Loss) -> Row:
    return [
        f"{loss.column} = {loss.value}",
        Cell(f"{loss.fixed - loss.broken:,}", "bad"),
        Cell(f"of {loss.cases:,}", "muted"),
    ]


def _confusion_row(label: str, given: str | None, now: int, was: int | None) -> Row:
    worse = was is not None and now > was
    before = "" if was is None else f"was {was:,}"
    return [f"{label} → {answer_name(given)}", Cell(f"{now:,}", "bad" if worse else "plain"), Cell(before, "muted")]


class Lead(Struct, frozen=True):
    title: str
    words: str
    cases: Callable[[Result], pl.Series]


class Leads:
    def __init__(self, result: Result) -> None:
        self.confusions = Confusions(result)
        self._losses = losses(result.gate, result.cases, result.slices, MOST_LOSSES)
        self._head: list[Row] = [*map(_loss_row, self._losses)]
        titles = ["Slices that lost most (exploratory)"] * bool(self._losses)
        titles += ["Worst confusions, expected → given"] * bool(len(self.confusions.worst))
        self.title = titles[0] if titles else ""
        self._head += [Span(title, "strong") for title in titles[1:]]
        self.count = len(self._head) + len(self.confusions.worst)
        sample = [row for row in self.fetch(0, 50) if not isinstance(row, Span)]
        widths = [widest((cell.text for row in sample if isinstance(cell := row[at], Cell)), 24) for at in (1, 2)]
        self.columns = [Column("", 12, flex=1, priority=1), Column("", widths[0], 0, "right", 1), Column("", widths[1])]

    def fetch(self, start: int, stop: int) -> list[Row]:
        first, last = (max(0, at - len(self._head)) for at in (start, stop))
        return [*self._head[start:stop], *(_confusion_row(*row) for row in self.confusions.worst[first:last].rows())]

    def lead(self, at: int) -> Lead | None:
        if at < len(self._losses):
            loss = self._losses[at]
            title = f"{loss.column} = {loss.value}"
            words = (
                f"Of {count(loss.cases, 'case')} where {title}, {loss.broken:,} broke and {loss.fixed:,} got fixed. "
            )
            caveat = "Exploratory: many slices were looked at, and some lose by chance."
            return Lead(title, words + caveat, partial(_in_slice, loss))
        if not len(self._head) <= at < self.count:
            return None
        label, given, now, was = self.confusions.worst.row(at - len(self._head))
        words = f"The candidate answers {answer_name(given)} to {count(now, 'case')} labelled {label}"
        words += "." if was is None else f", and the baseline to {was:,}."
        return Lead(f"{label} → {answer_name(given)}", words, partial(cases_in, label, given))
