"""Which labels the candidate mistakes for which, as a list and as a grid. Dev is counted, if the suite has it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl
from polars import col

from workbench.base.words import one_line
from workbench.gate.confusions import confusion_pairs
from workbench.gate.tally import Tally
from workbench.grading import columns
from workbench.result.result import Result
from workbench.result.splits import split_cases
from workbench.tui.text import widest
from workbench.tui.widgets.columns import Cell, Column, Row
from workbench.tui.widgets.rows import Rows

NAMED_UP_TO = 10
"""With more classes than this, the grid's columns are numbered, and the labels confused most stand together."""
MOST_OTHER_ANSWERS = 20
"""The most columns for answers that are not labels. The list of confusions has them all."""
_CORNER = "expected ↓ given →"


def answer_name(given: str | None) -> str:
    return "(no answer)" if given is None else given


def confused_fields(result: Result) -> list[str | None]:
    """The fields that have confusions. None stands for the label, the only such field in a run saved by 0.1.0."""
    also = [field for field in result.gate.evidence.classes.also if columns.expected(field) in result.gate.cases]
    if also and not result.suite.spec.label:
        return [*also]
    return [None, *also]


class Confusions:
    def __init__(self, result: Result, field: str | None = None) -> None:
        """`field` is an `also` field, or None for the label."""
        self.field = field
        measures = result.gate.measures
        keys = ["label", "predicted"]
        split, among = next(iter(split_cases(result).items()))
        self.where = f" on {one_line(split, 20)}" if result.split else ""
        """Words for a title that say which cases are counted, such as ` on dev`."""
        named = (field or result.suite.spec.label) if result.suite.spec.also else None
        self.of = f" of {one_line(named, 20)}" if named else ""
        """Words for a title that say which field is counted, if there are several."""

        def count(tally: Tally, name: str) -> pl.LazyFrame:
            pairs = confusion_pairs(tally, field)
            return pairs.filter(among.gather(pairs["case"])).lazy().group_by(keys).len(name)

        counts = count(measures.candidate, "now")
        if measures.baseline is None:
            counts = counts.with_columns(was=None)
        else:
            counts = counts.join(count(measures.baseline, "was"), keys, "left", nulls_equal=True)
            counts = counts.with_columns(col("was").fill_null(0))
        self.counts = counts.sort("now", *keys, descending=[True, False, False], nulls_last=True).collect()
        self.worst = self.counts.filter(col("label").ne_missing(col("predicted")))
        """`label`, `predicted`, and how many such cases there are `now` and the baseline had (`was`)."""

    @cached_property
    def labels(self) -> list[str]:
        labels = self.counts["label"].unique().sort().to_list()
        if len(labels) <= NAMED_UP_TO:
            return labels
        known = set(labels)
        most_confused = []
        for pair in self.worst.head(len(labels)).select("label", "predicted").rows():
            most_confused += [name for name in pair if name in known]
        return list(dict.fromkeys([*most_confused, *labels]))

    @cached_property
    def answers(self) -> list[str | None]:
        is_label = col("predicted").is_in(self.labels).fill_null(False)
        others = self.worst.filter(~is_label)["predicted"]
        return [*self.labels, *others.unique(maintain_order=True).head(MOST_OTHER_ANSWERS)]

    def count(self, label: str, given: str | None) -> int:
        cell = self.counts.filter(col("label") == label, col("predicted").eq_missing(given))
        return int(cell["now"].sum())

    def grid_columns(self) -> list[Column]:
        titles = [answer_name(answer) for answer in self.answers]
        if len(self.labels) > NAMED_UP_TO:
            titles[: len(self.labels)] = [str(number) for number in range(1, len(self.labels) + 1)]
        digits = len(str(self.counts["now"].max() or 0))
        grid = [Column(_CORNER, widest([_CORNER, *self._row_titles], 34))]
        for title in titles:
            grid.append(Column(title, max(digits, 2, widest([title], 12)), align="right"))
        return grid

    @cached_property
    def _row_titles(self) -> list[str]:
        if len(self.labels) <= NAMED_UP_TO:
            return self.labels
        digits = len(str(len(self.labels)))
        return [f"{number:>{digits}} {label}" for number, label in enumerate(self.labels, 1)]

    def grid_rows(self, start: int, stop: int) -> list[Row]:
        labels = self.labels[start:stop]
        found = self.counts.filter(col("label").is_in(labels)).select("label", "predicted", "now").rows()
        counts = {(label, given): number for label, given, number in found}
        titles = self._row_titles[start:stop]
        return [_GridRow(title, label, self.answers, counts) for title, label in zip(titles, labels, strict=True)]


class _GridRow(Sequence[Cell]):
    """Makes a cell only when it is drawn, since a row may have thousands."""

    def __init__(self, title: str, label: str, answers: list[str | None], counts: dict[Any, int]) -> None:
        self._title = title
        self._label = label
        self._answers = answers
        self._counts = counts

    def __len__(self) -> int:
        return len(self._answers) + 1

    def __getitem__(self, at: Any) -> Any:
        if at == 0:
            return Cell(self._title)
        given = self._answers[at - 1]
        number = self._counts.get((self._label, given))
        if not number:
            return Cell("·", "muted")
        if given == self._label:
            return Cell(str(number), "good")
        return Cell(str(number), "bad")


class ConfusionGrid(Rows):
    """The confusion matrix. Its title describes the cell under the cursor."""

    def __init__(self) -> None:
        super().__init__(cells=True)
        self._confusions: Confusions | None = None

    def fill(self, confusions: Confusions) -> None:
        if confusions is self._confusions:
            return
        same_field = self._confusions is not None and self._confusions.field == confusions.field
        self._confusions = confusions
        # Until somebody moves it, the cursor stands on the commonest mistake.
        cursor = None
        if len(confusions.worst) and not (self.has_focus and same_field):
            label, given = confusions.worst.row(0)[:2]
            cursor = confusions.labels.index(label)
            self.cursor_column = confusions.answers.index(given) + 1
        count = len(confusions.labels)
        self.show(confusions.grid_columns(), count, confusions.grid_rows, cursor=cursor, empty="No labels")

    @property
    def cell(self) -> tuple[str, str | None]:
        """The expected label and the given one."""
        assert self._confusions
        return self._confusions.labels[self.cursor], self._confusions.answers[self.cursor_column - 1]

    def on_rows_highlighted(self) -> None:
        shown = self._confusions
        if shown is None or not self.count:
            return
        label, given = self.cell
        if label == given:
            words = f"{one_line(label, 60)} right"
        else:
            words = f"{one_line(label, 60)} → {one_line(answer_name(given), 60)}"
        self.set_heading(f"Answers{shown.of}{shown.where} · {shown.count(label, given):,} × {words}")
