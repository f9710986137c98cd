"""From measured values to each row's status, and the verdict."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl
from polars import col

from workbench.gate import bounds
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.rows import MISSING, LineResult
from workbench.gate.slices import JOINT
from workbench.gate.status import BLOCKING, Verdict, worst
from workbench.grading import columns
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import BUILT_IN, Line

UNCHOSEN = "nobody has chosen the threshold"
_EXTREMES = bounds.extremes("value") | bounds.extremes("baseline")
_TOGETHER = [getattr(term, bounds.combined(name))().alias(name) for name, term in _EXTREMES.items()]
_GAPS = {"value": bounds.gap(), "baseline": bounds.gap("baseline"), "n": col("value_groups")}
_SHOWN = ~col("together") | col("max").is_not_null() | col("unowned") | (col("n") == 0)
_LOW, _HIGH = bounds.wilson(col("value"), bounds.group_count(col("per_case")), col("z").fill_null(bounds.Z95))
_DESCRIBED = [
    *("line", "slice", "label", "together", "status", "value", "baseline", "paired", "n", "margin"),
    *(_LOW.alias("low"), _HIGH.alias("high"), pl.coalesce("group_size", "per_case"), *bounds.SLACKS),
]


def _collected(rows: pl.LazyFrame) -> pl.DataFrame:
    """On a few rows, planning a query takes longer than running it, and a slider waits for this."""
    return rows.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def line_doubts(measures: Measures) -> list[str | None]:
    """For each line, why its values cannot be trusted."""
    evidence, found = measures.evidence, []
    for index, line in enumerate(evidence.lines):
        metric, doubt = metric_named(line.metric), None
        if metric.moves and metric.over == "cases" and not line.field:
            inside = measures.inside[index] & (evidence.cases["must_pass"] | (metric.reach != "must_pass"))
            for name, why in evidence.doubted_checks.items():
                applies = measures.candidate.cases()[columns.holds(name)].is_not_null()
                doubt = why if line.check in (None, name) and (applies & inside).any() else doubt
        if metric.compares:
            doubt = measures.obstacles[index] or doubt
        moves = metric.moves and not evidence.field_of(index)
        found.append(UNCHOSEN if moves and evidence.candidate.threshold == NEEDS_OWNER else doubt)
    return found


class Judgement:
    """A table of `Measures` compared with the lines' bounds. A what-if passes another table, or other lines."""

    def __init__(
        self, measures: Measures, table: pl.DataFrame, lines: Sequence[Line], doubts: Sequence[str | None]
    ) -> None:
        self.measures, self.lines, self.doubts = measures, lines, doubts
        rules = bounds.rules_of(tuple(lines), tuple(doubts), measures.evidence.attempts)
        rows = bounds.with_rules(table, rules)
        if grouped := [index for index, line in enumerate(lines) if line.per]:
            found = rows.lazy().group_by("line").agg(_TOGETHER).select("line", **_GAPS)
            together = bounds.with_rules(pl.DataFrame({"line": grouped}), rules, True).lazy()
            together = together.join(found, on="line", how="left").with_columns(col("n").fill_null(0))
            rows = pl.concat([_collected(together), rows], how="diagonal").sort("line", maintain_order=True)
        self.frame = _collected(bounds.judged(rows.lazy()).filter(_SHOWN))
        bad = self.frame["status"].is_in(BLOCKING)
        self.blocking = set(self.frame["line"].filter(bad))
        """The indexes of the lines that fail or are undecided."""
        self.verdict: Verdict = worst(["pass", *self.frame["status"].filter(bad).unique()])
        self.gates_nothing = all(line.report or any(line is built_in for built_in in BUILT_IN) for line in lines)

    @cached_property
    def rows(self) -> list[LineResult]:
        """In the order of the suite's lines."""
        return self.described(self.frame)

    def having(self, *statuses: str) -> list[LineResult]:
        return self.described(self.frame.filter(col("status").is_in(statuses)))

    def described(self, frame: pl.DataFrame) -> list[LineResult]:
        if frame.is_empty():
            return []
        frame = frame.select(_DESCRIBED)
        metrics = [metric_named(line.metric) for line in self.lines]
        rows = []
        for index, cut, label, together, status, value, was, paired, n, margin, *rest in frame.iter_rows():
            low, high, per_group, *slacks = rest
            line, doubt = self.lines[index], self.doubts[index]
            slack = {key: room for key, room in zip(bounds.REACH, slacks, strict=True) if room is not None}
            parts = [] if cut is None else cut.split(JOINT)
            if label is not None:
                parts.insert(self.measures.evidence.scopes[index].label_at, label)
            if doubt == UNCHOSEN or (doubt and metrics[index].compares):
                value = paired = margin = None
            rows.append(
                LineResult(
                    line=line,
                    index=index,
                    group="/".join(part or MISSING for part in parts) or None,
                    slice=cut,
                    label=label,
                    together=together,
                    status=status,
                    value=value,
                    baseline=was,
                    paired=paired,
                    n=int(n),
                    margin=margin,
                    interval=(low, high) if metrics[index].share and value is not None and not together else None,
                    slack={"max_gap": slack["max"]} if together and slack else slack,
                    doubt=doubt,
                    obstacle=self.measures.obstacles[index],
                    per_group=per_group,
                )
            )
        return rows
