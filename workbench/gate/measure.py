"""Each line's values, for the candidate and the baseline: the table that is then compared with the bounds."""

from functools import cached_property

import polars as pl
from polars import col

from workbench.cases.spelling import fold_all, folded
from workbench.gate.decide import decided_side, threshold_of
from workbench.gate.evidence import Evidence
from workbench.gate.slices import band_order
from workbench.gate.tally import Tally
from workbench.grading import columns
from workbench.suite.base import NEEDS_OWNER
from workbench.systems.answers import Summary

_KEYS = dict.fromkeys(("slice", "label"), pl.String)
_NUMBERS = dict.fromkeys(("value", "n", "paired", "baseline", "baseline_n", "group_size"), pl.Float64)
_TABLE_SCHEMA = {"line": pl.Int64} | _KEYS | _NUMBERS


def _candidate_tally(evidence: Evidence) -> Tally:
    baseline = None
    if evidence.baseline:
        baseline = Tally(evidence, decided_side(evidence, evidence.baseline))
    return Tally(evidence, decided_side(evidence, evidence.candidate), baseline)


class Measures:
    def __init__(self, evidence: Evidence, candidate: Tally | None = None) -> None:
        """If the caller already has the `candidate`'s tally, passing it saves time."""
        self.evidence = evidence
        self.candidate = candidate or _candidate_tally(evidence)
        self.baseline = self.candidate.baseline
        self.inside = [evidence.inside(index) for index in range(len(evidence.lines))]

    def on_other_cases(self, evidence: Evidence) -> "Measures":
        """The measures for evidence that differs from this only in which cases count. No answer is decided again."""
        baseline = Tally(evidence, self.baseline.attempts) if self.baseline else None
        return Measures(evidence, Tally(evidence, self.candidate.attempts, baseline))

    def comparable(self, index: int) -> pl.Series | None:
        """The cases of a line that the baseline has answered. None if it has answered them all."""
        if self.baseline is None:
            return None
        answered = self.inside[index] & self.baseline.cases()["present"]
        if answered.sum() == self.inside[index].sum():
            return None
        return answered

    @cached_property
    def obstacles(self) -> list[str | None]:
        """For each line, why it cannot be compared with the baseline."""
        return [self._obstacle(index) for index in range(len(self.inside))]

    def _obstacle(self, index: int) -> str | None:
        evidence = self.evidence
        churn = evidence.churn_of(index)
        if churn:
            return churn.doubt
        if evidence.summary:
            return self._obstacle_in_summary(index, evidence.summary)
        if self.baseline is None or evidence.baseline is None:
            return "there is no baseline to compare with"
        if evidence.incomparable:
            return evidence.incomparable
        if evidence.baseline.threshold == NEEDS_OWNER:
            return "nobody has chosen the baseline's threshold"
        return self._obstacle_in_answers(index, self.baseline)

    def _obstacle_in_summary(self, index: int, summary: Summary) -> str | None:
        evidence = self.evidence
        line = evidence.lines[index]
        scope = evidence.scopes[index]
        is_narrowed = line.where or scope.slices is not None or evidence.field_of(index)
        # Only where a case has one label is accuracy per label the same as recall.
        is_plain_accuracy = line.metric == "accuracy" and (not scope.keys or self.candidate.kind.single)
        if is_narrowed or not (line.metric == "recall" or is_plain_accuracy):
            return "the baseline's summary holds only accuracy, and recall per label"
        cases = int(self.inside[index].sum())
        split = line.split or evidence.split or summary.split
        if summary.split.strip().lower() != split.lower() or summary.cases != cases:
            theirs = f"{summary.cases:,} {summary.split} cases"
            return f"the baseline's summary is of {theirs}, not {cases:,} {split} ones"
        return None

    def _obstacle_in_answers(self, index: int, baseline: Tally) -> str | None:
        line = self.evidence.lines[index]
        inside = self.inside[index]
        answered = baseline.cases()["present"] & inside
        if not answered.any():
            return "the baseline has answered none of these cases"
        field = self.evidence.field_of(index)
        if field and not baseline.attempts[columns.right(field)].count():
            return f"the baseline's recorded answers have no {field}"
        known = answered.sum()
        if not line.per and known < min(line.min_cases, inside.sum()):
            return f"the baseline has answered {known:,} of these cases, and min_cases asks for {line.min_cases:,}"
        unusable = (baseline.cases()["unrun"] & answered).sum()
        if unusable:
            return f"the baseline gave no usable answer to {unusable:,} of these cases"
        return None

    def groups(self, index: int) -> pl.LazyFrame:
        """The keys of the rows that a line gives, whatever any system answers."""
        scope = self.evidence.scopes[index]
        if not scope.keys:
            return pl.LazyFrame({"line": [index]})
        needs_label = self.evidence.metric_of(index).over == "labels"
        labels = pl.LazyFrame({"label": scope.labels or []}, {"label": pl.String})
        line = pl.lit(index, pl.Int64)
        if scope.slices is None and needs_label:
            return labels.with_columns(line=line)

        found = self._groups_with_cases(index)
        if scope.labels is not None:
            if needs_label:
                found = found.filter(col("label") != "")
            absent_labels = labels.join(found, on="label", how="anti")
            found = pl.concat([found, absent_labels], how="diagonal").fill_null("")
        bands_first = [band_order(col("slice"))] if self.evidence.lines[index].bands else []
        return found.sort(*bands_first, *scope.keys).with_columns(line=line)

    def _groups_with_cases(self, index: int) -> pl.LazyFrame:
        scope = self.evidence.scopes[index]
        tally = self.candidate.for_line(index)
        cases = tally.cases().select("label", slice=scope.slices, inside=self.inside[index])
        if scope.labels is not None:
            cases = tally.by_label(cases)
        return cases.lazy().filter("inside").with_columns(col("label").fill_null("")).select(scope.keys).unique()

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row per line and group: `line`, `slice`, `label`, `value`, `n`, `baseline`, `baseline_n`, and `paired`,
        which is the candidate's value on the cases that the baseline's is on. For a share of cases that have
        groups, `group_size` is as `Tally.group_sizes` gives it."""
        each_line = pl.collect_all(map(self._rows, range(len(self.inside))), engine="in-memory")
        table = pl.concat([pl.DataFrame(schema=_TABLE_SCHEMA), *each_line], how="diagonal", rechunk=True)
        return table.with_columns(col("n").fill_null(0))

    def _rows(self, index: int) -> pl.LazyFrame:
        evidence = self.evidence
        metric = evidence.metric_of(index)
        keys = evidence.scopes[index].keys
        churn = evidence.churn_of(index)
        if churn:
            return _beside(self.groups(index), churn.at(threshold_of(evidence.candidate)), keys)

        candidate = self.candidate.for_line(index)
        rows = _beside(self.groups(index), candidate.measure(index, self.inside[index]), keys)
        if metric.share and evidence.groups is not None:
            sizes = candidate.group_sizes(index, self.inside[index])
            rows = _beside(rows, sizes.select(*keys, group_size="value"), keys)
        if metric.count:
            rows = rows.with_columns(col("value").fill_null(0))
        if self.obstacles[index] or metric.compares:
            return rows
        if self.baseline is None:
            return self._with_summary(rows, index)
        return self._with_baseline(rows, index, self.baseline)

    def _with_baseline(self, rows: pl.LazyFrame, index: int, baseline: Tally) -> pl.LazyFrame:
        keys = self.evidence.scopes[index].keys
        comparable = self.comparable(index)
        compared = self.inside[index] if comparable is None else comparable
        before = baseline.for_line(index).measure(index, compared)
        rows = _beside(rows, before.rename({"value": "baseline", "n": "baseline_n"}), keys)
        if comparable is None:
            return rows.with_columns(paired="value")
        has_enough_cases = col("baseline_n") >= self.evidence.lines[index].min_cases
        rows = rows.with_columns(baseline=pl.when(has_enough_cases).then("baseline"))
        paired = self.candidate.for_line(index).measure(index, comparable)
        return _beside(rows, paired.select(*keys, paired="value"), keys)

    def _with_summary(self, rows: pl.LazyFrame, index: int) -> pl.LazyFrame:
        evidence = self.evidence
        scope = evidence.scopes[index]
        summary = evidence.summary
        assert summary
        before = pl.lit(summary.accuracy, pl.Float64)
        # Accuracy per label is recall by another name.
        if evidence.lines[index].metric == "recall" or scope.keys:
            match_case = evidence.classes.match_case
            names = fold_all(list(summary.recall), match_case)
            recalls = dict(zip(names, summary.recall.values(), strict=True))
            label = col("label") if scope.keys else pl.lit(scope.of)
            before = folded(label, match_case).replace_strict(recalls, default=None, return_dtype=pl.Float64)
        return rows.with_columns(baseline=before, baseline_n="n", paired=self.as_compared(col("value")))

    def as_compared(self, value: pl.Expr) -> pl.Expr:
        """A baseline's summary file has rounded figures, so the candidate's are rounded alike for comparing."""
        summary = self.evidence.summary
        return value.round(summary.decimals) if summary else value


def _beside(rows: pl.LazyFrame, more: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """A line's rows with more columns, which are null where `more` has no such row."""
    if keys:
        return rows.join(more, on=keys, how="left", maintain_order="left")
    return pl.concat([rows, more], how="horizontal_extend")
