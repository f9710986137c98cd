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


def answer_name(given: str | None) -> str:
    return "(no answer)" if given is None else given


def confused_fields(result: Result) -> list[str | None]:
    """The fields that have confusions. None stands for the label, the only such field in a run saved by 0.1.0."""
    also = [field for field in result.gate.evidence.classes.also if columns.expected(field) in result.gate.cases]
    return [None, *also] if result.suite.spec.label or not also else [*also]


class Confusions:
    def __init__(self, result: Result, field: str | None = None) -> None:
        """`field` is an `also` field, or None for the label."""
        self.field, measures, keys = field, result.gate.measures, ["label", "predicted"]
        split, among = next(iter(split_cases(result).items()))
        self.where = f" on {one_line(split, 20)}" if result.split else ""
        """Words for a title that say which cases are counted, such as ` on dev`."""
        named = (field or result.suite.spec.label) if result.suite.spec.also else None
        self.of = f" of {one_line(named, 20)}" if named else ""
        """Words for a title that say which field is counted, if there are several."""

        def count(tally: Tally, name: str) -> pl.LazyFrame:
            pairs = confusion_pairs(tally.on(field) if field else tally)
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
        paired = (name for pair in self.worst.head(len(labels)).select("label", "predicted").rows() for name in pair)
        return list(dict.fromkeys([*(name for name in paired if name in known), *labels]))

    @cached_property
    def answers(self) -> list[str | None]:
        others = self.worst.filter(~col("predicted").is_in(self.labels).fill_null(False))["predicted"]
        return [*self.labels, *others.unique(maintain_order=True).head(MOST_OTHER_ANSWERS)]

    def count(self, label: str, given: str | None) -> int:
        return int(self.counts.filter(col("label") == label, col("predicted").eq_missing(given))["now"].sum())

    def grid_columns(self) -> list[Column]:
        digits, many = len(f"{self.counts['now'].max() or 0!s}"), len(self.labels) > NAMED_UP_TO
        numbered = [str(number) for number in range(1, len(self.labels) + 1)] if many else []
        titles = [*numbered, *map(answer_name, self.answers[len(numbered) :])]
        first = Column("expected ↓ given →", widest(["expected ↓ given →", *self._row_titles], 34))
        return [first, *(Column(title, max(digits, 2, widest([title], 12)), align="right") for title in titles)]

    @cached_property
    def _row_titles(self) -> list[str]:
        if len(self.labels) <= NAMED_UP_TO:
            return self.labels
        return [f"{number:>{len(str(len(self.labels)))}} {label}" for number, label in enumerate(self.labels, 1)]

    def grid_rows(self, start: int, stop: int) -> list[Row]:
        labels = self.labels[start:stop]
        found = self.counts.filter(col("label").is_in(labels)).select("label", "predicted", "now").rows()
        counts = {(label, given): number for label, given, number in found}
        titles = self._row_titles[start:stop]
        return [_GridRow(title, label, self.answers, counts) for title, label in zip(titles, labels, strict=True)]


class _GridRow(Sequence[Cell]):
    """Makes a cell only when it is drawn, since a row may have thousands."""

    def __init__(self, title: str, label: str, answers: list[str | None], counts: dict[Any, int]) -> None:
        self._title, self._label, self._answers, self._counts = title, label, answers, counts

    def __len__(self) -> int:
        return len(self._answers) + 1

    def __getitem__(self, at: Any) -> Any:
        if at == 0:
            return Cell(self._title)
        given = self._answers[at - 1]
        number = self._counts.get((self._label, given))
        return Cell(str(number), "good" if given == self._label else "bad") if number else Cell("·", "muted")


class ConfusionGrid(Rows):
    """The confusion matrix. Its title describes the cell under the cursor."""

    def __init__(self) -> None:
        super().__init__(cells=True)
        self._confusions: Confusions | None = None

    def fill(self, confusions: Confusions) -> None:
        if confusions is not self._confusions:
            same_field = self._confusions is not None and self._confusions.field == confusions.field
            self._confusions = confusions
            # Until somebody moves it, the cursor stands on the commonest mistake.
            cursor = None
            if len(confusions.worst) and not (self.has_focus and same_field):
                label, given = confusions.worst.row(0)[:2]
                cursor, self.cursor_column = confusions.labels.index(label), confusions.answers.index(given) + 1
            columns, count = confusions.grid_columns(), len(confusions.labels)
            self.show(columns, count, confusions.grid_rows, cursor=cursor, empty="No labels")

    @property
    def cell(self) -> tuple[str, str | None]:
        """The expected label and the given one."""
        assert self._confusions
        return self._confusions.labels[self.cursor], self._confusions.answers[self.cursor_column - 1]

    def on_rows_highlighted(self) -> None:
        if self._confusions and self.count:
            label, given = self.cell
            words = f"{one_line(label, 60)} → {one_line(answer_name(given), 60)}"
            words = f"{one_line(label, 60)} right" if label == given else words
            shown = self._confusions
            self.set_heading(f"Answers{shown.of}{shown.where} · {shown.count(label, given):,} × {words}")
