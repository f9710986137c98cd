"""The rows of the History pane, and where each stands in its plot."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import partial
from heapq import merge

from msgspec import Struct

from workbench.analysis.history.timeline import Step
from workbench.base.words import count, one_line
from workbench.ledger.entry import BaseEntry
from workbench.reports import ledger
from workbench.reports.review import difference_state, review_heading, sorted_differences
from workbench.reports.tables.history import Version, versions_table
from workbench.result.result import Result
from workbench.result.review import Difference, Review
from workbench.result.splits import split_cases
from workbench.tui.history import points
from workbench.tui.history.detail import tone
from workbench.tui.text import TonedText, fit
from workbench.tui.timeline import HistoryState, short_time
from workbench.tui.widgets.columns import GAP, Row, Span, sized_columns

_SAMPLE = 100
"""The columns are sized by this many of the latest versions."""


class NumberedEntry(Struct, frozen=True):
    at: int
    entry: BaseEntry


HistoryItem = Step | NumberedEntry | Difference | str
"""A text stands for the heading of the comparison with the main branch."""


def _time(item: Step | NumberedEntry) -> str:
    return item.point.at if isinstance(item, Step) else item.entry.at


def _entry_row(entry: BaseEntry, width: int) -> list[TonedText]:
    when = fit(short_time(entry.at), points.TIME_WIDTH + GAP)
    words = f"◆ {entry.title}: {one_line(entry.summary, 300)}"
    return [(when, "muted"), (fit(words, width - len(when)), tone(ledger.tone_of(entry)))]


class HistoryRows:
    def __init__(
        self, result: Result, history: HistoryState, entries: Sequence[BaseEntry], review: Review | str, unfolded: bool
    ) -> None:
        """`review` is the comparison with the main branch, or a text that says why there is none."""
        steps, self._pinned, self._entries = history.steps(result), history.pinned, entries
        self._splits = list(split_cases(result))
        folded = [step for step in steps if step.point.same_answers and step.before and step.before.point.number]
        self.has_unchanged_saves = bool(folded)
        hidden = set() if unfolded else {step.point.name for step in folded if step.point != self._pinned}
        self._folded = Counter(step.before.point.name for step in folded if step.before and step.point.name in hidden)
        shown = [step for step in steps if step.point.name not in hidden]
        # The shares are rounded as the header rounds them.
        table = versions_table(self._splits, lambda score: f"{float(score.figure):.0%}")
        self._sized = sized_columns(table, [self._version(step) for step in shown[-_SAMPLE:]], whole=False)
        self.columns = [column for column, _ in self._sized]
        self._plotted = [step for step in shown if step.scores]
        numbered = [NumberedEntry(at, entry) for at, entry in enumerate(entries)]
        # Within one second, an entry comes before the save that it set off.
        timed: list[Sequence[Step | NumberedEntry]] = [numbered, shown]
        events = list(merge(*timed, key=_time))[::-1]
        heading = review if isinstance(review, str) else review_heading(review)
        differences = [] if isinstance(review, str) else sorted_differences(review)
        self.items: list[HistoryItem] = [heading, *differences, *events] if differences else [*events, heading]
        saves = sum(step.point.commit is None for step in steps)
        numbers = {"save": saves, "commit": len(steps) - saves}
        parts = [count(number, noun) for noun, number in numbers.items() if number]
        self.title = " · ".join([*parts, count(len(entries), "ledger entry", "ledger entries")] if entries else parts)

    def place_of(self, item: HistoryItem | None) -> int | None:
        """The row that an item of an earlier list has in this list."""
        if isinstance(item, Step):
            names = [each.point.name if isinstance(each, Step) else None for each in self.items]
            return names.index(item.point.name) if item.point.name in names else None
        return self.items.index(item) if item in self.items else None

    def _version(self, step: Step) -> Version:
        marks = ["pinned"] if step.point == self._pinned else []
        if self._folded[step.point.name]:
            marks.append(f"+{self._folded[step.point.name]:,} folded")
        return points.version_of(step, marks)

    def row(self, item: HistoryItem) -> Row:
        if isinstance(item, Step):
            version = self._version(item)
            return [column.cell(version) for _, column in self._sized]
        if isinstance(item, NumberedEntry):
            return partial(_entry_row, item.entry)
        if isinstance(item, Difference):
            sign, colour, _ = difference_state(item)
            state = "unexplained" if item.unexplained else "explained" if item.explained else "needs no reason"
            return Span(f"{sign} {state}: {one_line(item.edit.words, 300)}", tone(colour))
        return Span(one_line(item), "strong" if item is self.items[0] else "muted")

    def trend(self) -> tuple[dict[str, list[float | None]], list[float], list[float]]:
        """Each split's curve, and the horizontal positions of the commits and of the ledger's entries."""
        shares = [{score.split: score.share for score in step.scores} for step in self._plotted]
        curves = {name: [found.get(name) for found in shares] for name in self._splits}
        commits: list[float] = [at for at, step in enumerate(self._plotted) if step.point.commit]
        return curves, commits, list({self._after(entry) for entry in self._entries})

    def _after(self, entry: BaseEntry) -> float:
        return bisect_left(self._plotted, entry.at, key=_time) - 0.5

    def plot_place(self, item: HistoryItem | None) -> float | None:
        if isinstance(item, NumberedEntry):
            return self._after(item.entry)
        return next((at for at, step in enumerate(self._plotted) if step is item), None)
