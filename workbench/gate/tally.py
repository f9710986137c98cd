"""Selects and groups one system's outcomes for a line's metric."""

from functools import cached_property

import polars as pl
from msgspec import structs
from polars import col

from workbench.gate.decide import on_field, per_case
from workbench.gate.evidence import Evidence
from workbench.gate.metrics import AllClassesMetric, Metric, OneClassMetric
from workbench.gate.sums import MetricInput, as_changes, asked_marks, by_class, in_pairs, sums, with_every_class


class Tally:
    """One system's attempts, as `decide.decided` gives them, and the outcome of each case."""

    def __init__(
        self,
        evidence: Evidence,
        attempts: pl.DataFrame,
        baseline: "Tally | None" = None,
        field: str | None = None,
        timeline: pl.DataFrame | None = None,
    ) -> None:
        """If `field` is given, the label's columns hold that `also` field. `MetricInput` explains the `timeline`."""
        self.evidence = evidence
        self.attempts = attempts
        self.baseline = baseline
        self.timeline = timeline
        self.kind = evidence.classes.kind(field)
        self.stepped = "step" in attempts
        self._cases: dict[str | None, pl.DataFrame] = {}
        self._fields: dict[str | None, Tally] = {}

    def on(self, field: str | None) -> "Tally":
        """The same attempts, graded on one `also` field alone, or with None on the label alone."""
        if field not in self._fields:
            baseline = self.baseline.on(field) if self.baseline else None
            attempts = on_field(self.attempts, field)
            self._fields[field] = Tally(self.evidence, attempts, baseline, field, self.timeline)
        return self._fields[field]

    def for_line(self, index: int) -> "Tally":
        if self.evidence.lines[index].field:
            return self.on(self.evidence.field_of(index))
        return self

    def cases(self, check: str | None = None) -> pl.DataFrame:
        """The rows of `decide.per_case`, with whether the baseline passes each case as `baseline_ok`."""
        if check not in self._cases:
            rows = per_case(self.attempts, self.evidence, check)
            if self.baseline:
                self._cases[check] = self._with(rows, "baseline_ok", self.baseline.cases(check)["ok"])
            else:
                self._cases[check] = rows.with_columns(baseline_ok=False)
        return self._cases[check]

    def _with(self, rows: pl.DataFrame, name: str, values: pl.Series) -> pl.DataFrame:
        """`values` has one value for each case. This adds a column that gives each row the value of its case."""
        is_row_per_case = len(values) == rows.height and not self.stepped and "row" not in rows
        column = values if is_row_per_case else values.gather(rows["case"])
        return rows.hstack([column.alias(name)])

    @cached_property
    def marks(self) -> pl.DataFrame:
        """One row for each label or entity that an attempt was expected to give, or gave. `row` is the attempt."""
        attempts = self.attempts
        given = attempts.select(pl.when(col("label").is_not_null()).then("predicted")).to_series()
        marks = self.kind.marks(attempts["label"], given)
        steps = ["step", "until"] if self.stepped else []
        facts = attempts.select("case", "w", *steps, lost=given.is_null())
        return marks.hstack(facts[marks["row"]]).with_columns(tp=col("actual") & col("called"))

    def of_class(self, label: str) -> pl.DataFrame:
        """The attempts, or their entities, with whether each `has` a label, was `given` it, and so is `right`."""
        if self.kind.single:
            has = col("label").eq_missing(label)
            given = col("predicted").eq_missing(label)
            return self.attempts.with_columns(has=has, given=given)
        marks = self.marks.filter(col("label") == label).select("row", has="actual", given="called")
        return (
            self.attempts.select("case", "predicted")
            .with_row_index("row")
            .join(marks, on="row", how="left")
            .with_columns(col("has", "given").fill_null(False))
            .with_columns(right=col("has") == col("given"))
        )

    def by_label(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row once for every label that its case has. A row whose case has none stays, with a null label."""
        if self.kind.single:
            return rows
        labels = self.kind.items(rows["label"]).select("row", "label").unique()
        return rows.drop("label").with_row_index("row").join(labels, on="row", how="left")

    def frame(self, index: int, inside: pl.Series) -> MetricInput:
        """What a line's metric is computed from, on the cases that are `inside`."""
        evidence = self.evidence
        scope = evidence.scopes[index]
        metric = evidence.metric_of(index)
        counts_classes = isinstance(metric, OneClassMetric | AllClassesMetric)
        is_per_label = scope.labels is not None

        outcomes = self.cases(evidence.lines[index].check) if metric.over == "cases" else self.attempts
        if is_per_label and not counts_classes:
            outcomes = self.by_label(outcomes)
        rows = _usable(self._counted(outcomes, inside, scope.slices), metric)
        if is_per_label and metric.over != "labels":
            rows = rows.with_columns(col("label").fill_null(""))

        marks = None
        if counts_classes and not self.kind.single:
            marks = self._counted(self.marks, inside, scope.slices)
        return MetricInput(rows, scope.keys, scope.classes, evidence.attempts, self.stepped, marks, self.timeline)

    def _counted(self, rows: pl.DataFrame, inside: pl.Series, slices: pl.Series | None) -> pl.LazyFrame:
        """The rows of some cases. With steps, each counts from its `step`, and is taken back at its `until`."""
        if slices is not None:
            rows = self._with(rows, "slice", slices)
        found = self._with(rows, "inside", inside).lazy().filter("inside")
        if not self.stepped:
            return found
        ending = found.filter(col("until").is_not_null())
        taken_back = ending.with_columns(step="until", w=pl.lit(-1, pl.Int32))
        return pl.concat([found, taken_back])

    def measure(self, index: int, inside: pl.Series) -> pl.LazyFrame:
        return self.evidence.metric_of(index).measure(self.frame(index, inside))

    def group_sizes(self, index: int, inside: pl.Series) -> pl.LazyFrame:
        """For each of a share's rows, as `value`: the size of the group that a typical part of its `n` is in.

        `n` divided by this size is Kish's effective number of groups. The cases must have groups.
        """
        groups = self.evidence.groups
        assert groups is not None
        metric = self.evidence.metric_of(index)
        frame = self.frame(index, inside)
        keys = frame.keys
        group = pl.lit(groups).gather(col("case"))
        frame = frame.changed(lambda rows: rows.with_columns(group=group))
        frame = structs.replace(frame, keys=[*keys, "group"])
        if metric.negatives:
            return _sizes_without_label(in_pairs(frame), keys)
        each_group = metric.measure(frame).select(*frame.keys, *frame.steps, "n", squares=col("n") ** 2, w=1)
        if self.stepped:
            each_group = as_changes(each_group, frame.keys, ["n", "squares"])
        totals = sums(each_group, keys, self.stepped, n=col("n"), squares=col("squares"))
        typical_size = (col("squares") / col("n")).fill_nan(None)
        return totals.select(*keys, *frame.steps, "n", value=typical_size)


def _usable(rows: pl.LazyFrame, metric: Metric) -> pl.LazyFrame:
    """The rows that have what a metric needs."""
    if metric.over == "cases":
        return rows
    if metric.over == "labels":
        return rows.filter(col("label").is_not_null())
    if metric.over == "calls":
        return rows.filter(~col("unrun"))
    return rows.filter(~col("unrun"), col("score").is_not_null(), col("label").is_not_null())


def _sizes_without_label(frame: MetricInput, keys: list[str]) -> pl.LazyFrame:
    """The same sizes for the cases that lack a label. They follow from those of all cases and of those that have it."""
    # The constant `line` gives the sums something to group by where there is no slice.
    slices = [key for key in keys if key != "label"]
    rows = frame.rows.with_columns(line=0)
    groups = sums(rows, ["line", *slices, "group"], stepped=False, size=pl.lit(1))
    groups = groups.with_columns(
        n=col("size").sum().over("line", *slices),
        squares=(col("size") ** 2).sum().over("line", *slices),
    )
    marks = with_every_class(frame, asked_marks(frame))
    with_label = by_class(frame, marks, ["actual"]).join(groups, on=[*slices, "group"])
    n = col("n").first() - col("actual").sum()
    # A group adds (size - actual)² in place of size².
    difference = col("actual") * (col("actual") - 2 * col("size"))
    squares = col("squares").first() + difference.sum()
    found = with_label.group_by("line", *keys).agg(n=n, value=(squares / n).fill_nan(None))
    return found.select(*keys, "n", "value")
