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
    fitted = fit(words, width - len(when))
    return [(when, "muted"), (fitted, tone(ledger.tone_of(entry)))]


def _difference_row(difference: Difference) -> Span:
    sign, colour, _ = difference_state(difference)
    if difference.unexplained:
        state = "unexplained"
    elif difference.explained:
        state = "explained"
    else:
        state = "needs no reason"
    return Span(f"{sign} {state}: {one_line(difference.edit.words, 300)}", tone(colour))


def _is_unchanged_save(step: Step) -> bool:
    """Whether it gave the same answers as the save before it."""
    return bool(step.point.same_answers and step.before and step.before.point.number)


def _title(steps: list[Step], entries: Sequence[BaseEntry]) -> str:
    saves = sum(step.point.commit is None for step in steps)
    commits = len(steps) - saves
    parts = []
    if saves:
        parts.append(count(saves, "save"))
    if commits:
        parts.append(count(commits, "commit"))
    if entries:
        parts.append(count(len(entries), "ledger entry", "ledger entries"))
    return " · ".join(parts)


def _items(steps: list[Step], entries: Sequence[BaseEntry], review: Review | str) -> list[HistoryItem]:
    """Newest first. The comparison with the main branch goes on top if it has found anything, and otherwise last."""
    numbered = [NumberedEntry(at, entry) for at, entry in enumerate(entries)]
    # Within one second, an entry comes before the save that it set off.
    timed: list[Sequence[Step | NumberedEntry]] = [numbered, steps]
    events = list(merge(*timed, key=_time))[::-1]
    if isinstance(review, str):
        return [*events, review]
    differences = sorted_differences(review)
    if differences:
        return [review_heading(review), *differences, *events]
    return [*events, review_heading(review)]


class HistoryRows:
    def __init__(
        self, result: Result, history: HistoryState, entries: Sequence[BaseEntry], review: Review | str, unfolded: bool
    ) -> None:
        """`review` is the comparison with the main branch, or a text that says why there is none."""
        self._pinned = history.pinned
        self._entries = entries
        self._splits = list(split_cases(result))
        steps = history.steps(result)
        self.title = _title(steps, entries)
        self.has_unchanged_saves = any(map(_is_unchanged_save, steps))

        shown = []
        self._folded: Counter[str] = Counter()
        """By a version's name, the number of saves that are folded into its row."""
        for step in steps:
            stays = unfolded or step.point == self._pinned
            if step.before and _is_unchanged_save(step) and not stays:
                self._folded[step.before.point.name] += 1
            else:
                shown.append(step)
        self._plotted = [step for step in shown if step.scores]
        self.items = _items(shown, entries, review)

        # The shares are rounded as the header rounds them.
        table = versions_table(self._splits, lambda score: f"{float(score.figure):.0%}")
        sample = [self._version(step) for step in shown[-_SAMPLE:]]
        self._sized = sized_columns(table, sample, whole=False)
        self.columns = [column for column, _ in self._sized]

    def place_of(self, item: HistoryItem | None) -> int | None:
        """The row that an item of an earlier list has in this list."""
        if not isinstance(item, Step):
            return self.items.index(item) if item in self.items else None
        for row, other in enumerate(self.items):
            if isinstance(other, Step) and other.point.name == item.point.name:
                return row
        return None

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
            return _difference_row(item)
        if item is self.items[0]:
            return Span(one_line(item), "strong")
        return Span(one_line(item), "muted")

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
