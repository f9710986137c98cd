"""Each line's values, for the candidate and the baseline: the table that is then compared with the bounds."""

from functools import cached_property

import polars as pl
from polars import col

from workbench.cases.spelling import fold_all, folded
from workbench.gate.decide import decided_side, threshold_of
from workbench.gate.evidence import Evidence
from workbench.gate.metrics import metric_named
from workbench.gate.slices import band_order
from workbench.gate.tally import Tally
from workbench.grading import columns
from workbench.suite.base import NEEDS_OWNER

_KEYS = ("slice", "label")
_NUMBERS = ("value", "n", "paired", "baseline", "baseline_n", "group_size")


class Measures:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.baseline = Tally(evidence, decided_side(evidence, evidence.baseline)) if evidence.baseline else None
        self.candidate = Tally(evidence, decided_side(evidence, evidence.candidate), self.baseline)
        self.inside = [evidence.inside(index) for index in range(len(evidence.lines))]

    def comparable(self, index: int) -> pl.Series | None:
        """The cases of a line that the baseline has answered. None if it has answered them all."""
        if self.baseline is None:
            return None
        known = self.inside[index] & self.baseline.cases()["present"]
        return None if known.sum() == self.inside[index].sum() else known

    @cached_property
    def obstacles(self) -> list[str | None]:
        """For each line, why it cannot be compared with the baseline."""
        return [self._obstacle(index) for index in range(len(self.inside))]

    def _obstacle(self, index: int) -> str | None:
        evidence, line, inside = self.evidence, self.evidence.lines[index], self.inside[index]
        if churn := evidence.churn_of(index):
            return churn.doubt
        if summary := evidence.summary:
            scope, cases = evidence.scopes[index], int(inside.sum())
            narrowed = line.where or scope.slices is not None or evidence.field_of(index)
            # Only where a case has one label is accuracy per label the same as recall.
            exact = line.metric == "recall" or not scope.keys or self.candidate.kind.single
            if line.metric not in ("accuracy", "recall") or narrowed or not exact:
                return "the baseline's summary holds only accuracy, and recall per label"
            split = line.split or evidence.split or summary.split
            if (summary.split.strip().lower(), summary.cases) != (split.lower(), cases):
                theirs = f"{summary.cases:,} {summary.split} cases"
                return f"the baseline's summary is of {theirs}, not {cases:,} {split} ones"
            return None
        if self.baseline is None or evidence.baseline is None:
            return "there is no baseline to compare with"
        if evidence.incomparable:
            return evidence.incomparable
        if evidence.baseline.threshold == NEEDS_OWNER:
            return "nobody has chosen the baseline's threshold"
        cases_of = self.baseline.cases()
        if not (cases_of["present"] & inside).any():
            return "the baseline has answered none of these cases"
        if (field := evidence.field_of(index)) and not self.baseline.attempts[columns.right(field)].count():
            return f"the baseline's recorded answers have no {field}"
        if not line.per and (known := (cases_of["present"] & inside).sum()) < min(line.min_cases, inside.sum()):
            return f"the baseline has answered {known:,} of these cases, and min_cases asks for {line.min_cases:,}"
        if lost := (cases_of["unrun"] & cases_of["present"] & inside).sum():
            return f"the baseline gave no usable answer to {lost:,} of these cases"
        return None

    def groups(self, index: int) -> pl.LazyFrame:
        """The keys of the rows that a line gives, whatever any system answers."""
        scope = self.evidence.scopes[index]
        if not scope.keys:
            return pl.LazyFrame({"line": [index]})
        over_labels = metric_named(self.evidence.lines[index].metric).over == "labels"
        labels, line = pl.LazyFrame({"label": scope.labels or []}, {"label": pl.String}), pl.lit(index, pl.Int64)
        if scope.slices is None and over_labels:
            return labels.with_columns(line=line)
        tally = self.candidate.for_line(index)
        cases = tally.cases().select("label", slice=scope.slices, inside=self.inside[index])
        cases = cases if scope.labels is None else tally.by_label(cases)
        found = cases.lazy().filter("inside").with_columns(col("label").fill_null("")).select(scope.keys).unique()
        if scope.labels is not None:
            if over_labels:
                found = found.filter(col("label") != "")
            found = pl.concat([found, labels.join(found, on="label", how="anti")], how="diagonal").fill_null("")
        order = [band_order(col("slice"))] if self.evidence.lines[index].bands else []
        return found.sort(*order, *scope.keys).with_columns(line=line)

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per line and group: `line`, `slice`, `label`, `value`, `n`, `baseline`, `baseline_n`, and `paired`,
        which is the candidate's value on the cases that the baseline's is on. For a share of cases that have
        groups, `group_size` is as `Tally.group_sizes` gives it."""
        found = pl.collect_all(map(self._rows, range(len(self.inside))), engine="in-memory")
        schema = {"line": pl.Int64} | dict.fromkeys(_KEYS, pl.String) | dict.fromkeys(_NUMBERS, pl.Float64)
        return pl.concat([pl.DataFrame(schema=schema), *found], how="diagonal").with_columns(col("n").fill_null(0))

    def _rows(self, index: int) -> pl.LazyFrame:
        evidence, inside, known = self.evidence, self.inside[index], self.comparable(index)
        metric, keys = metric_named(evidence.lines[index].metric), evidence.scopes[index].keys

        def beside(rows: pl.LazyFrame, more: pl.LazyFrame) -> pl.LazyFrame:
            if keys:
                return rows.join(more, on=keys, how="left", maintain_order="left")
            return pl.concat([rows, more], how="horizontal_extend")

        if churn := evidence.churn_of(index):
            return beside(self.groups(index), churn.at(threshold_of(evidence.candidate)))
        rows = beside(self.groups(index), self.candidate.for_line(index).measure(index, inside))
        if metric.share and evidence.groups is not None:
            sizes = self.candidate.for_line(index).group_sizes(index, inside)
            rows = beside(rows, sizes.select(*keys, group_size="value"))
        if metric.count:
            rows = rows.with_columns(col("value").fill_null(0))
        if self.obstacles[index] or metric.compares:
            return rows
        if self.baseline is None:
            return self._with_summary(rows, index)
        was = self.baseline.for_line(index).measure(index, inside if known is None else known)
        rows = beside(rows, was.rename({"value": "baseline", "n": "baseline_n"}))
        if known is None:
            return rows.with_columns(paired="value")
        enough = col("baseline_n") >= evidence.lines[index].min_cases
        rows = rows.with_columns(baseline=pl.when(enough).then("baseline"))
        return beside(rows, self.candidate.for_line(index).measure(index, known).select(*keys, paired="value"))

    def _with_summary(self, rows: pl.LazyFrame, index: int) -> pl.LazyFrame:
        evidence, scope, summary = self.evidence, self.evidence.scopes[index], self.evidence.summary
        assert summary
        was = pl.lit(summary.accuracy, pl.Float64)
        # Accuracy per label is recall by another name.
        if evidence.lines[index].metric == "recall" or scope.keys:
            match_case = evidence.classes.match_case
            names = fold_all(list(summary.recall), match_case)
            recalls = dict(zip(names, summary.recall.values(), strict=True))
            label = col("label") if scope.keys else pl.lit(scope.of)
            was = folded(label, match_case).replace_strict(recalls, default=None, return_dtype=pl.Float64)
        return rows.with_columns(baseline=was, baseline_n="n", paired=self.as_compared(col("value")))

    def as_compared(self, value: pl.Expr) -> pl.Expr:
        """A baseline's summary file has rounded figures, so the candidate's are rounded alike for comparing."""
        summary = self.evidence.summary
        return value.round(summary.decimals) if summary else value
