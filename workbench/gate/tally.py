"""Selects and groups one system's outcomes for a line's metric."""

from functools import cached_property

import polars as pl
from msgspec import structs
from polars import col

from workbench.gate.decide import on_field, per_case
from workbench.gate.evidence import Evidence
from workbench.gate.metrics import AllClassesMetric, OneClassMetric, metric_named
from workbench.gate.sums import MetricInput, by_class, sums

_USABLE = {"labels": col("label").is_not_null(), "cases": pl.lit(True), "calls": ~col("unrun")}
"""The rows that a metric counts, by what it is over. Any other metric counts those that are `_SCORED`."""
_SCORED = ~col("unrun") & col("score").is_not_null() & col("label").is_not_null()


class Tally:
    """One system's attempts, as `decide.decided` gives them, and the outcome of each case."""

    def __init__(
        self, evidence: Evidence, attempts: pl.DataFrame, baseline: "Tally | None" = None, field: str | None = None
    ) -> None:
        """If `field` is given, the label's columns hold that `also` field."""
        self.evidence, self.attempts, self.baseline = evidence, attempts, baseline
        self.kind, self.stepped = evidence.classes.kind(field), "step" in attempts
        self._cases: dict[str | None, pl.DataFrame] = {}
        self._fields: dict[str | None, Tally] = {}

    def on(self, field: str | None) -> "Tally":
        """The same attempts, graded on one `also` field alone, or with None on the label alone."""
        if field not in self._fields:
            baseline = self.baseline.on(field) if self.baseline else None
            self._fields[field] = Tally(self.evidence, on_field(self.attempts, field), baseline, field)
        return self._fields[field]

    def for_line(self, index: int) -> "Tally":
        return self.on(self.evidence.field_of(index)) if self.evidence.lines[index].field else self

    def cases(self, check: str | None = None) -> pl.DataFrame:
        if check not in self._cases:
            rows = per_case(self.attempts, self.evidence, check)
            passed = self.of_case(self.baseline.cases(check)["ok"], rows) if self.baseline else False
            self._cases[check] = rows.with_columns(baseline_ok=passed)
        return self._cases[check]

    def of_case(self, values: pl.Series, rows: pl.DataFrame) -> pl.Series:
        """`values` has one value for each case. This gives, for each row, the value of that row's case."""
        aligned = len(values) == rows.height and not self.stepped and "row" not in rows
        return values if aligned else values.gather(rows["case"])

    @cached_property
    def marks(self) -> pl.DataFrame:
        """One row for each label or entity that an attempt was expected to give, or gave. `row` is the attempt."""
        attempts = self.attempts
        given = attempts.select(pl.when(col("label").is_not_null()).then("predicted")).to_series()
        marks = self.kind.marks(attempts["label"], given)
        facts = attempts.select("case", "w", *(["step", "until"] if self.stepped else []), lost=given.is_null())
        return marks.hstack(facts[marks["row"]]).with_columns(tp=col("actual") & col("called"))

    def of_class(self, label: str) -> pl.DataFrame:
        """The attempts, or their entities, with whether each `has` a label, was `given` it, and so is `right`."""
        if self.kind.single:
            return self.attempts.with_columns(
                has=col("label").eq_missing(label), given=col("predicted").eq_missing(label)
            )
        marks = self.marks.filter(col("label") == label).select("row", has="actual", given="called")
        rows = self.attempts.select("case", "predicted").with_row_index("row").join(marks, on="row", how="left")
        return rows.with_columns(col("has", "given").fill_null(False)).with_columns(right=col("has") == col("given"))

    def frame(self, index: int, inside: pl.Series) -> MetricInput:
        line, scope = self.evidence.lines[index], self.evidence.scopes[index]
        metric = metric_named(line.metric)
        rows = self.cases(line.check) if metric.over == "cases" else self.attempts

        def counted(rows: pl.DataFrame) -> pl.LazyFrame:
            sliced = rows if scope.slices is None else rows.with_columns(slice=self.of_case(scope.slices, rows))
            return self.weighted(sliced, inside)

        of_classes = isinstance(metric, OneClassMetric | AllClassesMetric)
        if scope.labels is not None and not of_classes:
            rows = self.by_label(rows)
        found = counted(rows).filter(_USABLE.get(metric.over, _SCORED))
        if scope.labels is not None and metric.over != "labels":
            found = found.with_columns(col("label").fill_null(""))
        marks = counted(self.marks) if of_classes and not self.kind.single else None
        return MetricInput(found, scope.keys, scope.of, self.evidence.attempts, self.stepped, marks)

    def by_label(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row once for every label that its case has. A row whose case has none stays, with a null label."""
        if self.kind.single:
            return rows
        labels = self.kind.items(rows["label"]).select("row", "label").unique()
        return rows.drop("label").with_row_index("row").join(labels, on="row", how="left")

    def weighted(self, rows: pl.DataFrame, inside: pl.Series) -> pl.LazyFrame:
        """The rows of some cases. With steps, each counts from its `step`, and is taken back at its `until`."""
        found = rows.with_columns(inside=self.of_case(inside, rows)).lazy().filter("inside")
        if not self.stepped:
            return found
        return pl.concat([found, found.filter(col("until").is_not_null()).with_columns(step="until", w=-col("w"))])

    def measure(self, index: int, inside: pl.Series) -> pl.LazyFrame:
        return metric_named(self.evidence.lines[index].metric).measure(self.frame(index, inside))

    def group_sizes(self, index: int, inside: pl.Series) -> pl.LazyFrame:
        """For each of a share's rows, as `value`: the size of the group that a typical part of its `n` is in.

        `n` divided by this size is Kish's effective number of groups. The cases must have groups.
        """
        groups, metric = self.evidence.groups, metric_named(self.evidence.lines[index].metric)
        assert groups is not None
        frame = self.frame(index, inside)
        keys = frame.keys
        frame = frame.changed(lambda rows: rows.with_columns(group=pl.lit(groups).gather(col("case"))))
        frame = structs.replace(frame, keys=[*keys, "group"])
        if metric.negatives:
            return _sizes_without_label(frame, keys)
        each = metric.measure(frame).select(*frame.keys, *frame.steps, "n", squares=col("n") ** 2, w=1)
        if self.stepped:
            each = each.with_columns(
                (col(it) - col(it).shift(fill_value=0)).over(frame.keys) for it in ("n", "squares")
            )
        totals = sums(each, keys, self.stepped, n=col("n"), squares=col("squares"))
        return totals.select(*keys, *frame.steps, "n", value=(col("squares") / col("n")).fill_nan(None))


def _sizes_without_label(frame: MetricInput, keys: list[str]) -> pl.LazyFrame:
    """The same sizes for the cases that lack a label. They follow from those of all cases and of those that have it."""
    outer = [key for key in keys if key != "label"]
    whole = sums(frame.rows.with_columns(line=0), ["line", *outer, "group"], False, size=pl.lit(1))
    whole = whole.with_columns(n=col("size").sum().over("line", *outer))
    whole = whole.with_columns(squares=(col("size") ** 2).sum().over("line", *outer))
    each = by_class(frame, None if "label" in keys else frame.of).join(whole, on=[*outer, "group"])
    n = col("n").first() - col("actual").sum()
    squares = col("squares").first() + (col("actual") * (col("actual") - 2 * col("size"))).sum()
    found = each.group_by("line", *keys).agg(n=n, value=(squares / n).fill_nan(None))
    return found.select(*keys, "n", "value")
