"""Where to look next: the slices that lost most, then the worst confusions."""

from functools import partial

from msgspec import Struct

from workbench.base.words import count
from workbench.gate.advice import Loss, losses
from workbench.result.result import Result
from workbench.tui.cases.selection import CaseSelector
from workbench.tui.gate import case_selections
from workbench.tui.gate.confusions import Confusions, answer_name
from workbench.tui.text import widest
from workbench.tui.widgets.columns import Cell, Column, Row, Span

MOST_LOSSES, BRIEF_LOSSES = 5, 2
_LOSSES, _CONFUSIONS = "Slices that lost most (exploratory)", "Worst confusions{on}, expected → given"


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


class WeakSpot(Struct, frozen=True):
    """A slice or a confusion, with a sentence that explains it."""

    title: str
    words: str
    cases: CaseSelector


class WeakSpots:
    def __init__(self, result: Result, field: str | None = None) -> None:
        self.confusions = Confusions(result, field)
        self._heading = _CONFUSIONS.format(on=self.confusions.of + self.confusions.where)
        found = losses(result.gate, result.cases, result.slices, MOST_LOSSES)
        self._found = sorted(found, key=lambda loss: (loss.fixed - loss.broken, loss.change))
        self.arrange(brief=False)

    def arrange(self, brief: bool) -> None:
        """Lays out the rows. A `brief` list has both slices and confusions in its first four rows."""
        both = bool(self._found and len(self.confusions.worst))
        self._losses = self._found[:BRIEF_LOSSES] if brief and both else self._found
        self._head: list[Row] = [*map(_loss_row, self._losses)]
        self.title = _LOSSES if self._found else self._heading
        if both and brief:
            self.title += f", then confusions{self.confusions.of}{self.confusions.where}"
        elif both:
            self._head.append(Span(self._heading, "strong"))
        self.count = len(self._head) + len(self.confusions.worst)
        sample = [row for row in self.fetch(0, 50) if isinstance(row, list)]
        widths = [widest((cell.text for row in sample if isinstance(cell := row[at], Cell)), 24) for at in (1, 2)]
        self.columns = [Column("", 12, flex=1, priority=1), Column("", widths[0], 0, "right", 1), Column("", widths[1])]

    def fetch(self, start: int, stop: int) -> list[Row]:
        first, last = (max(0, at - len(self._head)) for at in (start, stop))
        return [*self._head[start:stop], *(_confusion_row(*row) for row in self.confusions.worst[first:last].rows())]

    def spot(self, at: int) -> WeakSpot | None:
        if at < len(self._losses):
            loss = self._losses[at]
            title = f"{loss.column} = {loss.value}"
            words = (
                f"Of {count(loss.cases, 'case')} where {title}, {loss.broken:,} broke and {loss.fixed:,} got fixed. "
            )
            caveat = "Exploratory: many slices were looked at, and some lose by chance."
            return WeakSpot(title, words + caveat, partial(case_selections.of_slice, loss))
        if not len(self._head) <= at < self.count:
            return None
        label, given, now, was = self.confusions.worst.row(at - len(self._head))
        words = f"The candidate answers {answer_name(given)} to {count(now, 'case')} labelled {label}"
        words += self.confusions.where
        words += "." if was is None else f", and the baseline to {was:,}."
        return WeakSpot(
            f"{label} → {answer_name(given)}",
            words,
            partial(case_selections.of_confusion, self.confusions.field, label, given),
        )
