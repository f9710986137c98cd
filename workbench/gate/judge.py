"""From measured values to each row's status, and the verdict."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl
from polars import col

from workbench.gate import bounds
from workbench.gate.gaps import gaps_of_lines
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.rows import MISSING, LineResult
from workbench.gate.slices import JOINT
from workbench.gate.status import BLOCKING, Verdict, worst
from workbench.grading import columns
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import BUILT_IN, Line

UNCHOSEN = "nobody has chosen the threshold"
_DESCRIBED = ("line", "slice", "label", "together", "status", "value", "baseline", "paired", "n", "margin")


def _collected(rows: pl.LazyFrame) -> pl.DataFrame:
    """On a few rows, planning a query takes longer than running it, and a slider waits for this."""
    return rows.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def line_doubts(measures: Measures) -> list[str | None]:
    """For each line, why its values cannot be trusted."""
    return [_line_doubt(measures, index) for index in range(len(measures.evidence.lines))]


def _line_doubt(measures: Measures, index: int) -> str | None:
    evidence = measures.evidence
    if evidence.candidate.threshold == NEEDS_OWNER and evidence.follows_threshold(index):
        return UNCHOSEN
    if evidence.metric_of(index).compares and measures.obstacles[index]:
        return measures.obstacles[index]
    return _check_doubt(measures, index)


def _check_doubt(measures: Measures, index: int) -> str | None:
    """Why a check that the line's cases must pass cannot be trusted."""
    evidence = measures.evidence
    line = evidence.lines[index]
    metric = evidence.metric_of(index)
    rests_on_checks = metric.over == "cases" and metric.moves and not line.field
    if not rests_on_checks or not evidence.doubted_checks:
        return None
    counted = measures.inside[index]
    if metric.reach == "must_pass":
        counted = counted & evidence.cases["must_pass"]
    for check, why in reversed(evidence.doubted_checks.items()):
        applies = measures.candidate.cases()[columns.holds(check)].is_not_null()
        if line.check in (None, check) and (applies & counted).any():
            return why
    return None


def _with_rows_about_groups(rows: pl.DataFrame, gap_rules: pl.DataFrame, lines: Sequence[Line]) -> pl.DataFrame:
    """Adds a row about all of a line's groups together, if it bounds their gap or has no group that can be judged."""
    grouped = [index for index, line in enumerate(lines) if line.per]
    if not grouped:
        return rows
    has_group = set(rows["line"].filter(~rows.select(bounds.SMALL).to_series()))
    wanted = [index for index in grouped if lines[index].max_gap is not None or index not in has_group]
    if not wanted:
        return rows
    together = bounds.with_rules(pl.DataFrame({"line": wanted}), gap_rules).lazy()
    together = together.join(gaps_of_lines(rows), on="line", how="left").with_columns(col("n").fill_null(0))
    return pl.concat([_collected(together), rows], how="diagonal").sort("line", maintain_order=True)


class Judgement:
    """A table of `Measures` compared with the lines' bounds. A what-if passes another table, or other lines."""

    def __init__(
        self, measures: Measures, table: pl.DataFrame, lines: Sequence[Line], doubts: Sequence[str | None]
    ) -> None:
        self.measures = measures
        self.lines = lines
        self.doubts = doubts
        rules = bounds.rules_of(tuple(lines), tuple(doubts), measures.evidence.attempts)
        rows = _with_rows_about_groups(bounds.with_rules(table, rules.own), rules.gap, lines)
        self.frame = _collected(bounds.comparison_for(lines).judged(rows.lazy()))
        self._statuses = set(zip(self.frame["line"].to_list(), self.frame["status"].to_list(), strict=True))
        self.blocking = {index for index, status in self._statuses if status in BLOCKING}
        """The indexes of the lines that fail or are undecided."""
        self.verdict: Verdict = worst(["pass", *(status for _, status in self._statuses)])
        self.gates_nothing = all(line.report or _is_built_in(line) for line in lines)

    @cached_property
    def rows(self) -> list[LineResult]:
        """In the order of the suite's lines."""
        return self.described(self.frame)

    def having(self, *statuses: str) -> list[LineResult]:
        if not any(status in statuses for _, status in self._statuses):
            return []
        return self.described(self.frame.filter(col("status").is_in(statuses)))

    def described(self, frame: pl.DataFrame) -> list[LineResult]:
        """Some rows of `self.frame`, as objects."""
        if frame.is_empty():
            return []
        metrics = [metric_named(line.metric) for line in self.lines]
        rows = []
        for cells in _with_intervals(frame).iter_rows():
            index, cut, label, together, status, value, baseline, paired, n, margin, *rest = cells
            low, high, per_group, *slacks = rest
            doubt = self.doubts[index]
            if doubt == UNCHOSEN or (doubt and metrics[index].compares):
                value = paired = margin = None
            has_interval = metrics[index].share and value is not None and not together
            interval = (low, high) if has_interval else None
            row = LineResult(
                line=self.lines[index],
                index=index,
                group=self._group_name(index, cut, label),
                slice=cut,
                label=label,
                together=together,
                status=status,
                value=value,
                baseline=baseline,
                paired=paired,
                n=int(n),
                margin=margin,
                interval=interval,
                slack=_slack_by_bound(slacks, together),
                doubt=doubt,
                obstacle=self.measures.obstacles[index],
                per_group=per_group,
            )
            rows.append(row)
        return rows

    def _group_name(self, index: int, cut: str | None, label: str | None) -> str | None:
        parts = [] if cut is None else cut.split(JOINT)
        if label is not None:
            parts.insert(self.measures.evidence.scopes[index].label_at, label)
        return "/".join([part or MISSING for part in parts]) or None


def _is_built_in(line: Line) -> bool:
    return any(line is built_in for built_in in BUILT_IN)


def _with_intervals(frame: pl.DataFrame) -> pl.DataFrame:
    """The `_DESCRIBED` columns, the ends of the interval, how many of `n` count as one in it, and the slacks."""
    low, high = bounds.wilson(col("value"), col("groups"), col("z"))
    per_group = pl.coalesce("group_size", "per_case")
    rows = frame.lazy().with_columns(col("z").fill_null(bounds.Z95), groups=bounds.group_count(col("per_case")))
    return _collected(rows.select(*_DESCRIBED, low.alias("low"), high.alias("high"), per_group, *bounds.SLACKS))


def _slack_by_bound(slacks: list[float | None], together: bool) -> dict[str, float | None]:
    found: dict[str, float | None] = {
        key: slack for key, slack in zip(bounds.LIMITS, slacks, strict=True) if slack is not None
    }
    if together and found:
        return {"max_gap": found["max"]}
    return found
