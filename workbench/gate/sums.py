"""The sums that metrics are made of.

Each row has a weight `w`. For a what-if, a row also has a `step` (a threshold), and is a change that applies from that
step on. Sums are then cumulative, so one formula gives a metric's value at a single threshold or at all of them.
"""

from collections.abc import Callable, Sequence
from math import comb

import polars as pl
from msgspec import Struct, structs
from polars import col

CLASS_COUNTS = ("tp", "actual", "called", "lost")
"""For one class: the cases that have it (`actual`), were given it (`called`), both (`tp`), and that have it but got no
answer (`lost`)."""


class MetricInput(Struct, frozen=True):
    rows: pl.LazyFrame
    keys: list[str]
    """The columns that name a group: `slice`, `label`, both or neither."""
    classes: list[str] = []
    """The labels that a metric of one class is asked about."""
    attempts: int = 1
    stepped: bool = False
    marks: pl.LazyFrame | None = None
    """Where a case can have several labels: one row for each, with the `CLASS_COUNTS`."""
    timeline: pl.DataFrame | None = None
    """With a timeline, a row's `step` only numbers a change, and this lists in order each `step` at which that `change`
    happens. Many cases change in the same way, so a few rows then stand for them all."""

    @property
    def steps(self) -> list[str]:
        return ["step"] if self.stepped else []

    @property
    def slices(self) -> list[str]:
        """The keys other than the label."""
        return [key for key in self.keys if key != "label"]

    def changed(self, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "MetricInput":
        """The same, with one change made to the rows and to the marks."""
        marks = None if self.marks is None else change(self.marks)
        return structs.replace(self, rows=change(self.rows), marks=marks)

    def sums(self, rows: pl.LazyFrame, keys: list[str], **terms: pl.Expr) -> pl.LazyFrame:
        """Each term's sum over these rows, for each group, and for each step if there are steps."""
        if self.timeline is None:
            return sums(rows, keys, self.stepped, **terms)
        return _sums_along(self.timeline, rows, keys, terms)


Formula = Callable[[MetricInput], pl.LazyFrame]


def sums(rows: pl.LazyFrame, keys: list[str], stepped: bool, **terms: pl.Expr) -> pl.LazyFrame:
    if stepped:
        changes = rows.select(*keys, "step", *_weighted(terms)).sort("step", maintain_order=True)
        return _running(changes.with_columns(col(*terms).fill_null(0)), keys, list(terms))
    if keys:
        return rows.group_by(keys).agg(_totals(terms))
    return rows.select(_totals(terms))


def _weighted(terms: dict[str, pl.Expr]) -> list[pl.Expr]:
    return [(term.cast(pl.Float64) * col("w")).alias(name) for name, term in terms.items()]


def _totals(terms: dict[str, pl.Expr]) -> list[pl.Expr]:
    return [term.sum() for term in _weighted(terms)]


def _sums_along(timeline: pl.DataFrame, rows: pl.LazyFrame, keys: list[str], terms: dict[str, pl.Expr]) -> pl.LazyFrame:
    """Works out once what each change does to the sums, and then repeats that wherever the timeline has the change."""
    effects = rows.group_by(*keys, change="step").agg(_totals(terms))
    is_start = col("change") == 0
    effects = effects.filter(is_start | pl.any_horizontal(col(*terms) != 0))
    changes = timeline.lazy().join(effects, on="change", maintain_order="left")
    return _running(changes, keys, list(terms))


def _running(changes: pl.LazyFrame, keys: list[str], names: list[str]) -> pl.LazyFrame:
    """Each group's running totals after each step, one group after another. The changes must be in order of step."""
    running = [col("step"), col(*names).cum_sum()]
    if keys:
        each_group = changes.group_by(keys).agg(running).sort(keys).with_row_index("group number")
        totals = each_group.explode("step", *names)
        is_last = last_in_run("step") | last_in_run("group number")
    else:
        totals = changes.select(running)
        is_last = last_in_run("step")
    return totals.filter(is_last).select(*keys, "step", *names)


def last_in_run(name: str) -> pl.Expr:
    """Whether the next row has another value in this column, or there is no next row."""
    return col(name).ne_missing(col(name).shift(-1))


def as_changes(totals: pl.LazyFrame, keys: list[str], names: Sequence[str]) -> pl.LazyFrame:
    """Turns each group's running totals back into its change at each step, so that groups can be added up."""
    same_group = pl.all_horizontal(col(key).eq_missing(col(key).shift()) for key in keys)
    changes = []
    for name in names:
        before = pl.when("same group").then(col(name).shift(fill_value=0)).otherwise(0)
        changes.append(col(name) - before)
    return totals.with_columns(same_group.alias("same group")).with_columns(changes)


def _result(frame: MetricInput, totals: pl.LazyFrame, value: pl.Expr, n: pl.Expr) -> pl.LazyFrame:
    """A division by zero gives an unknown value."""
    found = totals.select(*frame.keys, *frame.steps, value=value, n=n)
    return found.with_columns(pl.when(col("value").is_finite()).then("value"))


def total_of(term: pl.Expr) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        totals = frame.sums(frame.rows, frame.keys, hits=term, n=pl.lit(1))
        return _result(frame, totals, col("hits"), col("n"))

    return measure


def mean_of(term: pl.Expr | Callable[[MetricInput], pl.Expr]) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        each = term if isinstance(term, pl.Expr) else term(frame)
        totals = frame.sums(frame.rows, frame.keys, hits=each, n=pl.lit(1))
        return _result(frame, totals, col("hits") / col("n"), col("n"))

    return measure


def in_pairs(frame: MetricInput) -> MetricInput:
    """The same, with the rows of each pair of a label and an answer made one. All later sums are then of few rows."""
    if frame.stepped or frame.marks is not None:
        return frame
    pairs = frame.rows.group_by(*frame.slices, "label", "predicted").agg(col("w").sum())
    return structs.replace(frame, rows=pairs)


def class_marks(frame: MetricInput) -> pl.LazyFrame:
    """Rows with a class as their `label`, and with what they add to the `CLASS_COUNTS` of that class."""
    if frame.marks is not None:
        return frame.marks
    kept = [*frame.slices, *frame.steps, "w"]
    calls = frame.rows.select(*kept, label="predicted", tp=False, actual=False, called=True, lost=False)
    return pl.concat([_truth_marks(frame), calls]).filter(col("label").is_not_null())


def _truth_marks(frame: MetricInput) -> pl.LazyFrame:
    """The marks of the classes that the cases have. They hold every count but `called`."""
    kept = [*frame.slices, *frame.steps, "w"]
    is_right = col("label").eq_missing(col("predicted"))
    is_lost = col("predicted").is_null()
    return frame.rows.select(*kept, "label", tp=is_right, actual=True, called=False, lost=is_lost)


def asked_marks(frame: MetricInput) -> pl.LazyFrame:
    """The marks that a metric of one class needs."""
    marks = class_marks(frame)
    if "label" in frame.keys:
        return marks
    return marks.filter(col("label") == frame.classes[0])


def with_every_class(frame: MetricInput, marks: pl.LazyFrame) -> pl.LazyFrame:
    """Adds a mark of no weight for each class in each slice, so that a class that is absent there has counts of 0."""
    rows = frame.rows.select(*frame.slices, *frame.steps, "w")
    one_per_slice = rows.unique("slice") if "slice" in frame.keys else rows.head(1)
    blank = one_per_slice.with_columns(col(*frame.steps, "w") * 0)
    return _added_to_each_class(frame, marks, blank)


def _with_all_lost(frame: MetricInput, marks: pl.LazyFrame) -> pl.LazyFrame:
    """Adds marks that give each class the number of attempts in its slice that have no answer, as `all_lost`.

    That number changes from step to step, as when a threshold puts the fallback in place of no answer.
    """
    is_lost = col("predicted").is_null()
    totals = frame.rows.group_by(*frame.slices, *frame.steps, all_lost=is_lost).agg(col("w").sum())
    return _added_to_each_class(frame, marks, totals.filter("all_lost"))


def _added_to_each_class(frame: MetricInput, marks: pl.LazyFrame, more: pl.LazyFrame) -> pl.LazyFrame:
    classes = pl.LazyFrame({"label": frame.classes}, {"label": pl.String})
    return pl.concat([marks, more.join(classes, how="cross")], how="diagonal")


def by_class(frame: MetricInput, marks: pl.LazyFrame, counts: Sequence[str]) -> pl.LazyFrame:
    """Some of the `CLASS_COUNTS`, for each class and slice."""
    return frame.sums(marks, [*frame.slices, "label"], **{name: col(name) for name in counts})


def of_one_class(top: pl.Expr, bottom: pl.Expr) -> Formula:
    """A ratio of `CLASS_COUNTS`. It may also use the size of the slice, `everyone`, and its unanswered `all_lost`."""

    def measure(frame: MetricInput) -> pl.LazyFrame:
        used = {*top.meta.root_names(), *bottom.meta.root_names()}
        counts = [name for name in CLASS_COUNTS if name in used]
        if used <= {"tp", "actual"} and frame.marks is None and not frame.stepped:
            # Recall does not depend on which wrong answer was given, which halves the work.
            frame = structs.replace(frame, marks=_truth_marks(frame))
        frame = in_pairs(frame)
        marks = asked_marks(frame)
        if "everyone" not in used:
            return _result(frame, by_class(frame, marks, counts), top / bottom, bottom)
        marks = _with_all_lost(frame, with_every_class(frame, marks))
        totals = by_class(frame, marks, [*counts, "all_lost"])
        sizes = sums(frame.rows, frame.slices, stepped=False, everyone=pl.lit(1))
        return _result(frame, joined(totals, sizes, frame.slices), top / bottom, bottom)

    return measure


def joined(rows: pl.LazyFrame, groups: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """The rows in their order, each with the columns of its group. With no keys, there is just one group."""
    if keys:
        return rows.join(groups, on=keys, maintain_order="left")
    return rows.join(groups, how="cross", maintain_order="left")


def of_all_classes(value: pl.Expr, **terms: pl.Expr) -> Formula:
    """A metric of terms that are worked out for each class and then added up."""
    terms |= {"n": col("actual"), "correct": col("tp"), "labelled": col("called")}

    def measure(frame: MetricInput) -> pl.LazyFrame:
        # Here `per = "label"` is a slice by true label, so it gets another name than the class.
        copies = {f"{key}:": key for key in frame.keys}
        keys = list(copies)
        renamed = frame.changed(lambda rows: rows.with_columns(**copies))
        renamed = in_pairs(structs.replace(renamed, keys=keys))
        each_class = by_class(renamed, class_marks(renamed), ["tp", "actual", "called"])
        each_class = each_class.with_columns(w=1, **terms)
        if frame.stepped:
            each_class = as_changes(each_class, [*keys, "label"], list(terms))
        totals = sums(each_class, keys, frame.stepped, **{name: col(name) for name in terms})
        return _result(frame, totals.rename(copies), value, col("n"))

    return measure


def aggregated(value: pl.Expr, n: pl.Expr, prepare: Formula | None = None) -> Formula:
    """A metric that is no sum, such as a median. It takes no steps. `prepare` makes other rows from the metric's."""

    def measure(frame: MetricInput) -> pl.LazyFrame:
        rows = prepare(frame) if prepare else frame.rows
        figures = [value.alias("value"), n.cast(pl.Float64).alias("n")]
        totals = rows.group_by(frame.keys).agg(figures) if frame.keys else rows.select(figures)
        return _result(frame, totals, col("value"), col("n"))

    return measure


def score_bins(frame: MetricInput) -> pl.LazyFrame:
    """Ten bins of equal width, closed on the left: each one's size `n`, and its sums of scores and of hits."""
    edges_reached = pl.sum_horizontal(col("score") >= tenth / 10 for tenth in range(1, 10))
    rows = frame.rows.with_columns(bin=edges_reached)
    return sums(rows, [*frame.keys, "bin"], stepped=False, n=pl.lit(1), score=col("score"), hits=col("hit"))


def chance_of(k: int, every: bool) -> Callable[[MetricInput], pl.Expr]:
    """The chance that `every` one of k attempts at a case passes, or else at least one, if they are drawn by lot."""

    def chance(passes: int, attempts: int) -> float:
        if every:
            return comb(passes, k) / comb(attempts, k)
        return 1 - comb(attempts - passes, k) / comb(attempts, k)

    def term(frame: MetricInput) -> pl.Expr:
        chances = [chance(passes, frame.attempts) for passes in range(frame.attempts + 1)]
        return pl.lit(pl.Series(chances)).gather(col("passes"))

    return term
